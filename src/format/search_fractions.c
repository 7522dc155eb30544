#include "format/search_fractions.h"

/* By name, because a retriever's id changes when the table gets a row. */
#define ARRAY_NAME(name, ...) "search_fractions." #name,

static const char *const array_names[RETRIEVER_COUNT] = {RETRIEVERS(ARRAY_NAME)};

void write_search_fractions(FILE *file, const SearchFractions *fractions)
{
    for (RetrieverId id = 0; fractions->is_tuned && id < RETRIEVER_COUNT; id++)
        archive_put(file, array_names[id], fractions->values[id], sizeof(float), QUERY_CLASS_COUNT);
}

SearchFractions read_search_fractions(const Archive *archive)
{
    SearchFractions fractions = {};

    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++) {
        const float *values =
            archive_optional(archive, array_names[id], sizeof(float), QUERY_CLASS_COUNT);

        fractions.is_tuned |= values != nullptr;
        for (QueryClass class = 0; class < QUERY_CLASS_COUNT; class++)
            fractions.values[id][class] = values ? values[class] : 1;
    }
    return fractions;
}

void check_search_fractions(const SearchFractions *fractions)
{
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        for (QueryClass class = 0; class < QUERY_CLASS_COUNT; class++)
            if (!(fractions->values[id][class] >= 0 && fractions->values[id][class] <= 1))
                archive_corrupt("search fraction");
}
