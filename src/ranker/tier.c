#include "ranker/tier.h"

#include <string.h>

#include "ranker/candidates.h"
#include "util/copy.h"
#include "util/host.h"

/* A tier supplies one list entry for this many candidates. Fewer would miss more good items. */
constexpr uint32_t CANDIDATES_PER_ENTRY = 16;

/* The candidates count as complete down to this multiple of `max_entries`. */
constexpr uint32_t COMPLETE_DEPTH_FACTOR = 3;

static void *resize_buffer(void *old, size_t kept_bytes, size_t bytes)
{
    void *larger = host_alloc(bytes, 1);

    if (old)
        memcpy(larger, old, kept_bytes);
    host_free(old);
    return larger;
}

static void add_candidates(Tier *tier, Ranker *ranker, uint32_t k, SearchWidth width)
{
    size_t first = tier->count;
    size_t capacity = first + get_candidate_capacity(ranker, k);

    tier->candidates =
        resize_buffer(tier->candidates, first * sizeof(Scored), capacity * sizeof(Scored));
    tier->relations = resize_buffer(tier->relations, first, capacity);

    uint32_t count =
        score_candidates(ranker, k, width, tier->candidates + first, tier->relations + first);
    /* History items are always candidates, so they do not show the width of the search. */
    uint32_t retrieved_count = count - MIN(ranker->profile.count, count);
    uint32_t max_entries = MAX(k, retrieved_count / CANDIDATES_PER_ENTRY);

    tier->count += count;
    if (count < ranker->filter.count) {
        tier->max_entries = MIN(tier->max_entries, max_entries);
        tier->depth = MIN(tier->depth, MIN(max_entries + retrieved_count / 2, count));
    }
    /* A reduced search is tuned for its best k, so the next tier replaces sold-out items. */
    if (ranker->is_search_reduced)
        tier->depth = tier->max_entries = k;
}

/* Returns a score that items outside the candidates are unlikely to reach. */
static float estimate_missed_score(const Tier *tier)
{
    Scored *copy = copy_array(tier->candidates, tier->count, sizeof *copy);
    uint32_t best = top_select(copy, tier->count, COMPLETE_DEPTH_FACTOR * tier->max_entries);
    float lowest = INFINITY;

    for (uint32_t n = 0; n < best; n++)
        lowest = MIN(copy[n].score, lowest);
    host_free(copy);
    return lowest;
}

static uint32_t count_scores_above(const Tier *tier, float score)
{
    uint32_t count = 0;

    for (uint32_t n = 0; n < tier->count; n++)
        count += tier->candidates[n].score > score;
    return count;
}

/* Searches a boost group only if its gain could raise a missed item into the top k. */
static void add_boosted_candidates(Tier *tier, Ranker *ranker, const Boosts *boosts, uint32_t k,
                                   float missed_score)
{
    ItemFilter *filter = &ranker->filter;
    ItemFilter saved_filter = item_filter_new(filter->items);

    item_filter_copy(&saved_filter, filter);
    for (uint32_t group = 0; group < boosts->group_count; group++) {
        uint32_t first = tier->count;
        uint32_t safe_count = count_scores_above(tier, missed_score + boosts->groups[group].gain);

        if (safe_count >= k) {
            tier->max_entries = MIN(tier->max_entries, safe_count);
            continue;
        }
        item_filter_keep(filter, boosts->groups[group].items);
        for (uint32_t n = 0; n < first; n++)
            item_filter_block(filter, tier->candidates[n].item);
        if (filter->count > 0)
            add_candidates(tier, ranker, k, SEARCH_FULL);
        boosts_apply(boosts, tier->candidates + first, tier->count - first);
        item_filter_copy(filter, &saved_filter);
    }
    item_filter_free(&saved_filter);
}

Tier score_tier(Ranker *ranker, const Boosts *boosts, uint32_t k, SearchWidth width)
{
    Tier tier = {.max_entries = UINT32_MAX, .depth = UINT32_MAX};

    add_candidates(&tier, ranker, k, width);

    bool may_miss = boosts->group_count > 0 && tier.count < ranker->filter.count;
    float missed_score = may_miss ? estimate_missed_score(&tier) : -INFINITY;

    boosts_apply(boosts, tier.candidates, tier.count);
    if (may_miss)
        add_boosted_candidates(&tier, ranker, boosts, k, missed_score);
    tier.depth = MIN(tier.depth, tier.count);
    return tier;
}

void tier_free(Tier *tier)
{
    host_free(tier->candidates);
    host_free(tier->relations);
}

void tier_get_relations(const Tier *tier, Ranker *ranker, const Ranked *entries, uint32_t count,
                        ItemRelation *relations)
{
    for (uint32_t n = 0; n < tier->count; n++)
        ranker->slots[tier->candidates[n].item] = tier->relations[n];
    for (uint32_t n = 0; n < count; n++)
        relations[n] = (ItemRelation)ranker->slots[entries[n].item];
    for (uint32_t n = 0; n < tier->count; n++)
        ranker->slots[tier->candidates[n].item] = 0;
}
