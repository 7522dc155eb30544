/* Runs a query on the catalog, and hands its rows over straight from the executor. */
#ifndef DPT_PG_CATALOG_QUERY_H
#define DPT_PG_CATALOG_QUERY_H

#include "executor/spi.h"

typedef struct {
    const char *sql; /* unless there is a plan */
    SPIPlanPtr plan;
    ParamListInfo parameters;
    bool as_of_query; /* otherwise it takes a new snapshot */
    /* Runs in a memory context that is reset after each row. */
    void (*take_row)(void *state, const Datum *values, const bool *nulls);
    void *state;
} RowQuery;

void row_query_run(const RowQuery *query);

#endif
