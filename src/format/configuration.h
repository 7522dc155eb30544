/* What the option `similarity` selects: which retrievers list candidates, and what scores them. */
#ifndef DPT_FORMAT_CONFIGURATION_H
#define DPT_FORMAT_CONFIGURATION_H

#include "format/ranker_model.h"

#define RETRIEVER_BIT(id) (UINT32_C(1) << (id))

typedef struct {
    uint32_t retrievers;          /* a RETRIEVER_BIT for each that lists candidates */
    const Network *fixed_network; /* nullptr if the network is fitted and stored */
    bool uses_noisy_events;       /* otherwise a user with only noisy events counts as unknown */

    /* The settings of the embedding retriever. */
    Float8 query_weights;   /* [WEIGH_*] of the user's mean vectors in the search's query */
    float popularity_boost; /* the weight of COUNT_TREND beside the inner product in the search */
    bool scores_by_stored_vectors; /* of users, in new versions; an anonymous user then gets the
                                      trend */
    bool has_wide_search;          /* it scans an eighth of the items, or all of a small catalog */
    bool folds_in_events; /* indexing moves the item vectors by events that training held back */
} Configuration;

const Configuration *get_configuration(const RankerConstants *constants);

/*
 * The largest fraction of its full search that a retriever makes for a user's list, when one item
 * in `filter_ratio` passes the filter. It does not apply to the list of similar items.
 */
float get_max_search_fraction(const RankerModel *model, RetrieverId id, double filter_ratio);

static inline bool is_network_fitted(const RankerConstants *constants)
{
    return !get_configuration(constants)->fixed_network;
}

#endif
