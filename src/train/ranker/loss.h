/* The ranker's loss on one example, and its gradient. */
#ifndef DPT_TRAIN_RANKER_LOSS_H
#define DPT_TRAIN_RANKER_LOSS_H

#include "train/ranker/examples.h"
#include "train/ranker/weights.h"

/* Adds to the gradient. The network must have linear weights for every group of the example. */
float differentiate_example(const Network *network, const Example *example, Weights *gradient);

#endif
