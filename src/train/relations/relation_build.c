#include "train/relations/relation_build.h"

#include "device/offload.h"
#include "format/limits.h"
#include "protocol/options.h"
#include "train/data/sparse.h"
#include "train/data/user_items.h"
#include "train/relations/cooccurrence.h"
#include "train/relations/node_sort.h"
#include "train/relations/uncut_graphs.h"
#include "util/host.h"
#include "util/simd.h"
#include "util/top.h"

/* Up to this many neighbors, a bound gives a row's capacity. Above it, an extra pass counts it. */
#define MAX_BOUNDED_DEGREE 64u

constexpr uint32_t SELECTION_BLOCK = 64;

/* The node itself, and two members of the hub on each side of it. */
constexpr uint32_t MIN_WINDOW = 5;

typedef struct {
    uint32_t column;
    uint32_t count;
    float weight;
} RelationEdge;

typedef struct {
    RelationKind kind;
    Csr *matrix;
    uint32_t **counts; /* where the counts go, or nullptr */
    uint32_t *degrees; /* [nodes]; a row may have a larger capacity */
} RelationGraph;

/* The graphs of users or of items, which share each node's co-occurrence counts. */
typedef struct {
    RelationGraph *graphs;
    int count;
    PairInput input;
    uint32_t max_degree; /* neighbors per node */
} RelationSide;

typedef struct {
    PairCounter *counter;
    NodeSorter sorter;
    Scored *best;     /* [top_stream_room(max_degree)] */
    uint32_t *chosen; /* [max_degree + 1] */
} RowBuilder;

static inline RelationEdge get_edge(RelationKind kind, const PairCounter *counter, uint32_t slot)
{
    PairCount count = ((const PairCount *)counter->sums)[slot];

    return (RelationEdge){
        counter->nodes[slot], get_relation_count(kind, count),
        get_relation_weight(kind, count, counter->degrees[0] + counter->degrees[slot])};
}

/* Offers the slots from `first` on, up to a block of them, that can still be among the best. */
SIMD_INLINE void offer_block(RelationKind kind, const PairCounter *counter, uint32_t first,
                             TopStream *best)
{
    uint32_t count = MIN(counter->slot_count - first, SELECTION_BLOCK);
    const uint32_t *nodes = counter->nodes + first;
    Scored threshold = best->bar;
    float scores[SELECTION_BLOCK];
    uint64_t passing = 0;

    for (uint64_t n = 0; n < count; n++) {
        RelationEdge edge = get_edge(kind, counter, first + n);

        scores[n] = kind == RELATION_USERS ? edge.weight : (float)(int32_t)edge.count;
        passing |= (uint64_t)((scores[n] > threshold.score) |
                              ((scores[n] == threshold.score) & (nodes[n] < threshold.item)))
                   << n;
    }
    for (; passing; passing &= passing - 1) {
        int n = __builtin_ctzll(passing);

        top_stream_offer(best, (Scored){nodes[n], scores[n]});
    }
}

/* A constant `kind` gives each case a loop of its own. */
SIMD_INLINE void offer_slots_simd(RelationKind kind, const PairCounter *counter, TopStream *best)
{
    for (uint32_t first = 1; first < counter->slot_count; first += SELECTION_BLOCK)
        if (kind == RELATION_USERS)
            offer_block(RELATION_USERS, counter, first, best);
        else if (kind == RELATION_INCOMING)
            offer_block(RELATION_INCOMING, counter, first, best);
        else
            offer_block(RELATION_OUTGOING, counter, first, best);
}

SIMD_DISPATCH(offer_slots, (RelationKind kind, const PairCounter *counter, TopStream *best),
              (kind, counter, best))

/* Lists the best `max_degree` neighbors in builder->chosen, by id, and returns their number. */
static uint32_t choose_best(RowBuilder *builder, RelationKind kind, uint32_t max_degree)
{
    TopStream best = top_stream_begin(builder->best, max_degree, 0);

    offer_slots(kind, builder->counter, &best);

    uint32_t count = top_stream_end(&best);

    for (uint32_t n = 0; n < count; n++)
        builder->chosen[n] = builder->best[n].item;
    sort_nodes(&builder->sorter, builder->chosen, count);
    return count;
}

