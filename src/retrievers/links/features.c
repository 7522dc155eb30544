/* Sums the measures of the followed links for the items of a batch. */
#include <string.h>

#include "retrievers/links/serve.h"
#include "retrievers/row_features.h"

SIMD_INLINE void decode_link(const Link *link, Float8 *measures)
{
    const uint8_t *codes = link->measures;
    Int32x8 whole = {codes[0], codes[1], codes[2], codes[3],
                     codes[4], codes[5], codes[6], codes[7]};

    *measures = __builtin_convertvector(whole, Float8);
    *measures *= *measures;
    *measures *= *measures * (LINK_GAIN / (255.0f * 255 * 255 * 255));
}

constexpr uint32_t ITEM_HASH_COUNT = 8192;

/* Finds an item's row in the batch. Unlike `slots`, `has_hash` fits the first-level cache. */
typedef struct {
    const uint16_t *slots;
    uint8_t has_hash[ITEM_HASH_COUNT]; /* 1 at each item of the batch, modulo the size */
} BatchIndex;

/*
 * A bit for each of the next 64 links that may lead into the batch. Few do, and finding them first
 * avoids an unpredictable branch.
 */
SIMD_INLINE uint64_t find_matching_links(LinkSpan span, uint32_t first, const BatchIndex *batch)
{
    uint64_t matches = 0;

#pragma GCC unroll 4
    for (uint32_t n = MIN(span.count, first + 64); n > first; n--)
        matches = 2 * matches + batch->has_hash[span.links[n - 1].item % ITEM_HASH_COUNT];
    return matches;
}

typedef struct {
    LinkSpan span;
    uint32_t next; /* the first link that `matches` does not cover yet */
    uint64_t matches;
} LinkCursor;

/* Decodes the next match. `slot` is its row plus one, or 0 if only its hash matched. */
SIMD_INLINE bool read_next_link(LinkCursor *cursor, const BatchIndex *batch, uint32_t *slot,
                                Float8 *measures)
{
    for (; cursor->matches == 0; cursor->next += 64) {
        if (cursor->next >= cursor->span.count)
            return false;
        cursor->matches = find_matching_links(cursor->span, cursor->next, batch);
    }

    const Link *link =
        &cursor->span.links[cursor->next - 64 + (uint32_t)__builtin_ctzll(cursor->matches)];

    cursor->matches &= cursor->matches - 1;
    decode_link(link, measures);
    *slot = batch->slots[link->item];
    return true;
}

SIMD_INLINE void add_history_links(const HistoryItem *item, LinkSpan span, LinkSpan bought_span,
                                   const BatchIndex *batch, LinkSums *rows)
{
    LinkCursor cursor = {.span = span};
    Float8 measures;

    for (uint32_t slot; read_next_link(&cursor, batch, &slot, &measures);) {
        LinkSums *sums = &rows[slot];
        Float8 recent = measures * item->weights[WEIGH_BY_RANK];

        sums->strength += item->weights * measures[LINK_STRENGTH];
        sums->by_behavior += item->by_behavior * measures[LINK_STRENGTH];
        sums->sum += measures;
        sums->recent_sum += recent;
        apply_max(&sums->recent_largest, &recent);
    }
    cursor = (LinkCursor){.span = bought_span};
    for (uint32_t slot; read_next_link(&cursor, batch, &slot, &measures);)
        rows[slot].bought += measures * bought_span.weight;
}

SIMD_INLINE void add_two_hop_links(LinkSpan span, const BatchIndex *batch, LinkSums *rows)
{
    LinkCursor cursor = {.span = span};
    Float8 measures;

    for (uint32_t slot; read_next_link(&cursor, batch, &slot, &measures);)
        rows[slot].two_hop += measures * span.weight;
}

SIMD_INLINE void add_basket_links(LinkSpan span, const BatchIndex *batch, BasketSums *rows)
{
    LinkCursor cursor = {.span = span};
    Float8 measures;

    for (uint32_t slot; read_next_link(&cursor, batch, &slot, &measures);) {
        rows[slot].sum += measures;
        apply_max(&rows[slot].largest, &measures);
    }
}

