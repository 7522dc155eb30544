/*
 * Three lists are merged from rank 1 on: the pins, the user's list of rare items, and the user's
 * ordinary list. The last two do not depend on their lengths, so the merged list does not either.
 */
#include "ranker/merchandising.h"

#include <math.h>
#include <string.h>

#include "ranker/caps.h"
#include "ranker/scoring.h"
#include "ranker/selection.h"
#include "util/host.h"
#include "util/random.h"

constexpr uint32_t QUARTILE_SAMPLE_SIZE = 1024;

static float get_log_users(const RankerModel *model, uint32_t item)
{
    return (*get_item_features(&model->popularity, TABLE_COUNTS, item))[COUNT_LOG_USERS];
}

uint64_t *find_rare_items(const RankerModel *model)
{
    uint32_t item_count = model->shape.items;
    uint32_t sample_size = MIN(item_count, QUARTILE_SAMPLE_SIZE);
    uint64_t *rare_items = NEW(uint64_t, bitset_words(item_count));
    Scored sample[QUARTILE_SAMPLE_SIZE];

    for (uint32_t n = 0; n < sample_size; n++)
        sample[n] = (Scored){n, -get_log_users(model, (uint64_t)n * item_count / sample_size)};

    float max_log_users = -sample[top_sort(sample, sample_size, sample_size / 4 + 1) - 1].score;

    for (uint32_t item = 0; item < item_count; item++)
        if (get_log_users(model, item) <= max_log_users)
            bitset_add(rare_items, item);
    return rare_items;
}

/* The start of one of the merged lists. */
typedef struct {
    Ranked *entries;
    uint32_t count;
    uint32_t next;
    bool is_complete; /* no further item is eligible */
} Input;

typedef struct {
    const Merchandising *merchandising;
    const Pin *pins; /* the eligible ones, each item once */
    uint32_t pin_count;
    Input ordinary;
    Input rare;
    CapCounts caps;
    uint64_t *used_items;
} Merge;

/* A pin ignores the user's events, but not the shop's restrictions or the basket. */
static uint32_t select_pins(Ranker *ranker, const UserContext *context,
                            const Restrictions *restrictions, const Merchandising *merchandising,
                            Pin *pins)
{
    ItemFilter *filter = &ranker->filter;
    const StockReader *stock = restrictions->rules.stock;
    Scored *items = NEW(Scored, merchandising->pin_count);
    bool *in_stock = NEW(bool, merchandising->pin_count);
    uint32_t count = 0;
    uint32_t kept = 0;

    item_filter_set(filter, &(UserContext){.user = NO_USER},
                    &(Restrictions){.among = restrictions->among,
                                    .exclude = restrictions->exclude,
                                    .allowed = restrictions->allowed});
    for (size_t n = 0; n < context->basket.count; n++)
        item_filter_block(filter, context->basket.items[n]);
    for (uint32_t n = 0; n < merchandising->pin_count; n++) {
        Pin pin = merchandising->pins[n];

        if (pin.item < filter->items && item_filter_passes(filter, pin.item)) {
            item_filter_block(filter, pin.item);
            items[count].item = pin.item;
            pins[count++] = pin;
        }
    }
    if (stock && count > 0)
        stock->look_up(stock->state, items, count, in_stock);
    for (uint32_t n = 0; n < count; n++)
        if (!stock || in_stock[n])
            pins[kept++] = pins[n];
    host_free(items);
    host_free(in_stock);
    return kept;
}

static Input read_ordinary_list(Ranker *ranker, const ListRules *rules, uint64_t min_length)
{
    uint32_t length = (uint32_t)MIN(min_length, ranker->model.shape.items);
    Input input = {.entries = NEW(Ranked, length)};

    input.count = select_recommendations(ranker, rules, length, input.entries);
    input.is_complete = input.count < length || length >= ranker->model.shape.items;
    return input;
}

static void shuffle_block(Ranked *entries, uint32_t count, uint64_t seed)
{
    Scored order[EXPLORATION_BLOCK_SIZE];
    Ranked block[EXPLORATION_BLOCK_SIZE];

    for (uint32_t n = 0; n < count; n++) {
        block[n] = entries[n];
        order[n] = (Scored){n, random_unit(seed, entries[n].item)};
    }
    top_sort(order, count, count);
    for (uint32_t n = 0; n < count; n++)
        entries[n] = (Ranked){block[order[n].item].item, 0, "exploration"};
}

