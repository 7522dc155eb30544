/* The moments at which training cuts a log, to replay what was bought after each. */
#ifndef DPT_TRAIN_DATA_CUTS_H
#define DPT_TRAIN_DATA_CUTS_H

#include "format/history.h"

#define MAX_PERIODS 8

/* Period n holds the events later than times[n], up to times[n + 1]. */
typedef struct {
    uint32_t periods;
    double times[MAX_PERIODS + 1];
} Cuts;

/* No periods when too few purchases have a time, or when those times are too few. */
Cuts choose_cuts(const History *history);

#endif
