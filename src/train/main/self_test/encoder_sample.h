/* One pass of the sequence encoder on a small input, on which devices and references are compared.
 */
#ifndef DPT_TRAIN_MAIN_SELF_TEST_ENCODER_SAMPLE_H
#define DPT_TRAIN_MAIN_SELF_TEST_ENCODER_SAMPLE_H

#include "retrievers/sequence/train/gradient.h"

/* The parameters and the vectors are random, and the same on every device. Behavior 0 is browsing.
 */
SequencePass differentiate_sample_encoder(Arena *arena, const History *history, int width);

#endif
