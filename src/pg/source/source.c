#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/compat.h"
#include "pg/source/id_datum.h"
#include "pg/source/id_equality.h"
#include "pg/source/source.h"
#include "pg/wording.h"

static const struct {
    const char *job;
    const char *types;
    const char *cast;
} column_rules[] = {
    {"user", "an integer, numeric, text or uuid", "text"},
    {"item", "an integer, numeric, text or uuid", "text"},
    {"behavior", "text, an enum or an integer", "text"},
    {"time", "a timestamp, a date, a number or text", "timestamptz"},
};

Problem *problem_new(int sqlstate, const char *message, const char *hint)
{
    Problem *problem = palloc(sizeof *problem);

    *problem = (Problem){sqlstate, message, hint};
    return problem;
}

void problem_raise(const Problem *problem)
{
    if (problem)
        ereport(ERROR, errcode(problem->sqlstate), errmsg("%s", problem->message),
                errhint("%s", problem->hint));
}

char *source_schema_name(Oid relation)
{
    return get_namespace_name_or_temp(get_rel_namespace(relation));
}

static Oid relation_by_name(const Model *model)
{
    return get_relname_relid(model->source_name, LookupNamespaceNoError(model->source_schema));
}

char *source_definition_sql(const Model *model)
{
    StringInfoData sql;

    initStringInfo(&sql);
    appendStringInfo(
        &sql, "dpt_define(%s, %s", quote_literal_cstr(model->name),
        quote_literal_cstr(quote_qualified_identifier(model->source_schema, model->source_name)));
    if (model->target)
        appendStringInfo(&sql, ", target => %s", quote_literal_cstr(model->target));
    for (int column = 0; column < COLUMN_COUNT; column++)
        appendStringInfo(&sql, ", %s_column => %s", column_rules[column].job,
                         quote_literal_cstr(model->columns[column] ? model->columns[column] : ""));
    if (JB_ROOT_COUNT(model->options) > 0)
        appendStringInfo(&sql, ", options => %s",
                         quote_literal_cstr(JsonbToCString(NULL, &model->options->root, 0)));
    appendStringInfoChar(&sql, ')');
    return sql.data;
}

static Problem *source_lost(const Model *model, const char *how)
{
    return problem_new(
        ERRCODE_UNDEFINED_TABLE,
        psprintf("the source %s of model \"%s\" %s",
                 quote_qualified_identifier(model->source_schema, model->source_name), model->name,
                 how),
        psprintf("With the table's present name, run %s.", source_definition_sql(model)));
}

Problem *source_locate(const Model *model, LOCKMODE lock, Source *source)
{
    *source = (Source){.relation = relation_by_name(model)};
    memcpy(source->columns, model->columns, sizeof source->columns);
    if (!OidIsValid(model->guard.owner))
        return problem_new(ERRCODE_INSUFFICIENT_PRIVILEGE,
                           psprintf("model \"%s\" has no owner", model->name),
                           "A superuser can take it over with dpt_define.");
    if (!OidIsValid(source->relation))
        return source_lost(model, "was renamed or dropped");
    if (lock != NoLock)
        LockRelationOid(source->relation, lock);
    /* The name may have moved while we waited for the lock. */
    if ((OidIsValid(model->source_oid) && source->relation != model->source_oid) ||
        relation_by_name(model) != source->relation)
        return source_lost(model, "was replaced by another table");
    return source_check_rights(source, model->guard.owner);
}

static bool may_select(const Source *source, Oid role)
{
    if (pg_class_aclcheck(source->relation, role, ACL_SELECT) == ACLCHECK_OK)
        return true;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (!source->columns[column])
            continue;

        AttrNumber number = get_attnum(source->relation, source->columns[column]);

        if (number == InvalidAttrNumber ||
            pg_attribute_aclcheck(source->relation, number, role, ACL_SELECT) != ACLCHECK_OK)
            return false;
    }
    return true;
}

Problem *source_check_rights(const Source *source, Oid role)
{
    Oid schema = get_rel_namespace(source->relation);

    if (may_select(source, role) &&
        (isTempNamespace(schema) || schema_aclcheck(schema, role, ACL_USAGE) == ACLCHECK_OK))
        return NULL;
    return problem_new(ERRCODE_INSUFFICIENT_PRIVILEGE,
                       psprintf("permission denied for %s to role \"%s\"", source_table_sql(source),
                                GetUserNameFromId(role, false)),
                       "Grant that role SELECT on the table and USAGE on its schema.");
}

static bool is_calendar_type(Oid type)
{
    return type == TIMESTAMPOID || type == TIMESTAMPTZOID || type == DATEOID;
}

static bool is_text_type(Oid type)
{
    return TypeCategory(type) == TYPCATEGORY_STRING && get_typlen(type) == -1;
}

