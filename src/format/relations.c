#include "format/relations.h"

#include "format/packed_relations.h"
#include "util/host.h"

void relations_put(FILE *file, uint32_t behavior, const Relations *relations)
{
    csr_put(file, archive_name("users.%u", behavior).text, &relations->users);
    csr_put(file, archive_name("incoming.%u", behavior).text, &relations->incoming);
    csr_put(file, archive_name("outgoing.%u", behavior).text, &relations->outgoing);
    archive_put(file, archive_name("outgoing.%u.count", behavior).text, relations->outgoing_count,
                sizeof(uint32_t), csr_edges(&relations->outgoing));
}

static Relations view_matrices(const Archive *archive, Shape shape, uint32_t behavior)
{
    Relations relations = {
        csr_view(archive, archive_name("users.%u", behavior).text, shape.users, shape.users),
        csr_view(archive, archive_name("incoming.%u", behavior).text, shape.items, shape.items),
        csr_view(archive, archive_name("outgoing.%u", behavior).text, shape.items, shape.items),
        .is_view = true};

    relations.outgoing_count =
        (uint32_t *)archive_exact(archive, archive_name("outgoing.%u.count", behavior).text,
                                  sizeof(uint32_t), csr_edges(&relations.outgoing));
    return relations;
}

static bool is_packed(const Archive *archive, uint32_t behavior)
{
    return archive_has(archive, get_packed_graph_names(behavior, GRAPH_OF_USERS).rows.text);
}

Relations relations_read(const Archive *archive, Shape shape, uint32_t behavior, GraphSide sides)
{
    Relations relations = {};

    if (is_packed(archive, behavior)) {
        if (sides & GRAPH_OF_USERS)
            unpack_relations(archive, shape, behavior, GRAPH_OF_USERS, &relations);
        if (sides & GRAPH_OF_ITEMS)
            unpack_relations(archive, shape, behavior, GRAPH_OF_ITEMS, &relations);
        return relations;
    }
    relations = view_matrices(archive, shape, behavior);
    if (sides & GRAPH_OF_USERS)
        csr_check(&relations.users);
    if (sides & GRAPH_OF_ITEMS) {
        csr_check(&relations.incoming);
        csr_check(&relations.outgoing);
    }
    return relations;
}

uint64_t relations_count_edges(const Archive *archive, Shape shape, uint32_t behavior,
                               GraphSide side)
{
    if (is_packed(archive, behavior))
        return *(const uint64_t *)archive_exact(
            archive, get_packed_graph_names(behavior, side).edge_count.text, sizeof(uint64_t), 1);

    Relations relations = view_matrices(archive, shape, behavior);

    return csr_edges(side == GRAPH_OF_USERS ? &relations.users : &relations.outgoing);
}

void relations_free(Relations *relations)
{
    if (relations->is_view)
        return;
    csr_free(&relations->users);
    if (relations->incoming.start != relations->outgoing.start)
        csr_free(&relations->incoming);
    csr_free(&relations->outgoing);
    host_free(relations->outgoing_count);
    *relations = (Relations){0};
}
