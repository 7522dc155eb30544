/* What a training run writes into our tables. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "pg/cache/version_files.h"
#include "pg/job/job.h"
#include "pg/job/job_options.h"
#include "pg/job/retire.h"
#include "pg/report/set_aside.h"
#include "pg/store/erasures.h"
#include "pg/store/tables.h"
#include "pg/wording.h"

/*
 * Also takes the row lock that orders a run against dpt_activate. has_row_security stays NULL while
 * a failed run of an earlier release remains, since the source of that run is unknown.
 */
static void claim_version_number(const Job *job)
{
    if (!TABLES_RUN(
            "UPDATE dpt_private.models SET last_version = greatest(last_version, $2::int),"
            " has_row_security = $3::boolean OR coalesce(has_row_security, nullif(EXISTS"
            "  (SELECT FROM dpt_private.versions WHERE model = $1 AND stage IS NULL), true))"
            " WHERE model = $1 RETURNING model",
            job->model->name, number_text(job->identity.version),
            job->has_row_security ? "true" : "false"))
        ereport(
            ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
            errmsg("model \"%s\" was dropped with the extension during training", job->model->name),
            errhint("Define and train it again."));
}

static void write_version(const Job *job, const char *state)
{
    claim_version_number(job);
    /* The run has compacted what erasures left in a draft. */
    TABLES_RUN("DELETE FROM dpt_private.edits WHERE model = $1 AND version = $2::int",
               job->model->name, number_text(job->identity.version));
    /* We hold the model's lock, so any other run that reads as running has died. */
    TABLES_RUN("UPDATE dpt_private.versions SET state = 'failed'"
               " WHERE model = $1 AND version <> $2::int AND state = 'running'",
               job->model->name, number_text(job->identity.version));
    TABLES_RUN("INSERT INTO dpt_private.versions"
               " (model, version, cache_id, state, options, started_at, refresh_of)"
               " VALUES ($1, $2::int, $3::uuid, $4, $5::jsonb, $6::timestamptz, nullif($7::int, 0))"
               " ON CONFLICT (model, version) DO UPDATE SET cache_id = excluded.cache_id,"
               " state = excluded.state, options = excluded.options,"
               " refresh_of = excluded.refresh_of, edit_count = 0",
               job->model->name, number_text(job->identity.version),
               cache_id_text(&job->identity.cache_id), state, options_text(job->options),
               pstrdup(timestamptz_to_str(job->started_at)), number_text(job->refresh_of));
}

/*
 * Keeps the active version and the one that it refreshes, the pinned ones, those of a running
 * experiment, and the newest `keep` in the state. Refreshed versions are counted apart, since they
 * come far more often.
 */
static void prune(const Job *job, const char *state, int keep)
{
    TABLES_RUN(
        "DELETE FROM dpt_private.versions WHERE model = $1 AND version IN"
        " (SELECT version FROM"
        "  (SELECT version, row_number() OVER"
        "   (PARTITION BY refresh_of IS NULL ORDER BY version DESC)"
        "   FROM dpt_private.versions WHERE model = $1 AND state = $2 AND NOT pinned) v"
        "  WHERE row_number > $3::int)"
        " AND version NOT IN (SELECT version FROM dpt_private.experiment_versions WHERE model = $1)"
        " AND NOT EXISTS (SELECT FROM dpt_private.versions a JOIN dpt_private.models USING (model)"
        "  WHERE model = $1 AND a.version = active_version"
        "  AND versions.version IN (a.version, a.refresh_of))",
        job->model->name, state, number_text(keep));
}

void job_record_queued(const Job *job)
{
    write_version(job, "running");
    prune(job, "failed", job->limits.keep_versions);
}

void job_record_failure(const RunIdentity *identity, const char *error)
{
    TABLES_RUN("UPDATE dpt_private.versions"
               " SET state = 'failed', error = $3, finished_at = clock_timestamp()"
               " WHERE model = $1 AND cache_id = $2::uuid AND state = 'running'",
               identity->model, cache_id_text(&identity->cache_id), error);
}

