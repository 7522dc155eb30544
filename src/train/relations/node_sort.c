#include "train/relations/node_sort.h"

#include <stdbool.h>
#include <string.h>

#include "util/host.h"

#define SHORT_LIST 16u

#define SORT_NAME sort_short
#define SORT_TYPE uint32_t
#include "util/sort.h"

NodeSorter node_sorter_new(uint32_t nodes)
{
    uint32_t words = nodes / 64 / 64 + 1;

    return (NodeSorter){NEW(uint64_t, (size_t)64 * words), NEW(uint64_t, words), words};
}

void node_sorter_free(NodeSorter *sorter)
{
    host_free(sorter->marks);
    host_free(sorter->summary);
}

void sort_nodes(const NodeSorter *sorter, uint32_t *list, uint32_t count)
{
    uint64_t *marks = sorter->marks;
    uint64_t *summary = sorter->summary;
    bool dense = count / 64 >= sorter->summary_words;

    if (count < MAX(sorter->summary_words, SHORT_LIST)) {
        sort_short(list, count, 0);
        return;
    }
    for (uint32_t n = 0; n < count; n++)
        marks[list[n] / 64] |= UINT64_C(1) << list[n] % 64;
    if (dense)
        memset(summary, 0xff, sorter->summary_words * sizeof *summary);
    for (uint32_t n = 0; !dense && n < count; n++)
        summary[list[n] / 64 / 64] |= UINT64_C(1) << list[n] / 64 % 64;
    for (uint32_t group = 0; group < sorter->summary_words; group++) {
        for (uint64_t words = summary[group]; words; words &= words - 1) {
            uint32_t word = group * 64 + (uint32_t)__builtin_ctzll(words);

            for (uint64_t bits = marks[word]; bits; bits &= bits - 1)
                *list++ = word * 64 + (uint32_t)__builtin_ctzll(bits);
            marks[word] = 0;
        }
        summary[group] = 0;
    }
}
