/* The fuzzers' targets on seeded mutations of valid input. The sanitizers do most of the checking.
 */
#include <stdlib.h>
#include <string.h>

#include "../fuzz/targets.h"
#include "check.h"
#include "format/ranker_model.h"
#include "util/host.h"
#include "util/random.h"

#define MUTANTS 10000

static size_t mutate(uint8_t *data, size_t size, uint64_t key)
{
    static const uint32_t extremes[] = {0, 1, 17, 0x7fc00000, 0x7f7fffff, 0x80000000, UINT32_MAX};
    uint32_t changes = 1 + random_below(key, 0, 3);

    for (uint64_t n = 1; n <= changes; n++) {
        size_t place = random_below(key, 2 * n, (uint32_t)size - 4);
        uint32_t choice = random_below(key, 2 * n + 1, 2 * LENGTH(extremes));

        if (choice < LENGTH(extremes))
            memcpy(data + place / 4 * 4, &extremes[choice], sizeof *extremes);
        else
            data[place] ^= (uint8_t)(1u << choice % 8);
    }
    return random_below(key, 1, 20) == 0 ? (size_t)random_below(key, 99, size / 64) * 64 : size;
}

static void check_mutants(const char *name, bool (*target)(const uint8_t *, size_t), Sample sample)
{
    uint8_t *mutant = malloc(sample.size);
    int accepted = 0;

    check(target(sample.data, sample.size), "%s: the sample is accepted", name);
    for (uint64_t n = 0; n < MUTANTS; n++) {
        memcpy(mutant, sample.data, sample.size);
        accepted += target(mutant, mutate(mutant, sample.size, random_key(n, name)));
    }
    check(accepted > 0 && accepted < MUTANTS, "%s: %d of %d mutants are used, and the rest refused",
          name, accepted, MUTANTS);
    free(mutant);
    free(sample.data);
}

/* An array that the sample lacks would never be mutated. */
static bool has_every_array(Sample sample)
{
    Archive part = archive_open(sample.data, sample.size);
    RankerModel model = ranker_model_view(&part);
    bool complete = model.sequence.parameters && model.search_fractions.is_tuned &&
                    model.network.bias && model.neighbors.of_user &&
                    csr_edges(&model.tokens.items) > 0;

    for (ItemTable table = 0; table < TABLE_COUNT; table++)
        complete &= model.popularity.tables[table] != NULL;
    for (LinkKind kind = 0; kind < GRAPH_COUNT; kind++)
        complete &=
            model.links.graphs[kind].start && model.links.graphs[kind].start[model.shape.items] > 0;
    return complete;
}

/* A reader takes a constant that is missing for zero, and random changes seldom hit that one. */
static void check_zero_sight(Sample sample)
{
    Archive part = archive_open(sample.data, sample.size);
    uint32_t *sight = (uint32_t *)archive_exact(&part, "constant.sight", sizeof *sight, 1);
    uint32_t former = *sight;

    *sight = 0;
    check(fuzz_stored(sample.data, sample.size), "a ranker that sees no events can be used");
    *sight = former;
}

int main(void)
{
    static const char *const parts[STORED_SAMPLES] = {"ids",    "history", "graphs",
                                                      "stage3", "catalog", "uncut graphs"};
    Sample stored[STORED_SAMPLES];

    check_mutants("messages", fuzz_messages, message_sample());
    stored_samples(stored);
    check(has_every_array(stored[3]),
          "the ranker has tokens, an encoder, all graphs and a hidden layer");
    check_zero_sight(stored[3]);
    for (int n = 0; n < STORED_SAMPLES; n++)
        check_mutants(parts[n], fuzz_stored, stored[n]);
    return check_done();
}
