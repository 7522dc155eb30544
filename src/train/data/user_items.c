#include "train/data/user_items.h"

#include "format/limits.h"
#include "util/host.h"

typedef struct {
    const History *history;
    uint32_t behaviors;
    bool merges; /* all behaviors go into matrices[0], and an edge is its last event */
    Csr *matrices;
    uint32_t matrix_mask; /* one bit for each matrix in use */
    bool *is_edge;        /* [events] */
    double *times;        /* [edges], or nullptr */
} EdgeScan;

/* The state of one row of one matrix while it is written. */
typedef struct {
    uint32_t first_edge;
    uint32_t edge_count;
    uint32_t earlier_count;
    double time;
} RowCursor;

/* A bit for each matrix and item. Bits keep the table of a large catalog in the cache. */
static size_t count_visited_words(Shape shape)
{
    return shape.items / 64 + 1;
}

/* Marks the user's events that make an edge, and sets the degrees. `visited` stays zero. */
static void mark_edges(const EdgeScan *scan, uint32_t user, uint64_t *restrict visited)
{
    const Event *events = scan->history->events;
    uint32_t first = scan->history->start[user];
    uint32_t end = scan->history->start[user + 1];
    bool merges = scan->merges;
    uint32_t behaviors = scan->behaviors;
    size_t behavior_stride = merges ? 0 : count_visited_words(scan->history->shape);
    bool *restrict is_edge = scan->is_edge;
    uint32_t degrees[LIMIT_BEHAVIORS] = {};

    for (uint32_t step = 0; step < end - first; step++) {
        uint32_t n = merges ? end - 1 - step : first + step;
        Event event = events[n];
        uint64_t *word = &visited[event.behavior * behavior_stride + event.item / 64];
        uint64_t bit = (uint64_t)(behaviors >> event.behavior & 1) << event.item % 64;

        is_edge[n] = (bit & ~*word) != 0;
        degrees[merges ? 0 : event.behavior] += is_edge[n];
        *word |= bit;
    }
    for (uint32_t n = first; n < end; n++)
        visited[events[n].behavior * behavior_stride + events[n].item / 64] = 0;
    for (uint32_t mask = scan->matrix_mask; mask; mask &= mask - 1)
        scan->matrices[__builtin_ctz(mask)].start[user + 1] = degrees[__builtin_ctz(mask)];
}

static void write_edges(const EdgeScan *scan, uint32_t user, RowCursor *restrict cursors)
{
    const History *history = scan->history;

    for (uint32_t mask = scan->matrix_mask; mask; mask &= mask - 1)
        cursors[__builtin_ctz(mask)] =
            (RowCursor){scan->matrices[__builtin_ctz(mask)].start[user], .time = NO_TIME};
    for (uint32_t n = history->start[user], end = history->start[user + 1]; n < end; n++) {
        if (!scan->is_edge[n])
            continue;

        Event event = history->events[n];
        uint32_t index = scan->merges ? 0 : event.behavior;
        RowCursor *cursor = &cursors[index];
        uint32_t edge = cursor->first_edge + cursor->edge_count;

        /* The count only rises, so the maximum takes it at a new time, and needs no branch. */
        cursor->earlier_count =
            MAX(cursor->earlier_count, cursor->edge_count * (event.time != cursor->time));
        cursor->time = event.time;
        cursor->edge_count++;
        scan->matrices[index].column[edge] = event.item;
        scan->matrices[index].weight[edge] = (float)cursor->earlier_count;
        if (scan->times)
            scan->times[edge] = event.time;
    }
}

static void build_edges(EdgeScan scan, double **times)
{
    Shape shape = scan.history->shape;

    scan.is_edge = NEW(bool, history_size(scan.history));
    for (uint32_t mask = scan.matrix_mask; mask; mask &= mask - 1)
        scan.matrices[__builtin_ctz(mask)] = csr_new(shape.users, shape.items);
#pragma omp parallel
    {
        uint64_t *visited =
            NEW(uint64_t, count_visited_words(shape) * (scan.merges ? 1 : shape.behaviors));

#pragma omp for schedule(dynamic, 256)
        for (uint32_t user = 0; user < shape.users; user++)
            mark_edges(&scan, user, visited);
        host_free(visited);
    }
    for (uint32_t mask = scan.matrix_mask; mask; mask &= mask - 1)
        csr_reserve(&scan.matrices[__builtin_ctz(mask)]);
    if (times)
        *times = scan.times = NEW(double, csr_edges(scan.matrices));
#pragma omp parallel for schedule(dynamic, 256)
    for (uint32_t user = 0; user < shape.users; user++) {
        RowCursor cursors[LIMIT_BEHAVIORS];

        write_edges(&scan, user, cursors);
    }
    host_free(scan.is_edge);
}

void build_edges_by_behavior(const History *history, uint32_t behaviors, Csr *matrices)
{
    behaviors &= (uint32_t)((UINT64_C(1) << history->shape.behaviors) - 1);
    build_edges((EdgeScan){history, behaviors, .matrices = matrices, .matrix_mask = behaviors},
                nullptr);
}

Csr build_behavior_edges(const History *history, uint32_t behavior)
{
    Csr matrices[LIMIT_BEHAVIORS] = {};

    build_edges_by_behavior(history, 1u << behavior, matrices);
    return matrices[behavior];
}

Csr build_merged_edges(const History *history, uint32_t behaviors, double **times)
{
    Csr matrix;

    build_edges(
        (EdgeScan){history, behaviors, .merges = true, .matrices = &matrix, .matrix_mask = 1},
        times);
    return matrix;
}
