/* One training or refresh: read the input, run the steps under a worker, and store the result. */
#ifndef DPT_PG_JOB_JOB_H
#define DPT_PG_JOB_JOB_H

#include "pg/job/runs.h"
#include "pg/settings.h"
#include "pg/store/parts.h"

typedef struct {
    int stage;
    const char *method;
    int users;
    double hit_rate;
    double ndcg;
    const char *task; /* this and the margin belong to a backtest */
    double margin;
} Metric;

typedef struct RefreshState RefreshState;

typedef struct {
    const Model *model;
    RunIdentity identity;
    /* Whose earlier stages it builds on, or which it refreshes; NULL when it starts anew. */
    const Version *base;
    int refresh_of;  /* as a version has it */
    int first_stage; /* 0 is the graphs */
    int last_stage;
    Jsonb *options; /* without a base, the preset's values are added once the source is read */
    ResourceLimits limits;
    /* A background job has a transaction only while it reads and while it stores. */
    bool background;
    TimestampTz started_at;

    /* What the run finds. */
    const char *directory;
    Oid source_oid;
    bool has_row_security; /* on any table that it reads */
    Shape shape;
    size_t events;
    uint32 catalog_items;
    List *behaviors;
    const char *device;
    List *metrics;
    List *backtests;
    struct ErasureFilter *erasure_filter; /* valid while the source is read; may be NULL */
    const char *absent_erasures;          /* from erasure_filter_list_absent */

    /* What a refresh finds. */
    RefreshState *refresh;
    int parts_from;        /* the version whose blocks its patches start from */
    bool up_to_date;       /* so it makes no version */
    const char *objection; /* for the gate, or NULL */
} Job;

/* The caller holds the model's lock and has begun the run. */
void job_run(Job *job);

/* Writes the version and its parts, and activates a finished one that passes the gate. */
void job_store(const Job *job);

/* Writes the row of a background run that is about to start, or has failed. */
void job_record_queued(const Job *job);
void job_record_failure(const RunIdentity *identity, const char *error);

/* Ends a refresh that found nothing new. */
void job_record_up_to_date(const Job *job);

#endif
