/* Scores each placement on a period that neither the index nor the network has seen. */
#ifndef DPT_TRAIN_RANKER_BACKTEST_H
#define DPT_TRAIN_RANKER_BACKTEST_H

#include "train/ranker/queries.h"

typedef struct {
    const char *task;
    const char *method;
    uint32_t users;
    double hit_rate;
    double ndcg;
    double margin; /* half the width of the NDCG's 95% interval */
} Backtest;

#define MAX_BACKTESTS 40

typedef struct {
    Backtest rows[MAX_BACKTESTS];
    uint32_t count;
} Backtests;

/* The task of dpt_recommend's default call. */
#define DEFAULT_TASK "for you"

/* On the first `count` of the period's queries. */
Backtests run_backtests(const RankerModel *model, const Period *period, uint32_t count);

/* Sends every row, and those of the default task as the run's metrics too. */
void report_backtests(const Backtests *backtests);

#endif
