/* The graph G′: the events that stage 1 did not find to be noise. */
#ifndef DPT_TRAIN_EMBED_STAGES_DENOISED_GRAPH_H
#define DPT_TRAIN_EMBED_STAGES_DENOISED_GRAPH_H

#include "train/embed/layers/encoder.h"
#include "train/embed/stages/run.h"

typedef enum {
    EVENTS_SEEN,
    EVENTS_ALL
} EventSet;

/* The probability of each event of the history, from an `encoder` over the graph of `events`. */
float *score_events(const StageRun *run, const Encoder *encoder, Folds folds, EventSet events);

/* For stages 2 and 3. */
History build_denoised_history(const StageRun *run, EventSet events);

#endif
