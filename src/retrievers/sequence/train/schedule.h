/* How wide the encoder is, and how much it trains at each cutoff. */
#ifndef DPT_RETRIEVERS_SEQUENCE_TRAIN_SCHEDULE_H
#define DPT_RETRIEVERS_SEQUENCE_TRAIN_SCHEDULE_H

#include "format/history.h"
#include "protocol/options.h"

/* 0 if the model gets no encoder. Otherwise it is a multiple of ROW_ALIGNMENT. */
int choose_encoder_width(const History *history, const Options *options);

/* The samples of one step, which is a multiple of GROUP_ROWS. */
uint32_t count_batch_rows(const History *history);

/* The steps of a whole training. */
double count_encoder_steps(const History *history, const Options *options);

/* The steps of fit number `fit_index`. The fit for serving follows `cutoff_count` of the replay. */
int count_fit_steps(const History *history, const Options *options, uint32_t fit_index,
                    uint32_t cutoff_count);

typedef struct {
    double host_bytes; /* the most that it holds beside its device's arrays */
    double device_bytes;
    double work; /* as in MemoryEstimate */
} EncoderCost;

EncoderCost estimate_encoder_cost(const History *history, const Options *options);

#endif
