/* Every difference between the supported versions of PostgreSQL, 15 to 18. */
#ifndef DPT_PG_COMPAT_H
#define DPT_PG_COMPAT_H

#include "catalog/pg_namespace.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"

#if PG_VERSION_NUM < 150001
#error "dpt needs PostgreSQL 15.1 or later"
#endif

/* A bigint must fit into a Datum. */
#if SIZEOF_VOID_P < 8
#error "dpt needs a 64-bit server"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#define schema_aclcheck(oid, role, mode) object_aclcheck(NamespaceRelationId, oid, role, mode)
#define may_run_query(query) ExecCheckPermissions((query)->rtable, (query)->rteperminfos, false)
/* The parameters of ExecutorCheckPerms_hook, and the elements of its `permissions`. */
#define CHECK_PERMISSIONS_PARAMETERS List *range_table, List *permissions, bool raises_error
#define CHECK_PERMISSIONS_ARGUMENTS range_table, permissions, raises_error
typedef RTEPermissionInfo RelationPermission;
#define get_file_locator(relation) ((relation)->rd_locator)
#else
#define CHECK_PERMISSIONS_PARAMETERS List *permissions, bool raises_error
#define CHECK_PERMISSIONS_ARGUMENTS permissions, raises_error
typedef RangeTblEntry RelationPermission;
#define RelFileLocator RelFileNode
#define get_file_locator(relation) ((relation)->rd_node)
#define schema_aclcheck pg_namespace_aclcheck
#define may_run_query(query) ExecCheckRTPerms((query)->rtable, false)
/* PostgreSQL 15 declares walkers as bool (*)(), which in C23 takes no arguments. */
#define AS_WALKER(walker) ((bool (*)(void))(void (*)(void))(walker))
#define expression_tree_walker(node, walker, context)                                              \
    expression_tree_walker(node, AS_WALKER(walker), context)
#define planstate_tree_walker(state, walker, context)                                              \
    planstate_tree_walker(state, AS_WALKER(walker), context)
#define query_tree_walker(query, walker, context, flags)                                           \
    query_tree_walker(query, AS_WALKER(walker), context, flags)
#endif

#if PG_VERSION_NUM >= 180000
#define begin_index_scan(table, index, snapshot, key_count)                                        \
    index_beginscan(table, index, snapshot, nullptr, key_count, 0)
#define has_virtual_columns(constraints) ((constraints)->has_generated_virtual)
#else
#define begin_index_scan(table, index, snapshot, key_count)                                        \
    index_beginscan(table, index, snapshot, key_count, 0)
#define has_virtual_columns(constraints) false
#endif

#endif
