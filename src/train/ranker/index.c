#include "train/ranker/index.h"

#include "retrievers/popularity/train/item_features.h"
#include "train/data/history_build.h"
#include "train/data/history_stats.h"
#include "train/ranker/orders.h"
#include "train/ranker/retriever_trainer.h"
#include "train/relations/link_graph.h"

DEFINE_RETRIEVER_ARRAY(RetrieverTrainer, retriever_trainers, trainer);

void open_retriever_states(IndexSource *source, const Archive *checkpoint)
{
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (retriever_trainers[id]->open_state)
            source->states[id] = retriever_trainers[id]->open_state(source, checkpoint);
}

void close_retriever_states(IndexSource *source, FILE *checkpoint)
{
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (retriever_trainers[id]->close_state)
            retriever_trainers[id]->close_state(source->states[id], checkpoint);
}

static void apply_network(RankerModel *model, const IndexUpdate *update, const Network *network)
{
    model->network = *network;
    for (RetrieverId id = RETRIEVER_COUNT; id-- > 0;)
        if (retriever_trainers[id]->apply_network)
            retriever_trainers[id]->apply_network(update, model);
}

void index_set_network(RankerModel *model, const Network *network)
{
    apply_network(model, nullptr, network);
}

RankerModel index_build(const IndexSource *source, double until, const Network *network)
{
    const RankerConstants *constants = &source->constants;
    History history = history_omit(
        source->history, (Omission){.behaviors = constants->noisy | constants->no_interest,
                                    .users = source->junk,
                                    .after = &until,
                                    .reloads = true});

    append_anonymous_orders(&history, source->history, source->junk, until);

    TrainingInput input = {source, until, &history};
    RankerModel model = {.shape = source->history->shape,
                         .constants = *constants,
                         .end = history_end(&history),
                         .tokens = source->tokens};

    for (RetrieverId id = RETRIEVER_COUNT; id-- > 0;) {
        const RetrieverTrainer *trainer = retriever_trainers[id];

        if (source->update && trainer->update)
            trainer->update(&input, source->update, &model);
        else if (trainer->fit)
            trainer->fit(&input, &model);
    }
    history_free(&history);
    apply_network(&model, source->update, network);
    return model;
}

void index_free(RankerModel *model)
{
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (retriever_trainers[id]->free)
            retriever_trainers[id]->free(model);
}

size_t index_memory(Shape shape, size_t events, size_t stride, int threads)
{
    /* Two rounds of vectors, their codes, the tables, and the lists of items. */
    size_t per_item = 9 * stride + TABLE_COUNT * sizeof(Float8) + 40;

    return events * sizeof(Event) + link_graph_memory(shape, events, threads) +
           item_features_memory(shape) + shape.items * per_item;
}
