/* Counts a list's items by value, to keep the list within its caps. */
#ifndef DPT_RANKER_CAPS_H
#define DPT_RANKER_CAPS_H

#include "format/ids.h"
#include "ranker/list_rules.h"

typedef struct {
    const ListRules *rules;
    IdTable seen;      /* pairs of a cap and a value */
    uint32_t *counts;  /* by the number of a pair */
    uint32_t capacity; /* of counts */
    uint64_t *barred;  /* a bitset of the items that share a value whose cap is reached */
} CapCounts;

CapCounts cap_counts_new(const ListRules *rules, uint32_t items);
void cap_counts_free(CapCounts *caps);

void cap_counts_add(CapCounts *caps, uint32_t item);
bool cap_counts_allow(const CapCounts *caps, uint32_t item);

/* Brings `barred` up to date. That takes far longer than asking about a few items. */
void cap_counts_mark_barred(CapCounts *caps);

#endif
