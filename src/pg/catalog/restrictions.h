/* All that a model's catalog contributes to one list. */
#ifndef DPT_PG_CATALOG_RESTRICTIONS_H
#define DPT_PG_CATALOG_RESTRICTIONS_H

#include "pg/cache/loaded.h"
#include "pg/catalog/definition.h"

typedef struct {
    Jsonb *filter; /* these three are from get_json_argument, and may be nullptr */
    Jsonb *max_per;
    Jsonb *boost;
    FmgrInfo *function; /* the call site */
} CatalogArguments;

/*
 * Sets `allowed`, `variants`, and the caps, boosts and stock of `rules`. The stock is nullptr
 * unless a catalog is attached, and then its table is locked.
 */
void apply_catalog_restrictions(const Model *model, const LoadedVersion *loaded,
                                const CatalogDefinition *definition, CatalogArguments arguments,
                                Restrictions *restrictions);

#endif
