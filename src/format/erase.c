#include "format/erase.h"

#include <string.h>

#include "format/neighbors.h"
#include "format/relations.h"
#include "util/host.h"

static bool has_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static size_t row_bytes(const ArchiveArray *array, size_t rows)
{
    if (rows == 0 ? array->bytes != 0 : array->bytes % rows != 0)
        archive_corrupt("array length");
    return rows == 0 ? 0 : array->bytes / rows;
}

static void put_with_blank_rows(FILE *file, const ArchiveArray *array, const Erasure *erasure)
{
    uint32_t users = erasure->history.shape.users;
    size_t row = row_bytes(array, users);
    const char *data = array->data;
    char *blank = NEW(char, row);

    archive_array_begin(file, array->name, array->bytes);
    for (uint32_t user = 0; user < users; user++)
        archive_write(file, erasure->users[user] ? blank : data + user * row, row);
    archive_array_end(file, array->bytes);
    host_free(blank);
}

static void put_without_neighbors(FILE *file, const ArchiveArray *array, const Erasure *erasure)
{
    uint32_t users = erasure->history.shape.users;
    const Neighbors *all = array->data;

    if (array->bytes != users * sizeof *all)
        archive_corrupt("array length");
    neighbors_check(all, users);
    archive_array_begin(file, array->name, array->bytes);
    for (uint32_t user = 0; user < users; user++) {
        Neighbors kept = {0};

        for (uint32_t n = 0, count = 0; !erasure->users[user] && n < NEAREST_USERS; n++)
            if (!erasure->users[all[user].nearest[n].user])
                kept.nearest[count++] = all[user].nearest[n];
        archive_write(file, &kept, sizeof kept);
    }
    archive_array_end(file, array->bytes);
}

static uint32_t events_kept(const Erasure *erasure, uint32_t user)
{
    const uint32_t *start = erasure->history.start;

    return erasure->users[user] ? 0 : start[user + 1] - start[user];
}

static void put_without_events(FILE *file, const ArchiveArray *array, const Erasure *erasure)
{
    const History *history = &erasure->history;
    size_t row = row_bytes(array, history_size(history));
    const char *data = array->data;
    size_t bytes = 0;

    for (uint32_t user = 0; user < history->shape.users; user++)
        bytes += events_kept(erasure, user) * row;
    archive_array_begin(file, array->name, bytes);
    for (uint32_t user = 0; user < history->shape.users; user++)
        archive_write(file, data + history->start[user] * row, events_kept(erasure, user) * row);
    archive_array_end(file, bytes);
}

static void put_history_start(FILE *file, const Erasure *erasure)
{
    size_t users = erasure->history.shape.users;
    uint32_t *start = NEW(uint32_t, users + 1);

    for (uint32_t user = 0; user < users; user++)
        start[user + 1] = start[user] + events_kept(erasure, user);
    archive_put(file, "history.start", start, sizeof *start, users + 1);
    host_free(start);
}

static Csr without_nodes(const Csr *graph, const bool *erased)
{
    Csr kept = csr_new(graph->rows, graph->columns);
    uint32_t edges = 0;

    kept.column = NEW(uint32_t, csr_edges(graph));
    kept.weight = NEW(float, csr_edges(graph));
    for (uint32_t row = 0; row < graph->rows; row++) {
        host_allow_cancel();
        for (uint32_t edge = graph->start[row]; edge < graph->start[row + 1]; edge++)
            if (!erased[row] && !erased[graph->column[edge]]) {
                kept.column[edges] = graph->column[edge];
                kept.weight[edges++] = graph->weight[edge];
            }
        kept.start[row + 1] = edges;
    }
    return kept;
}

void erase_from_graphs(FILE *file, const Archive *part, const Erasure *erasure)
{
    Shape shape = erasure->history.shape;

    for (uint32_t behavior = 0; behavior < shape.behaviors; behavior++) {
        Relations stored = relations_read(part, shape, behavior, BOTH_GRAPH_SIDES);
        Relations kept = stored;

        kept.users = without_nodes(&stored.users, erasure->users);
        relations_put(file, behavior, &kept);
        csr_free(&kept.users);
        relations_free(&stored);
    }
}

void erase_from_arrays(FILE *file, const Archive *part, const Erasure *erasure)
{
    for (ArchiveArray array = {0}; archive_next(part, &array);) {
        if (strcmp(array.name, NEIGHBORS_ARRAY) == 0 ||
            strcmp(array.name, SEEN_NEIGHBORS_ARRAY) == 0)
            put_without_neighbors(file, &array, erasure);
        else if (has_prefix(array.name, "user."))
            put_with_blank_rows(file, &array, erasure);
        else if (has_prefix(array.name, "event."))
            put_without_events(file, &array, erasure);
        else if (strcmp(array.name, "history.start") == 0)
            put_history_start(file, erasure);
        else
            archive_put(file, array.name, array.data, 1, array.bytes);
    }
}
