/* Chooses the links that a query follows, and lists the items that they lead to. */
#include "retrievers/links/serve.h"

#include <float.h>
#include <string.h>

/* The item's strongest links, if the model has the graph. */
static inline LinkSpan get_link_span(const LinkGraph *graph, uint32_t item, uint32_t max_count,
                                     float weight)
{
    if (!graph->start)
        return (LinkSpan){};

    uint32_t count;
    const Link *links = get_item_links(graph, item, &count);

    /* Spans lie on different pages, and this lets their address translations overlap. */
    __builtin_prefetch(links);
    return (LinkSpan){links, MIN(count, MIN(max_count, LIMIT_LINKS)), weight};
}

static inline void prefetch_offset(const LinkGraph *graph, uint32_t item)
{
    if (graph->start)
        __builtin_prefetch(graph->start + item);
}

/* The links that a query may still follow, and the sum of the weights that have none yet. */
typedef struct {
    const LinkGraph *graph;
    uint32_t link_count;
    float weight;
} LinkBudget;

static LinkSpan allocate_span(LinkBudget *budget, uint32_t item, float weight)
{
    float fraction = weight / MAX(budget->weight, weight);
    LinkSpan span = get_link_span(budget->graph, item,
                                  (uint32_t)(fraction * (float)budget->link_count), weight);

    budget->link_count -= span.count;
    budget->weight -= weight;
    return span;
}

static void allocate_spans(const Profile *profile, const RankerModel *model, ItemList basket,
                           LinkState *state)
{
    const LinkGraph *graphs = model->links.graphs;
    LinkBudget all = {&graphs[GRAPH_TOUCHED], model->constants.max_links_visited, 0};
    LinkBudget bought = {&graphs[GRAPH_BOUGHT],
                         model->constants.max_links_visited / LINKS_PER_BOUGHT_LINK, 0};

    for (uint32_t n = 0; n < profile->count; n++) {
        prefetch_offset(all.graph, profile->items[n].item);
        if (profile->items[n].weights[WEIGH_BOUGHT] > 0)
            prefetch_offset(bought.graph, profile->items[n].item);
        all.weight += sqrtf(profile->items[n].weights[WEIGH_BY_RANK]);
        bought.weight += sqrtf(profile->items[n].weights[WEIGH_BOUGHT_LATELY]);
    }
    for (uint32_t n = 0; n < profile->count; n++) {
        const HistoryItem *item = &profile->items[n];

        state->history_spans[n] = state->bought_spans[n] = (LinkSpan){};
        if (item->weights[WEIGH_EVENLY] > 0)
            state->history_spans[n] =
                allocate_span(&all, item->item, sqrtf(item->weights[WEIGH_BY_RANK]));
        if (item->weights[WEIGH_BOUGHT] > 0)
            state->bought_spans[n] =
                allocate_span(&bought, item->item, sqrtf(item->weights[WEIGH_BOUGHT_LATELY]));
    }
    for (uint32_t n = 0; n < profile->basket_count; n++)
        state->basket_spans[n] = get_link_span(&graphs[GRAPH_ORDERED], basket.items[n],
                                               MAX_BASKET_LINKS / profile->basket_count, 1);
}

/* Adds the links' strengths to `sums`, and appends their items to `targets`. Returns its end. */
SIMD_INLINE uint32_t *add_strengths(LinkSpan span, ItemSum *sums, uint32_t *targets)
{
#pragma GCC unroll 2
    for (const Link *link = span.links; link < span.links + span.count; link++) {
        uint32_t item = link->item;
        uint32_t code = link->measures[LINK_STRENGTH];
        float root = (float)(code * code);

        sums[item] += span.weight * root * root;
        *targets++ = item;
    }
    return targets;
}

/* No address in these loops depends on a sum, so the processor overlaps their iterations. */
SIMD_INLINE void sum_strengths_simd(const Profile *profile, ItemSum *sums, LinkState *state)
{
    uint32_t *end = state->targets;
    uint32_t linked_count = 0;

    for (uint32_t n = 0; n < profile->count + PREFETCH_DISTANCE; n++) {
        if (n < profile->count) {
            prefetch_span(state->history_spans[n]);
            prefetch_span(state->bought_spans[n]);
        }
        if (n >= PREFETCH_DISTANCE) {
            end = add_strengths(state->history_spans[n - PREFETCH_DISTANCE], sums, end);
            end = add_strengths(state->bought_spans[n - PREFETCH_DISTANCE], sums, end);
        }
    }
    for (uint32_t n = 0; n < profile->basket_count; n++)
        end = add_strengths(state->basket_spans[n], sums, end);
    for (uint32_t n = 0; n < profile->count; n++)
        sums[profile->items[n].item] = 0;

    size_t link_count = (size_t)(end - state->targets);

#pragma GCC unroll 4
    for (size_t n = 0; n < link_count; n++) {
        ItemSum *sum = &sums[state->targets[n]];

        state->strengths[n] = *sum;
        *sum = 0;
    }
    memset(state->strengths + link_count, 0, sizeof(float[SCORE_BLOCK_SIZE]));
    for (size_t n = 0; n < link_count; n++)
        linked_count += state->strengths[n] >= FLT_MIN;
    state->link_count = (uint32_t)link_count;
    state->linked_count = linked_count;
}

