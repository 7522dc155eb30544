#include <string.h>

#include "ranker/ages.h"
#include "retrievers/row_features.h"

/* Scales a typical weight to about 1, where the logarithm starts to bend. */
constexpr float NEIGHBOR_GAIN = 30;
/* Of each neighbor, so many events that show interest count, among so many newest ones. */
constexpr uint32_t MAX_COUNTED_EVENTS = 32;
constexpr uint32_t MAX_SCANNED_EVENTS = 512;

/* A neighbor's newest events of any behavior, oldest first. */
typedef struct {
    const Event *events;
    uint32_t count;
    float weight;
} NeighborEvents;

typedef struct {
    Float8 sums[SCORE_BATCH]; /* [NEIGHBORS_*] by row */
    NeighborEvents neighbors[NEAREST_USERS];
    uint32_t neighbor_count;
} NeighborState;

/* An unknown user has no neighbors, nor has a user without events. */
static void prepare_query(Ranker *ranker, const UserContext *context)
{
    NeighborState *state = ranker->states[RETRIEVER_neighbors];
    const NeighborGraph *graph = &ranker->model.neighbors;

    state->neighbor_count = 0;
    if (!graph->of_user || !graph->history.events || context->user >= ranker->model.shape.users ||
        context->count == 0)
        return;

    const Neighbors *neighbors =
        overlay_get_row(graph->of_user, graph->overlay, context->user, sizeof *neighbors);

    for (uint32_t n = 0; n < NEAREST_USERS; n++) {
        Neighbor neighbor = neighbors->nearest[n];
        EventSpan span = get_user_events(&graph->history, neighbor.user);
        uint32_t count = MIN(span.count, MAX_SCANNED_EVENTS);
        NeighborEvents newest = {span.events + span.count - count, count,
                                 NEIGHBOR_GAIN * neighbor.weight};

        if (neighbor.weight == 0 || count == 0)
            continue;
        for (uint32_t offset = 0; offset < MIN(count, MAX_COUNTED_EVENTS);
             offset += CACHE_LINE / sizeof(Event))
            __builtin_prefetch(&newest.events[count - 1 - offset]);
        state->neighbors[state->neighbor_count++] = newest;
    }
}

/* For one row: the number of the last neighbor that counted, so that each counts only once. */
typedef struct {
    uint8_t interaction;
    uint8_t purchase;
} LastNeighbor;

static void add_neighbor(const Ranker *ranker, NeighborEvents neighbor, uint8_t number,
                         LastNeighbor *last, Float8 *sums)
{
    const RankerModel *model = &ranker->model;
    uint32_t ignored = model->constants.noisy | model->constants.no_interest;
    float weight = neighbor.weight;
    uint32_t rank = 0;

    for (uint32_t n = neighbor.count; n-- > 0 && rank < MAX_COUNTED_EVENTS;) {
        Event event = neighbor.events[n];

        if (ignored >> event.behavior & 1)
            continue;
        rank++;
        if (ranker->slots[event.item] == 0)
            continue;

        uint32_t row = ranker->slots[event.item] - 1;
        float fresh = freshness(&model->constants, model->end, event.time);

        if (last[row].interaction != number) {
            last[row].interaction = number;
            sums[row] += *FLOAT8_OF(
                [NEIGHBORS_TOUCHED] = weight, [NEIGHBORS_TOUCHED_LATELY] = weight * fresh,
                [NEIGHBORS_BY_RANK] = weight / (float)rank, [NEIGHBORS_COUNT] = 1,
                [NEIGHBORS_CLOSEST] = weight * weight / 8);
        }
        if (event.behavior == model->shape.target && last[row].purchase != number) {
            last[row].purchase = number;
            sums[row] +=
                *FLOAT8_OF([NEIGHBORS_BOUGHT] = weight, [NEIGHBORS_BOUGHT_LATELY] = weight * fresh,
                           [NEIGHBORS_LATE_BUYERS] = fresh);
        }
    }
}

static GroupSet open_batch(Ranker *ranker)
{
    NeighborState *state = ranker->states[RETRIEVER_neighbors];
    LastNeighbor last[SCORE_BATCH];

    if (state->neighbor_count == 0)
        return GROUP_BIT(GROUP_neighbor_events);
    memset(state->sums, 0, ranker->batch.count * sizeof *state->sums);
    memset(last, 0, ranker->batch.count * sizeof *last);
    for (uint32_t n = 0; n < state->neighbor_count; n++)
        add_neighbor(ranker, state->neighbors[n], (uint8_t)(n + 1), last, state->sums);
    return 0;
}

FEATURES(neighbor_events)
{
    const NeighborState *state = ranker->states[RETRIEVER_neighbors];

    return state->sums[row][NEIGHBORS_TOUCHED] != 0 && set_logarithms(values, &state->sums[row]);
}

DEFINE_COMPUTE_FEATURES(compute_features, NEIGHBOR_GROUPS)

const Retriever neighbors_retriever = {
    .state_bytes = sizeof(NeighborState),
    .prepare_query = prepare_query,
    .open_batch = open_batch,
    .compute_features = compute_features,
};
