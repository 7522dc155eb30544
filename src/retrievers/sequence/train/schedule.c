#include "retrievers/sequence/train/schedule.h"

#include "retrievers/sequence/train/gradient.h"
#include "train/data/history_stats.h"
#include "train/embed/model.h"

/* Of the option "sequence_steps". The cutoffs between the first and the last share the rest. */
constexpr double FIRST_STEP_FRACTION = 0.5;
constexpr double LAST_STEP_FRACTION = 0.25;

/* A small log takes fewer steps, so that each draws at most this fraction of its events. */
constexpr double MAX_EVENTS_PER_STEP = 0.01;

/* In a smaller catalog, the spectral vectors of all items would be nearly orthogonal. */
constexpr uint32_t MIN_ITEMS_PER_COLUMN = 4;

int choose_encoder_width(const History *history, const Options *options)
{
    int dim = options->sequence_dim;

    if (dim == 0 || !history->shape.timed || options->similarity != SIMILARITY_LEARNED)
        return 0;

    uint32_t *counts = count_by_item(history, EVERY_BEHAVIOR);
    uint32_t active_count = 0;

    for (uint32_t item = 0; item < history->shape.items; item++)
        active_count += counts[item] > 0;
    host_free(counts);
    return active_count < MIN_ITEMS_PER_COLUMN * (uint32_t)dim ? 0 : padded_width(dim);
}

/* The square root gives a large log less than one pass, so the time grows slower than the log. */
uint32_t count_batch_rows(const History *history)
{
    return GROUP_ROWS * (uint32_t)ceil(2 * sqrt(history_size(history) + 1.0) / GROUP_ROWS);
}

double count_encoder_steps(const History *history, const Options *options)
{
    return options->sequence_steps *
           fmin(1, MAX_EVENTS_PER_STEP * history_size(history) / count_batch_rows(history));
}

int count_fit_steps(const History *history, const Options *options, uint32_t fit_index,
                    uint32_t cutoff_count)
{
    double fraction = (1 - FIRST_STEP_FRACTION - LAST_STEP_FRACTION) / MAX(cutoff_count - 1, 1);

    if (fit_index == 0)
        fraction = FIRST_STEP_FRACTION;
    else if (fit_index == cutoff_count)
        fraction = LAST_STEP_FRACTION;
    return (int)ceil(fraction * count_encoder_steps(history, options));
}

EncoderCost estimate_encoder_cost(const History *history, const Options *options)
{
    int width = choose_encoder_width(history, options);

    if (width == 0)
        return (EncoderCost){};

    uint32_t rows = count_batch_rows(history);
    double events = history_size(history);
    double item_bytes = (double)history->shape.items * width * sizeof(float);
    double user_bytes = (double)history->shape.users * width * sizeof(float);
    /* A graph and its transpose; rows for both sides, with rounded copies. */
    double spectral = 16 * events + 2.5 * item_bytes + 1.5 * user_bytes;
    double training =
        (double)count_sequence_pass_bytes(width, history->shape.items, rows) + item_bytes;

    /* The basis and its offsets; then the graph as it is built, or four copies of the vectors. */
    return (EncoderCost){.host_bytes = 2 * item_bytes + fmax(24 * events, 4 * item_bytes),
                         .device_bytes = fmax(spectral, training),
                         .work = width * (count_encoder_steps(history, options) *
                                              (500.0 * rows + history->shape.items) +
                                          32 * events)};
}
