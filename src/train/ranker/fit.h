/* Fits the ranker's network to examples with AdamW, regularized toward a prior. */
#ifndef DPT_TRAIN_RANKER_FIT_H
#define DPT_TRAIN_RANKER_FIT_H

#include "train/ranker/examples.h"
#include "train/ranker/weights.h"

typedef struct Fitting Fitting;

/* The prior must outlive the fitting. */
Fitting *create_fitting(const Weights *prior, const RankerConstants *constants, uint32_t behaviors,
                        uint64_t seed);
void free_fitting(Fitting *fitting);

/* Continues from the last call. Without examples, `fitted` is the prior. */
void run_fitting(Fitting *fitting, const Example *examples, uint32_t count, double epochs,
                 Weights *fitted);

#endif
