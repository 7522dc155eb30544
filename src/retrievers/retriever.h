/*
 * The serving half of a retriever. For each query, the ranker calls prepare_query once, then
 * retrieve, and then open_batch and compute_features for each batch of candidates. The trainer
 * fits the network through the same calls. Any function may be nullptr.
 */
#ifndef DPT_RETRIEVERS_RETRIEVER_H
#define DPT_RETRIEVERS_RETRIEVER_H

#include "ranker/scoring.h"

/* The candidates so far. Each is blocked in the ranker's filter, so none is listed twice. */
typedef struct {
    Scored *items; /* with capacity for one more than all retrievers may add */
    uint32_t count;
    uint32_t k;                 /* the length of the requested list */
    uint32_t direct_link_count; /* of the items, so that the links can be retrieved in two steps */
    float search_fraction; /* in (0, 1]; `retrieve` scales its count and its scan budget by it */
} CandidateList;

/* The fractions of a candidate's features that come from one item of the user's history. */
typedef struct {
    float unweighted;
    float by_rank;
} Influence;

/* The kinds of similarity between two items, as indexes into Float8. */
enum {
    PAIR_ONE, /* always 1, so that its sum counts pairs */
    PAIR_SAME,
    PAIR_LINK,
    PAIR_BOUGHT_LINK,
    PAIR_AFFINITY,
    PAIR_TOKENS
};

typedef struct {
    /* The size of `ranker->states[id]`, which keeps its contents from one call to the next. */
    size_t state_bytes;

    /* It searches from the user's events, so `retrieve` is skipped for an anonymous user. */
    bool is_personal;

    /* The time that `retrieve` takes for each candidate, relative to that of scoring one. */
    float search_cost;

    /* Derives the state from `ranker->profile`, which summarizes the context's events.
     * `ranker->network` is set before. */
    void (*prepare_query)(Ranker *ranker, const UserContext *context);

    /* An upper bound on the number of items that `retrieve` adds for a list of length k. */
    uint32_t (*get_max_candidates)(const Ranker *ranker, uint32_t k);
    void (*retrieve)(Ranker *ranker, CandidateList *list);

    /*
     * Does the work that the groups share for `ranker->batch`, and returns the groups that are zero
     * for the whole batch. `ranker->slots[item]` is the item's row plus one, or zero for an item
     * outside the batch.
     */
    GroupSet (*open_batch)(Ranker *ranker);

    /* Fills `column` with one of the retriever's groups for the rows [first, first + count). */
    void (*compute_features)(const Ranker *ranker, FeatureGroup group, uint32_t first,
                             uint32_t count, FeatureColumn *column);

    /* Adds a term to the network's scores, for evidence that is fitted apart from the network. */
    void (*adjust_scores)(const Ranker *ranker, Scored *list, uint32_t count);

    /*
     * These two only select what is then scored exactly, because scoring everything is too slow.
     * For an explanation, the first adds to influences[n] for each item n of the profile. For an
     * audience, the second sets the retriever's PAIR_* in similarities[other] for every item.
     */
    void (*estimate_influence)(Ranker *ranker, uint32_t item, Influence *influences);
    void (*measure_similarities)(const RankerModel *model, uint32_t item, Float8 *similarities);
} Retriever;

extern const Retriever *const retrievers[RETRIEVER_COUNT];

/* Scales a count of the full search, or its scan budget, to this call of `retrieve`. */
static inline uint32_t scale_to_search(const CandidateList *list, uint32_t full_count)
{
    return MIN((uint32_t)((double)list->search_fraction * full_count + 0.75), full_count);
}

/* Adds the item if it passes. It always writes the next entry, which avoids a branch. */
static inline void append_candidate(CandidateList *list, ItemFilter *filter, uint32_t item)
{
    list->items[list->count].item = item;
    list->count += item_filter_passes(filter, item);
    item_filter_block(filter, item);
}

/* Adds the `count` passing items that a search has written after the list's end. */
static inline void accept_candidates(CandidateList *list, ItemFilter *filter, uint32_t count)
{
    for (; count > 0; count--)
        item_filter_block(filter, list->items[list->count++].item);
}

/* The number of items for each one that passes. A search must go deeper by this factor. */
static inline double get_filter_ratio(const ItemFilter *filter)
{
    return (double)filter->items / MAX(filter->count, 1);
}

/* A sum below this hardly changes its logarithm. */
constexpr float NEGLIGIBLE_SUM = 0.002f;

/*
 * The network takes logarithms of sums over the history, so an item n matters by the fraction that
 * terms[n] has in the sum. `weight` is the sum's typical weight, relative to the direct links.
 */
static inline void add_influence(const Profile *profile, const float *terms, float weight,
                                 float negligible_sum, Influence *influences)
{
    Float8 sums = {};

    for (uint32_t n = 0; n < profile->count; n++)
        sums += profile->items[n].weights * terms[n];
    for (uint32_t n = 0; n < profile->count; n++) {
        Float8 fractions = profile->items[n].weights * terms[n] * weight / (sums + negligible_sum);

        influences[n].unweighted += fractions[WEIGH_EVENLY];
        influences[n].by_rank += fractions[WEIGH_BY_RANK];
    }
}

#endif
