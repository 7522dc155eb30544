/*
 * Scoring every user would take too long. The search scores users in rounds, those with the most
 * promising sketches first. After each round it regresses the scores on the sketches, so it learns
 * what this model wants for this item. It ends when a round has hardly changed the top.
 */
#include "ranker/audience.h"

#include <string.h>

#include "ranker/scoring.h"
#include "ranker/sketches.h"
#include "util/host.h"
#include "util/random.h"
#include "util/regression.h"

/* The size of each sample for the first regression. A shop with no more users gets exact answers.
 */
#define SAMPLED_USERS 512u

/* Each round has at least so many users, k of them, and half of those scored so far. */
#define SMALLEST_ROUND 256u

/* The search ends when a round adds at most this share of k. Less finds more, in more rounds. */
#define SETTLED_SHARE 0.03f

#define RIDGE 1.0

/* Logarithms of the purchases, and of all events that show interest, fading at four speeds. */
static void measure_rates(const RankerModel *model, const UserContext *context, Float8 *rates)
{
    const Float8 per_season = {50, 5, 1, 0, 50, 5, 1, 0};
    const Float8 purchase = {1, 1, 1, 1, 1, 1, 1, 1};
    const Float8 other = {0, 0, 0, 0, 1, 1, 1, 1};
    double now = context->has_time ? context->time : model->end;

    *rates = (Float8){0};
    for (uint32_t n = context->count - MIN(context->count, MAX_SEARCHED_EVENTS); n < context->count;
         n++) {
        Event event = context->events[n];
        double seasons =
            now > event.time ? (now - event.time) / model->constants.long_time_scale : 0;
        Float8 ages = per_season * (float)MIN(seasons, 100);

        if (!(model->constants.no_interest >> event.behavior & 1))
            *rates +=
                (event.behavior == model->shape.target ? purchase : other) * 4 / (1 + ages * ages);
    }
    approximate_log2(rates);
}

void audience_user_features(const Ranker *ranker, const UserContext *context,
                            Float8 features[CALIBRATED_GROUPS])
{
    FeatureColumn column;

    compute_feature_column(ranker, GROUP_user_weights, 0, 1, &column);
    features[0] = column.values[0];
    compute_feature_column(ranker, GROUP_user_activity, 0, 1, &column);
    features[1] = column.values[0];
    measure_rates(&ranker->model, context, &features[2]);
}

static float calibrated_score(Ranker *ranker, const UserContext *context, uint32_t item)
{
    Scored entry = {item, 0};
    Float8 features[CALIBRATED_GROUPS];
    Float8 sum = {0};

    /* The trend is on another scale than the inner product. */
    if (ranker->is_anonymous && ranker->model.constants.trend_for_anonymous_users)
        return 0;
    score_items(ranker, &entry, 1);
    audience_user_features(ranker, context, features);
    for (int n = 0; n < CALIBRATED_GROUPS; n++)
        sum += features[n] * ranker->model.constants.calibration[n];
    return entry.score + sum_float8(&sum);
}

bool audience_score(Ranker *ranker, const AudienceRequest *request, const UserContext *context,
                    float *score)
{
    uint32_t item = request->item;

    if (context->count == 0)
        return false;
    for (uint32_t n = 0; request->exclusion.behaviors && n < context->count; n++)
        if (context->events[n].item == item &&
            request->exclusion.behaviors >> context->events[n].behavior & 1)
            return false;
    /* Only this item's bit of the filter matters. */
    item_filter_admit(&ranker->filter, item);
    ranker_apply_exclusions(ranker, context, request->exclusion, request->variants);
    if (!item_filter_passes(&ranker->filter, item))
        return false;
    ranker_begin_scoring(ranker, context);
    *score = calibrated_score(ranker, context, item);
    return true;
}

typedef struct {
    Ranker *ranker;
    const AudienceRequest *request;
    const History *history;
    const Sketch *sketches;

    Scored *users; /* the best of those scored; a gap; and from `done` on, those yet to score */
    uint32_t best;
    uint32_t done;
    uint32_t count;

    Regression regression;
    float coefficients[SKETCH_SIZE];
} AudienceSearch;

