#include "ranker/candidates.h"

#include "retrievers/links/serve.h"
#include "retrievers/popularity/serve.h"

/* The item counts from which a query is in the next class. */
constexpr uint32_t SOME_LINKED_ITEMS = 200;
constexpr uint32_t MANY_LINKED_ITEMS = 1000;
constexpr uint32_t MANY_HISTORY_ITEMS = 8;

/* A smaller search would cost its fixed part, and add almost nothing. */
constexpr float MIN_SEARCH_FRACTION = 0.1f;

/* SEARCH_COARSE */
constexpr float COARSE_SEARCH_FRACTION = 0.25f;

static bool is_retrieving(const Ranker *ranker, RetrieverId id)
{
    if (ranker->is_anonymous && id == RETRIEVER_popularity)
        return true;
    if (ranker->is_anonymous && retrievers[id]->is_personal)
        return false;
    return ranker->configuration->retrievers & RETRIEVER_BIT(id) && retrievers[id]->retrieve;
}

uint32_t get_candidate_capacity(const Ranker *ranker, uint32_t k)
{
    uint32_t capacity = MIN(k, ranker->filter.count);

    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (is_retrieving(ranker, id))
            capacity +=
                retrievers[id]->get_max_candidates(ranker, MIN(k, ranker->model.shape.items));
    return MIN(capacity, ranker->filter.count) + 1;
}

bool candidates_cover_all(const Ranker *ranker, uint32_t k)
{
    return get_candidate_capacity(ranker, k) > ranker->filter.count;
}

QueryClass classify_query(const Ranker *ranker, uint32_t history_count)
{
    uint32_t linked_count = get_link_state(ranker)->linked_count;

    if (linked_count == 0)
        return QUERY_UNLINKED;
    if (ranker->profile.basket_count > 0)
        return QUERY_BASKET;
    if (history_count > 0)
        return history_count < MANY_HISTORY_ITEMS ? QUERY_SOME_HISTORY : QUERY_LONG_HISTORY;
    if (linked_count < SOME_LINKED_ITEMS)
        return QUERY_FEW_LINKS;
    return linked_count < MANY_LINKED_ITEMS ? QUERY_SOME_LINKS : QUERY_MANY_LINKS;
}

/*
 * A stored fraction holds for a top 10 of all items. It rises with k, and quickly with a filter,
 * behind which other retrievers may find the best items.
 */
SearchPlan plan_search(const Ranker *ranker, const CandidateList *history, SearchWidth width)
{
    const SearchFractions *stored = &ranker->model.search_fractions;
    QueryClass class = classify_query(ranker, history->count);
    bool is_tuned = width == SEARCH_TUNED && stored->is_tuned && !ranker->is_anonymous &&
                    ranker->network == &ranker->model.network;
    float filter_ratio = (float)get_filter_ratio(&ranker->filter);
    float length_ratio = (float)MAX(history->k, TUNED_LIST_LENGTH) / TUNED_LIST_LENGTH;
    float factor = filter_ratio * filter_ratio * sqrtf(length_ratio);
    SearchPlan plan = {};

    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++) {
        float fraction = stored->values[id][class] * factor + MIN_SEARCH_FRACTION * (factor - 1);

        plan.fractions[id] = is_tuned                 ? MIN(fraction, 1)
                             : width == SEARCH_COARSE ? COARSE_SEARCH_FRACTION
                                                      : 1;
    }
    return plan;
}

void run_retriever(Ranker *ranker, RetrieverId id, float search_fraction, CandidateList *list)
{
    if (ranker->network)
        search_fraction =
            fminf(search_fraction,
                  get_max_search_fraction(&ranker->model, id, get_filter_ratio(&ranker->filter)));
    list->search_fraction = search_fraction;
    if (search_fraction >= MIN_SEARCH_FRACTION && is_retrieving(ranker, id))
        retrievers[id]->retrieve(ranker, list);
}

CandidateList gather_history_items(Ranker *ranker, uint32_t k, Scored *items)
{
    CandidateList list = {.items = items, .k = MIN(k, ranker->model.shape.items)};

    run_retriever(ranker, RETRIEVER_history, 1, &list);
    return list;
}

void gather_remaining_items(Ranker *ranker, const SearchPlan *plan, CandidateList *list)
{
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (id != RETRIEVER_history)
            run_retriever(ranker, id, plan->fractions[id], list);
    fill_with_popular_items(ranker, list, list->k);
}

uint32_t gather_candidates(Ranker *ranker, uint32_t k, Scored *items)
{
    CandidateList list = {.items = items};

    if (candidates_cover_all(ranker, k)) {
        item_filter_list(&ranker->filter, items);
        accept_candidates(&list, &ranker->filter, ranker->filter.count);
    } else {
        list = gather_history_items(ranker, k, items);

        SearchPlan plan = plan_search(ranker, &list, SEARCH_FULL);

        gather_remaining_items(ranker, &plan, &list);
    }
    return list.count;
}
