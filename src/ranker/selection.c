/*
 * Chooses a list. It is made of tiers: each takes the best of a round of candidates from the items
 * that are left. Nothing that shapes a tier depends on k or skip, so every page is a slice of the
 * same list. Tiers follow one another until the page is full or no item is left.
 */
#include "ranker/selection.h"

#include "ranker/caps.h"
#include "ranker/exclusions.h"
#include "ranker/reasons.h"
#include "ranker/tier.h"
#include "util/copy.h"
#include "util/host.h"

/* The default list then needs one tier. */
constexpr uint32_t FIRST_TIER_LENGTH = 10;

/* A tier's length is this multiple of the list before it. More would overshoot the page further. */
constexpr uint32_t TIER_GROWTH = 3;

/* Reading the stock of so many items in one scan costs as much as looking one up. */
constexpr uint32_t ROWS_PER_LOOKUP = 64;

typedef struct {
    ItemList shown_items; /* count toward the caps, as if they led the list */
    uint32_t first_tier_length;
    SearchWidth search_width; /* unless the rules need the full search */
} ListSettings;

static constexpr ListSettings DEFAULT_SETTINGS = {.first_tier_length = FIRST_TIER_LENGTH,
                                                  .search_width = SEARCH_TUNED};

typedef struct {
    Ranker *ranker;
    uint32_t skip;
    uint32_t end; /* the length of the list up to the end of the page */
    Ranked *page;
    ItemRelation *relations; /* of the page's entries */
    CapCounts caps;
    const StockReader *stock; /* nullptr once the filter holds only items in stock */

    uint32_t length; /* with the skipped entries */
    uint32_t sold_out;
    float last_score;
} Selection;

static uint32_t get_page_length(const Selection *selection)
{
    return selection->length - MIN(selection->skip, selection->length);
}

static void append_entry(Selection *selection, Scored entry)
{
    /* A later tier can find an item that an earlier one missed, but scores must not rise. */
    selection->last_score = MIN(entry.score, selection->last_score);
    if (selection->length >= selection->skip)
        selection->page[get_page_length(selection)] =
            (Ranked){entry.item, selection->last_score, nullptr};
    selection->length++;
    cap_counts_add(&selection->caps, entry.item);
}

/* Appends the sorted candidates that pass the caps and are in stock, up to the length `end`. */
static void append_candidates(Selection *selection, Scored *run, uint32_t count, uint32_t end)
{
    const StockReader *stock = selection->stock;
    bool *in_stock = NEW(bool, count);
    uint32_t allowed = 0;

    for (uint32_t n = 0; n < count; n++)
        if (cap_counts_allow(&selection->caps, run[n].item))
            run[allowed++] = run[n];
    for (uint32_t n = 0, checked = 0; n < allowed && selection->length < end; n++) {
        host_allow_cancel_at(n);
        if (stock && n == checked) {
            checked = stock->prefers_batches ? allowed : MIN(allowed, n + end - selection->length);
            stock->look_up(stock->state, run + n, checked - n, in_stock + n);
        }
        item_filter_block(&selection->ranker->filter, run[n].item);
        if (!cap_counts_allow(&selection->caps, run[n].item))
            continue;
        if (stock && !in_stock[n])
            selection->sold_out++;
        else
            append_entry(selection, run[n]);
    }
    host_free(in_stock);
}

static void append_tier(Selection *selection, const Tier *tier)
{
    Scored *order = copy_array(tier->candidates, tier->count, sizeof *order);
    uint32_t first = get_page_length(selection);
    uint32_t end = selection->length + MIN(tier->max_entries, selection->end - selection->length);

    for (uint32_t done = 0, run = 0; done < tier->depth && selection->length < end; done += run) {
        uint32_t missing = end - selection->length;

        /* A few extra candidates usually avoid a second lookup of stock. */
        run = MIN(MAX(missing + missing / 4 + 2, done), tier->depth - done);
        top_sort(order + done, tier->count - done, run);
        append_candidates(selection, order + done, run, end);
    }
    tier_get_relations(tier, selection->ranker, selection->page + first,
                       get_page_length(selection) - first, selection->relations + first);
    host_free(order);
}

/* Blocks the items that the next tier could not use: those over a cap, or out of stock. */
static void narrow_filter(Selection *selection)
{
    ItemFilter *filter = &selection->ranker->filter;

    if (selection->caps.barred) {
        cap_counts_mark_barred(&selection->caps);
        item_filter_drop(filter, selection->caps.barred);
    }
    if (selection->stock &&
        MIN(selection->sold_out, filter->count) > filter->items / ROWS_PER_LOOKUP) {
        item_filter_keep(filter, selection->stock->read_all(selection->stock->state));
        selection->stock = nullptr;
        selection->sold_out = 0;
    }
}

