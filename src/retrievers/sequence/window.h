/* Turns a user's events into the encoder's input, for serving and for training. */
#ifndef DPT_RETRIEVERS_SEQUENCE_WINDOW_H
#define DPT_RETRIEVERS_SEQUENCE_WINDOW_H

#include "format/sequence_shape.h"
#include "ranker/ranker.h"

/*
 * Skips the behaviors that say nothing about other items, and reloads. Returns the time of the
 * newest event that it took, or NO_TIME.
 */
double fill_event_window(EventWindow *window, const RankerConstants *constants, EventSpan span,
                         ItemList basket);

#endif
