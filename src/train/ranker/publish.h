/* The last two steps of a training: fitting the ranker, and indexing the whole history for it. */
#ifndef DPT_TRAIN_RANKER_PUBLISH_H
#define DPT_TRAIN_RANKER_PUBLISH_H

#include "train/ranker/replay.h"

typedef struct {
    const Options *options;
    const History *history;
    NegativeBehaviors negative;
    double time_unit;       /* as IndexSource has it */
    const Split *split;     /* publish_index does not read its `seen` */
    const Archive *vectors; /* what stage 3 wrote */
    const Archive *catalog; /* or NULL */
    const Archive *names;   /* the part "ids", for the users' attributes; or NULL */
    const Device *device;   /* for the sequence encoder; a refresh has none */
} Trained;

/* Writes the ranker's weights, and sets the results of its backtests. */
void publish_weights(FILE *file, const Trained *trained, Backtests *backtests);

/* Writes the arrays that ranker_model_view reads. */
void publish_index(FILE *file, const Trained *trained, const Archive *weights);

/* The same for a refresh of a model, which was trained on `before`. It needs no stage or option. */
void publish_refresh(FILE *file, const Trained *now, const RankerModel *model,
                     const History *before);

#endif
