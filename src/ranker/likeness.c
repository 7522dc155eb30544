/*
 * Unlike the fitted network, likeness gives nothing for being a best seller. It subtracts for
 * sharing orders, as complements do and alternatives do not.
 */
#include "ranker/likeness.h"

#include <math.h>

#include "retrievers/tokens/serve.h"

static const Float8 for_affinity = {1};
static const Float8 for_shared_users = {0.1f};
static const Float8 for_shared_tokens = {0.25f};
static const Float8 for_shared_orders = {-0.09f};

static const Network by_all_evidence = {GROUP_BIT(GROUP_affinity) | GROUP_BIT(GROUP_link_sum) |
                                            GROUP_BIT(GROUP_token_cosine) |
                                            GROUP_BIT(GROUP_basket_sum),
                                        .linear = {[GROUP_affinity] = &for_affinity,
                                                   [GROUP_link_sum] = &for_shared_users,
                                                   [GROUP_token_cosine] = &for_shared_tokens,
                                                   [GROUP_basket_sum] = &for_shared_orders}};

/* The weight of the attributes' cosine, beside the score by events. */
constexpr float ATTRIBUTE_WEIGHT = 2;
/* The score by events has half of its weight when the rarer item has this many users. */
constexpr float HALF_WEIGHT_USERS = 30;

/* From 0 to 1. The events of a few users are mostly chance. */
static float get_event_reliability(const PopularityModel *model, uint32_t first, uint32_t second)
{
    float log_users = fminf((*get_item_features(model, TABLE_COUNTS, first))[COUNT_LOG_USERS],
                            (*get_item_features(model, TABLE_COUNTS, second))[COUNT_LOG_USERS]);
    float users = exp2f(fminf(fmaxf(log_users, 0), 32)) - 1;

    return users / (users + HALF_WEIGHT_USERS);
}

void score_likeness(const Ranker *ranker, Scored *scores)
{
    const ItemBatch *batch = &ranker->batch;
    const TokenState *tokens = get_token_state(ranker);

    network_score(&by_all_evidence, ranker, scores, nullptr);
    if (!ranker->model.constants.likeness_by_attributes || tokens->token_count == 0)
        return;
    for (uint32_t row = 0; row < batch->count; row++)
        scores[row].score = ATTRIBUTE_WEIGHT * tokens->sums[row].cosine[WEIGH_EVENLY] +
                            scores[row].score * get_event_reliability(&ranker->model.popularity,
                                                                      ranker->profile.items[0].item,
                                                                      batch->list[row].item);
}
