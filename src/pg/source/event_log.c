#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "format/limits.h"
#include "pg/source/behaviors.h"
#include "pg/source/event_log.h"
#include "pg/source/id_datum.h"
#include "pg/source/id_equality.h"
#include "pg/source/meanings.h"
#include "pg/source/prior_log.h"
#include "pg/source/sandbox.h"
#include "pg/source/scan.h"
#include "pg/source/time_survey.h"
#include "pg/source/window.h"
#include "pg/wording.h"
#include "util/host.h"

#define EVENT_BYTES (sizeof(uint32) + sizeof(Event))
#define MEMORY_CHECK_INTERVAL 4096
#define LABELS_IN_MESSAGE 8

/* Copies of one column's ids in the newest rows, which are numbered together. */
typedef struct {
    Id ids[MAX_ID_BATCH];
    char *bytes; /* [MAX_ID_BATCH × LIMIT_ID_BYTES] */
    size_t byte_count;
} IdBatch;

typedef struct {
    const EventQuery *query;
    const char *table;
    SourceScan scan;
    EventLog log;
    size_t capacity;
    IdBatch user_batch;
    IdBatch item_batch;
    size_t batch_count; /* the last events of the log, whose ids have no numbers yet */

    TimeRule rule;
    double window_start;
    bool has_rule; /* and its start, from the caller */
} Reading;

static uint32 number_behavior(void *state, const char *label)
{
    Reading *reading = state;
    IdTable *behaviors = &reading->log.names.behaviors;
    int selected = behavior_find_in_list(reading->query->behaviors, label);

    if (selected >= 0) {
        label = list_nth(reading->query->behaviors, selected);
    } else if (reading->query->behaviors) {
        List **others = &reading->log.other_behaviors;

        if (list_length(*others) < LABELS_IN_MESSAGE && !has_word(*others, label))
            *others = lappend(*others, pstrdup(label));
        return ID_UNKNOWN;
    }

    Id id = {label, strlen(label)};

    id_check(behaviors->kind, id, reading->query->source->columns[COLUMN_BEHAVIOR]);

    uint32 behavior = ids_add(behaviors, id);

    if (behaviors->count > LIMIT_BEHAVIORS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("column \"%s\" has more than %u distinct behaviors, which is the limit",
                       reading->query->source->columns[COLUMN_BEHAVIOR], LIMIT_BEHAVIORS),
                errdetail("The first are %s.",
                          quoted_list(list_truncate(behavior_names(&reading->log.names),
                                                    LABELS_IN_MESSAGE))),
                errhint("Check behavior_column, or choose some with the option \"behaviors\"."));
    return behavior;
}

static void check_count(const Reading *reading, size_t count, uint32 limit, const char *what)
{
    if (count > limit)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("%s has more than %u %s, which is the limit", reading->table, limit, what),
                errhint("Train on recent events with the option \"window\"."));
}

/* A table of ids that grows holds its old and its new arrays at once. */
static size_t count_used_bytes(const Reading *reading)
{
    const Names *names = &reading->log.names;

    return reading->capacity * EVENT_BYTES +
           3 * (ids_memory(&names->users) + ids_memory(&names->items));
}

static void check_limits(const Reading *reading)
{
    const EventLog *log = &reading->log;
    size_t limit = reading->query->memory_limit;
    size_t need = count_used_bytes(reading);

    check_count(reading, log->count, LIMIT_EVENTS, "events");
    check_count(reading, log->names.users.count, LIMIT_USERS, "users");
    check_count(reading, log->names.items.count, LIMIT_ITEMS, "items");
    if (limit > 0 && need > limit)
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
                errmsg("reading %s needs at least %zu MB, and dpt.memory_limit is %zu MB",
                       reading->table, (need >> 20) + 1, limit >> 20),
                errhint("Raise dpt.memory_limit, or use the option \"window\"."));
    if (reading->query->reserve_memory)
        reading->query->reserve_memory(need, limit);
}

