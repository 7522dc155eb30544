/*
 * The optimizer works on weights for standardized features, while the examples hold raw features.
 * Each step therefore converts the weights to raw ones, and the gradient back.
 */
#include "train/ranker/fit.h"

#include <omp.h>
#include <string.h>

#include "device/adamw.h"
#include "device/cpu/cpu.h"
#include "train/ranker/loss.h"
#include "util/random.h"

/* A batch is summed in fixed shards, so that the thread count cannot change the result. */
constexpr uint32_t SHARD_COUNT = 16;
constexpr uint32_t SHARD_EXAMPLES = 2;
constexpr uint32_t BATCH_EXAMPLES = SHARD_COUNT * SHARD_EXAMPLES;

/* The floats that one thread sums over the shards at a time: a cache line. */
constexpr size_t SUM_CHUNK = CACHE_LINE / sizeof(float);

static_assert(offsetof(Weights, of) % CACHE_LINE == 0 && sizeof(GroupWeights) % CACHE_LINE == 0);

#define MIN_STEPS_PER_EPOCH 80
#define WARMUP_STEPS 20.0

/*
 * Above FULL_RATE_EXAMPLES, the rate falls with the square root of the example count. There are
 * more steps then, and smaller ones make the weights depend less on the seed.
 */
constexpr double MAX_LEARNING_RATE = 0.01;
constexpr double FULL_RATE_EXAMPLES = 3500;

/*
 * The weight of the prior, in examples. A small log stays near the prior, and a large one leaves
 * it. Lower values overfit.
 */
#define LINEAR_REGULARIZATION 30.0f
#define HIDDEN_REGULARIZATION 8.0f

/*
 * Below these example counts, the weights whose prior is zero get more regularization, since there
 * are hundreds of them.
 */
#define LINEAR_EXAMPLES 5000.0f
#define HIDDEN_EXAMPLES 2000.0f

/* The prior is a Cauchy distribution with this scale, so distant weights are hardly regularized. */
#define PRIOR_SCALE 0.3f

/* Of the hidden layer's random start, small enough to leave the prior's ranking as it is. */
#define INITIAL_WIDTH 0.25f
#define INITIAL_OUTPUT 0.05f

/* Bounds the scale of a feature that hardly varies. */
#define VARIANCE_FLOOR 0.05
#define SCALING_EXAMPLES 1000u

/* The optimizer sees (feature - mean) * scale. */
typedef struct {
    Float8 mean;
    Float8 scale;
    Float8 deviation; /* the standard deviation after scaling */
} Scaling;

struct Fitting {
    Weights standard;
    Weights gradient;
    Weights shards[SHARD_COUNT];
    Scaling scalings[GROUP_COUNT];
    const Weights *prior;
    GroupSet nonpositive_groups; /* the groups that may only lower a score */
    FeatureGroup group_count;
    uint64_t key;
    Arena arena;
    AdamW adam;
    int steps; /* so far */
};

static size_t count_weight_bytes(const Fitting *fitting)
{
    return offsetof(Weights, of) + fitting->group_count * sizeof(GroupWeights);
}

Fitting *create_fitting(const Weights *prior, const RankerConstants *constants, uint32_t behaviors,
                        uint64_t seed)
{
    Fitting *fitting = NEW(Fitting, 1);

    fitting->prior = prior;
    fitting->nonpositive_groups = (GroupSet)constants->no_interest << GROUP_BEHAVIOR;
    fitting->group_count = GROUP_BEHAVIOR + behaviors;
    fitting->key = random_key(seed, "fitting");
    fitting->arena = (Arena){get_cpu_device(), NULL};
    fitting->adam = adamw_new(&fitting->arena, (AdamSettings){0.9, 0.99, 1e-4, 0}, 1,
                              (int)(count_weight_bytes(fitting) / sizeof(float)));
    return fitting;
}

void free_fitting(Fitting *fitting)
{
    arena_release(&fitting->arena);
    host_free(fitting);
}

