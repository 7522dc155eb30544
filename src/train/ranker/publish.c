#include "train/ranker/publish.h"

#include "format/configuration.h"
#include "retrievers/tokens/train/item_tokens.h"
#include "train/data/accounts.h"
#include "train/ranker/search_tuning.h"
#include "util/copy.h"

/* What both steps read. The history counts the catalog's items too, which follow its own. */
typedef struct {
    History history;
    ItemAttributes attributes;
    Split split; /* borrows its arrays */
    IndexSource source;
} PublishInput;

/* The items that only the catalog knows get rows of zeros. */
static void load_vectors(IndexSource *source, const Trained *trained, const char *users,
                         const char *items)
{
    Shape shape = trained->history->shape;
    size_t count;
    const float *rows = archive_array(trained->vectors, items, sizeof(float), &count);
    size_t stride = count / shape.items;

    source->vectors = (Vectors){
        .dim = (uint32_t)trained->options->dim,
        .stride = (uint32_t)stride,
        .users = archive_exact(trained->vectors, users, stride * sizeof(float), shape.users),
        .items = copy_padded_array(rows, shape.items, source->history->shape.items,
                                   stride * sizeof *rows)};
}

static void load_history(PublishInput *input, const Trained *trained)
{
    *input = (PublishInput){.history = *trained->history};
    input->source = (IndexSource){.history = &input->history, .time_unit = trained->time_unit};
    if (trained->catalog) {
        input->attributes =
            item_attributes_view(trained->catalog, MAX(item_attributes_count(trained->catalog),
                                                       input->history.shape.items));
        item_attributes_check(&input->attributes);
        input->history.shape.items = input->attributes.items;
        input->source.attributes = &input->attributes;
        input->source.tokens = item_tokens_build(&input->attributes);
    }
}

static void open_publish_input(PublishInput *input, const Trained *trained)
{
    load_history(input, trained);
    input->source.constants.noisy =
        *(const uint32_t *)archive_exact(trained->vectors, "noisy", sizeof(uint32_t), 1);
    input->split = *trained->split;
    input->split.seen.shape = input->history.shape;
    input->source.options = trained->options;
    input->source.device = trained->device;
    input->source.cutoff_count = MAX(input->split.cuts.periods, 1);
    input->source.junk = input->split.junk;
    input->source.users = open_history_attributes(trained->names);
    input->source.trained_until = input->split.marks ? INFINITY : input->split.cuts.times[0];
}

static void close_publish_input(PublishInput *input)
{
    host_free(input->source.vectors.items);
    host_free(input->source.users.rows);
    item_tokens_free(&input->source.tokens);
}

void publish_weights(FILE *file, const Trained *trained, Backtests *backtests)
{
    PublishInput input;

    open_publish_input(&input, trained);
    load_vectors(&input.source, trained, "user.seen_vector", "item.seen_vector");
    open_retriever_states(&input.source, nullptr);

    Replay replay = run_replay(input.source, &input.split, trained->options);
    Network network = view_network(replay.weights);

    ranker_weights_put(file, &replay.constants, &network);
    segment_weights_put(file, &replay.segment_weights);
    close_retriever_states(&input.source, file);
    *backtests = replay.backtests;
    host_free(replay.weights);
    close_publish_input(&input);
}

void publish_index(FILE *file, const Trained *trained, const Archive *weights)
{
    PublishInput input;
    Network network;

    open_publish_input(&input, trained);
    load_vectors(&input.source, trained, "user.vector",
                 input.source.trained_until == INFINITY ? "item.vector" : "item.seen_vector");
    ranker_weights_view(weights, &input.source.constants, &network);
    open_retriever_states(&input.source, weights);

    RankerModel model = index_build(&input.source, INFINITY, &network);

    model.search_fractions = tune_search_fractions(&model, &input.history, input.source.junk);
    close_retriever_states(&input.source, nullptr);
    ranker_model_put(file, &model);
    index_free(&model);
    close_publish_input(&input);
}

void publish_refresh(FILE *file, const Trained *now, const RankerModel *model,
                     const History *before)
{
    PublishInput input;

    load_history(&input, now);
    if (model->shape.users > input.history.shape.users ||
        model->shape.items > input.history.shape.items || model->shape.items < before->shape.items)
        archive_corrupt("shape");

    IndexUpdate update = index_update_new(model, before, &input.history, &input.source.tokens);

    input.source.junk = accounts_find_junk(&input.history, now->negative.no_interest);
    input.source.constants = model->constants;
    input.source.vectors = copy_trained_vectors(&update, input.history.shape);
    input.source.trained_until = model->end;
    input.source.update = &update;
    if (!get_configuration(&model->constants)->folds_in_events)
        fold_in_new_items(&update, &input.history, input.source.vectors);

    RankerModel refreshed = index_build(&input.source, INFINITY, &model->network);

    fold_in_new_users(&update, &input.history, refreshed.embeddings.vectors);
    refreshed.search_fractions = model->search_fractions;
    ranker_model_put(file, &refreshed);
    index_free(&refreshed);
    index_update_free(&update);
    host_free(input.source.junk);
    host_free(input.source.vectors.users);
    close_publish_input(&input);
}
