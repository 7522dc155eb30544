/* One round of candidates for a list, scored and boosted. */
#ifndef DPT_RANKER_TIER_H
#define DPT_RANKER_TIER_H

#include "ranker/boosts.h"
#include "ranker/scoring.h"

typedef struct {
    Scored *candidates;
    ItemRelation *relations;
    uint32_t count;

    /* A list takes at most `max_entries` of the best `depth`. Below those, better items are
     * missing. */
    uint32_t max_entries;
    uint32_t depth;
} Tier;

/* Searches the items that pass the ranker's filter. `max_entries` is at least k. */
Tier score_tier(Ranker *ranker, const Boosts *boosts, uint32_t k, SearchWidth width);
void tier_free(Tier *tier);

/* Fills in the relations of entries that came from the tier. */
void tier_get_relations(const Tier *tier, Ranker *ranker, const Ranked *entries, uint32_t count,
                        ItemRelation *relations);

#endif
