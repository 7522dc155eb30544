#include "ranker/caps.h"

#include "util/bitset.h"
#include "util/copy.h"
#include "util/host.h"

/* In place of the count of a pair whose items are in `barred`. */
#define MARKED UINT32_MAX

typedef struct {
    uint32_t cap;
    uint32_t value;
} CappedValue;

CapCounts cap_counts_new(const ListRules *rules, uint32_t items)
{
    if (rules->cap_count == 0)
        return (CapCounts){.rules = rules};
    return (CapCounts){rules, ids_new(ID_INTEGER, 32), NEW(uint32_t, 32), 32,
                       NEW(uint64_t, bitset_words(items))};
}

void cap_counts_free(CapCounts *caps)
{
    ids_free(&caps->seen);
    host_free(caps->counts);
    host_free(caps->barred);
}

static void count_value(CapCounts *caps, CappedValue pair)
{
    uint32_t number = ids_add(&caps->seen, (Id){&pair, sizeof pair});

    if (number == caps->capacity) {
        uint32_t *old = caps->counts;

        caps->capacity *= 2;
        caps->counts = copy_padded_array(old, number, caps->capacity, sizeof *old);
        host_free(old);
    }
    caps->counts[number]++;
}

void cap_counts_add(CapCounts *caps, uint32_t item)
{
    for (uint32_t cap = 0; cap < caps->rules->cap_count; cap++) {
        NumberLists values = caps->rules->caps[cap].column->values_of_item;

        for (uint32_t n = values.start[item]; n < values.start[item + 1]; n++)
            count_value(caps, (CappedValue){cap, values.numbers[n]});
    }
}

bool cap_counts_allow(const CapCounts *caps, uint32_t item)
{
    for (uint32_t cap = 0; cap < caps->rules->cap_count; cap++) {
        NumberLists values = caps->rules->caps[cap].column->values_of_item;

        for (uint32_t n = values.start[item]; n < values.start[item + 1]; n++) {
            CappedValue pair = {cap, values.numbers[n]};
            uint32_t number = ids_find(&caps->seen, (Id){&pair, sizeof pair});

            if (number != ID_UNKNOWN && caps->counts[number] >= caps->rules->caps[cap].most)
                return false;
        }
    }
    return true;
}

void cap_counts_mark_barred(CapCounts *caps)
{
    for (uint32_t number = 0; number < caps->seen.count; number++) {
        const CappedValue *pair = ids_get(&caps->seen, number).bytes;
        const Cap *cap = &caps->rules->caps[pair->cap];

        host_allow_cancel_at(number);
        if (caps->counts[number] == cap->most) {
            column_index_mark(cap->column, (ValueRange){pair->value, pair->value + 1},
                              caps->barred);
            caps->counts[number] = MARKED;
        }
    }
}