void job_record_up_to_date(const Job *job)
{
    ereport(NOTICE, errmsg("version %d of model \"%s\" is up to date", job->base->number,
                           job->model->name));
    erasures_delete(job->model, job->absent_erasures);
    TABLES_RUN("DELETE FROM dpt_private.versions WHERE model = $1 AND cache_id = $2::uuid",
               job->model->name, cache_id_text(&job->identity.cache_id));
}

static void describe_input(const Job *job, const char *version)
{
    const char *behaviors = array_text(job->behaviors);

    TABLES_RUN("UPDATE dpt_private.versions SET target = $3, behaviors = $4::text[],"
               " users = $5::bigint, items = $6::bigint, events = $7::bigint,"
               " catalog_items = $8::bigint, definition = dpt_private.definition(model, options)"
               " WHERE model = $1 AND version = $2::int",
               job->model->name, version, list_nth(job->behaviors, (int)job->shape.target),
               behaviors, number_text(job->shape.users), number_text(job->shape.items),
               number_text((int64)job->events), number_text(job->catalog_items));
    /* After a restore, the OID ties the model to one table again. */
    TABLES_RUN("UPDATE dpt_private.models SET source_oid = $2::oid, source_oid_era = $3::bigint,"
               " behaviors = ARRAY(SELECT DISTINCT unnest(behaviors || $4::text[]))"
               " WHERE model = $1",
               job->model->name, number_text(job->source_oid),
               number_text(guard_oid_era(job->model->guard)), behaviors);
}

static void inherit_input(const Job *job, const char *version)
{
    TABLES_RUN("UPDATE dpt_private.versions"
               " SET (target, behaviors, users, items, events, catalog_items, definition) ="
               " (SELECT target, behaviors, users, items, events, catalog_items, definition"
               "  FROM dpt_private.versions"
               "  WHERE model = $1 AND version = $3::int)"
               " WHERE model = $1 AND version = $2::int",
               job->model->name, version, number_text(job->base->number));
}

static void inherit_metrics(const Job *job, const char *version)
{
    TABLES_RUN("INSERT INTO dpt_private.metrics"
               " SELECT model, $2::int, stage, method, users, hit_rate, ndcg"
               " FROM dpt_private.metrics WHERE model = $1 AND version = $3::int",
               job->model->name, version, number_text(job->base->number));
}

static void store_metrics(const Job *job, const char *version)
{
    ListCell *cell;

    TABLES_RUN("DELETE FROM dpt_private.metrics"
               " WHERE model = $1 AND version = $2::int AND stage >= $3::int",
               job->model->name, version, number_text(job->first_stage));
    foreach (cell, job->metrics) {
        const Metric *metric = lfirst(cell);

        TABLES_RUN("INSERT INTO dpt_private.metrics"
                   " VALUES ($1, $2::int, $3::int, $4, $5::int, $6::float8, $7::float8)",
                   job->model->name, version, number_text(metric->stage), metric->method,
                   number_text(metric->users), psprintf("%.9g", metric->hit_rate),
                   psprintf("%.9g", metric->ndcg));
    }
}

static void store_backtests(const Job *job, const char *version)
{
    ListCell *cell;

    foreach (cell, job->backtests) {
        const Metric *row = lfirst(cell);

        TABLES_RUN("INSERT INTO dpt_private.backtests"
                   " SELECT model, version, finished_at, $3, $4, $5::int, $6::float8, $7::float8,"
                   " $8::float8, CASE options ->> 'similarity' WHEN 'learned' THEN definition END"
                   " FROM dpt_private.versions WHERE model = $1 AND version = $2::int",
                   job->model->name, version, row->task, row->method, number_text(row->users),
                   psprintf("%.9g", row->hit_rate), psprintf("%.9g", row->ndcg),
                   psprintf("%.9g", row->margin));
    }
}

static void store_parts(const Job *job, int from_stage)
{
    for (Part part = 0; part < PART_COUNT; part++)
        if (part_stage(part) > job->last_stage)
            part_delete(job->model->name, job->identity.version, part);
        else if (part_stage(part) >= from_stage && part_is_in(job->directory, part))
            part_import(job->model->name, job->identity.version, part,
                        part_path(job->directory, part));
}

