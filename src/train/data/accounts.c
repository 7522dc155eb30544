/*
 * An account is an outlier when it touches far more items than a busy shopper does. Purchases allow
 * it more, so that a wholesaler stays in. A shared guest id buys too, but it places far more orders
 * than any shopper, over much of the catalog.
 */
#include "train/data/accounts.h"

#include <math.h>

#include "util/host.h"
#include "util/top.h"

/* A busy shopper is at this quantile of the accounts' counts. */
constexpr double BUSY_QUANTILE = 0.9;
/* Multiples of a busy shopper's count. Lower ones catch smaller scripts, and more real shoppers. */
constexpr double MAX_RATIO_WITHOUT_PURCHASES = 5;
constexpr double MAX_RATIO = 25;
/* An account with at most this many items or orders can be a person in any shop. */
constexpr uint32_t MAX_ORDINARY_COUNT = 150;
/* Each purchased item allows this many times the items that shoppers touch per purchased item. */
constexpr double PURCHASE_ALLOWANCE = 10;

typedef enum {
    TOUCHED_ITEMS,
    PURCHASED_ITEMS,
    PURCHASE_TIMES,
    ACTIVITY_COUNTS
} ActivityCount;

typedef struct {
    uint32_t counts[ACTIVITY_COUNTS];
} Activity;

/* `levels` is zero before and after. In between, 1 marks a touched item and 2 a purchased one. */
static Activity measure_activity(const History *history, uint32_t user, uint32_t ignored,
                                 uint8_t *levels)
{
    const Event *first = history->events + history->start[user];
    const Event *end = history->events + history->start[user + 1];
    double last_purchase_time = NO_TIME;
    Activity activity = {};

    for (const Event *event = first; event < end; event++) {
        bool is_purchase = event->behavior == history->shape.target;
        uint8_t level = is_purchase ? 2 : !(ignored >> event->behavior & 1);

        activity.counts[TOUCHED_ITEMS] += level > 0 && levels[event->item] == 0;
        activity.counts[PURCHASED_ITEMS] += is_purchase && levels[event->item] < 2;
        activity.counts[PURCHASE_TIMES] += is_purchase && event->time > last_purchase_time;
        last_purchase_time = is_purchase ? event->time : last_purchase_time;
        levels[event->item] = MAX(levels[event->item], level);
    }
    for (const Event *event = first; event < end; event++)
        levels[event->item] = 0;
    return activity;
}

/* Among the accounts whose count is not zero; infinity without any. */
static double get_busy_count(const Activity *activities, uint32_t user_count, ActivityCount kind)
{
    Scored *active = NEW(Scored, user_count);
    uint32_t count = 0;
    float busy_count = INFINITY;

    for (uint32_t user = 0; user < user_count; user++)
        if (activities[user].counts[kind] > 0)
            active[count++] = (Scored){user, (float)activities[user].counts[kind]};
    count = top_select(active, count, (uint32_t)((1 - BUSY_QUANTILE) * count) + 1);
    for (uint32_t n = 0; n < count; n++)
        busy_count = MIN(active[n].score, busy_count);
    host_free(active);
    return busy_count;
}

bool *accounts_find_junk(const History *history, uint32_t ignored)
{
    uint32_t user_count = history->shape.users;
    Activity *activities = NEW(Activity, user_count);
    bool *is_outlier = NEW(bool, user_count);
    double touched = 1;
    double purchased = 1;

#pragma omp parallel
    {
        uint8_t *levels = NEW(uint8_t, history->shape.items);

#pragma omp for schedule(dynamic, 256)
        for (uint32_t user = 0; user < user_count; user++)
            activities[user] = measure_activity(history, user, ignored, levels);
        host_free(levels);
    }

    double busy_items = get_busy_count(activities, user_count, TOUCHED_ITEMS);
    double busy_times = get_busy_count(activities, user_count, PURCHASE_TIMES);

    for (const Activity *user = activities; user < activities + user_count; user++) {
        if (user->counts[TOUCHED_ITEMS] <= busy_items) {
            touched += user->counts[TOUCHED_ITEMS];
            purchased += user->counts[PURCHASED_ITEMS];
        }
    }
    for (uint32_t user = 0; user < user_count; user++) {
        const uint32_t *counts = activities[user].counts;
        double allowance = PURCHASE_ALLOWANCE * counts[PURCHASED_ITEMS] * touched / purchased;
        double max_items =
            fmin(MAX_RATIO * busy_items, MAX_RATIO_WITHOUT_PURCHASES * busy_items + allowance);
        /* A script that repeats one order must not count as a crowd of buyers. */
        bool is_shared =
            counts[PURCHASE_TIMES] > fmax(MAX_ORDINARY_COUNT, MAX_RATIO * busy_times) &&
            counts[PURCHASED_ITEMS] > fmin(MAX_ORDINARY_COUNT, history->shape.items / 2.0);

        is_outlier[user] = is_shared || counts[TOUCHED_ITEMS] > fmax(MAX_ORDINARY_COUNT, max_items);
    }
    host_free(activities);
    return is_outlier;
}
