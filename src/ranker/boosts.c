#include "ranker/boosts.h"

#include <math.h>
#include <string.h>

#include "util/bitset.h"
#include "util/host.h"

#define MIDDLE_LEVEL (BOOST_LEVELS / 2)

/* Items by the logarithm of their boost. A level that none has may lack its bitset. */
typedef struct {
    BoostGroup at[BOOST_LEVELS];
} Levels;

/* Only a factor of one has the middle level. */
static int level_of(float factor)
{
    int doublings = (int)fminf(ceilf(fabsf(log2f(factor))), (int)MIDDLE_LEVEL);

    return factor > 1 ? MIDDLE_LEVEL + doublings : MIDDLE_LEVEL - doublings;
}

/* The bitset to which items with this gain are added. */
static uint64_t *join_group(BoostGroup *group, float gain, uint32_t items)
{
    if (!group->items)
        *group = (BoostGroup){NEW(uint64_t, bitset_words(items)), gain};
    group->gain = MAX(group->gain, gain);
    return group->items;
}

static void levels_free(Levels *levels)
{
    for (int level = 0; level < BOOST_LEVELS; level++)
        host_free(levels->at[level].items);
}

/* It is monotonic in `value`. A number that is not positive counts as zero. */
static float compute_factor(const Boost *boost, uint32_t value)
{
    if (boost->power == 0)
        return boost->factor;

    double number = decode_number_key(boost->column->kind, boost->column->keys[value]);
    double factor = boost->factor * pow(fmax(number, 0), boost->power);

    return (float)fmin(fmax(factor, 1 / LIMIT_BOOST), LIMIT_BOOST);
}

/* Returns the end of the run of values from `first` whose factors have the same level. */
static uint32_t find_level_end(const Boost *boost, uint32_t first)
{
    int level = level_of(compute_factor(boost, first));
    uint32_t low = first + 1;
    uint32_t high = boost->values.end;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (level_of(compute_factor(boost, middle)) == level)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_to_levels(const Boost *boost, Levels *levels, uint32_t items)
{
    for (ValueRange run = {.end = boost->values.first}; run.end < boost->values.end;) {
        run = (ValueRange){run.end, find_level_end(boost, run.end)};

        float factor = fmaxf(compute_factor(boost, run.first), compute_factor(boost, run.end - 1));

        host_allow_cancel();
        column_index_mark(boost->column, run,
                          join_group(&levels->at[level_of(factor)], logf(factor), items));
    }
}

/* By the boosts of one column. An item with several of its values goes by the largest. */
static Levels levels_of_column(const Boost *first, const Boost *end, uint32_t items)
{
    Levels levels = {0};
    uint64_t *taken = NEW(uint64_t, bitset_words(items));

    for (const Boost *boost = first; boost < end; boost++)
        add_to_levels(boost, &levels, items);
    for (int level = BOOST_LEVELS - 1; level >= 0; level--)
        if (levels.at[level].items) {
            bitset_subtract(levels.at[level].items, taken, items);
            bitset_unite(taken, levels.at[level].items, items);
        }
    bitset_invert(taken, items);
    bitset_unite(join_group(&levels.at[MIDDLE_LEVEL], 0, items), taken, items);
    host_free(taken);
    return levels;
}

/* Factors multiply, so levels add. It frees both arguments. */
static Levels levels_added(Levels *first, Levels *second, uint32_t items)
{
    Levels sum = {0};
    uint64_t *both = NEW(uint64_t, bitset_words(items));

    for (int a = 0; a < BOOST_LEVELS; a++)
        for (int b = 0; first->at[a].items && b < BOOST_LEVELS; b++) {
            int level = MAX(MIN(a + b - MIDDLE_LEVEL, BOOST_LEVELS - 1), 0);

            if (!second->at[b].items)
                continue;
            host_allow_cancel();
            memcpy(both, first->at[a].items, bitset_words(items) * sizeof *both);
            bitset_intersect(both, second->at[b].items, items);
            bitset_unite(join_group(&sum.at[level], first->at[a].gain + second->at[b].gain, items),
                         both, items);
        }
    host_free(both);
    levels_free(first);
    levels_free(second);
    return sum;
}

/* Returns the end of the boosts that have the column of `first`. */
static const Boost *find_column_end(const Boosts *boosts, const Boost *first)
{
    const Boost *end = first;

    while (end < boosts->boosts + boosts->boost_count && end->column == first->column)
        end++;
    return end;
}

Boosts boosts_new(const ListRules *rules, uint32_t items)
{
    Boosts boosts = {.boosts = rules->boosts, .boost_count = rules->boost_count};
    Levels levels = {0};

    if (rules->boost_count == 0)
        return boosts;
    for (const Boost *first = boosts.boosts, *end; first < boosts.boosts + boosts.boost_count;
         first = end) {
        end = find_column_end(&boosts, first);

        Levels column_levels = levels_of_column(first, end, items);

        levels =
            first == boosts.boosts ? column_levels : levels_added(&levels, &column_levels, items);
    }
    for (int level = BOOST_LEVELS - 1; level >= 0; level--)
        if (levels.at[level].items)
            boosts.groups[boosts.group_count++] = levels.at[level];
    return boosts;
}

void boosts_free(Boosts *boosts)
{
    for (uint32_t group = 0; group < boosts->group_count; group++)
        host_free(boosts->groups[group].items);
}

/* Returns the first boost whose range ends after `value`. */
static const Boost *find_boost(const Boost *low, const Boost *high, uint32_t value)
{
    while (low < high) {
        const Boost *middle = low + (high - low) / 2;

        if (middle->values.end <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* An item's values rise, so a range that holds several elements of an array counts once. */
static float compute_gain(const Boost *boost, const Boost *end, uint32_t item)
{
    NumberLists values = boost->column->values_of_item;
    float gain = 0;

    for (uint32_t n = values.start[item]; n < values.start[item + 1]; n++) {
        uint32_t value = values.numbers[n];

        for (boost = find_boost(boost, end, value); boost < end && boost->values.first <= value;
             boost++)
            gain += logf(compute_factor(boost, value));
    }
    return gain;
}

void boosts_apply(const Boosts *boosts, Scored *list, uint32_t count)
{
    if (boosts->boost_count == 0)
        return;
    for (const Boost *first = boosts->boosts, *end; first < boosts->boosts + boosts->boost_count;
         first = end) {
        end = find_column_end(boosts, first);
        host_allow_cancel();
        for (Scored *entry = list; entry < list + count; entry++)
            entry->score += compute_gain(first, end, entry->item);
    }
}
