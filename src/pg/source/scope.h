/*
 * Whose rows a model holds. They are the ones that its owner saw, under the settings of that
 * moment, and they reach nobody else unless the owner chose so. Hence three rules, which hold
 * for the source, the catalog and the users table alike:
 *
 * - A version serves only callers who have the same values of the settings that chose its rows.
 * - pg_read_all_data stands in for a grant only if every role sees the same rows.
 * - A new owner reads such a table only after dpt_define.
 */
#ifndef DPT_PG_SOURCE_SCOPE_H
#define DPT_PG_SOURCE_SCOPE_H

#include "format/names.h"
#include "pg/source/source.h"

typedef struct {
    List *oids;       /* of the tables that have the names of the source and the catalog */
    bool is_complete; /* false if one was dropped or replaced, or the owner may not read the source
                       */
} ModelRelations;

ModelRelations scope_locate_relations(const Model *model);

/* Fails if the settings that choose the rows are uncertain, and `options` does not name them. */
void scope_require_known_settings(const Model *model, const Jsonb *options);

/* Whether any of the model's tables has row security now. It keeps no lock. */
bool scope_has_row_security(const Model *model);

/* For a training that reads these tables now. It also requires known settings, and keeps no lock.
 */
Scope scope_record(const Model *model, const Jsonb *options, List *relations);

/* False if the caller has only pg_read_all_data, and `by_role` or the tables now may hide rows. */
bool scope_admits_caller(const Model *model, bool by_role);

/* Fails unless the caller may be shown what a version with this scope holds. */
void scope_require(const Model *model, const Scope *scope);

/* Fails if the catalog's relation may show the model's owner rows that it hides from the caller. */
void scope_require_catalog_rows(const Model *model, Oid relation);

/* Whether the present owner may read a source or a catalog that has been located. */
Problem *scope_check_owner(const Model *model, const Source *source);

/* The located and described source, if the owner may read it. It raises any problem. */
Source source_open(const Model *model);

/* Warns that a grant shows rows which row security hides. */
void scope_warn_of_grant(const Model *model);

#endif
