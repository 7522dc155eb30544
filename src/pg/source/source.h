/* The table that events come from: finding it and its columns, and the SQL that reads it. */
#ifndef DPT_PG_SOURCE_SOURCE_H
#define DPT_PG_SOURCE_SOURCE_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

#include "format/ids.h"
#include "pg/store/model.h"

/* An error that has not been raised, since serving goes on without the source. */
typedef struct {
    int sqlstate;
    const char *message;
    const char *hint;
} Problem;

Problem *problem_new(int sqlstate, const char *message, const char *hint);

/* Accepts NULL. */
void problem_raise(const Problem *problem);

typedef struct {
    Oid relation;
    const char *columns[COLUMN_COUNT];
    Oid types[COLUMN_COUNT]; /* under any domains; invalid for an absent column */
    Oid collations[COLUMN_COUNT];
    bool time_is_text; /* and read as a number, which `types` then says */
    IdKind user_kind;
    IdKind item_kind;
} Source;

/* The schema as a model stores it. */
char *source_schema_name(Oid relation);

/* The call of dpt_define that repeats the model's definition. */
char *source_definition_sql(const Model *model);

/* Finds and locks the model's own table, never another of its name, if its owner may read it. */
Problem *source_locate(const Model *model, LOCKMODE lock, Source *source);
Problem *source_check_rights(const Source *source, Oid role);

/* Fills in the types of the columns, if they are usable. */
Problem *source_describe(Source *source);

/* The names of all columns of a table. */
List *source_column_names(Oid relation);

/* Such as "user". */
const char *source_column_job(Column column);

/* Pieces of SQL, safe under the search_path of role_enter. */
char *source_table_sql(const Source *source);
const char *source_column_sql(const Source *source, Column column);
char *source_id_sql(const Source *source, Column column); /* cast to its kind of id */

/* "SELECT user, item, behavior, time FROM table events", in the types that a scan expects. */
char *source_select_sql(const Source *source);

/* Parts of that query: its select list, and the time as it is compared and ordered. */
char *source_values_sql(const Source *source);
const char *source_time_sql(const Source *source);

/* For the user or the item of a source that has been described. */
const IdComparison *source_comparison(const Source *source, Column column);

bool source_has_calendar_time(const Source *source);

#endif
