/* Ids as SQL values: a bigint, a uuid, or text, which also carries numeric ids. */
#ifndef DPT_PG_SOURCE_ID_DATUM_H
#define DPT_PG_SOURCE_ID_DATUM_H

#include "fmgr.h"

#include "format/names.h"

/* Returns false for a type that cannot be an id. */
bool id_kind_of_type(Oid type, IdKind *kind);
Oid id_datum_type(IdKind kind);
const char *id_kind_name(IdKind kind);

/* Which of its bigint, uuid and text forms a function was called in. */
IdKind id_form(FunctionCallInfo fcinfo, int id_position);

/* The result points into the value, or into `integer`. */
Id id_of_datum(IdKind kind, Datum value, int64 *integer);
Datum datum_of_id(IdKind kind, Id id);

/* Fails unless a model can hold the id, which was read from that column. */
void id_check(IdKind kind, Id id, const char *column);

/* Returns false when no id of the wanted kind is written like the value. */
bool id_convert(IdKind kind, Datum value, IdKind wanted, Datum *converted);

/* Between a value of any kind and a number in one of the model's tables, or ID_UNKNOWN. */
uint32 id_number(const Names *names, const IdTable *table, IdKind kind, Datum value);
Datum id_value(const Names *names, const IdTable *table, uint32 number, IdKind wanted);

#endif
