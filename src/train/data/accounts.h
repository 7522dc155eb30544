/* Finds the accounts that are not one shopper: crawlers, scripts and shared guest ids. */
#ifndef DPT_TRAIN_DATA_ACCOUNTS_H
#define DPT_TRAIN_DATA_ACCOUNTS_H

#include "format/history.h"

/* One flag per user. The events of the `ignored` behaviors do not count. */
bool *accounts_find_junk(const History *history, uint32_t ignored);

#endif
