#include "train/relations/link_graph.h"

#include "device/offload.h"
#include "format/limits.h"
#include "ranker/ages.h"
#include "train/data/sparse.h"
#include "train/data/user_items.h"
#include "train/relations/cooccurrence.h"
#include "util/simd.h"
#include "util/top.h"

/* An item pairs with itself and the 128 nearest in a user's history. That bounds the cost. */
#define MAX_WINDOW 129u

/* The window narrows with the option "links", and in a large log to stay near this many pairs. */
#define PAIR_BUDGET 256000000u
#define MIN_WINDOW 17u

/* A large catalog keeps fewer links per item, to stay near this many in all. */
#define LINK_BUDGET 24000000u
#define MIN_LINKS 16u

/* Replaces an infinite age, and keeps differences of ages finite. */
#define MAX_AGE 1e18

static_assert(sizeof(Link) == sizeof(EncodedLink) && SIMD_WIDTH == LINK_MEASURE_COUNT);

typedef struct {
    PairInput input;
    const LastEvent *last_events; /* one for each edge of input.members */
    float short_to_medium;        /* the ratio of the two time scales */
} LinkSource;

static uint32_t get_max_degree(uint32_t items, uint32_t max_degree)
{
    return MIN(MAX(LINK_BUDGET / MAX(items, 1), MIN_LINKS), max_degree);
}

static LastEvent describe_last_event(const RankerModel *model, double time, double newest,
                                     float rank)
{
    const RankerConstants *constants = &model->constants;
    double age = time == newest ? 0 : (newest - time) / constants->short_time_scale;

    return (LastEvent){(float)MIN(age, MAX_AGE), rank, freshness(constants, model->end, time)};
}

/* Also sets each edge's weight to its position, so that a large order has many windows. */
static LastEvent *describe_last_events(Csr *by_user, const double *times, const RankerModel *model)
{
    LastEvent *last_events_by_edge = NEW(LastEvent, csr_edges(by_user));

#pragma omp parallel for schedule(dynamic, 512)
    for (uint32_t user = 0; user < by_user->rows; user++) {
        uint32_t first = by_user->start[user];
        uint32_t end = by_user->start[user + 1];
        LastEvent last_event = {0};

        for (uint32_t edge = end; edge-- > first;) {
            float position = (float)(edge - first);

            if (edge + 1 == end || times[edge] != times[edge + 1])
                last_event = describe_last_event(model, times[edge], times[end - 1],
                                                 (by_user->weight[edge] + position) / 2);
            last_events_by_edge[edge] = last_event;
            by_user->weight[edge] = position;
        }
    }
    return last_events_by_edge;
}

/* Adds the pairs of one user's window, whose slots are `slots`, to `sums`. */
SIMD_INLINE void add_window(const LinkSource *source, Window window, const uint32_t *slots,
                            Float8 *sums)
{
    const LastEvent *events = source->last_events;
    LastEvent item_event = events[window.node_edge];
    float weight = 1 / sqrtf((float)csr_degree(source->input.members, window.hub));
    float short_to_medium = source->short_to_medium;
    const Float8 per_rank = {0, 0, 1};
    const Float8 per_age = {0, 0, 0, 1, short_to_medium, short_to_medium};
    const Float8 per_freshness = {0, 0, 0, 0, 0, 0, weight};
    /* Indexed by whether the other item came later. */
    Float8 weights[2] = {{1, weight, weight, weight, weight, 0},
                         {1, weight, weight, weight, weight, weight}};

    for (size_t n = window.begin; n < window.end; n++) {
        LastEvent other = events[n];

        sums[*slots++] += (weights[other.age < item_event.age] + per_freshness * other.freshness) /
                          (1 + per_rank * fabsf(other.rank - item_event.rank) +
                           per_age * fabsf(other.age - item_event.age));
    }
}

/* The inputs are first gathered into columns, so that the formula runs on a vector of links. */
SIMD_INLINE void write_links(const PairCounter *counter, const Scored *best, uint32_t count,
                             Link *links)
{
    const Float8 *sums = counter->sums;
    uint32_t from_users = counter->degrees[0];
    float sum_columns[SHARED_SUM_COUNT][LIMIT_LINKS];
    uint32_t to_users[LIMIT_LINKS];
    float measures[LIMIT_LINKS][LINK_MEASURE_COUNT];
    uint8_t codes[LIMIT_LINKS][LINK_MEASURE_COUNT];

    for (uint32_t rank = 0; rank < count; rank++) {
        uint32_t slot = get_slot(counter, best[rank].item);
        const Float8 *link_sums = &sums[slot];

        links[rank].item = best[rank].item;
        to_users[rank] = counter->degrees[slot];
        for (int n = 0; n < SHARED_SUM_COUNT; n++)
            sum_columns[n][rank] = (*link_sums)[n];
    }
    for (uint32_t rank = 0; rank < count; rank++) {
        float link_sums[SHARED_SUM_COUNT];

        for (int n = 0; n < SHARED_SUM_COUNT; n++)
            link_sums[n] = sum_columns[n][rank];
        compute_link_measures(link_sums, rank, from_users, to_users[rank], measures[rank]);
    }
    for (uint32_t rank = 0; rank < count; rank++)
        for (int n = 0; n < LINK_MEASURE_COUNT; n++)
            codes[rank][n] = encode_link_measure(measures[rank][n]);
    for (uint32_t rank = 0; rank < count; rank++)
        memcpy(links[rank].measures, codes[rank], sizeof codes[rank]);
}

