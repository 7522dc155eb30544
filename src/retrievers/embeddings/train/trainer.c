/* The paper's stages have trained the vectors. This brings them up to date and indexes them. */
#include "format/configuration.h"
#include "retrievers/embeddings/train/fold_in.h"
#include "retrievers/embeddings/train/index_clusters.h"
#include "train/ranker/retriever_trainer.h"

static bool folds_in_events(const RankerModel *model)
{
    return get_configuration(&model->constants)->folds_in_events;
}

static void set_vectors(const TrainingInput *input, RankerModel *model)
{
    const IndexSource *source = input->source;

    model->embeddings.vectors = source->vectors;
    if (folds_in_events(model))
        model->embeddings.vectors.items =
            fold_in(source->vectors, source->trained_until, input->history,
                    source->attributes ? &model->tokens.of_item : nullptr);
}

static void *open_state(const IndexSource *source, const Archive *checkpoint)
{
    ClusterState *state = NEW(ClusterState, 1);

    *state = open_cluster_state(checkpoint, "embeddings.clusters", source->history->shape.items);
    return state;
}

static void close_state(void *state, FILE *checkpoint)
{
    close_cluster_state(state, checkpoint);
    host_free(state);
}

static void fit_part(const TrainingInput *input, RankerModel *model)
{
    set_vectors(input, model);
    /* The replay makes only users' lists, and without a filter. */
    if (get_max_search_fraction(model, RETRIEVER_embeddings, 1) > 0 ||
        input->cutoff_time == INFINITY)
        build_clusters(model, &model->embeddings, input->source->states[RETRIEVER_embeddings]);
}

static void update_part(const TrainingInput *input, const IndexUpdate *update, RankerModel *model)
{
    set_vectors(input, model);
    if (folds_in_events(model))
        restore_trained_vectors(update, &update->trained.embeddings.vectors,
                                &model->embeddings.vectors);
    update_clusters(update, &update->trained.embeddings, model, &model->embeddings);
}

static void free_part(RankerModel *model)
{
    if (folds_in_events(model))
        host_free(model->embeddings.vectors.items);
    free_clusters(&model->embeddings);
}

const RetrieverTrainer embeddings_trainer = {.open_state = open_state,
                                             .close_state = close_state,
                                             .fit = fit_part,
                                             .update = update_part,
                                             .free = free_part};
