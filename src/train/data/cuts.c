#include "train/data/cuts.h"

#include "train/data/history_stats.h"
#include "util/host.h"

/*
 * A period lasts this share of the log, and ends sooner once it holds this share of the purchases.
 * Longer ones give more cases, and make the trends that a case sees older than serving's.
 */
#define PERIOD_SHARE 0.1

/* A quiet period grows until it holds this share of the purchases. */
#define LEAST_SHARE 0.03

/* This share of the purchases stays before every cut, for the vectors to learn from. */
#define FIRST_SHARE 0.45

/* With fewer, a replay would learn less than the vectors lose by it. */
#define FEWEST_PURCHASES 100u

/*
 * The backtest needs a period to itself. Further ones give a small shop more queries. A large shop
 * loses by them, since older periods are less like the present.
 */
constexpr uint32_t MIN_PERIODS = 2;
constexpr uint32_t MIN_BUYERS = 1500;

static uint32_t count_until(TimeSample sample, uint32_t count, double time)
{
    while (count > 0 && sample.values[count - 1] > time)
        count--;
    return count;
}

/* How many of the first `past` purchases stay before the next cut. Ties stay on one side. */
static uint32_t step_back(TimeSample purchases, uint32_t past, double length)
{
    uint32_t by_time = count_until(purchases, past, purchases.values[past - 1] - length);
    uint32_t most = MIN((uint32_t)(PERIOD_SHARE * purchases.count), past);
    uint32_t least = (uint32_t)(LEAST_SHARE * purchases.count);
    uint32_t first = past - MAX(MIN(past - by_time, most), least);

    while (first > 0 && purchases.values[first - 1] == purchases.values[first])
        first--;
    return first;
}

static uint32_t count_buyers(const History *history, double after, double until)
{
    uint32_t buyers = 0;

#pragma omp parallel for reduction(+ : buyers)
    for (uint32_t user = 0; user < history->shape.users; user++) {
        bool bought = false;

        for (uint32_t n = history_after(history, user, after);
             !bought && n < history->start[user + 1] && history->events[n].time <= until; n++)
            bought = history->events[n].behavior == history->shape.target;
        buyers += bought;
    }
    return buyers;
}

Cuts choose_cuts(const History *history)
{
    TimeSample purchases = sample_times(history, 1u << history->shape.target);
    double end = history_end(history);
    double length = PERIOD_SHARE * (end - quantile(purchases, 0.02));
    double newest_first[MAX_PERIODS + 1] = {end};
    Cuts cuts = {0};

    uint32_t past = purchases.count;
    uint32_t buyers = 0;

    while (purchases.count >= FEWEST_PURCHASES && cuts.periods < MAX_PERIODS &&
           (cuts.periods < MIN_PERIODS || buyers < MIN_BUYERS)) {
        past = step_back(purchases, past, length);
        if (past < FIRST_SHARE * purchases.count)
            break;
        newest_first[++cuts.periods] = purchases.values[past - 1];
        buyers += count_buyers(history, newest_first[cuts.periods], newest_first[cuts.periods - 1]);
    }
    for (uint32_t n = 0; n <= cuts.periods; n++)
        cuts.times[n] = newest_first[cuts.periods - n];
    host_free(purchases.values);
    return cuts;
}
