/* What a serving function keeps from one call of a LATERAL join to the next. */
#ifndef DPT_PG_API_CALL_SITE_H
#define DPT_PG_API_CALL_SITE_H

#include "fmgr.h"
#include "nodes/pg_list.h"
#include "utils/snapshot.h"

#include "format/ids.h"
#include "pg/store/model.h"

/* The only model that a role can use, which cannot change while the snapshot stays the same. */
typedef struct {
    char name[MODEL_NAME_SIZE];
    Oid role;
    Snapshot snapshot;
    CommandId command;
} OnlyModel;

typedef struct {
    IdKind form;
    OnlyModel only_model;
    List *among_cache; /* an AmongCacheEntry for each version */
} CallSite;

CallSite *get_call_site(FunctionCallInfo fcinfo);

/* The name of the model that model_open would choose for the argument NULL. */
const char *get_default_model_name(CallSite *site);

#endif
