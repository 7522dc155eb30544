#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "pg/api/call.h"
#include "pg/api/define.h"
#include "pg/job/job_options.h"
#include "pg/job/model_lock.h"
#include "pg/source/behaviors.h"
#include "pg/source/scan.h"
#include "pg/source/usual_columns.h"
#include "pg/store/guard.h"
#include "pg/store/tables.h"

static void check_name(const char *name)
{
    if (name[0] == '\0' || strlen(name) >= MODEL_NAME_SIZE)
        ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid model name \"%s\"", name),
                errhint("Use from 1 to %d bytes.", MODEL_NAME_SIZE - 1));
}

void require_table(Oid relation)
{
    char kind = get_rel_relkind(relation);

    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_VIEW &&
        kind != RELKIND_MATVIEW && kind != RELKIND_FOREIGN_TABLE)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("the source is not a table or a view"),
                errhint("Name a table, a view, a materialized view or a foreign table."));
}

/* Names all that are missing at once, and the whole call that supplies them. */
static void require_columns(const char *model, const Source *source, bool needs_behavior)
{
    StringInfoData jobs;
    StringInfoData arguments;

    initStringInfo(&jobs);
    initStringInfo(&arguments);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const char *name = source->columns[column];

        if (!name && (column < COLUMN_BEHAVIOR || (column == COLUMN_BEHAVIOR && needs_behavior)))
            appendStringInfo(&jobs, "%sno %s column", jobs.len > 0 ? ", " : "",
                             source_column_job(column));
        appendStringInfo(&arguments, "%s_column => %s, ", source_column_job(column),
                         name ? quote_literal_cstr(name) : "'...'");
    }
    if (jobs.len > 0)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("found %s in \"%s\", whose columns are %s", jobs.data,
                       get_rel_name(source->relation),
                       quoted_list(source_column_names(source->relation))),
                errhint("Fill in dpt_define(%s, %s, %starget => '...'). The target is the behavior "
                        "that means a purchase."
                        " Pass '' for a behavior or time column that the table lacks.",
                        quote_literal_cstr(model), quote_literal_cstr(source_table_sql(source)),
                        arguments.data));
}

/* Finds the columns that were not named, and says so. An empty name means that there is none. */
static void choose_columns(const char *model, Source *source)
{
    bool behavior_named = source->columns[COLUMN_BEHAVIOR] != NULL;
    bool time_named = source->columns[COLUMN_TIME] != NULL;
    int used = 0;
    StringInfoData chosen;

    initStringInfo(&chosen);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const char **name = &source->columns[column];
        const char *job = source_column_job(column);

        if (!*name) {
            *name = source_usual_column(source->relation, column);
            appendStringInfo(&chosen, "%s%s", chosen.len > 0 ? ", " : "",
                             *name ? psprintf("%ss from \"%s\"", job, *name)
                                   : psprintf("no %ss", job));
        } else if (**name == '\0') {
            *name = NULL;
        }
        used += *name != NULL;
    }
    /* A column left over could be the behavior, and views must not be taken for purchases. */
    require_columns(model, source,
                    !behavior_named && list_length(source_column_names(source->relation)) > used);

    const char *unused_time =
        time_named || source->columns[COLUMN_TIME] ? NULL : source_possible_time(source);

    if (chosen.len > 0)
        ereport(NOTICE, errmsg("taking %s", chosen.data),
                unused_time ? errhint("Times make better lists. If \"%s\" is when the event "
                                      "happened, name it as time_column in dpt_define.",
                                      unused_time)
                            : 0);
}

static void check_ids_differ(const Source *source)
{
    if (strcmp(source->columns[COLUMN_USER], source->columns[COLUMN_ITEM]) == 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("column \"%s\" cannot be both the user and the item",
                       source->columns[COLUMN_USER]),
                errhint("Name two columns as user_column and item_column."));
}

