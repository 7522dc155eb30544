/* Builds a history from the unsorted events of a source, or a filtered copy of another history. */
#ifndef DPT_TRAIN_DATA_HISTORY_BUILD_H
#define DPT_TRAIN_DATA_HISTORY_BUILD_H

#include "format/history.h"

/* From the arrays of events_put. */
History history_build(const Archive *events);

/* Which events to leave out. All zero keeps every one. */
typedef struct {
    uint32_t behaviors;   /* a bit for each */
    const bool *users;    /* [users] */
    const uint8_t *marks; /* [events] those whose mark is not zero */
    const double *after;  /* those later than this */
    bool reloads;         /* an auxiliary event that the next one repeats */

    /* [events] auxiliary events with less than min_probability */
    const float *probabilities;
    float min_probability;
} Omission;

History history_omit(const History *history, Omission omission);

#endif
