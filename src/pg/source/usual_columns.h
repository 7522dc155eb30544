/* Finds the columns of a table of events by their names. */
#ifndef DPT_PG_SOURCE_USUAL_COLUMNS_H
#define DPT_PG_SOURCE_USUAL_COLUMNS_H

#include "pg/source/source.h"

/* The column with one of the usual names for its job, or NULL. Two equally good are an error. */
const char *source_usual_column(Oid relation, Column column);

/* A column that is not in use and may be a time, by its type or its name, or NULL. */
const char *source_possible_time(const Source *source);

#endif
