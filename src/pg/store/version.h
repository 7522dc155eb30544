/* The versions of a model. */
#ifndef DPT_PG_STORE_VERSION_H
#define DPT_PG_STORE_VERSION_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "utils/uuid.h"

#include "pg/store/model.h"

#define LAST_STAGE 3
#define NO_STAGE (-1)

typedef enum {
    VERSION_RUNNING,
    VERSION_FAILED,
    VERSION_DRAFT,
    VERSION_READY
} VersionState;

typedef struct {
    const Model *model;
    int number;
    pg_uuid_t cache_id;
    VersionState state;
    int stage; /* the last one done */
    Jsonb *options;
    TimestampTz started_at;
    int refresh_of; /* the trained version that it refreshes, or zero */
    int edit_count; /* of the erasures in the table of edits */
    TransactionId row_xmin;
    ItemPointerData row_tid;
    bool is_uncommitted; /* this transaction wrote the row */
} Version;

/* The number of the trained version that it is, or goes back to. */
static inline int version_origin(const Version *version)
{
    return version->refresh_of != 0 ? version->refresh_of : version->number;
}

/* A copy through which a refreshed version's parts read without any patch or overlay. */
Version *version_without_refresh(const Version *version);

/* Oldest first. A number of zero lists them all. */
List *versions_list(const Model *model, int number, Snapshot snapshot);

static inline List *versions_all(const Model *model)
{
    return versions_list(model, 0, model_snapshot(model));
}

/* The committed versions of all models that have edits. Their models have only a name. */
List *versions_list_edited(void);

/* Returns NULL when there is no such version. */
Version *version_find(const Model *model, int number);

/* Fails when there is no such version. */
Version *version_open(const Model *model, int number);

/* A version that can serve; zero means the active one. */
Version *version_ready(const Model *model, int number);

/* The newest trained version, draft or finished, that has passed this stage. */
Version *version_newest(const Model *model, int stage);

pg_uuid_t cache_id_new(void);
char *cache_id_text(const pg_uuid_t *id);

static inline bool cache_id_equal(const pg_uuid_t *a, const pg_uuid_t *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/*
 * Those of the versions that exist now, whatever the snapshot, or that others may yet commit. A
 * version that a prepared transaction changes counts as gone.
 */
List *cache_ids_in_use(void);
bool cache_id_listed(const List *ids, const pg_uuid_t *id);

#endif
