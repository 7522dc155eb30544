/* Draws what the encoder learns from: a window of a user's events, and an item that followed it. */
#ifndef DPT_RETRIEVERS_SEQUENCE_TRAIN_SAMPLES_H
#define DPT_RETRIEVERS_SEQUENCE_TRAIN_SAMPLES_H

#include "device/kernel/sequence.h"
#include "format/history.h"
#include "format/ranker_weights.h"

/* The rows of a group have their targets in one time slice, and are one another's negatives. */
constexpr uint32_t GROUP_ROWS = 256;

/* Negatives from the target's own slice keep the encoder from learning what was popular when. */
constexpr uint32_t TIME_SLICES = 8;

typedef struct {
    const History *history;
    const RankerConstants *constants;
    uint32_t *events; /* indexes, by slice, and with each slice's purchases last */
    uint32_t starts[2 * TIME_SLICES + 1]; /* into `events` */
} Sampler;

typedef struct {
    uint32_t rows; /* a multiple of GROUP_ROWS */
    EventWindow *windows;
    uint32_t *predictions;
    uint32_t *targets;
    uint32_t
        *newest_items; /* [rows × DIFFERENTIATED_EVENTS]; the target where a window is shorter */
} SequenceBatch;

/* `history` must have an event. */
Sampler open_sampler(const History *history, const RankerConstants *constants);
void close_sampler(Sampler *sampler);

/* Fills a batch in the host's memory. Its contents depend only on `key`. */
void draw_sequence_batch(const Sampler *sampler, uint64_t key, const SequenceBatch *batch);

#endif
