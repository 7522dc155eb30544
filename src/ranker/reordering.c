#include "ranker/reordering.h"

#include <math.h>
#include <string.h>

#include "ranker/boosts.h"
#include "ranker/reasons.h"
#include "util/copy.h"
#include "util/host.h"

/* Alternatives move only within blocks of this size, so that they remain alternatives. */
constexpr uint32_t REORDER_BLOCK_SIZE = 30;
/* The weight, beside likeness, of what the user's events add to an item's log odds. */
constexpr float PREFERENCE_WEIGHT = 0.2f;

void rerank_items(Ranker *ranker, const UserContext *context, const ListRules *rules,
                  const Scored *items, uint32_t count, Ranked *list)
{
    Scored *scores = copy_array(items, count, sizeof *items);
    Scored *order = NEW(Scored, count); /* by index, so that ties keep the given order */
    ItemRelation *relations = NEW(ItemRelation, 2 * (size_t)count);
    ItemRelation *sorted_relations = relations + count;
    ItemFilter eligible = item_filter_new(ranker->filter.items);
    Boosts boosts = boosts_new(rules, eligible.items);
    UserContext user = get_scoring_context(context);

    ranker_set_user(ranker, &user);
    score_range(ranker, scores, 0, count, relations);
    boosts_apply(&boosts, scores, count);
    for (uint32_t n = 0; n < count; n++) {
        order[n] = (Scored){n, scores[n].score + items[n].score};
        item_filter_admit(&eligible, items[n].item);
    }
    top_sort(order, count, count);
    for (uint32_t n = 0; n < count; n++) {
        list[n] = (Ranked){items[order[n].item].item, order[n].score, nullptr};
        sorted_relations[n] = relations[order[n].item];
    }
    set_reasons(ranker, &eligible, (Page){list, sorted_relations, count, 0});
    boosts_free(&boosts);
    item_filter_free(&eligible);
    host_free(scores);
    host_free(order);
    host_free(relations);
}

static void add_model_scores(Ranker *ranker, const UserContext *context, float weight, Ranked *list,
                             uint32_t count)
{
    Scored *scores = NEW(Scored, count);

    for (uint32_t n = 0; n < count; n++)
        scores[n].item = list[n].item;
    ranker_set_user(ranker, context);
    score_items(ranker, scores, count);
    for (uint32_t n = 0; n < count; n++)
        list[n].score += weight * scores[n].score;
    host_free(scores);
}

/* Returns the last score. No score of the block exceeds `max_score`. */
static float sort_block(Ranked *entries, uint32_t count, float max_score)
{
    Scored block[REORDER_BLOCK_SIZE];

    for (uint32_t n = 0; n < count; n++)
        block[n] = (Scored){entries[n].item, entries[n].score};
    top_sort(block, count, count);
    for (uint32_t n = 0; n < count; n++) {
        max_score = fminf(block[n].score, max_score);
        entries[n] = (Ranked){block[n].item, max_score, entries[n].reason};
    }
    return max_score;
}

uint32_t list_similar_for_user(Ranker *ranker, uint32_t item, const UserContext *context,
                               const Restrictions *restrictions, uint32_t k, Ranked *top)
{
    uint32_t item_count = ranker->model.shape.items;
    uint32_t skip = restrictions->rules.skip;
    Restrictions unpaged = *restrictions;

    if (get_scoring_context(context).count == 0)
        return ranker_similar_unless_rejected(ranker, item, context, restrictions, k, top);
    if (skip >= item_count)
        return 0;

    uint32_t block_count = (skip + MIN(k, item_count) - 1) / REORDER_BLOCK_SIZE + 1;
    Ranked *list = NEW(Ranked, (size_t)block_count * REORDER_BLOCK_SIZE);
    float max_score = INFINITY;

    unpaged.rules.skip = 0;

    uint32_t count = ranker_similar_unless_rejected(ranker, item, context, &unpaged,
                                                    block_count * REORDER_BLOCK_SIZE, list);

    /* The difference leaves out popularity, which has no part in being an alternative. */
    add_model_scores(ranker, context, PREFERENCE_WEIGHT, list, count);
    if (!ranker->configuration->fixed_network)
        add_model_scores(ranker, &(UserContext){.user = NO_USER}, -PREFERENCE_WEIGHT, list, count);
    for (uint32_t first = 0; first < count; first += REORDER_BLOCK_SIZE)
        max_score = sort_block(list + first, MIN(count - first, REORDER_BLOCK_SIZE), max_score);
    count = MIN(count - MIN(skip, count), k);
    if (count > 0)
        memcpy(top, list + skip, count * sizeof *top);
    host_free(list);
    return count;
}