static void make_room(Reading *reading)
{
    EventLog *log = &reading->log;
    bool full = log->count == reading->capacity;

    if (full)
        reading->capacity += TYPEALIGN(MEMORY_CHECK_INTERVAL, reading->capacity / 4);
    check_limits(reading);
    if (full) {
        log->users = repalloc_huge(log->users, reading->capacity * sizeof *log->users);
        log->events = repalloc_huge(log->events, reading->capacity * sizeof *log->events);
    }
}

static inline void append_id(const Reading *reading, IdBatch *batch, IdKind kind, Column column,
                             Datum value)
{
    char *copy = batch->bytes + batch->byte_count;
    size_t length = sizeof(int64);

    if (kind == ID_INTEGER) {
        memcpy(copy, &(int64){DatumGetInt64(value)}, sizeof(int64));
    } else {
        Id id = id_of_datum(kind, value, nullptr);

        id_check(kind, id, reading->query->source->columns[column]);
        length = id.length;
        memcpy(copy, id.bytes, length);
    }
    batch->ids[reading->batch_count] = (Id){copy, length};
    batch->byte_count += length;
}

static void number_batch(Reading *reading)
{
    EventLog *log = &reading->log;
    size_t count = reading->batch_count;
    size_t first = log->count - count;
    uint32 items[MAX_ID_BATCH];

    ids_add_batch(&log->names.users, reading->user_batch.ids, count, log->users + first);
    ids_add_batch(&log->names.items, reading->item_batch.ids, count, items);
    for (size_t n = 0; n < count; n++)
        log->events[first + n].item = items[n];
    reading->batch_count = reading->user_batch.byte_count = reading->item_batch.byte_count = 0;
}

static void take_row(void *state, const SourceRow *row)
{
    Reading *reading = state;
    EventLog *log = &reading->log;

    if (log->count % MEMORY_CHECK_INTERVAL == 0)
        make_room(reading);
    append_id(reading, &reading->user_batch, log->names.users.kind, COLUMN_USER, row->user);
    append_id(reading, &reading->item_batch, log->names.items.kind, COLUMN_ITEM, row->item);
    log->events[log->count++] = (Event){.time = row->time, .behavior = row->behavior};
    if (++reading->batch_count == MAX_ID_BATCH)
        number_batch(reading);
}

static void take_row_in_window(void *state, const SourceRow *row)
{
    Reading *reading = state;
    SourceRow timed = *row;

    timed.time = time_rule_apply(&reading->rule, row->time);
    if (timed.time >= reading->window_start)
        take_row(reading, &timed);
}

static void scan_from_start(Reading *reading)
{
    const Source *source = reading->query->source;
    ParamListInfo bounds = NULL;
    const char *sql =
        reading->window_start == NO_TIME
            ? source_select_sql(source)
            : window_select_sql(source, &reading->rule, reading->window_start, &bounds);

    reading->scan.take_row = take_row_in_window;
    scan_sql(&reading->scan, sql, bounds);
}

/* The survey comes first, so that only the window's rows take memory. */
static void scan_window(Reading *reading, WindowLength length)
{
    const Source *source = reading->query->source;
    Names *names = &reading->log.names;

    window_survey(source, reading->query->as_of, names);
    reading->rule = time_rule_for_training(names);
    reading->window_start = window_start(&reading->rule, length);
    scan_from_start(reading);
}

static void scan_all(Reading *reading)
{
    const Source *source = reading->query->source;
    EventLog *log = &reading->log;

    scan_sql(&reading->scan, source_select_sql(source), NULL);

    TimeSurvey *survey = time_survey_new(source_has_calendar_time(source));

    for (size_t n = 0; n < log->count; n++) {
        CHECK_FOR_INTERRUPTS();
        time_survey_add(survey, log->events[n].time);
    }
    time_survey_finish(survey, &log->names);
    reading->rule = time_rule_for_training(&log->names);
    for (size_t n = 0; n < log->count; n++)
        log->events[n].time = time_rule_apply(&reading->rule, log->events[n].time);
}

/*
 * The planner charges so much for passing a row from a worker that it never scans for all rows in
 * parallel. A view keeps its usual plan, since its values can depend on the order of its rows.
 */
