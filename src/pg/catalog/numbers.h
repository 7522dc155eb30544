/* Growing lists of numbers, for a table whose size is not known before it has been read. */
#ifndef DPT_PG_CATALOG_NUMBERS_H
#define DPT_PG_CATALOG_NUMBERS_H

#include "format/ids.h"

#define LIMIT_NUMBERS 2000000000u

typedef struct {
    uint32 *at;
    uint32 count;
    uint32 capacity;
} Numbers;

/* It stays in the current memory context, whichever is current when it grows. */
Numbers numbers_new(void);
void numbers_add(Numbers *numbers, uint32 number);

/* Sorts them and drops repeats. Returns how many remain. */
uint32 numbers_sort(uint32 *numbers, uint32 count);

/* A set of keys for each of many rows. Keys are numbered as they first appear. */
typedef struct {
    MemoryContext context;
    IdTable keys;
    Numbers start; /* [rows + 1] */
    Numbers members;
} KeySets;

KeySets key_sets_new(void);

/* Adds a key to the open row, and returns whether no row has had it before. */
bool key_sets_add(KeySets *sets, int64 key);
void key_sets_end_row(KeySets *sets);

/*
 * Renumbers the keys in rising order, which makes the result independent of the order of the rows,
 * and returns them. Fills former[number] with the number that each had, unless that is NULL.
 */
int64 *key_sets_finish(KeySets *sets, uint32 *former);

typedef struct {
    const uint32 *at;
    uint32 count;
} KeySet;

static inline KeySet key_sets_row(const KeySets *sets, uint32 row)
{
    const uint32 *start = sets->start.at;

    return (KeySet){sets->members.at + start[row], start[row + 1] - start[row]};
}

#endif
