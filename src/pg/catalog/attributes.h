/* Turns the rows of a catalog into the attributes that the ranker learns from. */
#ifndef DPT_PG_CATALOG_ATTRIBUTES_H
#define DPT_PG_CATALOG_ATTRIBUTES_H

#include "format/catalog.h"
#include "pg/catalog/reading.h"

ItemAttributes attributes_build(const CatalogRows *rows);

#endif
