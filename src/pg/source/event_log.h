/* All events of a table, with their ids numbered in order. */
#ifndef DPT_PG_SOURCE_EVENT_LOG_H
#define DPT_PG_SOURCE_EVENT_LOG_H

#include "format/names.h"
#include "pg/source/scan.h"
#include "pg/source/times.h"

typedef struct {
    const Source *source;
    Oid role;
    const Jsonb *options; /* of a training, or NULL */
    List *behaviors;      /* the labels to keep, or NIL for all */
    const char *target;   /* NULL: the one with a usual name */
    size_t memory_limit;  /* 0: none */
    int max_workers;      /* of a parallel scan, beside the caller */
    AsOf as_of;
    void (*reserve_memory)(size_t bytes, size_t limit); /* may be NULL */
    RowFilter row_filter;
} EventQuery;

typedef struct {
    Names names;
    uint32 *users; /* [count] */
    Event *events; /* [count] */
    size_t count;
    List *other_behaviors; /* a few of the labels that the query passed over */
} EventLog;

/* Fails unless there is a purchase. Keeps no lock on the table. */
EventLog event_log_read(const EventQuery *query);

/* Only the rows that the rule reads as `since` or later, which may be none. It finds no target. */
EventLog event_log_read_since(const EventQuery *query, TimeRule *rule, double since);

#endif
