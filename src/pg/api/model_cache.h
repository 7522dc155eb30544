/*
 * The rows that every serving call needs, cached by each connection. A call checks that the tuples
 * which were read are visible to its snapshot, at a fraction of the cost of three index scans. An
 * update writes a new tuple, so a visible one is exactly what a scan would return.
 */
#ifndef DPT_PG_API_MODEL_CACHE_H
#define DPT_PG_API_MODEL_CACHE_H

#include "pg/catalog/definition.h"
#include "pg/store/version.h"

typedef struct ModelCacheEntry ModelCacheEntry;

/*
 * As model_open for the active snapshot, so it checks the caller's rights. The entry, and all that
 * is returned for it, is valid until the next call of this function.
 */
ModelCacheEntry *open_model_cache_entry(const char *name, Access access);

const Model *get_cached_model(const ModelCacheEntry *entry);

/* As version_ready and catalog_find_and_lock. */
const Version *open_cached_version(ModelCacheEntry *entry, int number);
const CatalogDefinition *find_cached_catalog(ModelCacheEntry *entry);

#endif
