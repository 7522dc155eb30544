#include "train/ranker/weights.h"

#include "format/sequence_shape.h"
#include "retrievers/popularity/train/item_features.h"
#include "train/ranker/constants.h"
#include "util/host.h"

static bool is_zero(const void *floats, size_t bytes)
{
    for (size_t n = 0; n < bytes / sizeof(float); n++)
        if (((const float *)floats)[n] != 0)
            return false;
    return true;
}

Network view_network(const Weights *weights)
{
    Network network = {0};

    if (!is_zero(weights->output, sizeof weights->output))
        network = (Network){.bias = weights->bias, .output = weights->output, .block_count = 1};
    for (FeatureGroup group = 0; group < GROUP_COUNT; group++) {
        const GroupWeights *group_weights = &weights->of[group];

        if (network.bias && !is_zero(group_weights->hidden, sizeof group_weights->hidden))
            network.hidden[group] = &group_weights->hidden;
        if (network.hidden[group] ||
            !is_zero(&group_weights->linear, sizeof group_weights->linear)) {
            network.linear[group] = &group_weights->linear;
            network.groups |= GROUP_BIT(group);
        }
    }
    return network;
}

Weights *create_prior_weights(const RankerConstants *constants, uint32_t behaviors,
                              const double *conversions)
{
    Weights *weights = NEW(Weights, 1);
    GroupWeights *of = weights->of;

    of[GROUP_affinity].linear = *FLOAT8_OF([WEIGH_BY_RANK] = 1, [WEIGH_BY_COUNT] = 1);
    of[GROUP_sequence_scores].linear = *FLOAT8_OF(
        [PREDICT_LATER_PURCHASE] = 1, [SEQUENCE_NEXT_IN_SESSION] = 1, [PREDICT_REST_OF_BASKET] = 1);
    of[GROUP_link_strength].linear[WEIGH_BY_COUNT] = 0.15f;
    of[GROUP_link_recent_sum].linear[LINK_STRENGTH] = 0.15f;
    of[GROUP_bought_links].linear[LINK_STRENGTH] = 0.05f;
    of[GROUP_two_hop_links].linear[LINK_STRENGTH] = 0.05f;
    of[GROUP_basket_sum].linear[LINK_STRENGTH] = 0.4f;
    of[GROUP_token_cosine].linear = *FLOAT8_OF([WEIGH_BY_RANK] = 0.3f, [WEIGH_BY_COUNT] = 0.3f);
    of[GROUP_own_weights].linear = *FLOAT8_OF([WEIGH_EVENLY] = 4, [WEIGH_BY_COUNT] = 2);
    of[GROUP_own_recency].linear = *FLOAT8_OF([RECENCY_AGE] = -0.25f, [RECENCY_FADED_FAST] = 1.2f,
                                              [RECENCY_FADED_MEDIUM] = 0.4f);
    of[GROUP_own_classes].linear[CLASS_TARGET] = 2;
    of[GROUP_item_counts].linear[COUNT_TREND] = 0.5f;
    of[GROUP_item_life].linear[LIFE_NEW] = 0.5f;
    for (uint32_t behavior = 0; behavior < behaviors; behavior++) {
        float log_lift = (float)log(conversions[behavior] / DEFAULT_CONVERSION);

        if (constants->no_interest >> behavior & 1)
            of[GROUP_BEHAVIOR + behavior].linear[EVENTS_PENDING] = -0.5f;
        else
            of[GROUP_BEHAVIOR + behavior].linear[EVENTS_NEWEST] =
                log_lift < 0 ? 1.5f * log_lift : log_lift / 3;
    }
    return weights;
}
