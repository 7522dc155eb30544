#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "format/relations.h"
#include "pg/api/call.h"
#include "pg/api/inspect.h"
#include "pg/cache/loaded.h"
#include "pg/compat.h"
#include "pg/source/behaviors.h"
#include "pg/source/id_datum.h"
#include "pg/source/scope.h"
#include "pg/store/version_editor.h"
#include "util/host.h"

/* Rows whose values are freed as soon as they are added, since there can be many millions. */
typedef struct {
    FunctionCallInfo fcinfo;
    MemoryContext caller;
    MemoryContext row;
} Listing;

static Listing listing_begin(FunctionCallInfo fcinfo)
{
    Listing listing = {
        fcinfo, CurrentMemoryContext,
        AllocSetContextCreate(CurrentMemoryContext, "dpt row", ALLOCSET_DEFAULT_SIZES)};

    rows_begin(fcinfo);
    MemoryContextSwitchTo(listing.row);
    return listing;
}

static void listing_add(const Listing *listing, Datum *values)
{
    rows_add(listing->fcinfo, values, 0);
    MemoryContextReset(listing->row);
}

static Datum listing_end(const Listing *listing)
{
    MemoryContextSwitchTo(listing->caller);
    return 0;
}

static Names load_names(const Version *version)
{
    Archive ids = part_map(version, PART_IDS);
    Names names = part_checked_names(&ids);

    scope_require(version->model, &names.scope);
    return names;
}

static Datum id_text(const Names *names, const IdTable *table, uint32 number)
{
    return id_value(names, table, number, ID_TEXT);
}

void inspect_graph_sizes(FunctionCallInfo fcinfo, const Version *version)
{
    Names names = load_names(version);
    /* This reads only the blocks at the ends of each array, which have the sizes. */
    const Archive *graphs = version_editor_open_part(version_editor_open(version), PART_GRAPHS);

    rows_begin(fcinfo);
    for (int of_items = 0; of_items <= 1; of_items++)
        for (uint32 behavior = 0; behavior < names.shape.behaviors; behavior++) {
            uint32 node_count = of_items ? names.shape.items : names.shape.users;
            uint64 edge_count = relations_count_edges(graphs, names.shape, behavior,
                                                      of_items ? GRAPH_OF_ITEMS : GRAPH_OF_USERS);

            rows_add(fcinfo,
                     (Datum[]){CStringGetTextDatum(of_items ? "item" : "user"),
                               id_text(&names, &names.behaviors, behavior),
                               Int64GetDatum(node_count), Int64GetDatum((int64)edge_count)},
                     0);
        }
}

static const Version *newest_version(FunctionCallInfo fcinfo, int stage)
{
    return version_newest(model_open(optional_text(fcinfo, 0), ACCESS_OWNER, AS_OF_QUERY), stage);
}

static Datum list_graph(FunctionCallInfo fcinfo, bool of_items)
{
    const Version *version = newest_version(fcinfo, 0);
    Names names = load_names(version);
    const char *spelling = required_text(fcinfo, 1, "behavior");
    uint32 behavior = behavior_find(&names, behavior_label(spelling));

    if (behavior == ID_UNKNOWN)
        behavior_refuse(&names, spelling);

    Archive graphs = part_map(version, PART_GRAPHS);
    Relations relations =
        relations_read(&graphs, names.shape, behavior, of_items ? GRAPH_OF_ITEMS : GRAPH_OF_USERS);
    const Csr *graph = of_items ? &relations.outgoing : &relations.users;
    const IdTable *nodes = of_items ? &names.items : &names.users;
    Listing listing = listing_begin(fcinfo);

    for (uint32 row = 0; row < graph->rows; row++)
        for (uint32 edge = graph->start[row]; edge < graph->start[row + 1]; edge++) {
            CHECK_FOR_INTERRUPTS();
            if (ids_erased(nodes, row) || ids_erased(nodes, graph->column[edge]))
                continue;

            Datum weight = Float4GetDatum(graph->weight[edge]);

            listing_add(&listing,
                        (Datum[]){id_text(&names, nodes, row),
                                  id_text(&names, nodes, graph->column[edge]),
                                  of_items ? Int64GetDatum(relations.outgoing_count[edge]) : weight,
                                  weight});
        }
    return listing_end(&listing);
}

