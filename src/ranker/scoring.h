/*
 * The members of a Ranker and the steps of a ranking, which evaluation and the trainer use too.
 *
 * A query sets the filter, sets the user with ranker_set_user or ranker_begin_list, and then calls
 * score_candidates or score_items any number of times.
 */
#ifndef DPT_RANKER_SCORING_H
#define DPT_RANKER_SCORING_H

#include "format/configuration.h"
#include "ranker/item_filter.h"
#include "ranker/network.h"

/* What connects a listed item to the user. */
typedef enum : uint8_t {
    RELATION_NONE,
    RELATION_RELATED,    /* to the user's items or the basket, perhaps only by being popular */
    RELATION_COMPLEMENT, /* of an item of the basket */
    RELATION_HISTORY
} ItemRelation;

typedef enum : uint8_t {
    SEARCH_TUNED, /* by the model's SearchFractions, which suffice for the best k items */
    SEARCH_FULL,  /* for lists that take items from further down */
    SEARCH_COARSE /* for exploration, which needs good items but not the best */
} SearchWidth;

typedef float ItemSum __attribute__((may_alias));

struct Ranker {
    /* These two come first, where their vectors do not straddle cache lines. */
    ItemBatch batch;
    Profile profile;

    void *allocation;
    RankerModel model;
    const Configuration *configuration;
    const Network *network; /* scores the current query; nullptr for similarity to an item */
    bool is_anonymous;      /* the query has no usable event and no basket */
    bool is_search_reduced; /* the last score_candidates made less than the full search */
    ItemFilter filter;
    void *states[RETRIEVER_COUNT]; /* see Retriever.state_bytes */

    /* Scratch arrays by item and by token. They are zero between calls. */
    uint16_t *slots;
    ItemSum *item_sums; /* shares its memory with the slots, which keeps less in the cache */
    uint16_t *token_slots;
    uint32_t item_capacity;
    uint32_t token_capacity;
};

/* Whether the user showed interest in the item of this row of the batch. */
static inline bool is_history_row(const Ranker *ranker, uint32_t row)
{
    const HistoryItem *item = get_history_item(&ranker->batch, row);

    return item && item < ranker->profile.items + ranker->profile.count;
}

/* Rebuilds the profile and the retrievers' states, but keeps `network` and the filter. */
void ranker_prepare_query(Ranker *ranker, const UserContext *context);

/*
 * Makes the context the current query, and blocks its basket and its rejected items in the filter.
 * The filter must be set before.
 */
void ranker_set_user(Ranker *ranker, const UserContext *context);

/*
 * The same in two steps, of which the second is the costly one. The first also blocks the purchases
 * that `exclusion` names. `variants` is as in Restrictions.
 */
void ranker_apply_exclusions(Ranker *ranker, const UserContext *context, Exclusion exclusion,
                             const ColumnIndex *variants);
void ranker_begin_scoring(Ranker *ranker, const UserContext *context);

/* Sets the filter by the restrictions, and then runs both steps. */
void ranker_begin_list(Ranker *ranker, const UserContext *context,
                       const Restrictions *restrictions);

/* Makes similarity to `item` the current query. Returns false if it has no link or token. */
bool ranker_set_item(Ranker *ranker, uint32_t item);

/* Sets the score of each entry for the current query. The items must be distinct. */
void score_items(Ranker *ranker, Scored *list, uint32_t count);

/* The same for list[first..end), which also sets those entries of `relations` unless it is null. */
void score_range(Ranker *ranker, Scored *list, uint32_t first, uint32_t end,
                 ItemRelation *relations);

/*
 * Writes the scored candidates for a top k to `list`, and returns their count. It is at least k, or
 * the number of items that pass the filter. `list` and `relations` need get_candidate_capacity
 * entries, and `relations` may be nullptr.
 */
uint32_t score_candidates(Ranker *ranker, uint32_t k, SearchWidth width, Scored *list,
                          ItemRelation *relations);

#endif
