/*
 * A Poisson regression of whether a user buys an item, on the item's score and on features of the
 * user. For a given slope on the score, that is a regression of how many items each user buys, with
 * the offset log Σ exp(slope × score). So it is fitted for a few slopes, and the likeliest wins.
 */
#include "train/ranker/calibration.h"

#include <string.h>

#include "ranker/audience.h"
#include "ranker/candidates.h"
#include "util/random.h"
#include "util/regression.h"

/* A one, and then the groups about the user. */
#define REGRESSORS (1 + CALIBRATED_GROUPS * SIMD_WIDTH)

#define CANDIDATES_K 10u

/* Random items that stand for all that are no candidates. */
#define TAIL_DRAWS 32u

/* In purchases. More keeps a small shop's weights nearer to zero. */
#define RIDGE 10.0

#define NEWTON_STEPS 12

/* One account's purchases count up to this many, so that none outvotes a crowd. */
#define MOST_PURCHASES 500u

/* The ranker is fitted to order lists, so its scores may be surer than the purchases bear out. */
static const double slopes[] = {1, 0.85, 0.7, 0.55};

#define SLOPES LENGTH(slopes)

typedef struct {
    uint32_t user;
    float weight; /* undoes the sampling */
    float purchases;
    double bought_scores; /* their sum */
    double offsets[SLOPES];
    float features[REGRESSORS];
} Observation;

/* Where the log has no cut, users are taken to go on buying as they have. */
static void split_events(const Period *period, uint32_t user, UserContext *past,
                         UserContext *future)
{
    const Split *split = period->split;

    *future = get_user_context(period->history, user);
    *past = split->marks ? get_user_context(&split->seen, user) : *future;
    if (split->marks)
        return;
    past->count = history_after(period->history, user, split->cuts.times[period->number]) -
                  period->history->start[user];
    future->events += past->count;
    future->count -= past->count;
}

static bool has_purchase(const UserContext *context, uint32_t target)
{
    for (uint32_t n = 0; n < context->count; n++)
        if (context->events[n].behavior == target)
            return true;
    return false;
}

/* Buyers may be few, so they and the others each get half of the sample. */
static uint32_t draw_users(const Period *period, uint32_t wanted, Observation *sample)
{
    uint32_t users = period->history->shape.users;
    uint8_t *kinds = NEW(uint8_t, users); /* 0 for a user who is left out, 2 for a buyer */
    uint64_t key = random_key(0, "calibration");
    uint32_t totals[3] = {0};
    uint32_t count = 0;

    for (uint32_t user = 0; user < users; user++) {
        UserContext past, future;

        split_events(period, user, &past, &future);
        if (past.count > 0 && !period->split->junk[user])
            kinds[user] = 1 + has_purchase(&future, period->history->shape.target);
        totals[kinds[user]]++;
    }
    for (uint8_t kind = 1; kind <= 2; kind++) {
        uint32_t quota = MIN(wanted / 2, totals[kind]);

        for (uint32_t user = 0, left = totals[kind], missing = quota; missing > 0; user++)
            if (kinds[user] == kind && random_below(key, user, left--) < missing) {
                sample[count++] = (Observation){user, .weight = (float)totals[kind] / (float)quota};
                missing--;
            }
    }
    host_free(kinds);
    return count;
}

/* Each listable item counts once, however often it was bought. */
static void score_purchases(Ranker *ranker, const UserContext *future, Scored *list,
                            Observation *own)
{
    uint32_t count = 0;

    for (const Event *event = future->events;
         event < future->events + future->count && count < MOST_PURCHASES; event++)
        if (event->behavior == ranker->model.shape.target &&
            item_filter_passes(&ranker->filter, event->item)) {
            item_filter_block(&ranker->filter, event->item);
            list[count++].item = event->item;
        }
    score_items(ranker, list, count);
    own->purchases = (float)count;
    for (uint32_t n = 0; n < count; n++) {
        own->bought_scores += list[n].score;
        item_filter_admit(&ranker->filter, list[n].item);
    }
}