static bool accept_type(Source *source, Column column, Oid type)
{
    bool integer = type == INT2OID || type == INT4OID || type == INT8OID;

    source->types[column] = type;
    if (column == COLUMN_USER)
        return id_kind_of_type(type, &source->user_kind);
    if (column == COLUMN_ITEM)
        return id_kind_of_type(type, &source->item_kind);
    if (column == COLUMN_BEHAVIOR)
        return integer || type_is_enum(type) || is_text_type(type);
    source->time_is_text = is_text_type(type);
    if (source->time_is_text) {
        source->types[column] = FLOAT8OID;
        return true;
    }
    return integer || is_calendar_type(type) || type == NUMERICOID || type == FLOAT4OID ||
           type == FLOAT8OID;
}

static Problem *describe_column(Source *source, Column column)
{
    const char *name = source->columns[column];
    AttrNumber number = get_attnum(source->relation, name);

    if (number <= 0)
        return problem_new(ERRCODE_UNDEFINED_COLUMN,
                           psprintf("%s has no column \"%s\"", source_table_sql(source), name),
                           psprintf("Its columns are %s. Name one as %s_column in dpt_define.",
                                    quoted_list(source_column_names(source->relation)),
                                    column_rules[column].job));

    Oid type;
    int32 modifier;

    get_atttypetypmodcoll(source->relation, number, &type, &modifier, &source->collations[column]);
    if (accept_type(source, column, getBaseType(type)))
        return NULL;
    return problem_new(ERRCODE_DATATYPE_MISMATCH,
                       psprintf("the %s column \"%s\" has type %s, but must be %s",
                                column_rules[column].job, name, format_type_be(type),
                                column_rules[column].types),
                       psprintf("Define the model on a view that selects %s::%s.",
                                quote_identifier(name), column_rules[column].cast));
}

Problem *source_describe(Source *source)
{
    Problem *problem = NULL;

    for (int column = 0; !problem && column < COLUMN_COUNT; column++)
        if (source->columns[column])
            problem = describe_column(source, column);
    return problem;
}

List *source_column_names(Oid relation)
{
    List *names = NIL;
    HeapTuple row;

    for (AttrNumber number = 1;
         (row = SearchSysCache2(ATTNUM, ObjectIdGetDatum(relation), Int16GetDatum(number)));
         number++) {
        Form_pg_attribute attribute = (Form_pg_attribute)GETSTRUCT(row);

        if (!attribute->attisdropped)
            names = lappend(names, pstrdup(NameStr(attribute->attname)));
        ReleaseSysCache(row);
    }
    return names;
}

const char *source_column_job(Column column)
{
    return column_rules[column].job;
}

char *source_table_sql(const Source *source)
{
    const char *schema = source_schema_name(source->relation);
    const char *name = get_rel_name(source->relation);

    /* Callers that must not keep a lock hold none. */
    if (!schema || !name)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("the source has just been dropped"),
                errhint("Name another with dpt_define."));
    return quote_qualified_identifier(schema, name);
}

const char *source_column_sql(const Source *source, Column column)
{
    return source->columns[column] ? quote_identifier(source->columns[column]) : "NULL";
}

const IdComparison *source_comparison(const Source *source, Column column)
{
    return id_comparison_of(source->types[column], source->collations[column]);
}

bool source_has_calendar_time(const Source *source)
{
    return is_calendar_type(source->types[COLUMN_TIME]);
}

char *source_id_sql(const Source *source, Column column)
{
    IdKind kind = column == COLUMN_USER ? source->user_kind : source->item_kind;

    if (kind == ID_NUMERIC)
        return psprintf("trim_scale(%s)::text", source_column_sql(source, column));
    return psprintf("%s::%s", source_column_sql(source, column), id_kind_name(kind));
}

const char *source_time_sql(const Source *source)
{
    if (!source->columns[COLUMN_TIME])
        return "NULL";

    const char *time = psprintf("events.%s", source_column_sql(source, COLUMN_TIME));

    if (!source->time_is_text)
        return time;
    time = psprintf("nullif(btrim(%s::text COLLATE \"C\"), '')", time);
    return psprintf("(CASE WHEN %s ~ '^[0-9]+([.][0-9]*)?$' THEN %s::float8"
                    " ELSE date_part('epoch', %s::timestamptz) END)",
                    time, time, time);
}

char *source_values_sql(const Source *source)
{
    return psprintf("%s, %s, %s, %s%s", source_id_sql(source, COLUMN_USER),
                    source_id_sql(source, COLUMN_ITEM), source_column_sql(source, COLUMN_BEHAVIOR),
                    source_time_sql(source), source_has_calendar_time(source) ? "" : "::float8");
}

char *source_select_sql(const Source *source)
{
    return psprintf("SELECT %s FROM %s events", source_values_sql(source),
                    source_table_sql(source));
}
