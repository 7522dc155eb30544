/* The SQL functions that show what is inside a version. */
#ifndef DPT_PG_API_INSPECT_H
#define DPT_PG_API_INSPECT_H

#include "fmgr.h"

#include "pg/store/version.h"

/* The result of dpt_build_graphs. */
void inspect_graph_sizes(FunctionCallInfo fcinfo, const Version *version);

#endif
