/* The lists of a query that ranker_begin_list has prepared. Each returns its length. */
#ifndef DPT_RANKER_SELECTION_H
#define DPT_RANKER_SELECTION_H

#include "ranker/ranker.h"

/* Exploration is shuffled within blocks of this size. Larger ones vary more, and fit less well. */
constexpr uint32_t EXPLORATION_BLOCK_SIZE = 20;

/* The rest of ranker_recommend. The query must be prepared again after it. */
uint32_t select_recommendations(Ranker *ranker, const ListRules *rules, uint32_t k, Ranked *top);

/* Lists good items of the bitset `items`, without reasons. It keeps the query and the filter. */
uint32_t select_exploration_items(Ranker *ranker, const ListRules *rules, const uint64_t *items,
                                  uint32_t k, Ranked *top);

#endif
