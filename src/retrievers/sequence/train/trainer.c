/*
 * An item's vector is its spectral vector plus a learned offset. At each cutoff, the spectral
 * vectors follow the new events, and training goes on from the cutoff before.
 */
#include "retrievers/embeddings/train/fold_in.h"
#include "retrievers/embeddings/train/index_clusters.h"
#include "retrievers/sequence/train/optimization.h"
#include "retrievers/sequence/train/schedule.h"
#include "train/data/history_stats.h"
#include "train/embed/spectral.h"
#include "train/ranker/retriever_trainer.h"
#include "util/copy.h"

constexpr int FIRST_SPECTRAL_ROUNDS = 4;
constexpr int LATER_SPECTRAL_ROUNDS = 2;

typedef struct {
    uint32_t item_count;
    uint32_t fit_count;
    SpectralBasis basis; /* its width is 0 if the model gets no encoder */
    float *offsets;      /* [item_count × width] */
    float *parameters;
    ClusterState clusters;
} EncoderState;

static float *read_floats(const Archive *checkpoint, const char *name, size_t count)
{
    return copy_array(archive_exact(checkpoint, name, sizeof(float), count), count, sizeof(float));
}

static void *open_state(const IndexSource *source, const Archive *checkpoint)
{
    EncoderState *state = NEW(EncoderState, 1);
    int width = checkpoint
                    ? *(const int *)archive_exact(checkpoint, "sequence.width", sizeof width, 1)
                    : choose_encoder_width(source->history, source->options);
    size_t float_count = (size_t)source->history->shape.items * width;

    state->item_count = source->history->shape.items;
    state->basis.width = width;
    state->clusters = open_cluster_state(checkpoint, "sequence.clusters", state->item_count);
    if (width > 0 && checkpoint) {
        state->fit_count = source->cutoff_count;
        state->basis.items = read_floats(checkpoint, "sequence.basis", float_count);
        state->offsets = read_floats(checkpoint, "sequence.offsets", float_count);
        state->parameters =
            read_floats(checkpoint, "sequence.parameters", get_encoder_layout(width).count);
    } else if (width > 0) {
        state->basis.items = NEW(float, float_count);
        state->offsets = NEW(float, float_count);
        state->parameters =
            initialize_encoder_parameters(width, random_key(source->options->seed, "encoder"));
    }
    return state;
}

static void close_state(void *opaque, FILE *checkpoint)
{
    EncoderState *state = opaque;
    size_t float_count = (size_t)state->item_count * state->basis.width;

    if (checkpoint)
        archive_put(checkpoint, "sequence.width", &state->basis.width, sizeof(int), 1);
    if (checkpoint && state->basis.width > 0) {
        archive_put(checkpoint, "sequence.basis", state->basis.items, sizeof(float), float_count);
        archive_put(checkpoint, "sequence.offsets", state->offsets, sizeof(float), float_count);
        archive_put(checkpoint, "sequence.parameters", state->parameters, sizeof(float),
                    get_encoder_layout(state->basis.width).count);
    }
    close_cluster_state(&state->clusters, checkpoint);
    host_free(state->basis.items);
    host_free(state->offsets);
    host_free(state->parameters);
    host_free(state);
}

/*
 * An item that the basis lacks gets its vector from the paper's stages, and noise in the other
 * columns. The noise lets a group of new items take a direction of its own.
 */
static void seed_basis(const TrainingInput *input, EncoderState *state)
{
    const Vectors *trained = &input->source->vectors;
    uint32_t *counts = count_by_item(input->history, EVERY_BEHAVIOR);
    uint64_t key = random_key(input->source->options->seed, "sequence basis");
    int width = state->basis.width;
    int trained_columns = state->fit_count == 0 ? MIN((int)trained->dim, width) : 0;

#pragma omp parallel for
    for (uint32_t item = 0; item < state->item_count; item++) {
        float *row = ROW(state->basis.items, item, width);
        float scale = sqrtf((float)counts[item] / (float)history_size(input->history));

        if (row_dot(row, row, width) > 0)
            continue;
        for (int column = 0; column < width; column++)
            row[column] = scale * (2 * random_unit(key, (uint64_t)item * width + column) - 1);
        for (int column = 0; column < trained_columns; column++)
            row[column] += scale * (float)width * get_item_vector(trained, item)[column];
    }
    host_free(counts);
}

static void normalize_row(float *row, int width)
{
    float inverse_length;

    activate_forward(&(ActivateArgs){.unit = true, .rows = row, .inverse_length = &inverse_length},
                     0, width, nullptr);
}

