/*
 * dump DIRECTORY [cuda]
 *
 * Runs one step of each stage on small random graphs, and writes one archive per case for the
 * PyTorch version to check. Arrays are float32 unless said otherwise, without padding. Nodes are
 * the users followed by the items. S is a side (0 users, 1 items), L a layer and B a behavior.
 *
 *   settings (text), stage (int32)
 *   shape, history.start, event.history; users.B.*, incoming.B.*, outgoing.B.* (as stored)
 *   hidden               uint8 [users × items]: the pairs hidden in this step
 *   positive.user, positive.item   uint32 nodes
 *   negative             uint32 nodes [positives × negatives]: each positive's; one for BPR
 *   decoder.user, .item, .negative (nodes), .behavior   uint32 (stage 1)
 *   dropout              [layers × nodes × behaviors × dim]: the factor on r (stage 1)
 *   h [nodes × dim], loss [1]
 *
 * Parameters, each with NAME.gradient where the stage trains it:
 *
 *   embeddings [nodes × dim]      behaviors [behaviors × dim]
 *   gate.L.S [2 × dim]: for x, for r      scalars.L.S: the bias, c for neighbors, c for the node
 *   attention.L [dim × 2 × dim]: W_in is [:, 0, :] and W_out is [:, 1, :]
 *   readout.S.L [dim × dim]       prompt [dim]       concat: a₁, a₂
 *
 * The archives sequenceWIDTH hold one pass of the sequence encoder: windows (EventWindow),
 * predictions and targets (uint32), parameters and vectors with their gradients, queries, and loss.
 *
 * Conventions that the equations leave open:
 *
 *   - In `default`, an edge of R_b weighs (1 + min(k, 1023) / 4)^-½, and degrees sum the weights.
 *     k of the user's b edges are strictly newer. The temperature is 0.2.
 *   - Hiding removes a pair from every behavior's R̂, in both directions, and changes no degree and
 *     no relation graph. The incoming graph is cut per row by itself.
 *   - Without neighbors the gate stays, and r is c₂ times the node's own row.
 *   - leaky_relu has slope 0.01. Losses are means over the positives. The softmax is over the
 *     positive and all its negatives, whichever they are.
 *   - The cross-entropy is summed over the edges and their negatives, and divided by twice the
 *     number of edges. A negative that is an edge of that behavior adds nothing.
 *   - A row shorter than 1e-9 stays zero under the unit readout and passes no gradient.
 *   - In stages 2 and 3 the history stands for the denoised graph. The prompt acts on every node.
 */
#include <limits.h>

#include "../unit/toy.h"
#include "device/cpu/cpu.h"
#include "device/cuda_loader.h"
#include "train/embed/stages/pretraining.h"
#include "train/embed/stages/tuning.h"
#include "train/main/self_test/encoder_sample.h"
#include "train/relations/relation_build.h"
#include "util/host.h"

#define STEP 0

typedef struct {
    FILE *file;
    const EmbeddingModel *model;
} Dump;

/* The first `columns` of each row. */
static void put_rows(const Dump *dump, const char *name, const float *matrix, size_t rows,
                     size_t columns)
{
    size_t width = rows > 1 ? (size_t)dump->model->width : columns;
    float *copy = device_download(dump->model->device, matrix, rows * width);

    for (size_t row = 0; row < rows; row++)
        memmove(ROW(copy, row, columns), ROW(copy, row, width), columns * sizeof(float));
    archive_put(dump->file, name, copy, sizeof(float), rows * columns);
    host_free(copy);
}

static void *fetch(const Dump *dump, const void *on_device, size_t count, size_t size)
{
    void *copy = host_alloc(count, size);

    device_copy(dump->model->device, copy, on_device, count * size);
    return copy;
}

static void put_nodes(const Dump *dump, const char *name, const uint32_t *nodes, size_t count)
{
    uint32_t *copy = fetch(dump, nodes, count, sizeof *nodes);

    archive_put(dump->file, name, copy, sizeof *copy, count);
    host_free(copy);
}

static void put_weight(const Dump *dump, ArchiveName name, size_t offset, size_t rows,
                       size_t columns, bool trained)
{
    put_rows(dump, name.text, dump->model->weights + offset, rows, columns);
    if (trained)
        put_rows(dump, archive_name("%s.gradient", name.text).text, dump->model->gradients + offset,
                 rows, columns);
}

