#include "postgres.h"

#include "utils/memutils.h"

#include "pg/job/budget.h"
#include "pg/job/job.h"
#include "pg/job/job_input.h"
#include "pg/job/job_options.h"
#include "pg/job/job_step.h"
#include "pg/job/outlier_users.h"
#include "pg/job/refresh.h"
#include "pg/job/transaction.h"
#include "pg/live/decision.h"
#include "pg/source/behaviors.h"
#include "pg/source/scope.h"
#include "pg/store/workspace.h"
#include "pg/users/reading.h"
#include "protocol/steps.h"

static void read_source(Job *job)
{
    Source source = source_open(job->model);
    EventQuery query = job_query(job, &source, nullptr);
    /* The events leave the backend's memory before the trainer needs it. */
    MemoryContext reading =
        AllocSetContextCreate(CurrentMemoryContext, "dpt events", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(reading);
    EventLog log = event_log_read(&query);

    ereport(NOTICE, errmsg("read %zu events of %u users on %u items", log.count,
                           log.names.shape.users, log.names.shape.items));
    read_user_attributes(job->model, &query, &log.names);
    job_write_events(job, &source, &log, NULL);
    log.names.scope = job_scope(job, &source);
    job_write_names(job, &log.names);
    live_advise(job->model, job->options);
    MemoryContextSwitchTo(caller);
    job->options = options_resolve(job->options, log.count);
    job->shape = log.names.shape;
    job->events = log.count;
    job->behaviors = behavior_names(&log.names);
    MemoryContextDelete(reading);
}

static void gather_input(void *argument)
{
    Job *job = argument;

    run_report((Progress){.phase = PHASE_READING});
    if (job->refresh_of != 0) {
        refresh_gather_input(job);
        return;
    }
    if (job->base)
        job_export_base(job);
    else
        read_source(job);
}

/* Returns whether there is a version to store. */
static bool run_steps(Job *job)
{
    if (job->refresh_of != 0)
        return refresh_run_steps(job);
    job_run_steps(job, get_steps_of_stages(job->first_stage, job->last_stage));
    if (job->first_stage <= 1 && job->last_stage >= 1)
        report_outlier_users(job->directory);
    return true;
}

typedef struct {
    Job *job;
    size_t refused_bytes; /* of dpt.memory_limit while reading; zero if the job finished */
} Attempt;

static void run_in_directory(const char *directory, void *argument)
{
    Attempt *attempt = argument;
    Job *job = attempt->job;

    job->directory = directory;
    if (job->background)
        background_begin();
    attempt->refused_bytes = budget_try(gather_input, job);
    budget_release();
    if (job->background)
        background_commit();
    if (attempt->refused_bytes > 0)
        return;
    job->up_to_date = !run_steps(job);
    budget_release();
    run_report((Progress){.phase = PHASE_STORING});
    if (job->background)
        background_begin();
    if (job->up_to_date)
        job_record_up_to_date(job);
    else
        job_store(job);
}

/*
 * A run that waited for memory in the middle of its scan would keep its lock on the source. So it
 * discards what it has read, waits, and starts again. Doubling the reservation keeps the total cost
 * of the attempts linear.
 */
void job_run(Job *job)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "dpt attempt", ALLOCSET_DEFAULT_SIZES);
    Attempt attempt = {.job = job};

    for (;;) {
        MemoryContext caller = MemoryContextSwitchTo(context);

        with_workspace(run_in_directory, &attempt);
        MemoryContextSwitchTo(caller);
        if (attempt.refused_bytes == 0)
            break;
        MemoryContextReset(context);
        job_wait_for_memory(job, "reading", 0,
                            Min(2 * attempt.refused_bytes, resource_limits_bytes(&job->limits)));
    }
    /* After the cleanup, so that whoever sees the version finds nothing left over. */
    if (job->background)
        background_commit();
}
