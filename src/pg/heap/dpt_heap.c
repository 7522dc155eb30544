/*
 * The handler of the access method dpt_heap, which loads the extension's library; see
 * pg/access/table_access.h. It is a library of its own because a connection that was open during an
 * update keeps the dpt.so of its release, which may lack a handler.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "catalog/pg_proc.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(dpt_heap_handler);
Datum dpt_heap_handler(PG_FUNCTION_ARGS)
{
    HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(fcinfo->flinfo->fn_oid));
    bool is_null;

    if (!row)
        elog(ERROR, "cache lookup failed for function %u", fcinfo->flinfo->fn_oid);

    /* The install script names this library MODULE_PATHNAME_heap. */
    char *path = TextDatumGetCString(SysCacheGetAttr(PROCOID, row, Anum_pg_proc_probin, &is_null));

    ReleaseSysCache(row);
    path[strlen(path) - strlen("_heap")] = '\0';
    (void)load_external_function(path, "_PG_init", true, nullptr);
    pfree(path);
    PG_RETURN_POINTER(GetHeapamTableAmRoutine());
}
