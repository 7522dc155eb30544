#include "postgres.h"

#include "catalog/pg_class.h"
#include "fmgr.h"
#include "nodes/supportnodes.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"

#include "pg/api/planner.h"

/*
 * A call counts as this many pages of a table. Under the default min_parallel_table_scan_size, the
 * first worker then comes at 4,096 calls, which take several times as long as its start.
 */
constexpr double PAGES_PER_CALL = 0.25;

static set_rel_pathlist_hook_type next_hook;

PG_FUNCTION_INFO_V1(dpt_estimate_rows);
Datum dpt_estimate_rows(PG_FUNCTION_ARGS)
{
    SupportRequestRows *request = (SupportRequestRows *)PG_GETARG_POINTER(0);

    if (!IsA(request, SupportRequestRows) || !IsA(request->node, FuncExpr))
        PG_RETURN_POINTER(NULL);

    Node *k = lsecond(((FuncExpr *)request->node)->args);

    if (request->root)
        k = estimate_expression_value(request->root, k);
    if (!IsA(k, Const) || ((Const *)k)->constisnull)
        PG_RETURN_POINTER(NULL);
    request->rows = (double)Max(DatumGetInt64(((Const *)k)->constvalue), 0);
    PG_RETURN_POINTER(request);
}

/* Calling any support function loads this library, so its hooks see the rest of the query. */
PG_FUNCTION_INFO_V1(dpt_load_hooks);
Datum dpt_load_hooks(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(NULL);
}

bool planner_is_serving_call(const Node *call)
{
    Oid support = IsA(call, FuncExpr) ? get_func_support(((FuncExpr *)call)->funcid) : InvalidOid;
    FmgrInfo function;

    if (!OidIsValid(support))
        return false;
    fmgr_info(support, &function);
    return function.fn_addr == dpt_estimate_rows || function.fn_addr == dpt_load_hooks;
}

static bool is_serving_entry(const RangeTblEntry *entry)
{
    return entry->rtekind == RTE_FUNCTION &&
           planner_is_serving_call(linitial_node(RangeTblFunction, entry->functions)->funcexpr);
}

/*
 * The planner books a function's cost as startup, and charges startup once however often a LATERAL
 * join calls it. A batch would then look too cheap for parallel workers.
 */
static void charge_every_call(RelOptInfo *relation, const RangeTblEntry *entry)
{
    ListCell *cell;

    if (!bms_is_empty(relation->lateral_relids) && is_serving_entry(entry))
        foreach (cell, relation->pathlist)
            ((Path *)lfirst(cell))->startup_cost = 0;
}

static bool feeds_serving_call(const PlannerInfo *root, const RelOptInfo *relation)
{
    for (int index = -1; (index = bms_next_member(relation->lateral_referencers, index)) >= 0;)
        if (is_serving_entry(root->simple_rte_array[index]))
            return true;
    return false;
}

/*
 * The planner offers workers by a table's size alone, and 100,000 user ids are too small for any.
 * This adds a parallel scan of such a table. The plans' costs still decide whether it is used.
 */
static void offer_parallel_scan(PlannerInfo *root, RelOptInfo *relation, const RangeTblEntry *entry)
{
    bool is_table = entry->rtekind == RTE_RELATION && !entry->inh && !entry->tablesample &&
                    (entry->relkind == RELKIND_RELATION || entry->relkind == RELKIND_MATVIEW);

    if (!is_table || relation->reloptkind != RELOPT_BASEREL || !relation->consider_parallel ||
        !bms_is_empty(relation->lateral_relids) || relation->partial_pathlist ||
        IS_DUMMY_REL(relation) || !feeds_serving_call(root, relation))
        return;

    int worker_count = compute_parallel_worker(relation, relation->rows * PAGES_PER_CALL, -1,
                                               max_parallel_workers_per_gather);

    if (worker_count > 0)
        add_partial_path(relation, create_seqscan_path(root, relation, nullptr, worker_count));
}

/* Estimating the rows of a serving call has loaded this library by the time that the hook is due.
 */
static void adjust_paths(PlannerInfo *root, RelOptInfo *relation, Index index, RangeTblEntry *entry)
{
    if (next_hook)
        next_hook(root, relation, index, entry);
    charge_every_call(relation, entry);
    offer_parallel_scan(root, relation, entry);
}

void planner_install_hook(void)
{
    next_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = adjust_paths;
}
