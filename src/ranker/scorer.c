/* Scores batches of items, and skips the retrievers when the user's history decides the top k. */
#include "ranker/candidates.h"
#include "ranker/likeness.h"
#include "ranker/relations.h"
#include "retrievers/links/serve.h"

/* In log odds. History items must lead the probed links by this much to decide the top k. */
constexpr float MIN_SCORE_MARGIN = 0.5f;

static void score_batch(Ranker *ranker, Scored *list, uint32_t count, ItemRelation *relations)
{
    float affinities[SCORE_BATCH] = {0};

    open_item_batch(ranker, list, count);
    if (ranker->network)
        network_score(ranker->network, ranker, list, relations ? affinities : nullptr);
    else
        score_likeness(ranker, list);
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (retrievers[id]->adjust_scores)
            retrievers[id]->adjust_scores(ranker, list, count);
    for (uint32_t row = 0; relations && row < count; row++)
        relations[row] = get_relation(ranker, row, affinities[row]);
}

void score_range(Ranker *ranker, Scored *list, uint32_t first, uint32_t end,
                 ItemRelation *relations)
{
    for (; first < end; first += SCORE_BATCH) {
        host_allow_cancel();
        score_batch(ranker, list + first, MIN(SCORE_BATCH, end - first),
                    relations ? relations + first : nullptr);
    }
}

void score_items(Ranker *ranker, Scored *list, uint32_t count)
{
    score_range(ranker, list, 0, count, nullptr);
}

/* The number of linked items that are scored together with the history, as a probe. */
static uint32_t get_probe_count(uint32_t k)
{
    return 14 + k;
}

/* Whether k of the first `history_count` entries lead all later entries by MIN_SCORE_MARGIN. */
static bool is_top_k_decided(const Scored *list, uint32_t history_count, uint32_t count, uint32_t k)
{
    float best_other_score = -INFINITY;
    uint32_t leading_count = 0;

    for (uint32_t n = history_count; n < count; n++)
        best_other_score = MAX(list[n].score, best_other_score);
    for (uint32_t n = 0; n < history_count; n++)
        leading_count += list[n].score > best_other_score + MIN_SCORE_MARGIN;
    /* An incomplete probe, behind a filter, says little about the other candidates. */
    return count - history_count == get_probe_count(k) && leading_count >= k;
}

uint32_t score_candidates(Ranker *ranker, uint32_t k, SearchWidth width, Scored *list,
                          ItemRelation *relations)
{
    ItemFilter *filter = &ranker->filter;

    ranker->is_search_reduced = false;
    if (candidates_cover_all(ranker, k)) {
        item_filter_list(filter, list);
        score_range(ranker, list, 0, filter->count, relations);
        return filter->count;
    }

    CandidateList candidates = gather_history_items(ranker, k, list);
    uint32_t history_count = candidates.count;
    uint32_t scored_count = 0;
    SearchPlan plan = plan_search(ranker, &candidates, width);

    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        ranker->is_search_reduced |= plan.fractions[id] < 1;
    /*
     * A failed probe costs one more pass over the links. Most fail with a short history, and a
     * narrow search has too few candidates to save.
     */
    if (history_count / 2 >= k && ranker->network == &ranker->model.network &&
        plan.fractions[RETRIEVER_links] > 0.5f) {
        retrieve_strongest_links(ranker, &candidates, get_probe_count(k));
        scored_count = candidates.count;
        score_range(ranker, list, 0, scored_count, relations);
    }
    if (scored_count == 0 || !is_top_k_decided(list, history_count, scored_count, k)) {
        gather_remaining_items(ranker, &plan, &candidates);
        score_range(ranker, list, scored_count, candidates.count, relations);
    }
    for (uint32_t n = 0; n < candidates.count; n++)
        item_filter_admit(filter, list[n].item);
    return candidates.count;
}