static void unpack(const Sketch *sketch, float *features)
{
    for (size_t n = 0; n < SKETCH_SIZE; n++)
        features[n] = SKETCH_STEP * (float)sketch->steps[n];
}

/* Returns how many of them score above the bar. */
static uint32_t score_next(AudienceSearch *search, uint32_t count, float bar)
{
    uint32_t above = 0;

    for (uint32_t end = search->done + count; search->done < end; search->done++) {
        Scored user = search->users[search->done];
        UserContext context = get_user_context(search->history, user.item);
        float features[SKETCH_SIZE];

        host_allow_cancel_at(search->done);
        context.has_time = true;
        context.time = search->request->time;
        if (!audience_score(search->ranker, search->request, &context, &user.score))
            continue;
        search->users[search->best++] = user;
        above += user.score > bar;
        unpack(&search->sketches[user.item], features);
        regression_add(&search->regression, features, user.score, 1);
    }
    return above;
}

/* Scores random ones of the users that are left before `end`. */
static void score_sample(AudienceSearch *search, uint32_t end)
{
    uint64_t key = random_key(0, "audience");
    uint32_t count = MIN(SAMPLED_USERS, end - search->done);

    for (uint32_t n = search->done; n < search->done + count; n++) {
        Scored *drawn = &search->users[n + random_below(key, n, end - n)];
        Scored moved = search->users[n];

        search->users[n] = *drawn;
        *drawn = moved;
    }
    score_next(search, count, 0);
}

/* Adds the users with events who have touched the item, or those who have not. */
static void add_users(AudienceSearch *search, bool touched)
{
    const History *history = search->history;

    for (uint32_t user = 0; user < history->shape.users; user++)
        if (get_user_events(history, user).count > 0 &&
            (search->sketches[user].steps[SKETCH_TOUCHED] > 0) == touched)
            search->users[search->count++].item = user;
}

static uint32_t bring_promising_forward(AudienceSearch *search, uint32_t count)
{
    regression_solve(&search->regression, RIDGE, search->coefficients);
    for (uint32_t n = search->done; n < search->count; n++) {
        float features[SKETCH_SIZE];
        float guess = 0;

        host_allow_cancel_at(n);
        unpack(&search->sketches[search->users[n].item], features);
#pragma omp simd reduction(+ : guess)
        for (size_t feature = 0; feature < SKETCH_SIZE; feature++)
            guess += search->coefficients[feature] * features[feature];
        search->users[n].score = guess;
    }
    return top_select(search->users + search->done, search->count - search->done, count);
}

uint32_t audience_search(Ranker *ranker, const AudienceRequest *request, const History *history,
                         uint32_t k, Scored *top)
{
    AudienceSearch *search = NEW(AudienceSearch, 1);

    *search = (AudienceSearch){ranker,
                               request,
                               history,
                               sketches_draw(&ranker->model, history, request->item, request->time),
                               NEW(Scored, history->shape.users),
                               .regression.count = SKETCH_SIZE};
    /* Those who touched the item are few and differ most, so they get a sample of their own. */
    add_users(search, true);
    score_sample(search, search->count);
    add_users(search, false);
    score_sample(search, search->count);
    k = MIN(k, search->count);
    for (bool settled = k == 0; !settled && search->done < search->count;) {
        uint32_t size = MAX(MAX(SMALLEST_ROUND, k), search->done / 2);

        search->best = top_sort(search->users, search->best, k);

        bool is_full = search->best == k;
        uint32_t entered = score_next(search, bring_promising_forward(search, size),
                                      is_full ? search->users[k - 1].score : -INFINITY);

        settled = is_full && (float)entered <= SETTLED_SHARE * (float)k;
    }
    k = top_sort(search->users, search->best, k);
    memcpy(top, search->users, k * sizeof *top);
    host_free(search->sketches);
    host_free(search->users);
    host_free(search);
    return k;
}