static void enable_parallel_scan(const EventQuery *query)
{
    int worker_count = Min(query->max_workers, max_parallel_workers_per_gather);

    role_set("max_parallel_workers_per_gather", psprintf("%d", worker_count));
    if (get_rel_relkind(query->source->relation) == RELKIND_VIEW)
        return;
    role_set("parallel_tuple_cost", "0");
    /* A smaller table is read no faster with workers. */
    role_set("min_parallel_table_scan_size", "128MB");
}

static void scan_as_role(void *state)
{
    Reading *reading = state;
    const EventQuery *query = reading->query;

    /* The SQL names the table, and until we have this lock its name may pass to another. */
    LockRelationOid(query->source->relation, AccessShareLock);

    WindowLength window =
        query->options ? option_window(query->options, query->source) : (WindowLength){0};
    SavedRole saved = role_enter_for_events(query->role);

    enable_parallel_scan(query);
    if (reading->has_rule)
        scan_from_start(reading);
    else if (window.length > 0)
        scan_window(reading, window);
    else
        scan_all(reading);
    role_leave(saved);
}

static void scan_guarded(void *state)
{
    scan_guard(scan_as_role, state);
}

/* Numbers in the order of the ids make the model independent of the order of the rows. */
static void renumber(EventLog *log, const Source *source)
{
    Names *names = &log->names;
    uint32 *user = ids_sort_merging(&names->users, source_comparison(source, COLUMN_USER));
    uint32 *item = ids_sort_merging(&names->items, source_comparison(source, COLUMN_ITEM));
    uint32 *behavior = ids_sort(&names->behaviors);

    for (size_t n = 0; n < log->count; n++) {
        CHECK_FOR_INTERRUPTS();
        log->users[n] = user[log->users[n]];
        log->events[n].item = item[log->events[n].item];
        log->events[n].behavior = behavior[log->events[n].behavior];
        names->shape.timed |= log->events[n].time != NO_TIME;
    }
    names->shape.users = names->users.count;
    names->shape.items = names->items.count;
    names->shape.behaviors = names->behaviors.count;
    pfree(user);
    pfree(item);
}

static void report_what_is_missing(const Reading *reading)
{
    const Names *names = &reading->log.names;
    ListCell *cell;

    if (reading->scan.rows_with_nulls > 0)
        ereport(NOTICE, errmsg("rows skipped for a NULL user, item or behavior: " UINT64_FORMAT,
                               reading->scan.rows_with_nulls));
    if (reading->scan.rows_read == reading->scan.rows_with_nulls)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION), errmsg("%s has no events", reading->table),
                errhint("Fill it with rows that have a user, an item and a behavior."));
    foreach (cell, reading->query->behaviors)
        if (behavior_find(names, lfirst(cell)) == ID_UNKNOWN)
            ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                    errmsg("%s has no \"%s\" events", reading->table, (char *)lfirst(cell)),
                    reading->query->options
                        ? errhint("Correct the option \"behaviors\".")
                        : errhint("Only the rows of the model's target count in a test."));
}

static uint32 find_target(const Reading *reading)
{
    const Names *names = &reading->log.names;
    const char *given = reading->query->target;
    List *candidates = given ? NIL : behavior_names_in(names, meanings_usual_targets(names));

    if (given && behavior_find(names, given) != ID_UNKNOWN)
        return behavior_find(names, given);
    if (list_length(candidates) != 1)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("%s has %s; its behaviors are %s", reading->table,
                       given        ? psprintf("no events of the target \"%s\"", given)
                       : candidates ? "several behaviors that could be purchases"
                                    : "no purchases",
                       quoted_list(behavior_names(names))),
                errhint("Call dpt_define with the behavior to predict as target, and with any "
                        "columns that you named before%s.",
                        reading->query->behaviors
                            ? ". List the target in the option \"behaviors\" too"
                            : ""));
    ereport(NOTICE, errmsg("the target is \"%s\", among the behaviors %s",
                           (char *)linitial(candidates), quoted_list(behavior_names(names))));
    return behavior_find(names, linitial(candidates));
}