PG_FUNCTION_INFO_V1(dpt_user_graph);
Datum dpt_user_graph(PG_FUNCTION_ARGS)
{
    return list_graph(fcinfo, false);
}

PG_FUNCTION_INFO_V1(dpt_item_graph);
Datum dpt_item_graph(PG_FUNCTION_ARGS)
{
    return list_graph(fcinfo, true);
}

PG_FUNCTION_INFO_V1(dpt_noise);
Datum dpt_noise(PG_FUNCTION_ARGS)
{
    const Version *version = newest_version(fcinfo, 1);
    Names names = load_names(version);
    Archive stored = part_map(version, PART_HISTORY);
    History history = part_checked_history(&stored, &names);
    Archive stage1 = part_map(version, PART_STAGE1);
    const float *probability =
        archive_exact(&stage1, "event.probability", sizeof(float), history_size(&history));
    const float *threshold = archive_exact(&stage1, "threshold", sizeof(float), 1);
    /* For each item, the behaviors already listed for this user: repeats make one edge. */
    uint32 *listed = NEW(uint32, names.shape.items);
    Listing listing = listing_begin(fcinfo);

    for (uint32 user = 0; user < names.shape.users; user++) {
        uint32 end = history.start[user] + get_user_events(&history, user).count;

        for (uint32 n = history.start[user]; n < end; n++) {
            Event event = history.events[n];

            if (event.behavior == names.shape.target || listed[event.item] >> event.behavior & 1)
                continue;
            listed[event.item] |= 1U << event.behavior;
            listing_add(&listing, (Datum[]){id_text(&names, &names.users, user),
                                            id_text(&names, &names.items, event.item),
                                            id_text(&names, &names.behaviors, event.behavior),
                                            Float4GetDatum(probability[n]),
                                            BoolGetDatum(probability[n] < *threshold)});
        }
        for (uint32 n = history.start[user]; n < end; n++)
            listed[history.events[n].item] = 0;
    }
    return listing_end(&listing);
}

static void list_vectors(const Listing *listing, const LoadedVersion *loaded, bool of_items)
{
    Vectors vectors = loaded->ranker.embeddings.vectors;
    const IdTable *ids = of_items ? &loaded->names.items : &loaded->names.users;

    for (uint32 n = 0; n < ids->count; n++) {
        const float *row = of_items ? get_item_vector(&vectors, n) : get_user_vector(&vectors, n);

        if (!ids_erased(ids, n))
            listing_add(listing, (Datum[]){CStringGetTextDatum(of_items ? "item" : "user"),
                                           id_text(&loaded->names, ids, n),
                                           PointerGetDatum(cstring_to_text_with_len(
                                               (const char *)row, vectors.dim * sizeof *row))});
    }
}

PG_FUNCTION_INFO_V1(dpt_embedding_rows);
Datum dpt_embedding_rows(PG_FUNCTION_ARGS)
{
    const Model *model = model_open(required_text(fcinfo, 0, "model"), ACCESS_OWNER, AS_OF_QUERY);
    const LoadedVersion *loaded =
        loaded_open(version_ready(model, required_at_least(fcinfo, 1, "version", 1)));
    Listing listing = listing_begin(fcinfo);

    list_vectors(&listing, loaded, false);
    list_vectors(&listing, loaded, true);
    return listing_end(&listing);
}

PG_FUNCTION_INFO_V1(dpt_unpack);
Datum dpt_unpack(PG_FUNCTION_ARGS)
{
    const bytea *packed = PG_GETARG_BYTEA_P(0);
    size_t bytes = VARSIZE(packed) - VARHDRSZ;
    size_t count = bytes / sizeof(float);

    if (bytes % sizeof(float) != 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
                errmsg("an embedding cannot have %zu bytes", bytes),
                errhint("Pass a value of the column dpt_embeddings.embedding."));

    Datum *values = palloc(count * sizeof *values);

    for (size_t n = 0; n < count; n++)
        values[n] = Float4GetDatum(((const float *)VARDATA(packed))[n]);
    PG_RETURN_ARRAYTYPE_P(
        construct_array(values, (int)count, FLOAT4OID, sizeof(float), true, TYPALIGN_INT));
}