static void store_training(const Job *job, const char *version)
{
    bool continues_draft = job->base && job->base->number == job->identity.version;

    if (!job->base) {
        describe_input(job, version);
    } else if (!continues_draft) {
        inherit_input(job, version);
        inherit_metrics(job, version);
    }
    store_parts(job, continues_draft && job->base->edit_count == 0 ? job->first_stage : 0);
    store_metrics(job, version);
    if (job->last_stage == LAST_STAGE)
        store_set_aside_counts(job->model->name, job->identity.version, job->directory);
    prune(job, "draft", job->last_stage == LAST_STAGE ? 0 : 1);
}

static void store_refresh(const Job *job, const char *version)
{
    describe_input(job, version);
    inherit_metrics(job, version);
    for (Part part = 0; part < PART_COUNT; part++)
        if (part_serves(part) && part_is_in(job->directory, part)) {
            part_inherit(job->model->name, job->identity.version, part, job->parts_from);
            part_import(job->model->name, job->identity.version, part_overlay(part),
                        part_path(job->directory, part_overlay(part)));
        }
}

/* dpt_activate does not wait for a run, and a refresh must not undo it. */
static const char *overtaken_by_activation(const Job *job)
{
    const char *active = TABLES_RUN("SELECT active_version FROM dpt_private.models"
                                    " WHERE model = $1 AND active_version <> $2::int",
                                    job->model->name, number_text(job->base->number));

    return active ? psprintf("version %s was activated during the refresh", active) : NULL;
}

/* Whether the finished version is to serve. If the gate holds it back, that is told and stored. */
static bool passes_gate(const Job *job, const char *version)
{
    Activation activation = option_activation(job->options);

    if (activation == ACTIVATE_NEVER)
        return false;

    const char *name = job->model->name;
    const char *objection = job->refresh_of != 0 ? overtaken_by_activation(job) : NULL;

    if (!objection && activation == ACTIVATE_AUTO)
        objection = TABLES_RUN("SELECT coalesce(dpt_private.objection($1, $2::int), $3)", name,
                               version, job->objection);
    if (!objection)
        return true;

    const char *hint = psprintf("Check the source. If this is as it should be, run"
                                " dpt_activate(%s, %s).",
                                quote_literal_cstr(name), version);

    ereport(WARNING,
            errmsg("version %s of model \"%s\" was not activated: %s", version, name, objection),
            errdetail("The active version goes on serving."), errhint("%s", hint));
    TABLES_RUN("UPDATE dpt_private.versions SET error = $3 WHERE model = $1 AND version = $2::int",
               name, version, psprintf("not activated: %s (%s)", objection, hint));
    return false;
}

/* The option "live" is about serving, so it passes from the version to the model. */
static void update_model(const Job *job, const char *version_to_activate)
{
    TABLES_RUN("UPDATE dpt_private.models"
               " SET active_version = coalesce($2::int, active_version), options = options ||"
               " (SELECT coalesce(jsonb_object_agg(key, value), '{}')"
               "  FROM jsonb_each($3::jsonb) WHERE key = 'live')"
               " WHERE model = $1",
               job->model->name, version_to_activate, options_text(job->options));
}

void job_store(const Job *job)
{
    const char *version = number_text(job->identity.version);
    bool finished = job->last_stage == LAST_STAGE;
    List *before = versions_all(job->model);

    write_version(job, finished ? "ready" : "draft");
    if (job->refresh_of != 0)
        store_refresh(job, version);
    else
        store_training(job, version);
    TABLES_RUN("UPDATE dpt_private.versions SET stage = $3::int, device = $4,"
               " finished_at = CASE WHEN state = 'ready' THEN clock_timestamp() END"
               " WHERE model = $1 AND version = $2::int",
               job->model->name, version, number_text(job->last_stage), job->device);
    if (finished)
        store_backtests(job, version);

    bool is_activated = finished && passes_gate(job, version);

    update_model(job, is_activated ? version : NULL);
    /* After a broken load, an erased user's rows may only seem to be gone. */
    if (is_activated)
        erasures_delete(job->model, job->absent_erasures);
    prune(job, "ready", job->limits.keep_versions);
    versions_clear_away(job->model, before);
    /* This checks the version before it serves, and spares its first readers the wait. */
    if (finished)
        version_files_adopt(&job->identity.cache_id, job->directory, job->refresh_of != 0);
}
