/*
 * How the times of a source are read, and what becomes of stray ones. A time in
 * another unit of Unix time is converted. One that lies alone after the log's end is moved back to
 * that end. One that lies in the future, or ages before the log, becomes NO_TIME.
 */
#ifndef DPT_PG_SOURCE_TIMES_H
#define DPT_PG_SOURCE_TIMES_H

#include "datatype/timestamp.h"
#include "nodes/params.h"

#include "format/names.h"

#define DAY_SECONDS ((double)SECS_PER_DAY)
#define YEAR_SECONDS ((double)SECS_PER_YEAR)

/* Time zones and fast clocks put true events this far ahead. A stray one gets by within it. */
#define CLOCK_SLACK (2 * DAY_SECONDS)

/* Seconds, milliseconds, microseconds and nanoseconds. */
#define UNIX_UNITS 4
extern const double unix_per_second[UNIX_UNITS];

/* An index into unix_per_second, by the size of the number, or -1 when it is not Unix time. */
int unix_unit_of(double time);
double unix_convert(double time, double from_per_second, double to_per_second);

/* In seconds, as of the start of the statement. */
double unix_now(void);

typedef struct {
    uint64 count;
    double example; /* as the table has it */
} StrayTimes;

/* Reads times by what a survey found, and counts the stray ones. */
typedef struct {
    double unit; /* as Names.time_unit */
    double floor;
    double end;
    double ceiling;

    StrayTimes converted;
    StrayTimes moved;
    StrayTimes dropped;
} TimeRule;

TimeRule time_rule_for_training(const Names *names);

/* Live events are newer than the log's end, and are never moved back to it. */
TimeRule time_rule_for_live(const Names *names);

double time_rule_apply(TimeRule *rule, double time);
void time_rule_warn(const TimeRule *rule, const char *column, bool calendar_type);

/* The time of the clock in the rule's unit, or infinity off the calendar. */
double time_rule_now(const TimeRule *rule);

typedef struct {
    double from;
    double to;
} TimeRange;

/* Fills in a range of times as a column may hold it in each unit, its own first; returns how many.
 */
int time_rule_ranges(const TimeRule *rule, TimeRange wanted, TimeRange ranges[UNIX_UNITS]);

/* Timestamps and dates become Unix seconds. Infinities and NaN are NO_TIME. */
double time_of_datum(Oid type, Datum value);

/* The reverse, as a parameter that an index on the column can compare with. */
ParamExternData time_bound(Oid column_type, double time);

#endif
