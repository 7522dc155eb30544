/* A model's definition, and who may use it. */
#ifndef DPT_PG_STORE_MODEL_H
#define DPT_PG_STORE_MODEL_H

#include "nodes/pg_list.h"
#include "storage/itemptr.h"
#include "utils/jsonb.h"
#include "utils/snapshot.h"

#define MODEL_NAME_SIZE NAMEDATALEN

typedef enum {
    COLUMN_USER,
    COLUMN_ITEM,
    COLUMN_BEHAVIOR, /* this and the time may be absent */
    COLUMN_TIME,
    COLUMN_COUNT
} Column;

typedef enum {
    ACCESS_NONE,
    ACCESS_GRANTED,
    ACCESS_OWNER
} Access;

/* Stable functions read as of their query; those that change a model read what is newest. */
typedef enum {
    AS_OF_QUERY,
    AS_OF_NOW,
    AS_OF_LATEST /* past the snapshot of a REPEATABLE READ transaction too */
} AsOf;

/* Whether any run of a model has read a table with row security. */
typedef enum {
    ROW_SECURITY_UNKNOWN, /* all its runs, or a failed one, were of an earlier release */
    ROW_SECURITY_NONE,
    ROW_SECURITY_SEEN
} RowSecurity;

typedef struct {
    Oid oid; /* both invalid after DROP OWNED */
    Oid owner;
} Guard;

typedef struct {
    const char *name;
    const char *guard_name;
    Guard guard;
    int active_version; /* 0: none */
    int last_version;
    Datum behaviors; /* a text[] of those that any version has had */
    const char *source_schema;
    const char *source_name;
    Oid source_oid; /* invalid after a restore, which gives tables new oids */
    const char *columns[COLUMN_COUNT];
    const char *target;
    Jsonb *options;
    /* The owner at the last dpt_define; empty if unknown. */
    const char *defined_by;
    RowSecurity row_security;

    AsOf as_of;
    /* Together these change whenever the row does. */
    TransactionId row_xmin;
    ItemPointerData row_place;
} Model;

Guard guard_find(const char *name);
Access guard_access(Guard guard);

/* A number that changes when a restore or an upgrade has given the database's objects new oids. */
int64 guard_oid_era(Guard guard);

Snapshot model_snapshot(const Model *model);

/* Checks no rights, and returns NULL when there is no such model. */
Model *model_find(const char *name, AsOf as_of);

/* Checks no rights. */
List *model_list_all(AsOf as_of);

/* To a role without any rights, a model looks absent. */
void model_require(const Model *model, const char *name, Access needed);

/* Both of the above. With no name, it takes dpt.model or else the role's only model. */
Model *model_open(const char *name, Access needed, AsOf as_of);

#endif
