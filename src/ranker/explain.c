/*
 * Explains a score by recomputing it without one event at a time. Doing so for every event takes
 * up to ten times as long, so estimate_event_influences selects the events to try.
 */
#include "ranker/influence.h"
#include "util/host.h"

/* Omitting an event admits the next older event of its kind, and there are three kinds. */
constexpr uint32_t MAX_EXPLAINED_EVENTS = MAX_PROFILE_EVENTS + 3;

/* The estimates are least reliable for weak events, so a larger k needs more extra trials. */
static uint32_t get_trial_count(uint32_t k)
{
    return k + MAX(6, k * k / 16);
}

static float score_item(Ranker *ranker, uint32_t item)
{
    Scored entry = {item, 0};

    score_items(ranker, &entry, 1);
    return entry.score;
}

/* Keeps `ranker->network`, so that the score stays on the same scale when no event remains. */
static float score_without_event(Ranker *ranker, UserContext context, const Event *newest_first,
                                 uint32_t omitted_index, uint32_t item)
{
    Event remaining_events[MAX_EXPLAINED_EVENTS];
    uint32_t count = 0;

    for (uint32_t n = context.count; n-- > 0;)
        if (n != omitted_index)
            remaining_events[count++] = newest_first[n];
    context.events = remaining_events;
    context.count = count;
    ranker_prepare_query(ranker, &context);
    return score_item(ranker, item);
}

uint32_t ranker_explain(Ranker *ranker, const UserContext *context, uint32_t item,
                        const uint64_t *citable, uint32_t k, Evidence *top)
{
    uint32_t event_indexes[MAX_EXPLAINED_EVENTS];
    Event events[MAX_EXPLAINED_EVENTS];
    Scored gains[MAX_EXPLAINED_EVENTS]; /* `item` holds the index of an event */
    UserContext recent = *context;
    uint32_t result_count = 0;

    recent.count = select_recent_events(&ranker->model.constants, context, 1, event_indexes);
    if (recent.count == 0 || item >= ranker->model.shape.items)
        return 0;
    for (uint32_t n = 0; n < recent.count; n++)
        events[n] = context->events[event_indexes[n]];
    ranker_set_user(ranker, context);

    float score = score_item(ranker, item);

    estimate_event_influences(ranker, item, events, recent.count, gains);

    uint32_t citable_count = 0;

    for (uint32_t n = 0; n < recent.count; n++)
        if (!citable || bitset_has(citable, events[gains[n].item].item))
            gains[citable_count++] = gains[n];

    uint32_t trial_count = top_select(gains, citable_count, get_trial_count(MIN(k, recent.count)));

    for (uint32_t n = 0; n < trial_count; n++) {
        uint32_t index = gains[n].item;
        float reduced_score = score_without_event(ranker, recent, events, index, item);

        if (score > reduced_score)
            gains[result_count++] = (Scored){event_indexes[index], score - reduced_score};
    }
    k = top_sort(gains, result_count, k);
    for (uint32_t n = 0; n < k; n++)
        top[n] = (Evidence){gains[n].item, gains[n].score};
    return k;
}
