/* Evaluates a network on a batch, one group of features at a time. */
#ifndef DPT_RANKER_NETWORK_H
#define DPT_RANKER_NETWORK_H

#include "ranker/features.h"

/*
 * Sets scores[n] for each item of the ranker's batch. A score does not depend on the other items.
 * `affinities`, unless nullptr, gets the element WEIGH_EVENLY of that group.
 */
void network_score(const Network *network, const Ranker *ranker, Scored *scores, float *affinities);

#endif
