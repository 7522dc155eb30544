#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "pg/api/list_time.h"
#include "pg/source/source.h"
#include "pg/source/times.h"

/*
 * A shop was running if training began within a week of its last event, or within a tenth of its
 * log. More would cover slower loads, and let more archived logs age.
 */
#define RUNNING_SECONDS (7 * DAY_SECONDS)
#define RUNNING_SEASONS 0.2

/*
 * The clock moves in steps from the user's newest event, so that the pages of a visit are slices of
 * one list. A longer step holds lists stiller, and is slower to see that a visit has ended.
 */
#define STEP_SECONDS ((double)SECS_PER_HOUR)

/* Whether the time column has no time zone, so that SQL compares it in the session's. */
static bool has_local_times(const Model *model)
{
    Source source;

    return !source_locate(model, NoLock, &source) && !source_describe(&source) &&
           (source.types[COLUMN_TIME] == TIMESTAMPOID || source.types[COLUMN_TIME] == DATEOID);
}

TimeScale get_time_scale(const Model *model, const Names *names, const char *argument)
{
    if (names->time_unit == 0)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("model \"%s\" has no calendar times to compare \"%s\" with", model->name,
                       argument),
                errhint("Leave it out, or train on a time column that is a timestamp, a "
                        "date or Unix time."));
    return (TimeScale){argument, names->time_unit, has_local_times(model)};
}

double convert_to_model_time(TimeScale scale, TimestampTz time)
{
    if (TIMESTAMP_NOT_FINITE(time))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must be finite", scale.argument),
                errhint("Pass a timestamp, or NULL for now."));
    if (scale.is_local)
        time = DatumGetTimestamp(
            DirectFunctionCall1(timestamptz_timestamp, TimestampTzGetDatum(time)));

    double seconds = time_of_datum(TIMESTAMPOID, TimestampGetDatum(time));

    if (scale.unit == 1)
        return seconds;
    /* By way of whole microseconds, so that an event of this very moment is not a later one. */
    return unix_convert(rint(seconds * USECS_PER_SEC), USECS_PER_SEC, rint(1 / scale.unit));
}

double list_time_of_argument(const Model *model, const Names *names, Datum at)
{
    return convert_to_model_time(get_time_scale(model, names, "at"), DatumGetTimestampTz(at));
}

static bool was_running(const Version *version, const RankerModel *ranker, double unit)
{
    double started = time_of_datum(TIMESTAMPTZOID, TimestampTzGetDatum(version->started_at));

    return started - ranker->end * unit <=
           Max(RUNNING_SECONDS, RUNNING_SEASONS * ranker->constants.long_time_scale * unit);
}

void list_time_follow_clock(const Version *version, const LoadedVersion *loaded,
                            UserContext *context)
{
    const RankerModel *ranker = &loaded->ranker;
    double unit = loaded->names.time_unit;
    double newest = ranker->end;

    if (unit == 0 || !was_running(version, ranker, unit))
        return;
    if (context->count > 0)
        newest = Max(newest, context->events[context->count - 1].time);

    double steps = floor((unix_now() - newest * unit) / STEP_SECONDS);

    context->has_time = true;
    context->time = newest + Max(steps, 0) * STEP_SECONDS / unit;
}
