/* What the part "catalog" holds for choosing lists, beside the attributes that the ranker reads. */
#ifndef DPT_FORMAT_CATALOG_INDEX_H
#define DPT_FORMAT_CATALOG_INDEX_H

#include "format/column_index.h"
#include "format/ids.h"

typedef struct {
    uint32_t items;
    const uint64_t *listed;    /* a bitset of the items in the catalog */
    const uint64_t *available; /* those of them that were in stock when it was read */
    IdTable column_names;
    const uint8_t *uses;  /* [column_names.count] what the ranker takes from each, or NULL */
    ColumnIndex *columns; /* [column_names.count] */
} CatalogIndex;

/* Writes all but the columns, which column_index_put takes one at a time. */
void catalog_index_put(FILE *file, const CatalogIndex *index);

/* A read-only view, which allocates `columns`. Only catalog_index_check makes it safe to use. */
CatalogIndex catalog_index_view(const Archive *archive, uint32_t items);
void catalog_index_check(const CatalogIndex *index);

#endif
