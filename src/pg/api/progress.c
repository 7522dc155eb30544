/* The SQL functions that watch and stop runs. */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "utils/acl.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "pg/api/call.h"
#include "pg/job/job.h"
#include "pg/job/queue.h"
#include "pg/patience.h"

#define CANCEL_PATIENCE_SECONDS 5

/* A waiting run's model may be uncommitted, and then its guard is not visible to others. */
static Access access_to_run(const Run *run)
{
    if (run->identity.database != MyDatabaseId)
        return ACCESS_NONE;

    const Model *model = model_find(run->identity.model, AS_OF_NOW);

    if (model && model->guard.oid == run->identity.guard.oid)
        return guard_access(model->guard);
    return has_privs_of_role(GetUserId(), run->identity.guard.owner) ? ACCESS_OWNER : ACCESS_NONE;
}

PG_FUNCTION_INFO_V1(dpt_progress_rows);
Datum dpt_progress_rows(PG_FUNCTION_ARGS)
{
    static const char *const phases[] = {"queued",   "reading",    "graphs",
                                         "training", "refreshing", "storing"};
    const unsigned pid_column = 1U << 2;
    const unsigned stage_column = 1U << 4;
    const unsigned step_columns = 0xfU << 5;
    ListCell *cell;

    rows_begin(fcinfo);
    foreach (cell, runs_all()) {
        const Run *run = lfirst(cell);

        if (access_to_run(run) == ACCESS_NONE)
            continue;

        const Progress *progress = &run->progress;

        rows_add(fcinfo,
                 (Datum[]){
                     CStringGetTextDatum(run->identity.model), Int32GetDatum(run->identity.version),
                     Int32GetDatum(run->pid), CStringGetTextDatum(phases[progress->phase]),
                     Int32GetDatum(progress->stage), Int32GetDatum(progress->step),
                     Int32GetDatum(progress->steps), Float8GetDatum(progress->loss),
                     Float8GetDatum(progress->seconds_left), TimestampTzGetDatum(run->started_at)},
                 (run->pid != 0 ? 0 : pid_column) | (progress->stage > 0 ? 0 : stage_column) |
                     (progress->steps > 0 ? 0 : step_columns));
    }
    return 0;
}

/* Waits for the run's end, so that the caller can train or drop the model next. */
static void cancel(const RunIdentity *identity)
{
    Patience patience = patience_for(CANCEL_PATIENCE_SECONDS);

    if (queue_withdraw(&identity->cache_id) && !XactReadOnly)
        job_record_failure(identity, "the run was cancelled while it was queued");

    int pid = run_pid(&identity->cache_id);

    if (pid != 0 && kill(pid, SIGINT) == 0)
        while (run_is_alive(&identity->cache_id) && patience_wait(patience))
            continue;
}

PG_FUNCTION_INFO_V1(dpt_cancel);
Datum dpt_cancel(PG_FUNCTION_ARGS)
{
    const char *name = required_text(fcinfo, 0, "model");
    bool cancelled = false;
    ListCell *cell;

    foreach (cell, runs_all()) {
        const Run *run = lfirst(cell);

        if (strcmp(run->identity.model, name) == 0 && access_to_run(run) == ACCESS_OWNER) {
            cancel(&run->identity);
            cancelled = true;
        }
    }
    if (!cancelled)
        (void)model_open(name, ACCESS_OWNER, AS_OF_NOW);
    PG_RETURN_BOOL(cancelled);
}

PG_FUNCTION_INFO_V1(dpt_interrupted);
Datum dpt_interrupted(PG_FUNCTION_ARGS)
{
    const Model *model = model_find(required_text(fcinfo, 0, "model"), AS_OF_QUERY);

    /* A standby cannot see the primary's processes. */
    if (!model || guard_access(model->guard) == ACCESS_NONE || RecoveryInProgress())
        PG_RETURN_BOOL(false);

    const Version *seen = version_open(model, required_at_least(fcinfo, 1, "version", 1));

    if (run_is_alive(&seen->cache_id))
        PG_RETURN_BOOL(false);

    /* The run may have committed its end after the query's snapshot was taken. */
    List *now = versions_list(model, seen->number, SnapshotSelf);

    PG_RETURN_BOOL(now != NIL && ((Version *)linitial(now))->state == VERSION_RUNNING);
}
