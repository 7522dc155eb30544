/* Hit rate, NDCG and coverage. A tied score counts as the expected value over the tied ranks. */
#ifndef DPT_RANKER_EVAL_METRICS_H
#define DPT_RANKER_EVAL_METRICS_H

#include "ranker/eval/evaluate.h"
#include "util/top.h"

typedef struct {
    uint32_t k;
    uint32_t items;
    uint32_t covered;
    bool *shown; /* [items] */
    double hits;
    double gain;
} Metrics;

/* The sum of the discounts of ranks [first, end), counted from zero. */
double discounts(size_t first, size_t end);

Metrics metrics_new(uint32_t items, uint32_t k);

/*
 * Credits one ranking with a share of a user. The list, which this reorders, must hold the best k
 * items and all that tie with them.
 */
void metrics_ranking(Metrics *metrics, Scored *list, uint32_t count, ItemList held_out,
                     double share);

/* Frees the metrics. */
Quality metrics_end(Metrics *metrics, uint32_t users);

#endif
