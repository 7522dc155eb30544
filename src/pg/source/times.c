#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "pg/source/times.h"

#define UNIX_SECONDS_AT_2000 ((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * DAY_SECONDS)

/* Numbers are Unix time from 1990 to 2100, which leaves out 20240131 and 202401311230. */
#define UNIX_FIRST 631152000.0
#define UNIX_LAST 4102444800.0

const double unix_per_second[UNIX_UNITS] = {1, 1e3, 1e6, 1e9};

int unix_unit_of(double time)
{
    for (int unit = 0; unit < UNIX_UNITS; unit++)
        if (time >= UNIX_FIRST * unix_per_second[unit] && time < UNIX_LAST * unix_per_second[unit])
            return unit;
    return -1;
}

double unix_convert(double time, double from_per_second, double to_per_second)
{
    return from_per_second > to_per_second ? time / (from_per_second / to_per_second)
                                           : time * (to_per_second / from_per_second);
}

double unix_now(void)
{
    return time_of_datum(TIMESTAMPTZOID, TimestampTzGetDatum(GetCurrentStatementStartTimestamp()));
}

static double rule_per_second(const TimeRule *rule)
{
    return rint(1 / rule->unit);
}

double time_rule_now(const TimeRule *rule)
{
    return rule->unit > 0 ? unix_now() * rule_per_second(rule) : INFINITY;
}

TimeRule time_rule_for_training(const Names *names)
{
    TimeSpan span = names->time_span;
    TimeRule rule = {
        .unit = names->time_unit, .floor = span.floor, .end = span.end, .ceiling = span.ceiling};

    if (rule.unit > 0) {
        double slack = time_rule_now(&rule) + CLOCK_SLACK / rule.unit;

        /* A generated log that runs past the clock has no clock to be held to. */
        rule.ceiling = span.end > slack ? span.end + YEAR_SECONDS / rule.unit : slack;
    }
    return rule;
}

TimeRule time_rule_for_live(const Names *names)
{
    TimeRule rule = time_rule_for_training(names);

    rule.end = rule.ceiling;
    return rule;
}

/* The largest is the example, whatever the order of the rows. */
static double count_stray(StrayTimes *strays, double written, double read_as)
{
    strays->example = strays->count++ == 0 ? written : Max(strays->example, written);
    return read_as;
}

double time_rule_apply(TimeRule *rule, double time)
{
    if ((time >= rule->floor && time <= rule->end) || time == NO_TIME)
        return time;

    int unit = rule->unit > 0 ? unix_unit_of(time) : -1;
    double converted =
        unit < 0 ? time : unix_convert(time, unix_per_second[unit], rule_per_second(rule));

    if (converted < rule->floor || converted > rule->ceiling)
        return count_stray(&rule->dropped, time, NO_TIME);
    if (converted > rule->end)
        return count_stray(&rule->moved, time, rule->end);
    return count_stray(&rule->converted, time, converted);
}

int time_rule_ranges(const TimeRule *rule, TimeRange wanted, TimeRange ranges[UNIX_UNITS])
{
    double own = rule->unit > 0 ? rule_per_second(rule) : 0;
    int count = 0;

    ranges[count++] = wanted;
    for (int unit = 0; own > 0 && unit < UNIX_UNITS; unit++) {
        double other = unix_per_second[unit];

        if (other != own)
            ranges[count++] =
                (TimeRange){Max(unix_convert(wanted.from, own, other), UNIX_FIRST * other),
                            Min(unix_convert(wanted.to, own, other), UNIX_LAST * other)};
    }
    return count;
}

static Timestamp timestamp_of_seconds(double seconds)
{
    double microseconds = rint((seconds - UNIX_SECONDS_AT_2000) * USECS_PER_SEC);

    if (microseconds >= (double)END_TIMESTAMP)
        return END_TIMESTAMP - 1;
    return microseconds < (double)MIN_TIMESTAMP ? MIN_TIMESTAMP : (Timestamp)microseconds;
}

static void describe_strays(StringInfo text, StrayTimes strays, bool calendar_type,
                            const char *what)
{
    if (strays.count > 0)
        appendStringInfo(text, "%s" UINT64_FORMAT ", such as %s, %s.", text->len > 0 ? "\n" : "",
                         strays.count,
                         calendar_type ? timestamptz_to_str(timestamp_of_seconds(strays.example))
                                       : psprintf("%.15g", strays.example),
                         what);
}

void time_rule_warn(const TimeRule *rule, const char *column, bool calendar_type)
{
    uint64 count = rule->converted.count + rule->moved.count + rule->dropped.count;
    StringInfoData detail;

    if (count == 0)
        return;
    initStringInfo(&detail);
    describe_strays(&detail, rule->converted, calendar_type,
                    rule->converted.example > rule->end
                        ? "lie thousands of years ahead, and are read as Unix time in a finer unit"
                        : "lie in 1970, and are read as Unix time in a coarser unit");
    describe_strays(&detail, rule->moved, calendar_type,
                    "lie alone after the end of the log, and are moved back to that end");
    describe_strays(&detail, rule->dropped, calendar_type,
                    "lie in the future or far from all others, and count as having no time");
    ereport(WARNING, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
            errmsg("stray times in column \"%s\": " UINT64_FORMAT, column, count),
            errdetail("%s", detail.data),
            errhint("Correct those rows, and the program that writes them."));
}

double time_of_datum(Oid type, Datum value)
{
    if (type == TIMESTAMPOID || type == TIMESTAMPTZOID)
        return TIMESTAMP_NOT_FINITE(DatumGetTimestamp(value))
                   ? NO_TIME
                   : (double)DatumGetTimestamp(value) / USECS_PER_SEC + UNIX_SECONDS_AT_2000;
    if (type == DATEOID)
        return DATE_NOT_FINITE(DatumGetDateADT(value))
                   ? NO_TIME
                   : DatumGetDateADT(value) * DAY_SECONDS + UNIX_SECONDS_AT_2000;
    return isfinite(DatumGetFloat8(value)) ? DatumGetFloat8(value) : NO_TIME;
}

static Oid bound_type(Oid column_type)
{
    if (column_type == INT2OID || column_type == INT4OID)
        return INT8OID;
    if (column_type == DATEOID)
        return TIMESTAMPOID;
    return column_type == FLOAT4OID || !OidIsValid(column_type) ? FLOAT8OID : column_type;
}

ParamExternData time_bound(Oid column_type, double time)
{
    ParamExternData bound = {Float8GetDatum(time), false, PARAM_FLAG_CONST,
                             bound_type(column_type)};

    if (bound.ptype == TIMESTAMPOID || bound.ptype == TIMESTAMPTZOID)
        bound.value = TimestampGetDatum(timestamp_of_seconds(time));
    else if (bound.ptype == NUMERICOID)
        bound.value = DirectFunctionCall3(numeric_in, CStringGetDatum(psprintf("%.17g", time)),
                                          ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
    else if (bound.ptype == INT8OID)
        bound.value = Int64GetDatum(FLOAT8_FITS_IN_INT64(time) ? (int64)time
                                    : time > 0                 ? PG_INT64_MAX
                                                               : PG_INT64_MIN);
    return bound;
}