static void put_parameters(const Dump *dump, const Objective *objective, int stage)
{
    const EmbeddingModel *model = dump->model;
    const Layout *at = &model->layout;
    size_t dim = model->options->dim;
    size_t width = model->width;

    put_rows(dump, "embeddings", model->embeddings, model->nodes, dim);
    if (stage == 1)
        put_rows(dump, "embeddings.gradient", objective->parameters[1].gradient, model->nodes, dim);
    for (int layer = 0; layer < model->options->layers; layer++) {
        put_weight(dump, archive_name("attention.%d", layer), at->attention[layer], 2 * dim, dim,
                   stage == 1);
        for (int side = 0; side < SIDES; side++) {
            size_t gate = at->gate[layer][side];

            put_weight(dump, archive_name("gate.%d.%d", layer, side), gate, 2, dim, stage == 1);
            put_weight(dump, archive_name("scalars.%d.%d", layer, side), gate + GATE_SCALARS(width),
                       1, 3, stage == 1);
            put_weight(dump, archive_name("readout.%d.%d", side, layer), at->readout[side][layer],
                       dim, dim, stage < 3);
        }
    }
    put_weight(dump, archive_name("behaviors"), at->behaviors, model->shape.behaviors, dim,
               stage == 1);
    put_weight(dump, archive_name("prompt"), at->prompt, 1, dim, stage == 3);
    put_weight(dump, archive_name("concat"), at->prompt + width, 1, 2,
               stage == 3 && model->options->prompt == PROMPT_CONCAT);
}

static void put_shared_negatives(const Dump *dump, const RankingLoss *ranking)
{
    uint32_t groups = ranking->batches.fold_group[STEP + 1];
    size_t row_bytes = SHARED_NEGATIVES * sizeof(uint32_t);
    uint32_t *group_edge = fetch(dump, ranking->batches.group_edge, groups + 1, sizeof(uint32_t));
    uint32_t *of_tile = fetch(dump, ranking->negative, tiles_of(groups), row_bytes);
    uint32_t *of_edge = host_alloc(group_edge[groups], row_bytes);

    for (uint32_t group = 0; group < groups; group++)
        for (uint32_t edge = group_edge[group]; edge < group_edge[group + 1]; edge++)
            memcpy(ROW(of_edge, edge, SHARED_NEGATIVES),
                   ROW(of_tile, group / TILE_GROUPS, SHARED_NEGATIVES), row_bytes);
    archive_put(dump->file, "negative", of_edge, row_bytes, group_edge[groups]);
    host_free(group_edge);
    host_free(of_tile);
    host_free(of_edge);
}

static void put_batch(const Dump *dump, const RankingLoss *ranking, const Readout *readout,
                      Folds folds)
{
    const EmbeddingModel *model = dump->model;
    Shape shape = model->shape;
    uint32_t positives = ranking->batches.fold_edge[STEP + 1];
    uint8_t *hidden = NEW(uint8_t, (size_t)shape.users *shape.items);

    for (uint32_t user = 0; model->options->positives == POSITIVES_HIDDEN && user < shape.users;
         user++)
        for (uint32_t item = 0; item < shape.items; item++)
            ROW(hidden, user, shape.items)[item] = fold_of(folds, user, item) == STEP;
    archive_put(dump->file, "hidden", hidden, shape.items, shape.users);
    host_free(hidden);
    put_nodes(dump, "positive.user", ranking->batches.user, positives);
    put_nodes(dump, "positive.item", ranking->batches.item, positives);
    if (model->options->loss == LOSS_SOFTMAX)
        put_shared_negatives(dump, ranking);
    else
        put_nodes(dump, "negative", ranking->negative, positives);
    put_rows(dump, "h", readout->h, model->nodes, model->options->dim);
    put_rows(dump, "loss", model->loss, 1, 1);
}

static void put_decoder_sample(const Dump *dump, const Pretraining *pretraining)
{
    static const char *const names[PIECES] = {"decoder.user", "decoder.item", "decoder.negative",
                                              "decoder.behavior"};
    const Pairs *pairs = &pretraining->samples[STEP];
    Slot *slots =
        fetch(dump, pairs->slots, pairs->slot_count[SIDE_USERS] + pairs->slot_count[SIDE_ITEMS],
              sizeof(Slot));
    uint32_t *targets =
        fetch(dump, pretraining->decoder.targets, (size_t)PIECES * pairs->count, sizeof(uint32_t));

    for (uint32_t n = 0; n < PIECE_BEHAVIOR * pairs->count; n++)
        targets[n] = slots[targets[n]].node;
    for (int piece = 0; piece < PIECES; piece++)
        archive_put(dump->file, names[piece], ROW(targets, piece, pairs->count), sizeof(uint32_t),
                    pairs->count);
    host_free(slots);
    host_free(targets);
}

static void put_dropout(const Dump *dump)
{
    const EmbeddingModel *model = dump->model;
    const Options *options = model->options;
    size_t count = (size_t)options->layers * model->nodes * model->shape.behaviors * options->dim;
    float *factors = NEW(float, count);
    float *next = factors;

    for (int layer = 0; layer < options->layers; layer++) {
        uint64_t key = random_bits(model_key(model, "dropout", STEP), layer);

        for (uint32_t node = 0; node < model->nodes; node++)
            for (uint32_t behavior = 0; behavior < model->shape.behaviors; behavior++)
                for (int k = 0; k < options->dim; k++)
                    *next++ = dropout_factor(dropout_key_at(key, node, behavior), k,
                                             (float)options->dropout);
    }
    archive_put(dump->file, "dropout", factors, sizeof(float), count);
    host_free(factors);
}

