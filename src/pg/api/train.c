/* The SQL functions that train and refresh. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "pg/api/call.h"
#include "pg/api/define.h"
#include "pg/api/inspect.h"
#include "pg/experiment/arm_refresh.h"
#include "pg/job/background.h"
#include "pg/job/job.h"
#include "pg/job/job_options.h"
#include "pg/job/model_lock.h"
#include "pg/job/refresh.h"
#include "pg/live/decision.h"
#include "pg/source/scan.h"
#include "pg/source/scope.h"
#include "pg/store/tables.h"

/* A job that makes a new version from the source. */
static Job new_job(const Model *model, const Jsonb *options, int last_stage)
{
    Job job = {.model = model,
               .identity = {.database = MyDatabaseId,
                            .guard = model->guard,
                            .version = model->last_version + 1,
                            .cache_id = cache_id_new()},
               .last_stage = last_stage,
               .options = options_merge(model->options, options),
               .limits = setting_limits,
               .started_at = GetCurrentTimestamp()};

    job.limits.temp_kilobytes = temp_file_limit;
    strlcpy(job.identity.model, model->name, sizeof job.identity.model);
    return job;
}

static void run_and_wait(Job *job)
{
    /* One statement may train thousands of models. */
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "dpt run", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);

    run_begin(&job->identity);
    PG_TRY();
    {
        job_run(job);
        refresh_experiment_arms(job);
    }
    PG_FINALLY();
    {
        run_end();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

/* What can be known now is refused now, and not in a log that nobody is watching. */
static void check_for_background(Job *job)
{
    Source source = source_open(job->model);

    (void)option_window(job->options, &source);
    scope_require_known_settings(job->model, job->options);
    job->has_row_security = scope_has_row_security(job->model);
    if (get_rel_persistence(source.relation) == RELPERSISTENCE_TEMP)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a background run cannot read the temporary table %s",
                       source_table_sql(&source)),
                errhint("Leave out wait => false, or use an ordinary table."));
}

PG_FUNCTION_INFO_V1(dpt_train);
Datum dpt_train(PG_FUNCTION_ARGS)
{
    const char *name = required_text(fcinfo, 0, "model");
    const Jsonb *options = options_argument(fcinfo, 1);
    bool wait = DatumGetBool(required_argument(fcinfo, 2, "wait"));

    tables_require_writable("dpt_train");

    Job job = new_job(model_open_for_training(name), options, LAST_STAGE);

    if (wait) {
        run_and_wait(&job);
    } else {
        check_for_background(&job);
        live_advise(job.model, job.options);
        job_run_in_background(&job);
    }
    PG_RETURN_INT32(job.identity.version);
}

PG_FUNCTION_INFO_V1(dpt_refresh);
Datum dpt_refresh(PG_FUNCTION_ARGS)
{
    const char *name = required_text(fcinfo, 0, "model");
    bool wait = DatumGetBool(required_argument(fcinfo, 1, "wait"));

    tables_require_writable("dpt_refresh");
    scan_forbid_reentry();

    const Model *model = model_open_locked(name, LOCK_OR_FAIL, false);
    Job job = new_job(model, model->options, LAST_STAGE);

    refresh_choose_base(&job);
    if (wait) {
        run_and_wait(&job);
    } else {
        check_for_background(&job);
        job_run_in_background(&job);
    }
    PG_RETURN_INT32(job.up_to_date ? job.base->number : job.identity.version);
}

PG_FUNCTION_INFO_V1(dpt_build_graphs);
Datum dpt_build_graphs(PG_FUNCTION_ARGS)
{
    const char *name = required_text(fcinfo, 0, "model");
    const Jsonb *options = options_argument(fcinfo, 1);

    tables_require_writable("dpt_build_graphs");

    Job job = new_job(model_open_for_training(name), options, 0);

    run_and_wait(&job);
    inspect_graph_sizes(fcinfo, version_open(job.model, job.identity.version));
    return 0;
}

static const Version *base_for_stage(const Model *model, int stage)
{
    const Version *base = version_newest(model, 0);

    if (base->stage < stage - 1)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("version %d of model \"%s\" has not passed stage %d", base->number,
                       model->name, stage - 1),
                errhint("Run dpt_train_stage(%s, %d) first.", quote_literal_cstr(model->name),
                        base->stage + 1));
    return base;
}

PG_FUNCTION_INFO_V1(dpt_train_stage);
Datum dpt_train_stage(PG_FUNCTION_ARGS)
{
    const char *name = required_text(fcinfo, 0, "model");
    int stage = DatumGetInt32(required_argument(fcinfo, 1, "stage"));
    const Jsonb *options = options_argument(fcinfo, 2);

    if (stage < 1 || stage > LAST_STAGE)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("there is no stage %d", stage), errhint("Use 1, 2 or 3."));
    tables_require_writable("dpt_train_stage");
    scan_forbid_reentry();

    const Model *model = model_open_locked(name, LOCK_OR_FAIL, false);
    Job job = new_job(model, options, stage);

    job.first_stage = stage;
    job.base = base_for_stage(model, stage);

    /* An older version may lack options that a later release added. */
    const Jsonb *used = options_resolve(job.base->options, 0);

    options_check_changes(used, options, stage);
    job.options = options_merge(options_inherited(job.base, used), options);
    /* A finished version never changes, so repeating one of its stages starts a new one. */
    if (job.base->state == VERSION_DRAFT)
        job.identity.version = job.base->number;
    run_and_wait(&job);
    PG_RETURN_INT32(job.identity.version);
}
