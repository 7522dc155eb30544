/* The items that a filter lets through, one bit each. */
#ifndef DPT_RANKER_ITEM_FILTER_H
#define DPT_RANKER_ITEM_FILTER_H

#include "ranker/ranker.h"
#include "util/bitset.h"
#include "util/top.h"

typedef struct {
    uint64_t *words;
    uint32_t items;
    uint32_t count; /* of the items that pass */
} ItemFilter;

ItemFilter item_filter_new(uint32_t items);
void item_filter_free(ItemFilter *filter);

/* Starts afresh. Numbers past the catalog are ignored. */
void item_filter_set(ItemFilter *filter, const UserContext *context,
                     const Restrictions *restrictions);

void item_filter_copy(ItemFilter *filter, const ItemFilter *from);

/* These block the items outside a bitset, and those inside it. */
void item_filter_keep(ItemFilter *filter, const uint64_t *set);
void item_filter_drop(ItemFilter *filter, const uint64_t *set);

/* Fills list[0..count) with the items that pass. */
void item_filter_list(const ItemFilter *filter, Scored *list);

/* Blocks and returns a random item that passed; there must be one. Advances the counter. */
uint32_t item_filter_draw(ItemFilter *filter, uint64_t key, uint64_t *counter);

static inline bool item_filter_passes(const ItemFilter *filter, uint32_t item)
{
    return bitset_has(filter->words, item);
}

static inline void item_filter_block(ItemFilter *filter, uint32_t item)
{
    filter->count -= item_filter_passes(filter, item);
    filter->words[item / 64] &= ~(UINT64_C(1) << (item % 64));
}

static inline void item_filter_admit(ItemFilter *filter, uint32_t item)
{
    filter->count += !item_filter_passes(filter, item);
    bitset_add(filter->words, item);
}

#endif