static void measure_scalings(Fitting *fitting, const Example *const *examples, uint32_t count)
{
    double sums[GROUP_COUNT][SIMD_WIDTH] = {{0}};
    double squares[GROUP_COUNT][SIMD_WIDTH] = {{0}};
    double rows = 0;

    for (uint32_t n = 0; n < count; n += count / SCALING_EXAMPLES + 1) {
        const Example *example = examples[n];
        const Int16x8 *values = example->values;

        rows += example->rows;
        for (const ExampleColumn *column = example->columns;
             column < example->columns + example->column_count; column++) {
            double copies = group_subject(column->group) == ABOUT_USER ? example->rows : 1;

            for (int left = __builtin_popcountll(column->present); left > 0; left--, values++)
                for (int feature_index = 0; feature_index < SIMD_WIDTH; feature_index++) {
                    double value = (*values)[feature_index] * (double)FEATURE_STEP;

                    sums[column->group][feature_index] += copies * value;
                    squares[column->group][feature_index] += copies * value * value;
                }
        }
    }
    for (FeatureGroup group = 0; group < fitting->group_count; group++)
        for (int feature_index = 0; feature_index < SIMD_WIDTH; feature_index++) {
            Scaling *scaling = &fitting->scalings[group];
            double mean = sums[group][feature_index] / rows;
            double variance = MAX(squares[group][feature_index] / rows - mean * mean, 0);

            scaling->mean[feature_index] = (float)mean;
            scaling->scale[feature_index] = (float)(1 / sqrt(variance + VARIANCE_FLOOR));
            scaling->deviation[feature_index] =
                (float)sqrt(variance) * scaling->scale[feature_index];
        }
}

/* An input that the examples never vary gets no hidden weight, as nothing would correct it. */
static void initialize_weights(Fitting *fitting)
{
    uint64_t draws = 0;

    for (FeatureGroup group = 0; group < fitting->group_count; group++) {
        GroupWeights *weights = &fitting->standard.of[group];

        weights->linear = fitting->prior->of[group].linear / fitting->scalings[group].scale;
        for (int feature_index = 0;
             !(fitting->nonpositive_groups >> group & 1) && feature_index < SIMD_WIDTH;
             feature_index++)
            for (int unit = 0; unit < HIDDEN_UNITS; unit++)
                weights->hidden[feature_index][unit] =
                    INITIAL_WIDTH * fitting->scalings[group].deviation[feature_index] *
                    (random_unit(fitting->key, draws++) - 0.5f);
    }
    for (int unit = 0; unit < HIDDEN_UNITS; unit++)
        fitting->standard.output[unit] = unit % 2 ? INITIAL_OUTPUT : -INITIAL_OUTPUT;
}

/* The linear part drops a constant here, which changes no ranking. */
SIMD_INLINE void unstandardize_weights_simd(const Fitting *restrict fitting,
                                            Weights *restrict weights)
{
    memcpy(weights, &fitting->standard, offsetof(Weights, of));
    for (FeatureGroup group = 0; group < fitting->group_count; group++) {
        const Scaling *scaling = &fitting->scalings[group];

        weights->of[group].linear = fitting->standard.of[group].linear * scaling->scale;
        for (int feature_index = 0; feature_index < SIMD_WIDTH; feature_index++)
            for (int unit = 0; unit < HIDDEN_UNITS; unit++) {
                float weight = fitting->standard.of[group].hidden[feature_index][unit] *
                               scaling->scale[feature_index];

                weights->of[group].hidden[feature_index][unit] = weight;
                weights->bias[unit] -= weight * scaling->mean[feature_index];
            }
    }
}

SIMD_DISPATCH(unstandardize_weights, (const Fitting *fitting, Weights *weights), (fitting, weights))

/* Converts the batch's gradient to that of the standardized weights, and adds the regularization.
 */
SIMD_INLINE void gather_gradient_simd(Fitting *fitting, float regularization)
{
    Weights *gradient = &fitting->gradient;
    const Weights *standard = &fitting->standard;
    float hidden_regularization =
        regularization * HIDDEN_REGULARIZATION * (1 + regularization * HIDDEN_EXAMPLES);

    for (FeatureGroup group = 0; group < fitting->group_count; group++) {
        const Scaling *scaling = &fitting->scalings[group];
        GroupWeights *group_gradient = &gradient->of[group];
        Float8 prior = fitting->prior->of[group].linear;
        Float8 distance = standard->of[group].linear - prior / scaling->scale;
        /* A comparison gives -1 in the elements where it holds. */
        Float8 multiplier =
            1 - regularization * LINEAR_EXAMPLES * __builtin_convertvector(prior == 0, Float8);

        group_gradient->linear = group_gradient->linear * scaling->scale +
                                 regularization * LINEAR_REGULARIZATION * multiplier * distance /
                                     (1 + distance * distance / (PRIOR_SCALE * PRIOR_SCALE));
        for (int feature_index = 0;
             !(fitting->nonpositive_groups >> group & 1) && feature_index < SIMD_WIDTH;
             feature_index++)
            for (int unit = 0; unit < HIDDEN_UNITS; unit++)
                group_gradient->hidden[feature_index][unit] =
                    (group_gradient->hidden[feature_index][unit] -
                     scaling->mean[feature_index] * gradient->bias[unit]) *
                        scaling->scale[feature_index] +
                    hidden_regularization * standard->of[group].hidden[feature_index][unit];
    }
    for (int unit = 0; unit < HIDDEN_UNITS; unit++)
        gradient->output[unit] += hidden_regularization * standard->output[unit];
}

