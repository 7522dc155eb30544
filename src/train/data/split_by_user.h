/* Holds out the last purchase of some users. */
#ifndef DPT_TRAIN_DATA_SPLIT_BY_USER_H
#define DPT_TRAIN_DATA_SPLIT_BY_USER_H

#include "train/data/split.h"

/* A Mark for each event. Every other held-out purchase is a discovery. */
uint8_t *split_by_user(const History *history, const bool *junk, uint32_t most, uint64_t seed);

#endif
