#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/builtins.h"

#include "pg/source/sandbox.h"
#include "pg/store/guard.h"
#include "pg/store/tables.h"

/*
 * As a subcommand, like the sequence of a serial column. An event trigger would run as the
 * extension's owner and without the search path that it was written for.
 */
static void run_ddl(const char *sql)
{
    SavedRole saved = role_enter(tables_owner());
    RawStmt *parsed = linitial(pg_parse_query(sql));
    Query *query = linitial(pg_analyze_and_rewrite_fixedparams(parsed, sql, NULL, 0, NULL));
    PlannedStmt *statement = linitial(pg_plan_queries(list_make1(query), sql, 0, NULL));

    ProcessUtility(statement, sql, false, PROCESS_UTILITY_SUBCOMMAND, NULL, NULL, None_Receiver,
                   NULL);
    CommandCounterIncrement();
    role_leave(saved);
}

static char *qualified(const char *name)
{
    return quote_qualified_identifier(TABLES_SCHEMA, name);
}

/* Default privileges may have given the new view to others. */
static void make_private(const char *view)
{
    const char *grantees =
        TABLES_RUN("SELECT string_agg(DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC'"
                   " ELSE grantee::regrole::text END, ', ') FROM pg_class, aclexplode(relacl)"
                   " WHERE oid = $1::regclass AND grantee <> relowner",
                   view);

    if (grantees)
        run_ddl(psprintf("REVOKE ALL ON %s FROM %s", view, grantees));
}

const char *guard_create(const char *name)
{
    if (!name)
        name = TABLES_RUN("SELECT $1 || replace(gen_random_uuid()::text, '-', '')", "model_");

    const char *view = qualified(name);

    run_ddl(psprintf("CREATE MATERIALIZED VIEW %s AS SELECT true AS guard WITH NO DATA", view));
    make_private(view);
    run_ddl(psprintf("ALTER MATERIALIZED VIEW %s DEPENDS ON EXTENSION dpt", view));
    run_ddl(psprintf("ALTER MATERIALIZED VIEW %s OWNER TO %s", view,
                     quote_identifier(GetUserNameFromId(GetUserId(), false))));
    return name;
}

void guard_set_grant(const char *name, const char *role, bool granted)
{
    run_ddl(psprintf(granted ? "GRANT SELECT ON %s TO %s" : "REVOKE SELECT ON %s FROM %s",
                     qualified(name), quote_identifier(role)));
}

void guards_drop_unused(void)
{
    const char *views =
        TABLES_RUN("SELECT string_agg(format('dpt_private.%I', relname), ', ') FROM pg_class"
                   " WHERE relnamespace = 'dpt_private'::regnamespace AND relkind = 'm'"
                   " AND pg_has_role($1::oid, relowner, 'USAGE')"
                   " AND relname::text NOT IN (SELECT guard FROM dpt_private.models)",
                   number_text(GetUserId()));

    if (views)
        run_ddl(psprintf("DROP MATERIALIZED VIEW IF EXISTS %s", views));
}