static void define(const char *name, const Model *old, Source *source, const char *target,
                   const char *options)
{
    bool keeps_guard = old && OidIsValid(old->guard.oid);
    Oid owner = keeps_guard ? old->guard.owner : GetUserId();

    require_table(source->relation);
    choose_columns(name, source);
    check_ids_differ(source);
    problem_raise(source_describe(source));
    problem_raise(source_check_rights(source, owner));

    guards_drop_unused();

    /* A replicated model arrives without its guard, and each later change repeats the name. */
    const char *guard = keeps_guard ? old->guard_name : guard_create(old ? old->guard_name : NULL);

    TABLES_RUN(
        "INSERT INTO dpt_private.models (model, guard, source_schema, source_name,"
        " source_oid, source_oid_era, user_column, item_column, behavior_column,"
        " time_column, target, options, defined_by)"
        " VALUES ($1, $2, $3, $4, $5::oid, $6::bigint, $7, $8, $9, $10, $11, $12::jsonb, $13)"
        " ON CONFLICT (model) DO UPDATE SET (guard, source_schema, source_name, source_oid,"
        " source_oid_era, user_column, item_column, behavior_column, time_column, target,"
        " options, defined_by) ="
        " ($2, $3, $4, $5::oid, $6::bigint, $7, $8, $9, $10, $11, $12::jsonb, $13)",
        name, guard, source_schema_name(source->relation), get_rel_name(source->relation),
        number_text(source->relation), number_text(guard_oid_era(guard_find(guard))),
        source->columns[COLUMN_USER], source->columns[COLUMN_ITEM],
        source->columns[COLUMN_BEHAVIOR], source->columns[COLUMN_TIME],
        target ? behavior_label(target) : NULL, options, GetUserNameFromId(owner, false));
}

/* Whoever only meant to name the table again would learn of it from the next training. */
static void warn_of_losses(const Model *old, bool has_target, bool has_options)
{
    bool target = old->target && !has_target;
    bool options = JB_ROOT_COUNT(old->options) > 0 && !has_options;

    if (target || options)
        ereport(WARNING,
                errmsg("the new definition of model \"%s\" drops its %s", old->name,
                       !options ? "target"
                       : target ? "target and its options"
                                : "options"),
                errhint("The old one was %s.", source_definition_sql(old)));
}

PG_FUNCTION_INFO_V1(dpt_define);
Datum dpt_define(PG_FUNCTION_ARGS)
{
    const char *name = required_text(fcinfo, 0, "model");
    Source source = {.relation = DatumGetObjectId(required_argument(fcinfo, 1, "source"))};
    const Jsonb *options = options_argument(fcinfo, 7);

    tables_require_writable("dpt_define");
    check_name(name);
    for (int column = 0; column < COLUMN_COUNT; column++)
        source.columns[column] = optional_text(fcinfo, 3 + column);

    const Model *old = model_open_locked(name, LOCK_OR_FAIL, true);

    define(name, old, &source, optional_text(fcinfo, 2), options_text(options));
    if (old)
        warn_of_losses(old, !PG_ARGISNULL(2), !PG_ARGISNULL(7));
    PG_RETURN_VOID();
}

/* The name as it stands, or else read as SQL would: folded to lower case, perhaps with a schema. */
static Oid table_named(const char *name)
{
    Oid relation = RelnameGetRelid(name);
    List *words;

    if (!OidIsValid(relation) && SplitIdentifierString(pstrdup(name), '.', &words)) {
        if (list_length(words) == 1)
            relation = RelnameGetRelid(linitial(words));
        else if (list_length(words) == 2)
            relation =
                get_relname_relid(lsecond(words), LookupExplicitNamespace(linitial(words), true));
    }
    if (!OidIsValid(relation))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("there is no model or table \"%s\"", name),
                errhint("Name a table of events, or define the model with dpt_define."));
    return relation;
}

Model *model_open_for_training(const char *name)
{
    check_name(name);
    scan_forbid_reentry();

    Model *model = model_open_locked(name, LOCK_OR_FAIL, true);

    if (model)
        return model;
    define(name, NULL, &(Source){.relation = table_named(name)}, NULL, "{}");
    return model_open(name, ACCESS_OWNER, AS_OF_NOW);
}