SIMD_DISPATCH(sum_strengths, (const Profile *profile, ItemSum *sums, LinkState *state),
              (profile, sums, state))

/* Writes at least the `count` most strongly linked items, or all, and returns their number. */
static uint32_t collect_linked_items(const LinkState *state, uint32_t count, Scored *items)
{
    return top_collect(state->targets, state->strengths, state->link_count, count, items);
}

static void prepare_query(Ranker *ranker, const UserContext *context)
{
    const RankerModel *model = &ranker->model;
    LinkState *state = get_link_state(ranker);
    uint32_t source_count = model->constants.max_links_visited / LINKS_PER_TWO_HOP_SOURCE;
    Scored linked[MAX_DIRECT_LINKS];

    allocate_spans(&ranker->profile, model, context->basket, state);
    sum_strengths(&ranker->profile, ranker->item_sums, state);

    uint32_t count = collect_linked_items(state, source_count, linked);

    for (uint32_t n = 0; n < count; n++)
        prefetch_offset(&model->links.graphs[GRAPH_TOUCHED], linked[n].item);
    state->two_hop_count = top_sort(linked, count, source_count);
    for (uint32_t n = 0; n < state->two_hop_count; n++) {
        state->two_hop_sources[n] = linked[n];
        state->two_hop_spans[n] =
            get_link_span(&model->links.graphs[GRAPH_TOUCHED], linked[n].item, MAX_TWO_HOP_LINKS,
                          linked[n].score / MAX(linked[0].score, 1));
    }
}

static uint32_t get_direct_count(const Ranker *ranker, uint32_t k)
{
    return ranker->model.constants.link_candidate_count + 4 * k;
}

static uint32_t get_count_per_source(const Ranker *ranker)
{
    return ranker->model.constants.link_candidate_count / 40;
}

static uint32_t get_max_candidates(const Ranker *ranker, uint32_t k)
{
    return get_direct_count(ranker, k) +
           get_count_per_source(ranker) * get_link_state(ranker)->two_hop_count;
}

void retrieve_strongest_links(Ranker *ranker, CandidateList *list, uint32_t count)
{
    const LinkState *state = get_link_state(ranker);
    Scored passing[MAX_DIRECT_LINKS];
    double depth = count * get_filter_ratio(&ranker->filter) + list->direct_link_count;
    uint32_t collected_count = 0;
    uint32_t passing_count = 0;

    /* The filter may block more of the strongest items than of the others. */
    for (; passing_count < count && collected_count < state->linked_count; depth *= 4) {
        collected_count =
            collect_linked_items(state, (uint32_t)MIN(1.1 * depth, MAX_DIRECT_LINKS), passing);
        passing_count = 0;
        for (uint32_t n = 0; n < collected_count; n++) {
            passing[passing_count] = passing[n];
            passing_count += item_filter_passes(&ranker->filter, passing[n].item);
        }
    }
    count = top_select(passing, passing_count, count);
    memcpy(list->items + list->count, passing, count * sizeof *passing);
    accept_candidates(list, &ranker->filter, count);
    list->direct_link_count += count;
}

static void retrieve_two_hop_links(Ranker *ranker, CandidateList *list)
{
    const LinkState *state = get_link_state(ranker);
    /* Local copies keep the counts in registers. */
    ItemFilter filter = ranker->filter;
    CandidateList result = *list;
    uint32_t count_per_source = get_count_per_source(ranker);
    uint32_t ratio = (uint32_t)MIN(get_filter_ratio(&filter), MAX_TWO_HOP_LINKS);
    uint32_t depth = count_per_source * ratio * ratio;

    for (uint32_t n = 0; n < scale_to_search(list, state->two_hop_count); n++) {
        LinkSpan span = state->two_hop_spans[n];
        uint32_t end = result.count + count_per_source;

        for (uint32_t index = 0; index < MIN(span.count, depth) && result.count < end; index++)
            append_candidate(&result, &filter, span.links[index].item);
    }
    ranker->filter = filter;
    *list = result;
}

static void retrieve_candidates(Ranker *ranker, CandidateList *list)
{
    const LinkState *state = get_link_state(ranker);
    uint32_t direct_count = scale_to_search(list, get_direct_count(ranker, list->k));

    for (uint32_t n = 0; n < state->two_hop_count; n++)
        prefetch_span((LinkSpan){state->two_hop_spans[n].links, get_count_per_source(ranker), 0});
    retrieve_strongest_links(ranker, list,
                             direct_count - MIN(list->direct_link_count, direct_count));
    retrieve_two_hop_links(ranker, list);
}

const Retriever links_retriever = {
    .state_bytes = sizeof(LinkState),
    .is_personal = true,
    .prepare_query = prepare_query,
    .get_max_candidates = get_max_candidates,
    .retrieve = retrieve_candidates,
    .open_batch = sum_batch_links,
    .compute_features = compute_link_features,
    .estimate_influence = estimate_link_influence,
    .measure_similarities = measure_link_similarities,
};