static void dump_case(FILE *file, const Device *device, ToyCase toy, uint64_t seed)
{
    Options options = toy_options(toy.settings);
    History history = toy_history((Shape){300, 45, 3, seed % 3, seed % 4 != 0}, 8, seed);
    Device exact = get_exact_device(device);
    EmbeddingModel model = toy_model(&exact, &options, &history);
    Objective *objective = toy_objective(&model, &history, toy.stage);
    Dump dump = {file, &model};

    objective_differentiate(objective, STEP);
    archive_begin(file);
    archive_put(file, "settings", toy.settings, 1, strlen(toy.settings));
    archive_put(file, "stage", &toy.stage, sizeof toy.stage, 1);
    history_put(file, &history);
    relations_build_all(file, &history, options.neighbors);
    put_parameters(&dump, objective, toy.stage);
    if (toy.stage == 1) {
        const Pretraining *pretraining = (Pretraining *)objective;
        EncoderPass pass = get_training_pass(pretraining, STEP);

        /* The backward pass has overwritten h. */
        encoder_forward(&pretraining->encoder, &pass);
        readout_forward(&model, &pretraining->encoder.readout);
        put_batch(&dump, &pretraining->ranking, &pretraining->encoder.readout, pretraining->folds);
        put_decoder_sample(&dump, pretraining);
        put_dropout(&dump);
    } else {
        const Tuning *tuning = (Tuning *)objective;

        put_batch(&dump, &tuning->ranking, &tuning->readout, tuning->folds);
    }
    archive_end(file);
    objective_free(objective);
    model_free(&model);
    history_free(&history);
}

static void write_device_array(FILE *file, const Device *device, const char *name,
                               const void *array, size_t bytes)
{
    char *copy = NEW(char, bytes);

    device_copy(device, copy, array, bytes);
    archive_put(file, name, copy, 1, bytes);
    host_free(copy);
}

static void dump_sequence_encoder(FILE *file, const Device *device, int width)
{
    History history = toy_history((Shape){100, 300, 3, 2, 1}, 80, width);
    Arena arena = {.device = device};
    SequencePass pass = differentiate_sample_encoder(&arena, &history, width);
    size_t parameter_bytes = get_encoder_layout(width).count * sizeof(float);
    size_t row_bytes = width * sizeof(float);
    size_t rows = pass.batch.rows;

    archive_begin(file);
    write_device_array(file, device, "windows", pass.batch.windows, rows * sizeof(EventWindow));
    write_device_array(file, device, "predictions", pass.batch.predictions,
                       rows * sizeof(uint32_t));
    write_device_array(file, device, "targets", pass.batch.targets, rows * sizeof(uint32_t));
    write_device_array(file, device, "parameters", pass.parameters, parameter_bytes);
    write_device_array(file, device, "parameters.gradient", pass.parameter_gradient,
                       parameter_bytes);
    write_device_array(file, device, "vectors", pass.vectors, pass.item_count * row_bytes);
    write_device_array(file, device, "vectors.gradient", pass.vector_gradient,
                       pass.item_count * row_bytes);
    write_device_array(file, device, "queries", pass.queries, rows * row_bytes);
    write_device_array(file, device, "loss", pass.loss, sizeof(float));
    archive_end(file);
    arena_release(&arena);
    history_free(&history);
}

static FILE *create_file(const char *directory, const char *prefix, size_t number)
{
    char path[PATH_MAX];

    (void)snprintf(path, sizeof path, "%s/%s%03zu", directory, prefix, number);

    FILE *file = fopen(path, "wb");

    if (!file)
        host_fail(SQLSTATE_IO, "", "could not create %s", path);
    return file;
}

int main(int count, char **arguments)
{
    Fault reason = {.text = "usage: dump DIRECTORY [cuda]"};
    const Device *device = count == 2 ? get_cpu_device() : NULL;

    if (count == 3)
        device = cuda_load(&reason);
    if (!device)
        host_fail(SQLSTATE_DEVICE, "", "%s", reason.text);
    for (size_t n = 0; n < toy_case_count; n++) {
        FILE *file = create_file(arguments[1], "case", n);

        dump_case(file, device, toy_cases[n], n + 1);
        (void)fclose(file);
    }
    for (int width = 16; width <= 128; width *= 2) {
        FILE *file = create_file(arguments[1], "sequence", width);

        dump_sequence_encoder(file, device, width);
        (void)fclose(file);
    }
    return 0;
}
