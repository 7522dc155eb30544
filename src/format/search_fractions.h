/*
 * The fraction of its full search that each retriever makes for a top 10. Training measures which
 * retrievers find the best items of this model (train/ranker/search_tuning.h).
 */
#ifndef DPT_FORMAT_SEARCH_FRACTIONS_H
#define DPT_FORMAT_SEARCH_FRACTIONS_H

#include "format/archive.h"
#include "retrievers/table.h"

/* Queries of one class get their best items from the same retrievers. These numbers are stored. */
typedef enum {
    QUERY_UNLINKED, /* no link leads away from the user's items */
    QUERY_FEW_LINKS,
    QUERY_SOME_LINKS,
    QUERY_MANY_LINKS,
    QUERY_BASKET,
    QUERY_SOME_HISTORY, /* the user's own items pass the filter, and fill a part of the list */
    QUERY_LONG_HISTORY,
    QUERY_CLASS_COUNT
} QueryClass;

/* The list length that the fractions are measured for. */
constexpr uint32_t TUNED_LIST_LENGTH = 10;

typedef struct {
    bool is_tuned; /* otherwise every search is full, and `values` is unused */
    float values[RETRIEVER_COUNT][QUERY_CLASS_COUNT]; /* each in [0, 1] */
} SearchFractions;

void write_search_fractions(FILE *file, const SearchFractions *fractions);
SearchFractions read_search_fractions(const Archive *archive);
void check_search_fractions(const SearchFractions *fractions);

#endif
