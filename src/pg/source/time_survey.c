#include "postgres.h"

#include <float.h>
#include <limits.h>
#include <math.h>

#include "pg/source/time_survey.h"
#include "pg/source/times.h"
#include "util/host.h"

/* Fewer times than this, and under 1% of all, are outliers if a long gap precedes them. */
constexpr uint64 MIN_EVENTS_AFTER_GAP = 20;
constexpr int MAX_GAP_DAYS = 30;

/* Times this long before all others are placeholders, if they are a minority or before 1971. */
constexpr int MAX_INITIAL_GAP_DAYS = 3650;

/* Off the calendar, this fraction of the numbers may be outliers of over twice the others. */
constexpr double MAX_COUNTER_OUTLIERS = 0.05;
/* A new number of this size is a placeholder or another unit, unless the log's are near it. */
constexpr double COUNTER_CEILING = 1e10;

constexpr uint64 SAMPLED_TIMES = 64;

/* The days from 1800 to 2200. The first and the last also hold all that lies beyond. */
constexpr int DAYS_BEFORE_1970 = 62091;
constexpr int DAY_COUNT = 146097;

typedef struct {
    uint64 count;
    double max;         /* as the table has it */
    double max_seconds; /* for a day, `max` in Unix seconds */
} TimeBin;

struct TimeSurvey {
    bool calendar_type;
    uint64 positive_count;
    uint64 unit_counts[UNIX_UNITS];
    TimeBin days[DAY_COUNT];
    TimeBin exponents[DBL_MAX_EXP + 1]; /* bin n > 0 starts at 2^(n - 1) */
};

static int get_day(double seconds)
{
    double day = floor(seconds / DAY_SECONDS) + DAYS_BEFORE_1970;

    return (int)Max(0, Min(DAY_COUNT - 1, day));
}

static double convert_time(double time, double ticks_per_second)
{
    int unit = unix_unit_of(time);

    return unix_convert(time, unix_per_second[Max(unit, 0)], ticks_per_second);
}

TimeSurvey *time_survey_new(bool calendar_type)
{
    TimeSurvey *survey = NEW(TimeSurvey, 1);

    survey->calendar_type = calendar_type;
    return survey;
}

void time_survey_add(TimeSurvey *survey, double time)
{
    int unit = survey->calendar_type ? 0 : unix_unit_of(time);

    if (time == NO_TIME)
        return;

    TimeBin *bin = &survey->exponents[time < 1 ? 0 : ilogb(time) + 1];

    bin->max = bin->count++ == 0 ? time : Max(bin->max, time);
    survey->positive_count += time > 0;
    if (unit < 0)
        return;
    survey->unit_counts[unit]++;

    double seconds = survey->calendar_type ? convert_time(time, 1) : time / unix_per_second[unit];

    bin = &survey->days[get_day(seconds)];
    if (bin->count++ == 0 || seconds >= bin->max_seconds) {
        bin->max = time;
        bin->max_seconds = seconds;
    }
}

static uint64 count_times(const TimeBin *bins, int first, int last)
{
    uint64 count = 0;

    for (int bin = first; bin <= last; bin++)
        count += bins[bin].count;
    return count;
}

/* The last bin up to `last` that has times, but for up to max_outliers beyond a longer gap. */
static int find_last_bin(const TimeBin *bins, int last, int max_gap, uint64 max_outliers)
{
    int result = -1;
    uint64 count = 0;

    for (int bin = last, next = INT_MAX; bin >= 0 && count <= max_outliers; bin--)
        if (bins[bin].count > 0) {
            if (next - bin > max_gap)
                result = bin;
            count += bins[bin].count;
            next = bin;
        }
    return result;
}

static TimeSpan find_calendar_span(const TimeBin *days, double ticks_per_second)
{
    int horizon = get_day(unix_now() + CLOCK_SLACK) - 1;
    uint64 count = count_times(days, 0, DAY_COUNT - 1);

    /* A generated log may lie in the future, or run on into it at a tenth of its last rate. */
    if (count_times(days, 0, horizon) <= count / 10)
        horizon = DAY_COUNT - 1;

    uint64 last_week = count_times(days, horizon - 6, horizon);

    while (last_week > 0 && horizon < DAY_COUNT - 8 &&
           count_times(days, horizon + 1, horizon + 7) > last_week / 10)
        horizon += 7;

    int last =
        find_last_bin(days, horizon, MAX_GAP_DAYS, Min(MIN_EVENTS_AFTER_GAP - 1, count / 100));

    if (last < 0)
        elog(ERROR, "a survey of calendar times has no times");

    int first = last;
    uint64 earlier_count = count_times(days, 0, last);

    for (int day = last; day >= 0; day--) {
        if (days[day].count > 0 && first - day > MAX_INITIAL_GAP_DAYS &&
            (earlier_count < count / 2 || day < get_day(YEAR_SECONDS)))
            break;
        first = days[day].count > 0 ? day : first;
        earlier_count -= days[day].count;
    }
    return (TimeSpan){(first - DAYS_BEFORE_1970 - MAX_INITIAL_GAP_DAYS) * DAY_SECONDS *
                          ticks_per_second,
                      convert_time(days[last].max, ticks_per_second), INFINITY};
}

static TimeSpan find_counter_span(const TimeBin *exponents)
{
    double count = (double)count_times(exponents, 0, DBL_MAX_EXP);
    int last = find_last_bin(exponents, DBL_MAX_EXP, 1, (uint64)(MAX_COUNTER_OUTLIERS * count));
    double end = last < 0 ? -INFINITY : exponents[last].max;
    double ceiling = Max(COUNTER_CEILING, 100 * end);

    for (int bin = DBL_MAX_EXP; bin > last; bin--)
        if (exponents[bin].count > 0)
            ceiling = Min(ceiling, nextafter(ldexp(1, bin - 1), 0));
    return (TimeSpan){-INFINITY, end, ceiling};
}

void time_survey_finish(TimeSurvey *survey, Names *names)
{
    int unit = 0;

    for (int other = 1; other < UNIX_UNITS; other++)
        if (survey->unit_counts[other] > survey->unit_counts[unit])
            unit = other;

    bool is_calendar = count_times(survey->days, 0, DAY_COUNT - 1) > survey->positive_count / 2;

    names->time_unit = is_calendar ? 1 / unix_per_second[unit] : 0;
    names->time_span = is_calendar ? find_calendar_span(survey->days, unix_per_second[unit])
                                   : find_counter_span(survey->exponents);
    host_free(survey);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void time_survey_guess(const History *history, Names *names)
{
    uint64 events = history_size(history);
    double sample[SAMPLED_TIMES];
    uint64 count = 0;

    if (names->time_span.end != INFINITY || events == 0)
        return;
    for (uint64 n = 0; n < SAMPLED_TIMES; n++) {
        sample[count] = history->events[n * events / SAMPLED_TIMES].time;
        count += sample[count] != NO_TIME;
    }
    qsort(sample, count, sizeof *sample, compare_times);

    int unit = count > 0 ? unix_unit_of(sample[count / 2]) : -1;

    if (unit >= 0) {
        names->time_unit = 1 / unix_per_second[unit];
        names->time_span.end = sample[count * 9 / 10];
    }
}