SIMD_INLINE void add_all_links_simd(const Profile *profile, const BatchIndex *batch,
                                    LinkState *state)
{
    /* The history's links are in the cache, so the others can be fetched in the meantime. */
    for (uint32_t n = 0, source = 0; n < profile->count; n++) {
        for (; source * profile->count < (n + 1) * state->two_hop_count; source++)
            prefetch_span(state->two_hop_spans[source]);
        add_history_links(&profile->items[n], state->history_spans[n], state->bought_spans[n],
                          batch, state->sums);
    }
    for (uint32_t n = 0; n < state->two_hop_count; n++)
        add_two_hop_links(state->two_hop_spans[n], batch, state->sums);
    for (uint32_t n = 0; n < profile->basket_count; n++)
        add_basket_links(state->basket_spans[n], batch, state->basket_sums);
}

SIMD_DISPATCH(add_all_links, (const Profile *profile, const BatchIndex *batch, LinkState *state),
              (profile, batch, state))

GroupSet sum_batch_links(Ranker *ranker)
{
    LinkState *state = get_link_state(ranker);
    bool has_basket = ranker->profile.basket_count > 0;
    size_t slot_count = 1 + ranker->batch.count;
    BatchIndex batch = {.slots = ranker->slots};

    for (uint32_t row = 0; row < ranker->batch.count; row++)
        batch.has_hash[ranker->batch.list[row].item % ITEM_HASH_COUNT] = 1;
    memset(state->sums, 0, slot_count * sizeof *state->sums);
    if (has_basket)
        memset(state->basket_sums, 0, slot_count * sizeof *state->basket_sums);
    add_all_links(&ranker->profile, &batch, state);
    return has_basket ? 0 : GROUP_BIT(GROUP_basket_sum) | GROUP_BIT(GROUP_basket_largest);
}

/* Every link has a strength, so the member `any` tells whether a link leads to the row. */
#define LINK_FEATURES(group, array, member, any)                                                   \
    FEATURES(group)                                                                                \
    {                                                                                              \
        const LinkState *state = get_link_state(ranker);                                           \
                                                                                                   \
        (void)set_logarithms(values, &state->array[row + 1].member);                               \
        return (state->array[row + 1].any[LINK_STRENGTH] != 0) & !is_unlinked_row(ranker, row);    \
    }

LINK_FEATURES(link_strength, sums, strength, sum)
LINK_FEATURES(link_by_behavior, sums, by_behavior, sum)
LINK_FEATURES(link_sum, sums, sum, sum)
LINK_FEATURES(link_recent_sum, sums, recent_sum, sum)
LINK_FEATURES(link_recent_largest, sums, recent_largest, sum)
LINK_FEATURES(bought_links, sums, bought, bought)
LINK_FEATURES(two_hop_links, sums, two_hop, two_hop)
LINK_FEATURES(basket_sum, basket_sums, sum, sum)
LINK_FEATURES(basket_largest, basket_sums, largest, sum)

/* The basket's size, and the largest sum of links, which gives the other sums their scale. */
FEATURES(user_request)
{
    const Profile *profile = &ranker->profile;
    const LinkState *state = get_link_state(ranker);
    float strongest = state->two_hop_count > 0 ? state->two_hop_sources[0].score * 0x1p-22f : 0;

    return set_logarithms(
        values, &(Float8){profile->basket_count > 0, (float)profile->basket_count, strongest,
                          profile->basket_count == profile->count && profile->count > 0});
}

DEFINE_COMPUTE_FEATURES(dispatch_features, LINK_GROUPS)

void compute_link_features(const Ranker *ranker, FeatureGroup group, uint32_t first, uint32_t count,
                           FeatureColumn *column)
{
    dispatch_features(ranker, group, first, count, column);
}