/* Without times, a second purchase of an item cannot be told from a row that was loaded twice. */
static void report_merged_purchases(const EventLog *log)
{
    IdTable pairs = ids_new(ID_INTEGER, 0);
    size_t purchases = 0;

    for (size_t n = 0; n < log->count; n++) {
        CHECK_FOR_INTERRUPTS();
        if (log->events[n].behavior == log->names.shape.target) {
            int64 pair = (int64)log->users[n] << 32 | log->events[n].item;

            (void)ids_add(&pairs, (Id){&pair, sizeof pair});
            purchases++;
        }
    }
    if (pairs.count < purchases)
        ereport(
            pairs.count < purchases / 2 ? WARNING : NOTICE,
            errmsg("merged %zu of %zu purchases, which repeat a user and an item and have no time",
                   purchases - pairs.count, purchases),
            errhint("To learn what each user buys often, name a time or an order number as "
                    "time_column in dpt_define."));
    ids_free(&pairs);
}

static bool is_bad_date(const ErrorData *error)
{
    return error->sqlerrcode == ERRCODE_INVALID_DATETIME_FORMAT ||
           error->sqlerrcode == ERRCODE_DATETIME_FIELD_OVERFLOW;
}

static void read_rows(Reading *reading)
{
    const EventQuery *query = reading->query;
    const Source *source = query->source;

    reading->table = source_table_sql(source);
    reading->scan =
        (SourceScan){source,           number_behavior,       take_row,
                     .state = reading, .as_of = query->as_of, .row_filter = query->row_filter};
    reading->log = (EventLog){{.encoding = GetDatabaseEncoding(),
                               .users = ids_new(source->user_kind, 0),
                               .items = ids_new(source->item_kind, 0),
                               .behaviors = ids_new(ID_TEXT, 0),
                               .erased_until = NO_TIME},
                              .users = NEW(uint32, MEMORY_CHECK_INTERVAL),
                              .events = NEW(Event, MEMORY_CHECK_INTERVAL)};
    reading->capacity = MEMORY_CHECK_INTERVAL;
    reading->user_batch.bytes = palloc(MAX_ID_BATCH * LIMIT_ID_BYTES);
    reading->item_batch.bytes = palloc(MAX_ID_BATCH * LIMIT_ID_BYTES);
    if (!source->columns[COLUMN_BEHAVIOR])
        reading->scan.only_behavior =
            number_behavior(reading, query->target ? query->target : DEFAULT_TARGET);

    /* Held through training, the lock would make one ALTER TABLE queue all of the shop's traffic.
     */
    ErrorData *error = run_and_roll_back(scan_guarded, reading);

    if (error && source->time_is_text && is_bad_date(error))
        error->hint = psprintf("The time column \"%s\" is text, which is read with DateStyle "
                               "\"ISO, MDY\" in every session. Correct that value, or define the "
                               "model on a view that converts the column with to_timestamp.",
                               source->columns[COLUMN_TIME]);
    if (error)
        ReThrowError(error);
    number_batch(reading);
    pfree(reading->user_batch.bytes);
    pfree(reading->item_batch.bytes);
    check_limits(reading);
}

EventLog event_log_read_since(const EventQuery *query, TimeRule *rule, double since)
{
    Reading reading = {.query = query, .rule = *rule, .window_start = since, .has_rule = true};

    read_rows(&reading);
    renumber(&reading.log, query->source);
    *rule = reading.rule;
    return reading.log;
}

EventLog event_log_read(const EventQuery *query)
{
    const Source *source = query->source;
    Reading reading = {.query = query, .window_start = NO_TIME};

    read_rows(&reading);
    report_what_is_missing(&reading);
    renumber(&reading.log, source);
    reading.log.names.shape.target = find_target(&reading);
    if (query->options) {
        time_rule_warn(&reading.rule, source->columns[COLUMN_TIME],
                       source_has_calendar_time(source));
        meanings_choose_negative(&reading.log.names, query->options);
        if (!reading.log.names.shape.timed)
            report_merged_purchases(&reading.log);
        if (reading.window_start != NO_TIME || reading.log.other_behaviors)
            reading.log.names.prior[PRIOR_SKIPPED] = prior_log_read(
                query, &reading.log.names, reading.window_start, count_used_bytes(&reading));
    }
    return reading.log;
}