SIMD_INLINE void score_slots(const PairCounter *counter, Scored *restrict scored)
{
    const float *sums = counter->sums;

    for (size_t slot = 0, count = counter->slot_count; slot < count; slot++)
        scored[slot] = (Scored){counter->nodes[slot], get_shared_weight(sums + slot * SIMD_WIDTH) *
                                                          get_link_damping(counter->degrees[slot])};
}

/* Writes the current item's strongest links. `count` has their capacity, and gets their number. */
SIMD_INLINE void link_item_simd(const LinkSource *source, PairCounter *counter, Scored *scored,
                                Link *links, uint32_t *count)
{
    while (load_pair_batch(counter, source->last_events, sizeof(LastEvent))) {
        const uint32_t *slots = counter->pair_slots;

        for (uint32_t n = 0; n < counter->window_count; n++) {
            Window window = counter->windows[n];

            add_window(source, window, slots, counter->sums);
            slots += window.end - window.begin;
        }
    }
    score_slots(counter, scored);
    *count = top_sort(scored + 1, counter->slot_count - 1, *count);
    write_links(counter, scored + 1, *count, links);
}

SIMD_DISPATCH(link_item,
              (const LinkSource *source, PairCounter *counter, Scored *scored, Link *links,
               uint32_t *count),
              (source, counter, scored, links, count))

/* `start` gives each row its capacity. The rows end up without gaps, as a task's do. */
static void count_links_on_cpu(const LinkSource *source, const uint32_t *start, uint32_t *degrees,
                               Link *links)
{
    const PairInput *input = &source->input;
    uint32_t items = input->hubs->rows;

#pragma omp parallel
    {
        PairCounter *counter = create_pair_counter(input, sizeof(Float8));
        Scored *scored = NEW(Scored, get_slot_capacity(items, input->window, input->max_hubs));

#pragma omp for schedule(dynamic, 64)
        for (uint32_t item = 0; item < items; item++)
            if (degrees[item] > 0) {
                reset_pair_counter(counter, item);
                link_item(source, counter, scored, links + start[item], &degrees[item]);
            }
        free_pair_counter(counter);
        host_free(scored);
    }
    compact_rows(links, sizeof *links, start, degrees, items);
}

static LinkGraph link_items(const LinkSource *source, uint32_t max_degree, const bool *selected)
{
    const PairInput *input = &source->input;
    uint32_t items = input->hubs->rows;
    uint32_t *start = NEW(uint32_t, items + 1);
    uint32_t *degrees = NEW(uint32_t, items);

#pragma omp parallel for schedule(dynamic, 1024)
    for (uint32_t item = 0; item < items; item++)
        degrees[item] =
            !selected || selected[item] ? bound_neighbor_count(input, item, max_degree) : 0;
    compute_row_starts(start, degrees, items);

    Link *links = NEW(Link, start[items]);
    LinkTask task = {get_pair_source(input, max_degree), source->last_events,
                     source->short_to_medium, degrees, (EncodedLink *)links};

    /* A task counts every row, which only a training needs. */
    if (selected ||
        !offload_task((OffloadTask){
            .kind = TASK_LINKS, .cpu_seconds = estimate_counting_seconds(input), .links = task}))
        count_links_on_cpu(source, start, degrees, links);
    compute_row_starts(start, degrees, items);
    host_free(degrees);
    return (LinkGraph){.start = start, .links = links};
}

/* Only times say which of a user's items are near, so a log without them gets the full window. */
static uint32_t choose_link_window(const History *history, const Csr *by_item, uint32_t link_count)
{
    uint32_t sampled = 1;

    if (!history->shape.timed)
        return MAX_WINDOW;
    for (uint32_t item = 0; item < by_item->rows; item++)
        sampled += MIN(csr_degree(by_item, item), LINK_MAX_USERS);
    return MAX(MIN(PAIR_BUDGET / sampled, MIN(link_count + 1, MAX_WINDOW)), MIN_WINDOW);
}

LinkGraph link_graph_build(const History *history, uint32_t behaviors, const RankerModel *model,
                           const bool *selected)
{
    uint32_t items = history->shape.items;
    double *times;
    Csr by_user = build_merged_edges(history, behaviors, &times);
    LastEvent *last_events_by_edge = describe_last_events(&by_user, times, model);

    host_free(times);

    Csr by_item = csr_transpose(&by_user);
    LinkSource source = {
        {&by_item, &by_user, true, choose_link_window(history, &by_item, model->constants.links),
         LINK_MAX_USERS},
        last_events_by_edge,
        (float)(model->constants.short_time_scale / model->constants.medium_time_scale)};
    LinkGraph graph = link_items(&source, get_max_degree(items, model->constants.links), selected);

    host_free(last_events_by_edge);
    csr_free(&by_user);
    csr_free(&by_item);
    return graph;
}

void link_graph_free(LinkGraph *graph)
{
    host_free(graph->start);
    host_free(graph->links);
}

size_t link_graph_memory(Shape shape, size_t events, int threads)
{
    size_t items = shape.items;
    size_t links = MIN(items * get_max_degree(shape.items, LIMIT_LINKS), events * MAX_WINDOW);
    size_t per_slot = 2 * sizeof(uint32_t) + sizeof(Float8) + sizeof(Scored);
    size_t per_thread = items * sizeof(NodeEntry) +
                        get_slot_capacity(shape.items, MAX_WINDOW, LINK_MAX_USERS) * per_slot;

    return events * (sizeof(LastEvent) + 2 * (sizeof(uint32_t) + sizeof(float))) +
           GRAPH_COUNT * links * sizeof(Link) + (shape.users + 6 * items) * sizeof(uint32_t) +
           threads * per_thread;
}