static void score_all_items(Ranker *ranker, Scored *list, Observation *own)
{
    ItemFilter *filter = &ranker->filter;
    uint32_t candidates = gather_candidates(ranker, CANDIDATES_K, list);
    uint32_t count = candidates + MIN(TAIL_DRAWS, filter->count);
    double per_draw = (double)filter->count / MAX(count - candidates, 1);
    uint64_t draws = 0;

    for (uint32_t n = candidates; n < count; n++)
        list[n].item = item_filter_draw(filter, random_bits(0, own->user), &draws);
    score_items(ranker, list, count);
    for (size_t slope = 0; slope < SLOPES; slope++) {
        double total = 0;

        for (uint32_t n = 0; n < count; n++)
            total += exp(slopes[slope] * list[n].score) * (n < candidates ? 1 : per_draw);
        own->offsets[slope] = log(total);
    }
}

static void measure_user(Ranker *ranker, const Period *period, Scored *list, Observation *own)
{
    UserContext past, future;

    split_events(period, own->user, &past, &future);
    item_filter_copy(&ranker->filter, &period->listable);
    ranker_set_user(ranker, &past);
    score_purchases(ranker, &future, list, own);
    score_all_items(ranker, list, own);
    /* A user with no item left to buy says nothing. */
    if (!isfinite(own->offsets[0])) {
        *own = (Observation){0};
        return;
    }
    own->features[0] = 1;
    audience_user_features(ranker, &past, (Float8 *)(own->features + 1));
}

static double predictor_of(const Observation *own, const float *coefficients)
{
    double sum = 0;

    for (int n = 0; n < REGRESSORS; n++)
        sum += coefficients[n] * own->features[n];
    return sum;
}

/* By iteratively reweighted least squares. The first coefficient only sets the level. */
static void fit_poisson(const Observation *sample, uint32_t users, size_t slope,
                        float *coefficients)
{
    for (int step = 0; step < NEWTON_STEPS; step++) {
        Regression regression = {.count = REGRESSORS};

        for (const Observation *own = sample; own < sample + users; own++) {
            /* The usual start is at the counts themselves. */
            double log_mean = step == 0 ? log(own->purchases + 0.1)
                                        : own->offsets[slope] + predictor_of(own, coefficients);
            double mean = exp(fmin(fmax(log_mean, -20), 10));
            double value = log_mean - own->offsets[slope] + (own->purchases - mean) / mean;

            regression_add(&regression, own->features, value, own->weight * mean);
        }
        /* The ridge spares the level, and draws the others to zero. */
        memset(coefficients + 1, 0, (REGRESSORS - 1) * sizeof *coefficients);
        regression_solve(&regression, RIDGE, coefficients);
    }
}

static double log_likelihood(const Observation *sample, uint32_t users, size_t slope,
                             const float *coefficients)
{
    double sum = 0;

    for (const Observation *own = sample; own < sample + users; own++) {
        double predictor = predictor_of(own, coefficients);

        sum += own->weight * (slopes[slope] * own->bought_scores + own->purchases * predictor -
                              exp(own->offsets[slope] + predictor));
    }
    return sum;
}

/* Serving adds the weights to the plain score, which gives the same order. */
static void fit_weights(const Observation *sample, uint32_t users, size_t tried_slopes,
                        Float8 weights[CALIBRATED_GROUPS])
{
    double best = -INFINITY;

    for (size_t slope = 0; slope < tried_slopes; slope++) {
        float coefficients[REGRESSORS] = {0};

        fit_poisson(sample, users, slope, coefficients);

        double likelihood = log_likelihood(sample, users, slope, coefficients);

        for (int n = 0; likelihood > best && n < REGRESSORS - 1; n++)
            weights[n / SIMD_WIDTH][n % SIMD_WIDTH] = coefficients[n + 1] / (float)slopes[slope];
        best = fmax(likelihood, best);
    }
}

void calibrate(const RankerModel *index, const Period *period, uint32_t users,
               Float8 weights[CALIBRATED_GROUPS])
{
    Observation *sample = NEW(Observation, users);

    users = draw_users(period, users, sample);
#pragma omp parallel
    {
        Ranker *ranker = ranker_new(index);
        Scored *list = NEW(Scored, (size_t)index->shape.items + 1);

#pragma omp for schedule(dynamic, 16)
        for (uint32_t n = 0; n < users; n++)
            measure_user(ranker, period, list, &sample[n]);
        host_free(list);
        ranker_free(ranker);
    }
    /* Without a cut, the scores have seen the purchases, and cannot be judged by them. */
    fit_weights(sample, users, period->split->marks ? 1 : SLOPES, weights);
    host_free(sample);
}
