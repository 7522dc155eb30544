/* The state of the link retriever, which its files share, and which reasons and dpt_similar read.
 */
#ifndef DPT_RETRIEVERS_LINKS_SERVE_H
#define DPT_RETRIEVERS_LINKS_SERVE_H

#include "retrievers/retriever.h"

/* These bound the cost of a query. They decide the scores of stored models, so they are fixed. */
constexpr uint32_t LINKS_PER_BOUGHT_LINK = 4;
constexpr uint32_t LINKS_PER_TWO_HOP_SOURCE = 100;
constexpr uint32_t MAX_BASKET_LINKS = 2048;
constexpr uint32_t MAX_TWO_HOP_LINKS = 64; /* from each source */

constexpr uint32_t MAX_DIRECT_LINKS =
    LIMIT_LINKS_VISITED + LIMIT_LINKS_VISITED / LINKS_PER_BOUGHT_LINK + MAX_BASKET_LINKS;
constexpr uint32_t MAX_TWO_HOP_SOURCES = LIMIT_LINKS_VISITED / LINKS_PER_TWO_HOP_SOURCE;

/* The processor drops a burst of prefetches, so each span is fetched this many spans ahead. */
constexpr uint32_t PREFETCH_DISTANCE = 3;

/* Scales a typical measure to where the logarithm starts to bend. */
constexpr float LINK_GAIN = 1000;

/* The links that a query follows from one item. */
typedef struct {
    const Link *links;
    uint32_t count;
    float weight;
} LinkSpan;

/* The sums over the links into one item. All but the first two are indexed by LINK_*. */
typedef struct {
    Float8 strength;    /* [WEIGH_*] LINK_STRENGTH, summed over the history */
    Float8 by_behavior; /* [behavior_feature_index] the same */
    Float8 sum;
    Float8 recent_sum;     /* weighted by rank */
    Float8 recent_largest; /* weighted by rank */
    Float8 bought;         /* from purchased items, in GRAPH_BOUGHT */
    Float8 two_hop;        /* from the best linked items */
} LinkSums;

typedef struct {
    Float8 sum;
    Float8 largest;
} BasketSums;

typedef struct {
    /*
     * By row of the batch plus one; entry 0 receives links to other items. The basket's are set
     * only if the query has a basket.
     */
    LinkSums sums[1 + SCORE_BATCH];
    BasketSums basket_sums[1 + SCORE_BATCH];

    /* By index into the profile's items, the basket, and `two_hop_sources`. */
    LinkSpan history_spans[MAX_PROFILE_EVENTS];
    LinkSpan bought_spans[MAX_PROFILE_EVENTS];
    LinkSpan basket_spans[MAX_BASKET_EVENTS];
    LinkSpan two_hop_spans[MAX_TWO_HOP_SOURCES];
    Scored two_hop_sources[MAX_TWO_HOP_SOURCES]; /* the most strongly linked items, best first */
    uint32_t two_hop_count;

    /*
     * The target item of each direct link. An item's first entry has the sum of its links'
     * strengths. Its other entries, and those of the history's items, have zero.
     */
    uint32_t targets[MAX_DIRECT_LINKS];
    float strengths[MAX_DIRECT_LINKS + SCORE_BLOCK_SIZE];
    uint32_t link_count;
    uint32_t linked_count; /* the number of strengths that top_collect can return */
} LinkState;

static inline LinkState *get_link_state(const Ranker *ranker)
{
    return ranker->states[RETRIEVER_links];
}

SIMD_INLINE void prefetch_span(LinkSpan span)
{
    for (uint32_t n = 0; n < span.count; n += CACHE_LINE / sizeof(Link))
        __builtin_prefetch(span.links + n);
}

/* Adds up to `count` of the most strongly linked items. `retrieve` later adds that many fewer. */
void retrieve_strongest_links(Ranker *ranker, CandidateList *list, uint32_t count);

/* Members of links_retriever, from features.c and estimates.c. */
GroupSet sum_batch_links(Ranker *ranker);
void compute_link_features(const Ranker *ranker, FeatureGroup group, uint32_t first, uint32_t count,
                           FeatureColumn *column);
void estimate_link_influence(Ranker *ranker, uint32_t item, Influence *influences);
void measure_link_similarities(const RankerModel *model, uint32_t item, Float8 *similarities);

#endif