/* Without the first singular vector, which all items share. It is zero for an item without events.
 */
static void get_spectral_vector(const SpectralBasis *basis, uint32_t item, float *vector)
{
    const float *row = ROW(basis->items, item, basis->width);
    float leading = row_dot(row, basis->leading, basis->width);

    for (int column = 0; column < basis->width; column++)
        vector[column] = row[column] - leading * basis->leading[column];
    normalize_row(vector, basis->width);
}

static EncoderSchedule plan_training(const TrainingInput *input, const EncoderState *state)
{
    const IndexSource *source = input->source;

    return (EncoderSchedule){
        .device = source->device,
        .width = state->basis.width,
        .batch_rows = count_batch_rows(source->history),
        .step_count = count_fit_steps(source->history, source->options, state->fit_count,
                                      source->cutoff_count),
        .key =
            random_bits(random_key(source->options->seed, "sequence samples"), state->fit_count)};
}

/* Returns the trained vectors, and keeps their offsets for the next cutoff. */
static float *train_vectors(const TrainingInput *input, EncoderState *state)
{
    int width = state->basis.width;
    EncoderSchedule schedule = plan_training(input, state);
    Sampler sampler = open_sampler(input->history, &input->source->constants);
    float *vectors = NEW(float, (size_t)state->item_count *width);

#pragma omp parallel for
    for (uint32_t item = 0; item < state->item_count; item++) {
        float *vector = ROW(vectors, item, width);

        get_spectral_vector(&state->basis, item, vector);
        for (int column = 0; column < width; column++)
            vector[column] += ROW(state->offsets, item, width)[column];
        normalize_row(vector, width);
    }
    optimize_encoder(&schedule, &sampler, state->parameters, vectors);
    close_sampler(&sampler);
#pragma omp parallel for
    for (uint32_t item = 0; item < state->item_count; item++) {
        float *offset = ROW(state->offsets, item, width);

        get_spectral_vector(&state->basis, item, offset);
        for (int column = 0; column < width; column++)
            offset[column] = ROW(vectors, item, width)[column] - offset[column];
    }
    return vectors;
}

/* Adds the events after `trained_until` and the catalog's tokens to `items`, which it frees. */
static void set_part(const TrainingInput *input, const float *parameters, const float *items,
                     uint32_t width, double trained_until, RankerModel *model)
{
    Vectors vectors = {.dim = width, .stride = width, .items = items};

    vectors.items = fold_in(vectors, trained_until, input->history,
                            input->source->attributes ? &model->tokens.of_item : nullptr);
    model->sequence.index.vectors = vectors;
    model->sequence.parameters =
        copy_array(parameters, get_encoder_layout(width).count, sizeof *parameters);
    host_free(items);
}

static void fit_part(const TrainingInput *input, RankerModel *model)
{
    EncoderState *state = input->source->states[RETRIEVER_sequence];

    if (state->basis.width == 0 || history_size(input->history) == 0)
        return;
    seed_basis(input, state);
    refine_spectral_basis(input->source->device, input->history,
                          state->fit_count == 0 ? FIRST_SPECTRAL_ROUNDS : LATER_SPECTRAL_ROUNDS,
                          &state->basis);

    float *vectors = train_vectors(input, state);

    state->fit_count++;
    set_part(input, state->parameters, vectors, (uint32_t)state->basis.width, INFINITY, model);
    build_clusters(model, &model->sequence.index, &state->clusters);
}

static void update_part(const TrainingInput *input, const IndexUpdate *update, RankerModel *model)
{
    const SequenceModel *trained = &update->trained.sequence;
    uint32_t width = trained->index.vectors.stride;

    if (!trained->parameters)
        return;

    float *items = copy_padded_array(trained->index.vectors.items, update->trained.shape.items,
                                     model->shape.items, width * sizeof *items);

    set_part(input, trained->parameters, items, width, input->source->trained_until, model);
    restore_trained_vectors(update, &trained->index.vectors, &model->sequence.index.vectors);
    update_clusters(update, &trained->index, model, &model->sequence.index);
}

static void free_part(RankerModel *model)
{
    host_free(model->sequence.parameters);
    host_free(model->sequence.index.vectors.items);
    free_clusters(&model->sequence.index);
}

const RetrieverTrainer sequence_trainer = {.open_state = open_state,
                                           .close_state = close_state,
                                           .fit = fit_part,
                                           .update = update_part,
                                           .free = free_part};
