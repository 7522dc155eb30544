/* How the ranker measures the age of an event. Stored models rely on these constants. */
#ifndef DPT_RANKER_AGES_H
#define DPT_RANKER_AGES_H

#include <math.h>

#include "format/ranker_weights.h"

/* Training sees no age above the log's length, so ages are capped at this many long scales. */
constexpr double MAX_AGE_IN_LONG_SCALES = 3;

/* The age at which freshness is 0.5, as a fraction of the long time scale. */
constexpr double FRESHNESS_HALF_LIFE = 0.12;

static inline double get_bounded_age(const RankerConstants *constants, double now, double time)
{
    return now > time ? fmin(now - time, MAX_AGE_IN_LONG_SCALES * constants->long_time_scale) : 0;
}

/* The bound keeps the features finite under any stored scales. */
static inline float get_scaled_age(const RankerConstants *constants, double now, double time)
{
    return (float)fmin(get_bounded_age(constants, now, time) / constants->short_time_scale, 1e9);
}

/* Falls from 1 to 0 with the age. */
static inline float freshness(const RankerConstants *constants, double now, double time)
{
    double age = time < now ? (now - time) / (FRESHNESS_HALF_LIFE * constants->long_time_scale) : 0;

    return (float)(1 / (1 + age * age));
}

#endif
