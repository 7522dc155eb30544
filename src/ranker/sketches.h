/* Sums up in a few bytes how each user stands to one item, at a small part of a score's cost. */
#ifndef DPT_RANKER_SKETCHES_H
#define DPT_RANKER_SKETCHES_H

#include "format/ranker_model.h"

/* Counts, sums and ages are logarithms. "Recent" weighs each event by its rank. */
enum {
    SKETCH_ONE,
    SKETCH_TOUCHED,
    SKETCH_OWN_EVENTS,
    SKETCH_OWN_RECENT,
    SKETCH_OWN_AGE,
    SKETCH_OWN_INTENT,
    SKETCH_OWN_PURCHASES,
    SKETCH_LINKS,
    SKETCH_LINKS_RECENT,
    SKETCH_LINKS_BOUGHT,
    SKETCH_AFFINITY,
    SKETCH_AFFINITY_RECENT,
    SKETCH_AFFINITY_BOUGHT,
    SKETCH_TOKENS,
    SKETCH_TOKENS_RECENT,
    SKETCH_EVENTS,
    SKETCH_PURCHASES,
    SKETCH_INTENTS,
    SKETCH_VISITS,
    SKETCH_AGE,
    SKETCH_FIRST_AGE,
    SKETCH_PURCHASE_AGE,
    SKETCH_HAS_BOUGHT,
    SKETCH_HAS_LINK,
    SKETCH_SIZE
};

/* The value of one step of a sketch's byte. */
#define SKETCH_STEP 0.125f

typedef struct {
    uint8_t steps[SKETCH_SIZE];
} Sketch;

/* One for each user of the history, at the time `now`. */
Sketch *sketches_draw(const RankerModel *model, const History *history, uint32_t item, double now);

#endif
