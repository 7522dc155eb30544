/* The stored shape of the ranker's network: any supported width scores, and others are refused. */
#include <string.h>

#include "check.h"
#include "market.h"
#include "ranker/scoring.h"
#include "util/host.h"

constexpr uint32_t LIST_LENGTH = 20;

typedef struct {
    HiddenWeights hidden[GROUP_COUNT][MAX_HIDDEN_BLOCKS];
    float bias[MAX_HIDDEN_BLOCKS][HIDDEN_UNITS];
    float output[MAX_HIDDEN_BLOCKS][HIDDEN_UNITS];
} WideWeights;

/* The same function, with unit n moved to block n % block_count and zeros elsewhere. */
static Network widen_network(Network network, uint32_t block_count, WideWeights *wide)
{
    memset(wide, 0, sizeof *wide);
    for (uint32_t unit = 0; unit < HIDDEN_UNITS; unit++) {
        uint32_t block = unit % block_count;

        wide->bias[block][unit] = network.bias[unit];
        wide->output[block][unit] = network.output[unit];
        for (FeatureGroup group = 0; group < GROUP_COUNT; group++)
            for (int feature = 0; network.hidden[group] && feature < SIMD_WIDTH; feature++)
                wide->hidden[group][block][feature][unit] = (*network.hidden[group])[feature][unit];
    }
    for (FeatureGroup group = 0; group < GROUP_COUNT; group++)
        network.hidden[group] = network.hidden[group] ? wide->hidden[group] : nullptr;
    network.bias = (const float *)wide->bias;
    network.output = (const float *)wide->output;
    network.block_count = block_count;
    return network;
}

static void write_weights(ToyPart *part, const RankerConstants *constants, const Network *network)
{
    toy_part_begin(part);
    ranker_weights_put(part->file, constants, network);
    toy_part_end(part);
}

static void test_width(Ranker *ranker, const UserContext *context, uint32_t block_count)
{
    static WideWeights wide_weights;
    Network fitted = ranker->model.network;
    Network wide = widen_network(fitted, block_count, &wide_weights);
    Ranked expected[LIST_LENGTH];
    Ranked actual[LIST_LENGTH];
    RankerConstants constants;
    ToyPart part;
    bool equal =
        ranker_recommend(ranker, context, &(Restrictions){}, LIST_LENGTH, expected) == LIST_LENGTH;

    write_weights(&part, &ranker->model.constants, &wide);
    ranker_weights_view(&part.archive, &constants, &ranker->model.network);
    ranker_weights_check(&constants, &ranker->model.network);
    equal &= ranker->model.network.block_count == block_count;
    ranker_recommend(ranker, context, &(Restrictions){}, LIST_LENGTH, actual);
    for (uint32_t rank = 0; rank < LIST_LENGTH; rank++)
        equal &= fabsf(actual[rank].score - expected[rank].score) < 1e-4f;
    check(equal, "a stored network of %u hidden units gives the expected scores",
          block_count * HIDDEN_UNITS);
    ranker->model.network = fitted;
    toy_part_free(&part);
}

static void view_weights(void *archive)
{
    ranker_weights_view(archive, &(RankerConstants){}, &(Network){});
}

/* Adds `increment` to one number of the stored shape. */
static void test_unsupported_shape(const RankerModel *model, size_t index, uint32_t increment,
                                   const char *description)
{
    ToyPart part;

    write_weights(&part, &model->constants, &model->network);
    ((uint32_t *)archive_exact(&part.archive, "network.shape", sizeof(uint32_t), 3))[index] +=
        increment;
    check(check_raises(SQLSTATE_UNSUPPORTED, view_weights, &part.archive),
          "a network with %s is refused", description);
    toy_part_free(&part);
}

int main(void)
{
    History history = market_history(300, 4);
    UserContext context = get_user_context(&history, 1);
    Published published;

    market_publish(&published, &history, (MarketSetup){.settings = "cases=300"});
    for (uint32_t block_count = 1; block_count <= MAX_HIDDEN_BLOCKS; block_count++)
        test_width(published.ranker, &context, block_count);
    test_unsupported_shape(&published.ranker->model, 0, 1, "an unknown feature group");
    test_unsupported_shape(&published.ranker->model, 1, SIMD_WIDTH, "wider feature groups");
    test_unsupported_shape(&published.ranker->model, 2, 1, "a partial block");
    test_unsupported_shape(&published.ranker->model, 2, MAX_HIDDEN_BLOCKS * HIDDEN_UNITS,
                           "too many hidden units");
    published_free(&published);
    history_free(&history);
    return check_done();
}