SIMD_DISPATCH(gather_gradient, (Fitting * fitting, float regularization), (fitting, regularization))

static void clamp_nonpositive_weights(Fitting *fitting)
{
    for (GroupSet groups = fitting->nonpositive_groups; groups; groups &= groups - 1) {
        Float8 *linear = &fitting->standard.of[get_first_group(groups)].linear;

        for (int feature_index = 0; feature_index < SIMD_WIDTH; feature_index++)
            (*linear)[feature_index] = MIN((*linear)[feature_index], 0);
    }
}

/* Each epoch visits all examples from a random start. The stride is a prime above any count. */
static uint32_t get_example_index(uint64_t sample_index, uint32_t count, uint64_t key)
{
    return (uint32_t)((sample_index * 1000003 + random_below(key, sample_index / count, count)) %
                      count);
}

static void average_shards(Fitting *fitting, size_t first)
{
    float sums[SUM_CHUNK] = {};

    for (uint32_t shard = 0; shard < SHARD_COUNT; shard++)
#pragma omp simd
        for (size_t n = 0; n < SUM_CHUNK; n++)
            sums[n] += ((const float *)&fitting->shards[shard])[first + n];
    for (size_t n = 0; n < SUM_CHUNK; n++)
        ((float *)&fitting->gradient)[first + n] = sums[n] / BATCH_EXAMPLES;
}

/* Sets fitting->gradient to the mean over the next batch. */
static void compute_batch_gradient(Fitting *fitting, const Weights *weights,
                                   const Example *const *examples, uint32_t count)
{
    Network network = {.bias = weights->bias, .output = weights->output, .block_count = 1};

    for (FeatureGroup group = 0; group < fitting->group_count; group++) {
        network.linear[group] = &weights->of[group].linear;
        network.hidden[group] =
            fitting->nonpositive_groups >> group & 1 ? NULL : &weights->of[group].hidden;
    }
#pragma omp parallel num_threads(MIN(omp_get_max_threads(), (int)SHARD_COUNT))
    {
#pragma omp for
        for (uint32_t shard = 0; shard < SHARD_COUNT; shard++) {
            uint64_t first = ((uint64_t)fitting->steps * SHARD_COUNT + shard) * SHARD_EXAMPLES;

            memset(&fitting->shards[shard], 0, count_weight_bytes(fitting));
            for (uint64_t sample_index = first; sample_index < first + SHARD_EXAMPLES;
                 sample_index++)
                differentiate_example(
                    &network, examples[get_example_index(sample_index, count, fitting->key)],
                    &fitting->shards[shard]);
        }
#pragma omp for nowait
        for (size_t first = 0; first < count_weight_bytes(fitting) / sizeof(float);
             first += SUM_CHUNK)
            average_shards(fitting, first);
    }
}

static void run_epochs(Fitting *fitting, const Example *const *examples, uint32_t count,
                       double epochs, Weights *weights)
{
    int steps = (int)(epochs * MAX((double)count / BATCH_EXAMPLES, MIN_STEPS_PER_EPOCH));
    double peak_rate = MAX_LEARNING_RATE * fmin(1, sqrt(FULL_RATE_EXAMPLES / count));

    if (fitting->steps == 0) {
        measure_scalings(fitting, examples, count);
        initialize_weights(fitting);
    }
    for (int step = 0; step < steps; step++) {
        double rate = peak_rate * (1 - (double)step / steps) * fmin(1, (step + 1) / WARMUP_STEPS);

        unstandardize_weights(fitting, weights);
        compute_batch_gradient(fitting, weights, examples, count);
        gather_gradient(fitting, 1 / (float)count);
        adamw_step(&fitting->adam, (float *)&fitting->standard, (float *)&fitting->gradient, rate,
                   fitting->steps++);
        clamp_nonpositive_weights(fitting);
    }
    unstandardize_weights(fitting, weights);
}

void run_fitting(Fitting *fitting, const Example *examples, uint32_t count, double epochs,
                 Weights *fitted)
{
    const Example **nonempty = NEW(const Example *, count);
    uint32_t nonempty_count = 0;

    for (uint32_t n = 0; n < count; n++)
        if (examples[n].rows > 0)
            nonempty[nonempty_count++] = &examples[n];
    *fitted = *fitting->prior;
    if (nonempty_count > 0)
        run_epochs(fitting, nonempty, nonempty_count, epochs, fitted);
    host_free(nonempty);
}
