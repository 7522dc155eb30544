/*
 * The three stages, each from the parts before it to its own. A stage whose vectors validate worse
 * than those before it passes the earlier ones on, so no stage makes the model worse.
 */
#ifndef DPT_TRAIN_EMBED_STAGES_STAGES_H
#define DPT_TRAIN_EMBED_STAGES_STAGES_H

#include "device/interface.h"
#include "format/history.h"
#include "protocol/options.h"
#include "train/data/split.h"

typedef struct {
    const Device *device;
    const Options *options;
    const History *history;
    Split *split;          /* stage 1 stores it, and frees `seen` while it trains */
    const Archive *graphs; /* for stage 1 */
    const Archive *stage1; /* for stages 2 and 3 */
    const Archive *stage2; /* for stage 3 */
    FILE *output;
} StageInput;

/* Stage 1 encodes and denoises, 2 retunes the readout, and 3 tunes the prompt. */
void run_stage(const StageInput *job, int stage);

#endif
