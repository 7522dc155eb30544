/* A shop's ids, numbered from zero: a hash table that is built in memory and used in place. */
#ifndef DPT_FORMAT_IDS_H
#define DPT_FORMAT_IDS_H

#include <stdint.h>

#include "format/archive.h"

#define ID_UNKNOWN UINT32_MAX
#define LIMIT_ID_BYTES 1024u

/* These numbers are stored. */
typedef enum {
    ID_INTEGER, /* an int64 */
    ID_UUID,    /* 16 bytes */
    ID_TEXT,    /* ordered by bytes */
    ID_NUMERIC  /* a whole number of any size, in decimal without leading zeros */
} IdKind;

typedef struct {
    const void *bytes;
    size_t length;
} Id;

#define SQL_NAME_SIZE 64

/* The type and the collation of a column in which different bytes can be the same id. */
typedef struct {
    char type_schema[SQL_NAME_SIZE];
    char type[SQL_NAME_SIZE];
    char collation_schema[SQL_NAME_SIZE];
    char collation[SQL_NAME_SIZE];
} IdComparison;

/* The ids as such a column sorts them, so that a binary search finds any spelling. */
typedef struct {
    const IdComparison *comparison; /* NULL: ids are equal when their bytes are */
    uint32_t *numbers;
    size_t count;
} IdOrder;

/* A slot or an entry of an IdOrder from this value up belongs to an erased id, and is skipped. */
constexpr uint32_t ID_ERASED = 1u << 31;

/*
 * A table with a base has the base's ids under their numbers, followed by those in its own arrays.
 * Its IdOrder covers only the latter.
 */
typedef struct IdTable {
    IdKind kind;
    uint32_t count; /* with the base's */
    unsigned char *bytes;
    uint64_t *start; /* [count + 1] offsets into bytes, for the kinds that vary in length */
    uint32_t *slots; /* an index into the own arrays plus one, or zero; at most half are used */
    size_t slot_count;
    size_t byte_capacity;
    IdOrder order;
    const struct IdTable *base; /* may be NULL; has no base itself */
} IdTable;

static inline uint32_t ids_count_base(const IdTable *table)
{
    return table->base ? table->base->count : 0;
}

/* Part of the stored format. */
uint64_t id_hash(Id id);

IdTable ids_new(IdKind kind, uint32_t expected_count);
void ids_free(IdTable *table);
size_t ids_memory(const IdTable *table);

/* Both return the id's number. For a new id, ids_find returns ID_UNKNOWN. */
uint32_t ids_add(IdTable *table, Id id);
uint32_t ids_find(const IdTable *table, Id id);

constexpr size_t MAX_ID_BATCH = 128;

/* ids_add for each id, with overlapping cache misses. The table has no base and no erased id. */
void ids_add_batch(IdTable *table, const Id *ids, size_t count, uint32_t *numbers);

/* ids_find in a table of ID_INTEGER, for many ids at once, so that their cache misses overlap. */
void ids_find_integers(const IdTable *table, const int64_t *ids, size_t count, uint32_t *numbers);

Id ids_get(const IdTable *table, uint32_t number);

/* Renumbers a table without an IdOrder by its ids, and returns the new number of each old one. */
uint32_t *ids_sort(IdTable *table);

bool ids_erased(const IdTable *table, uint32_t number);

/* A table to which ids can be added without copying `base`, which must outlive it. */
IdTable ids_new_layer(const IdTable *base);

void ids_put(FILE *file, const char *name, const IdTable *table);

/* A read-only view, in constant time. Only ids_check makes it safe to use. */
IdTable ids_view(const Archive *archive, const char *name, uint32_t count);
void ids_check(const IdTable *table);

#endif