/* Two items that co-occur may lack the edge of one direction. */
static uint32_t count_edges(RelationKind kind, const PairCounter *counter)
{
    uint32_t edge_count = 0;

    for (uint32_t slot = 1; slot < counter->slot_count; slot++)
        edge_count += get_edge(kind, counter, slot).count > 0;
    return edge_count;
}

/* As choose_best, for all nodes that have an edge. */
static uint32_t choose_all(RowBuilder *builder, RelationKind kind)
{
    const PairCounter *counter = builder->counter;
    uint32_t count = 0;

    for (uint32_t slot = 1; slot < counter->slot_count; slot++) {
        builder->chosen[count] = counter->nodes[slot];
        count += get_edge(kind, counter, slot).count > 0;
    }
    sort_nodes(&builder->sorter, builder->chosen, count);
    return count;
}

static void reserve_row(const RelationSide *side, RowBuilder *builder, uint32_t node)
{
    bool counts = side->max_degree > MAX_BOUNDED_DEGREE;
    uint32_t bound = counts ? 0 : bound_neighbor_count(&side->input, node, side->max_degree);

    if (counts)
        count_shared_hubs(builder->counter, node);
    for (const RelationGraph *graph = side->graphs; graph < side->graphs + side->count; graph++) {
        uint32_t edges = counts ? count_edges(graph->kind, builder->counter) : bound;

        graph->matrix->start[node + 1] = MIN(edges, side->max_degree);
    }
}

static void write_row(const RelationGraph *graph, const RowBuilder *builder, uint32_t node,
                      uint32_t degree)
{
    size_t first = graph->matrix->start[node];
    uint32_t *restrict column = graph->matrix->column + first;
    float *restrict weight = graph->matrix->weight + first;
    uint32_t *restrict counts = graph->counts ? *graph->counts + first : NULL;

    for (uint32_t n = 0; n < degree; n++) {
        RelationEdge edge =
            get_edge(graph->kind, builder->counter, get_slot(builder->counter, builder->chosen[n]));

        column[n] = edge.column;
        weight[n] = edge.weight;
        if (counts)
            counts[n] = edge.count;
    }
    graph->degrees[node] = degree;
}

static void fill_row(const RelationSide *side, RowBuilder *builder, uint32_t node)
{
    count_shared_hubs(builder->counter, node);

    bool is_cut = builder->counter->slot_count - 1 > side->max_degree;

    for (const RelationGraph *graph = side->graphs; graph < side->graphs + side->count; graph++)
        write_row(graph, builder, node,
                  is_cut ? choose_best(builder, graph->kind, side->max_degree)
                         : choose_all(builder, graph->kind));
}

static void visit_rows(const RelationSide *side,
                       void (*visit)(const RelationSide *, RowBuilder *, uint32_t))
{
    uint32_t nodes = side->input.hubs->rows;

    if (side->max_degree == 0)
        return;
#pragma omp parallel
    {
        RowBuilder builder = {create_pair_counter(&side->input, sizeof(PairCount)),
                              node_sorter_new(nodes),
                              NEW(Scored, top_stream_room(side->max_degree)),
                              NEW(uint32_t, (size_t)side->max_degree + 1)};

#pragma omp for schedule(dynamic, 128)
        for (uint32_t node = 0; node < nodes; node++)
            visit(side, &builder, node);
        free_pair_counter(builder.counter);
        node_sorter_free(&builder.sorter);
        host_free(builder.best);
        host_free(builder.chosen);
    }
}

static void close_graph_gaps(const RelationGraph *graph)
{
    Csr *matrix = graph->matrix;

    compact_rows(matrix->column, sizeof(uint32_t), matrix->start, graph->degrees, matrix->rows);
    compact_rows(matrix->weight, sizeof(float), matrix->start, graph->degrees, matrix->rows);
    if (graph->counts)
        compact_rows(*graph->counts, sizeof(uint32_t), matrix->start, graph->degrees, matrix->rows);
}

/* Long rows stay on the CPU, which has already counted them once to reserve their capacity. */
static bool offload_rows(const RelationSide *side)
{
    if (side->max_degree == 0 || side->max_degree > MAX_BOUNDED_DEGREE)
        return false;

    RelationTask task = {.source = get_pair_source(&side->input, side->max_degree),
                         .output_count = side->count};

    for (int n = 0; n < side->count; n++) {
        const RelationGraph *graph = &side->graphs[n];

        task.outputs[n] =
            (RelationOutput){graph->kind, graph->degrees, graph->matrix->column,
                             graph->matrix->weight, graph->counts ? *graph->counts : nullptr};
    }
    return offload_task((OffloadTask){.kind = TASK_RELATIONS,
                                      .cpu_seconds = estimate_counting_seconds(&side->input),
                                      .relations = task});
}

