#include "train/ranker/loss.h"

#include "device/softmax.h"
#include "ranker/layers.h"

/*
 * The loss of a purchase is -p^FOCUS, where p is its probability among all items of the task.
 * Against -log p, it spends less on purchases that no list of ten could reach.
 */
#define FOCUS 0.2f

/* A typical -log p. It keeps the slope of the loss near that of the logarithm. */
#define TYPICAL_LOG_LOSS 6.0f

/* Purchases of untouched items are rare, so their tasks need weights of their own. */
static const float task_fractions[TASK_COUNT] = {0.5f, 0.1f, 0.4f, 0.3f};

SIMD_INLINE void unpack_column(const ExampleColumn *stored, const Int16x8 **next,
                               FeatureColumn *column)
{
    column->present = stored->present;
    for (uint64_t rows = stored->present; rows; rows &= rows - 1) {
        const int16_t *packed = (const int16_t *)(*next)++;
        Int32x8 integers = {packed[0], packed[1], packed[2], packed[3],
                            packed[4], packed[5], packed[6], packed[7]};

        column->values[__builtin_ctzll(rows)] =
            __builtin_convertvector(integers, Float8) * FEATURE_STEP;
    }
}

SIMD_INLINE void forward_simd(const Network *network, const Example *example,
                              FeatureColumn *columns, ColumnSums *sums, float *scores)
{
    const Int16x8 *next = example->values;
    uint32_t n = 0;

    start_row(network, sums);
    for (; n < example->column_count && group_subject(example->columns[n].group) == ABOUT_USER;
         n++) {
        unpack_column(&example->columns[n], &next, &columns[n]);
        add_column(network, example->columns[n].group, &columns[n], sums);
    }
    broadcast_row(network, sums, example->rows, sums);
    for (; n < example->column_count; n++) {
        unpack_column(&example->columns[n], &next, &columns[n]);
        add_column(network, example->columns[n].group, &columns[n], sums);
    }
    for (uint32_t row = 0; row < example->rows; row++)
        scores[row] = output_of(network, sums, row);
}

SIMD_DISPATCH(forward,
              (const Network *network, const Example *example, FeatureColumn *columns,
               ColumnSums *sums, float *scores),
              (network, example, columns, sums, scores))

static float differentiate_task(const Example *example, Task task, const float *scores,
                                float *score_gradient)
{
    float task_scores[COLUMN_ROWS];
    float weights[COLUMN_ROWS];
    uint32_t positives = 0;
    uint32_t count = 0;

    for (uint64_t rows = example->task_rows[task]; rows; rows &= rows - 1) {
        uint32_t row = (uint32_t)__builtin_ctzll(rows);

        task_scores[count++] = scores[row] + example->offsets[row];
        if (row < example->positives)
            weights[positives++] = task_fractions[task] * example->task_weights[task] *
                                   example->weights[row] *
                                   expf(FOCUS * (TYPICAL_LOG_LOSS - example->offsets[row]));
    }

    float loss = sampled_softmax(task_scores, positives, count, weights, FOCUS);

    count = 0;
    for (uint64_t rows = example->task_rows[task]; rows; rows &= rows - 1)
        score_gradient[__builtin_ctzll(rows)] += task_scores[count++];
    return loss;
}

/* Eight units at a time, so that their sums stay in registers. */
SIMD_INLINE void hidden_backward(const FeatureColumn *restrict column,
                                 const UnitSums *restrict unit_gradient,
                                 HiddenWeights *restrict gradient)
{
    for (size_t first = 0; first < HIDDEN_UNITS; first += SIMD_WIDTH) {
        Float8 sums[SIMD_WIDTH] = {{0}};

        for (uint64_t rows = column->present; rows; rows &= rows - 1) {
            int row = __builtin_ctzll(rows);
            Float8 units = *(const Float8 *)(unit_gradient[row].units + first);

#pragma GCC unroll 8
            for (int feature_index = 0; feature_index < SIMD_WIDTH; feature_index++)
                sums[feature_index] += units * ((const float *)&column->values[row])[feature_index];
        }
        for (int feature_index = 0; feature_index < SIMD_WIDTH; feature_index++)
            *(Float8 *)((*gradient)[feature_index] + first) += sums[feature_index];
    }
}

/* Turns the sums of the hidden units into their gradient on the way. */
SIMD_INLINE void backward_simd(const Network *network, const Example *example,
                               const FeatureColumn *columns, const float *score_gradient,
                               UnitSums *units, Weights *gradient)
{
    UnitSums total = {{0}};

    for (uint32_t row = 0; row < example->rows; row++)
#pragma omp simd
        for (int unit = 0; unit < HIDDEN_UNITS; unit++) {
            float output_gradient = units[row].units[unit] > 0 ? score_gradient[row] : 0;

            gradient->output[unit] += output_gradient * units[row].units[unit];
            units[row].units[unit] = output_gradient * network->output[unit];
            total.units[unit] += units[row].units[unit];
        }
    for (int unit = 0; unit < HIDDEN_UNITS; unit++)
        gradient->bias[unit] += total.units[unit];
    for (uint32_t n = 0; n < example->column_count; n++) {
        FeatureGroup group = example->columns[n].group;
        bool about_user = group_subject(group) == ABOUT_USER;
        Float8 linear = {0};

        /* What is the same for all rows moves no softmax. */
        for (uint64_t rows = about_user ? 0 : columns[n].present; rows; rows &= rows - 1)
            linear +=
                columns[n].values[__builtin_ctzll(rows)] * score_gradient[__builtin_ctzll(rows)];
        gradient->of[group].linear += linear;
        if (network->hidden[group])
            hidden_backward(&columns[n], about_user ? &total : units, &gradient->of[group].hidden);
    }
}

SIMD_DISPATCH(backward,
              (const Network *network, const Example *example, const FeatureColumn *columns,
               const float *score_gradient, UnitSums *units, Weights *gradient),
              (network, example, columns, score_gradient, units, gradient))

float differentiate_example(const Network *network, const Example *example, Weights *gradient)
{
    FeatureColumn columns[GROUP_COUNT];
    ColumnSums sums;
    float scores[COLUMN_ROWS];
    float score_gradient[COLUMN_ROWS] = {0};
    float loss = 0;

    forward(network, example, columns, &sums, scores);
    for (Task task = 0; task < TASK_COUNT; task++)
        if (example->task_weights[task] > 0)
            loss += differentiate_task(example, task, scores, score_gradient);
    backward(network, example, columns, score_gradient, sums.hidden[0], gradient);
    return loss;
}
