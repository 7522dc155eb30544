#include "postgres.h"

#include <unistd.h>

#include "utils/memutils.h"

#include "format/erase.h"
#include "pg/catalog/part.h"
#include "pg/job/budget.h"
#include "pg/job/job_input.h"
#include "pg/source/scope.h"
#include "pg/source/source_options.h"
#include "pg/store/erasures.h"
#include "pg/store/workspace.h"

EventQuery job_query(Job *job, const Source *source, const Names *refreshed)
{
    job->erasure_filter = erasure_filter_open(job->model, source, refreshed);
    return (EventQuery){.source = source,
                        .role = job->model->guard.owner,
                        .options = job->options,
                        .behaviors = option_behaviors(job->options),
                        .target = job->model->target,
                        .memory_limit = resource_limits_bytes(&job->limits),
                        .max_workers = job->limits.max_threads - 1,
                        .as_of = AS_OF_NOW,
                        .reserve_memory = budget_require,
                        .row_filter = {job->erasure_filter ? erasure_filter_rejects : nullptr,
                                       job->erasure_filter}};
}

static void compact_part(const Job *job, Part part, const Erasure *erasure)
{
    const char *path = part_path(job->directory, part);
    Archive archive = workspace_map_archive(path);

    /* The mapping outlasts the file. */
    (void)unlink(path);

    FILE *file = workspace_open(path, PG_BINARY_W);

    archive_begin(file);
    (part == PART_GRAPHS ? erase_from_graphs : erase_from_arrays)(file, &archive, erasure);
    archive_end(file);
    workspace_close(file);
}

static void compact_parts(const Job *job)
{
    Archive ids = workspace_map_archive(part_path(job->directory, PART_IDS));
    Archive history = workspace_map_archive(part_path(job->directory, PART_HISTORY));
    Names names = part_checked_names(&ids);
    Erasure erasure = {part_checked_history(&history, &names), NEW(bool, names.shape.users)};

    for (uint32 user = 0; user < names.shape.users; user++) {
        host_allow_cancel_at(user);
        erasure.users[user] = ids_erased(&names.users, user);
    }
    for (Part part = PART_HISTORY; part < PART_COUNT && part_stage(part) < job->first_stage; part++)
        if (part != PART_CATALOG)
            compact_part(job, part, &erasure);
}

void job_export_base(const Job *job)
{
    for (Part part = 0; part < PART_COUNT && part_stage(part) < job->first_stage; part++)
        if (part_is_stored(job->base, part))
            part_export(job->base, part, part_path(job->directory, part));
    if (job->base->edit_count == 0)
        return;

    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "dpt compacting", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);

    compact_parts(job);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

static void note_erasures(Job *job, const EventLog *log, bool is_refresh)
{
    /* A refresh may skip the users table, which can still have an erased user's row. */
    const char *absent = is_refresh && find_users_table(job->model)
                             ? nullptr
                             : erasure_filter_list_absent(job->erasure_filter);

    if (job->erasure_filter && log->count == 0 && !is_refresh)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("all events of model \"%s\" belong to erased users", job->model->name),
                errhint("Add events of other users to the source."));
    job->absent_erasures =
        absent ? MemoryContextStrdup(GetMemoryChunkContext((char *)job->directory), absent)
               : nullptr;
    job->erasure_filter = nullptr;
}

void job_write_events(Job *job, const Source *source, EventLog *log, const KeptTimes *kept)
{
    note_erasures(job, log, kept != nullptr);
    workspace_require_room(job->directory, log->count * (sizeof *log->users + sizeof *log->events));

    const CatalogDefinition *catalog = catalog_find(job->model);
    FILE *file = workspace_open(psprintf("%s/events", job->directory), PG_BINARY_W);

    archive_begin(file);
    events_put(file, log->names.shape, log->users, log->events, log->count);
    archive_put(file, "behaviors.negative", &log->names.negative, sizeof log->names.negative, 1);
    archive_put(file, "time.unit", &log->names.time_unit, sizeof log->names.time_unit, 1);
    archive_put_optional(file, "time.kept", kept, sizeof *kept, 1);
    archive_end(file);
    workspace_close(file);
    job->source_oid = source->relation;
    job->has_row_security = scope_has_row_security(job->model);
    /* The catalog can use their memory. */
    pfree(log->users);
    pfree(log->events);
    if (catalog)
        job->catalog_items =
            catalog_write_part(catalog, &log->names, part_path(job->directory, PART_CATALOG),
                               resource_limits_bytes(&job->limits), !kept);
}

Scope job_scope(const Job *job, const Source *source)
{
    const CatalogDefinition *catalogs[] = {catalog_find(job->model), find_users_table(job->model)};
    List *tables = list_make1_oid(source->relation);
    Oid relation;

    for (size_t n = 0; n < lengthof(catalogs); n++)
        if (catalogs[n]) {
            problem_raise(catalog_locate(catalogs[n], NoLock, &relation));
            tables = lappend_oid(tables, relation);
        }
    return scope_record(job->model, job->options, tables);
}

void job_write_names(const Job *job, const Names *names)
{
    FILE *file = workspace_open(part_path(job->directory, PART_IDS), PG_BINARY_W);

    archive_begin(file);
    names_put(file, names);
    archive_end(file);
    workspace_close(file);
}