static Input read_rare_list(Ranker *ranker, const ListRules *rules,
                            const Merchandising *merchandising, uint64_t min_length)
{
    if (merchandising->explore_fraction == 0)
        return (Input){.is_complete = true};

    /* Whole blocks, since a partial one would be shuffled differently. */
    uint32_t length =
        (uint32_t)MIN((min_length / EXPLORATION_BLOCK_SIZE + 1) * EXPLORATION_BLOCK_SIZE,
                      ranker->model.shape.items);
    Input input = {.entries = NEW(Ranked, length)};

    input.count =
        select_exploration_items(ranker, rules, merchandising->rare_items, length, input.entries);
    input.is_complete = input.count < length || length >= ranker->model.shape.items;
    for (uint32_t first = 0; first < input.count; first += EXPLORATION_BLOCK_SIZE)
        shuffle_block(input.entries + first, MIN(input.count - first, EXPLORATION_BLOCK_SIZE),
                      merchandising->explore_seed);
    return input;
}

/* Advances to the input's next entry that the merged list may hold, or returns nullptr. */
static const Ranked *peek_entry(const Merge *merge, Input *input)
{
    for (; input->next < input->count; input->next++) {
        const Ranked *entry = &input->entries[input->next];

        if (!bitset_has(merge->used_items, entry->item) &&
            cap_counts_allow(&merge->caps, entry->item))
            return entry;
    }
    return nullptr;
}

static void use_item(Merge *merge, uint32_t item)
{
    bitset_add(merge->used_items, item);
    cap_counts_add(&merge->caps, item);
}

/* How many of the first `rank` entries explore. The factor undoes the rounding of a float. */
static uint32_t count_exploration_slots(float fraction, uint32_t rank)
{
    return (uint32_t)((double)fraction * (1 + 1e-6) * rank);
}

/* Returns the list's length, which is at most `end`, or UINT32_MAX if an input was too short. */
static uint32_t merge_lists(Merge *merge, uint32_t end, Ranked *list)
{
    uint32_t pin = 0;
    uint32_t explored = 0;

    for (uint32_t n = 0; n < merge->pin_count; n++)
        use_item(merge, merge->pins[n].item);
    for (uint32_t n = 0; n < end; n++) {
        const Ranked *ordinary = peek_entry(merge, &merge->ordinary);
        bool explores =
            explored < count_exploration_slots(merge->merchandising->explore_fraction, n + 1);
        const Ranked *rare = explores ? peek_entry(merge, &merge->rare) : nullptr;

        host_allow_cancel_at(n);
        if ((!ordinary && !merge->ordinary.is_complete) ||
            (explores && !rare && !merge->rare.is_complete))
            return UINT32_MAX;
        /* A pin past the end of a short list follows that end. */
        if (pin < merge->pin_count && (merge->pins[pin].rank <= n + 1 || !ordinary)) {
            list[n] = (Ranked){merge->pins[pin++].item, 0, "pinned"};
        } else if (rare || ordinary) {
            list[n] = rare ? *rare : *ordinary;
            explored += explores;
            use_item(merge, list[n].item);
        } else {
            return n;
        }
        /* An inserted entry takes the score of the one that it displaces, so scores never rise. */
        list[n].score = ordinary ? ordinary->score : n > 0 ? list[n - 1].score : 0;
    }
    return end;
}

uint32_t recommend_with_merchandising(Ranker *ranker, const UserContext *context,
                                      const Restrictions *restrictions,
                                      const Merchandising *merchandising, uint32_t k, Ranked *top)
{
    uint32_t item_count = ranker->model.shape.items;
    uint32_t skip = restrictions->rules.skip;

    if (merchandising->pin_count == 0 && merchandising->explore_fraction == 0)
        return ranker_recommend(ranker, context, restrictions, k, top);
    if (skip >= item_count)
        return 0;

    uint32_t end = skip + MIN(k, item_count - skip);
    uint32_t count = UINT32_MAX;
    Ranked *list = NEW(Ranked, end);
    Pin *pins = NEW(Pin, merchandising->pin_count);
    uint32_t pin_count = select_pins(ranker, context, restrictions, merchandising, pins);
    uint32_t slot_count = count_exploration_slots(merchandising->explore_fraction, end);
    ListRules rules = restrictions->rules;

    rules.skip = 0;
    for (uint64_t growth = 1; count == UINT32_MAX; growth *= 2) {
        Merge merge = {merchandising, pins, pin_count, .caps = cap_counts_new(&rules, item_count),
                       .used_items = NEW(uint64_t, bitset_words(item_count))};

        ranker_begin_list(ranker, context, restrictions);
        merge.rare = read_rare_list(ranker, &rules, merchandising, growth * slot_count);
        merge.ordinary = read_ordinary_list(ranker, &rules, growth * end);
        count = merge_lists(&merge, end, list);
        host_free(merge.ordinary.entries);
        host_free(merge.rare.entries);
        cap_counts_free(&merge.caps);
        host_free(merge.used_items);
    }
    count -= MIN(skip, count);
    memcpy(top, list + skip, count * sizeof *top);
    host_free(list);
    host_free(pins);
    return count;
}
