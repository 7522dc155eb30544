/* Measures what holds for a log as a whole: its scales of time, and what its behaviors are worth.
 */
#ifndef DPT_TRAIN_RANKER_CONSTANTS_H
#define DPT_TRAIN_RANKER_CONSTANTS_H

#include "format/history.h"
#include "format/ranker_weights.h"

/* Sets the short, medium and long time scale. */
void measure_time_scales(const History *history, RankerConstants *constants);

/*
 * Sets each behavior's class and feature index. conversions[b] is the fraction of the user-item
 * pairs with behavior b that a later purchase followed.
 */
void measure_behaviors(const History *history, RankerConstants *constants, double *conversions);

/* The conversion rate of a behavior with few events. */
#define DEFAULT_CONVERSION 0.03

#endif
