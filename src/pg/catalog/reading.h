/* Reads a model's catalog, with the rights of the model's owner. */
#ifndef DPT_PG_CATALOG_READING_H
#define DPT_PG_CATALOG_READING_H

#include "pg/catalog/column.h"

#define NO_ROW UINT32_MAX

typedef struct {
    Oid relation;
    List *columns; /* of CatalogColumn, finished */
    uint32 rows;
    uint32 available_rows;
    uint32 new_items;    /* those that the caller did not know */
    Numbers row_of_item; /* NO_ROW for an item that is not in the catalog */
    Numbers in_stock;    /* by row */
} CatalogRows;

/*
 * Appends the items that `items` lacks, in the order of their ids. The others keep their numbers.
 * A memory limit of zero is none. Keeps no lock on the table.
 */
CatalogRows catalog_read(const CatalogDefinition *catalog, IdTable *items, size_t memory_limit);

#endif