/* Caps, boosts and many sold-out items all bring up items from far below the best. */
static bool needs_full_search(const Selection *selection, const ListRules *rules)
{
    return rules->cap_count > 0 || rules->boost_count > 0 ||
           selection->sold_out >= FIRST_TIER_LENGTH / 2;
}

static uint32_t select_list(Ranker *ranker, const ListRules *rules, ListSettings settings,
                            uint32_t k, Ranked *page, ItemRelation *relations)
{
    uint32_t items = ranker->filter.items;

    if (k == 0 || rules->skip >= ranker->filter.count)
        return 0;

    Boosts boosts = boosts_new(rules, items);
    Selection selection = {.ranker = ranker,
                           .skip = rules->skip,
                           .end = rules->skip + MIN(k, items),
                           .page = page,
                           .relations = relations,
                           .caps = cap_counts_new(rules, items),
                           .stock = rules->stock,
                           .last_score = INFINITY};

    for (size_t n = 0; n < settings.shown_items.count; n++)
        cap_counts_add(&selection.caps, settings.shown_items.items[n]);
    while (selection.length < selection.end && ranker->filter.count > 0) {
        uint32_t size =
            MAX(settings.first_tier_length, TIER_GROWTH * selection.length + selection.sold_out);
        Tier tier =
            score_tier(ranker, &boosts, MIN(size, items),
                       needs_full_search(&selection, rules) ? SEARCH_FULL : settings.search_width);

        append_tier(&selection, &tier);
        tier_free(&tier);
        if (selection.length < selection.end)
            narrow_filter(&selection);
    }
    cap_counts_free(&selection.caps);
    boosts_free(&boosts);
    return get_page_length(&selection);
}

uint32_t select_recommendations(Ranker *ranker, const ListRules *rules, uint32_t k, Ranked *top)
{
    ItemFilter eligible = item_filter_new(ranker->filter.items);
    ItemRelation *relations = NEW(ItemRelation, MIN(k, eligible.items));

    item_filter_copy(&eligible, &ranker->filter);
    k = select_list(ranker, rules, DEFAULT_SETTINGS, k, top, relations);
    set_reasons(ranker, &eligible, (Page){top, relations, k, rules->skip});
    item_filter_free(&eligible);
    host_free(relations);
    return k;
}

uint32_t select_exploration_items(Ranker *ranker, const ListRules *rules, const uint64_t *items,
                                  uint32_t k, Ranked *top)
{
    ListSettings settings = {.first_tier_length = EXPLORATION_BLOCK_SIZE,
                             .search_width = SEARCH_COARSE};
    ItemFilter saved_filter = item_filter_new(ranker->filter.items);
    ItemRelation *relations = NEW(ItemRelation, MIN(k, saved_filter.items));

    item_filter_copy(&saved_filter, &ranker->filter);
    item_filter_keep(&ranker->filter, items);
    k = select_list(ranker, rules, settings, k, top, relations);
    item_filter_copy(&ranker->filter, &saved_filter);
    item_filter_free(&saved_filter);
    host_free(relations);
    return k;
}

uint32_t ranker_recommend(Ranker *ranker, const UserContext *context,
                          const Restrictions *restrictions, uint32_t k, Ranked *top)
{
    ranker_begin_list(ranker, context, restrictions);
    return select_recommendations(ranker, &restrictions->rules, k, top);
}

uint32_t ranker_similar(Ranker *ranker, uint32_t item, const Restrictions *restrictions, uint32_t k,
                        Ranked *top)
{
    return ranker_similar_unless_rejected(ranker, item, &(UserContext){.user = NO_USER},
                                          restrictions, k, top);
}

uint32_t ranker_similar_unless_rejected(Ranker *ranker, uint32_t item, const UserContext *context,
                                        const Restrictions *restrictions, uint32_t k, Ranked *top)
{
    if (item >= ranker->model.shape.items)
        return 0;
    item_filter_set(&ranker->filter, &(UserContext){.user = NO_USER}, restrictions);
    block_product(ranker, restrictions->variants, item);
    block_products(ranker, restrictions->variants, restrictions->hidden);
    block_basket_and_rejections(ranker, context, restrictions->variants);
    if (!ranker_set_item(ranker, item))
        return 0;

    ItemRelation *relations = NEW(ItemRelation, MIN(k, ranker->filter.items));
    ListSettings settings = DEFAULT_SETTINGS;

    settings.shown_items = (ItemList){&item, 1};
    k = select_list(ranker, &restrictions->rules, settings, k, top, relations);
    host_free(relations);
    for (uint32_t n = 0; n < k; n++)
        top[n].reason = "similar";
    return k;
}