static uint64_t get_edge_pair_budget(uint64_t edges, uint32_t neighbors)
{
    uint64_t first = MIN(edges, EDGES_AT_FULL_RATE);

    return (PAIRS_PER_EDGE * first + PAIRS_PER_FURTHER_EDGE * (edges - first)) *
           MIN(neighbors, NEIGHBORS_AT_FULL_RATE) / NEIGHBORS_AT_FULL_RATE;
}

static void build_side(RelationGraph *graphs, int count, PairInput input, int neighbors,
                       uint64_t pair_budget)
{
    uint32_t nodes = input.hubs->rows;
    bool is_uncut = neighbors == ALL_NEIGHBORS;
    RelationSide side = {graphs, count, input, is_uncut ? nodes : MIN((uint32_t)neighbors, nodes)};

    side.input.max_hubs = ALL_HUBS;
    side.input.window = is_uncut ? nodes : choose_window(input.members, pair_budget, MIN_WINDOW);
    for (RelationGraph *graph = graphs; graph < graphs + count; graph++) {
        *graph->matrix = csr_new(nodes, nodes);
        graph->degrees = NEW(uint32_t, nodes);
    }
    visit_rows(&side, reserve_row);
    for (RelationGraph *graph = graphs; graph < graphs + count; graph++) {
        csr_reserve(graph->matrix);
        if (graph->counts)
            *graph->counts = NEW(uint32_t, csr_edges(graph->matrix));
    }
    if (!offload_rows(&side)) {
        visit_rows(&side, fill_row);
        for (RelationGraph *graph = graphs; graph < graphs + count; graph++)
            close_graph_gaps(graph);
    }
    for (RelationGraph *graph = graphs; graph < graphs + count; graph++) {
        compute_row_starts(graph->matrix->start, graph->degrees, nodes);
        host_free(graph->degrees);
    }
}

Relations relations_build_with_budget(const Csr *by_user, bool timed, int neighbors,
                                      uint64_t base_pair_count)
{
    /* Without neighbors, only the shape of the transpose is read. */
    Csr by_item =
        neighbors == 0 ? csr_new(by_user->columns, by_user->rows) : csr_transpose(by_user);
    uint64_t pair_budget =
        base_pair_count + get_edge_pair_budget(csr_edges(by_user), (uint32_t)neighbors);
    Relations relations = {};
    RelationGraph users = {RELATION_USERS, &relations.users, NULL, NULL};
    RelationGraph items[] = {
        {RELATION_OUTGOING, &relations.outgoing, &relations.outgoing_count, NULL},
        {RELATION_INCOMING, &relations.incoming, NULL, NULL}};

    build_side(&users, 1, (PairInput){by_user, &by_item, .positioned = false}, neighbors,
               pair_budget);
    build_side(items, timed ? 2 : 1, (PairInput){&by_item, by_user, .positioned = timed}, neighbors,
               pair_budget);
    if (!timed)
        relations.incoming = relations.outgoing;
    csr_free(&by_item);
    return relations;
}

Relations relations_build(const Csr *by_user, bool timed, int neighbors)
{
    return relations_build_with_budget(by_user, timed, neighbors, BASE_PAIR_BUDGET);
}

static void write_graphs(FILE *file, uint32_t behavior, const Csr *by_user, bool timed,
                         int neighbors)
{
    if (neighbors == ALL_NEIGHBORS) {
        write_uncut_graphs(file, behavior, by_user, timed);
        return;
    }

    Relations relations = relations_build(by_user, timed, neighbors);

    relations_put(file, behavior, &relations);
    relations_free(&relations);
}

void relations_build_all(FILE *file, const History *history, int neighbors)
{
    Csr edges[LIMIT_BEHAVIORS];

    build_edges_by_behavior(history, EVERY_BEHAVIOR, edges);
    for (uint32_t behavior = 0; behavior < history->shape.behaviors; behavior++) {
        write_graphs(file, behavior, &edges[behavior], history->shape.timed, neighbors);
        csr_free(&edges[behavior]);
    }
}
