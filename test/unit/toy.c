#include "toy.h"

#include <stdlib.h>

#include "train/embed/initialization.h"
#include "train/embed/stages/pretraining.h"
#include "train/embed/stages/stages.h"
#include "train/embed/stages/tuning.h"
#include "train/main/self_test/stage_kernels.h"
#include "train/relations/relation_build.h"
#include "util/host.h"

/* The model of the paper's text, from which the preset departs. */
#define AS_WRITTEN "preset=paper readout=relu loss=bpr degrees=per_behavior"

const ToyCase toy_cases[] = {
    {1, "preset=default"},
    {1, "dim=20 layers=2 neighbors=3 dropout=0.3"},
    {1, "dim=80 layers=1 neighbors=0"},
    {1, "preset=paper dim=16"},
    {1, AS_WRITTEN " dim=16"},
    {1, AS_WRITTEN " dropout=0"},
    {1, "dim=16 loss=bpr degrees=per_behavior decoder=rank_one"},
    {2, "dim=24"},
    {2, AS_WRITTEN},
    {3, "dim=24 prompt=add prompt_depth=deep"},
    {3, "dim=24 prompt=add prompt_depth=shallow"},
    {3, "dim=24 prompt=concat prompt_depth=deep"},
    {3, "dim=24 prompt=concat prompt_depth=shallow"},
    {3, "dim=24 prompt=projection prompt_depth=deep"},
    {3, "dim=24 prompt=projection prompt_depth=shallow"},
    {3, AS_WRITTEN " prompt=add"},
    {3, AS_WRITTEN " prompt=concat"},
    {3, AS_WRITTEN " prompt=projection"},
};
const size_t toy_case_count = LENGTH(toy_cases);

static Event toy_event(Shape shape, uint32_t user, uint64_t key)
{
    float place = random_unit(key, 0);
    uint32_t item = (uint32_t)(place * place * (float)(shape.items - 1));
    uint32_t liked = item / TOY_TASTES * TOY_TASTES + user % TOY_TASTES;

    return (Event){shape.timed ? random_below(key, 1, 20) : NO_TIME,
                   liked < shape.items - 1 && random_unit(key, 2) < 0.9f ? liked : item,
                   random_below(key, 3, shape.behaviors)};
}

History toy_history(Shape shape, uint32_t events_per_user, uint64_t seed)
{
    History history = {.shape = shape,
                       .start = NEW(uint32_t, shape.users + 1),
                       .events = NEW(Event, (size_t)2 * events_per_user * shape.users)};

    for (uint32_t user = 0; user < shape.users; user++) {
        uint64_t key = random_bits(seed, user);
        uint32_t count =
            user + 1 == shape.users ? 0 : 1 + random_below(key, 0, 2 * events_per_user);
        Event *events = history.events + history.start[user];

        for (uint32_t n = 0; n < count; n++)
            events[n] = toy_event(shape, user, random_bits(key, n + 1));
        history.start[user + 1] = history.start[user] + events_sort(events, count, shape.target);
    }
    return history;
}

Options parse_options_for_log(const char *settings, size_t event_count)
{
    char text[200];
    char *rest = NULL;
    Setting parsed[16];
    size_t count = 0;

    (void)snprintf(text, sizeof text, "%s", settings);
    for (char *name = strtok_r(text, " =", &rest); name; name = strtok_r(NULL, " =", &rest))
        parsed[count++] = (Setting){name, strtok_r(NULL, " ", &rest)};
    return options_parse(parsed, count, event_count);
}

Options toy_options(const char *settings)
{
    return parse_options_for_log(settings, 0);
}

static void shake(const EmbeddingModel *model, float *rows, size_t count, float bound)
{
    NoiseArgs noise = {(uint64_t)(rows == model->embeddings ? 0 : rows - model->weights + 1),
                       model->options->dim, bound, rows};

    device_map(model->device, KERNEL_add_noise, &noise, (uint32_t)count, model->width);
}

EmbeddingModel toy_model(const Device *device, const Options *options, const History *history)
{
    Options start = *options;
    EmbeddingModel model = model_new(device, &start, history->shape);
    const Layout *layout = &model.layout;
    size_t dim = options->dim;

    /* Singular vectors have no fixed sign, so devices could not be compared from them. */
    start.initialization = INITIALIZATION_XAVIER;
    initialize_model(&model, history);
    initialize_prompt(&model);
    model.options = options;
    shake(&model, model.embeddings, model.nodes, 1.0f);
    shake(&model, model.weights + layout->behaviors, model.shape.behaviors, 0.5f);
    shake(&model, model.weights + layout->prompt, 1, 0.2f);
    for (int layer = 0; layer < options->layers; layer++) {
        shake(&model, model.weights + layout->attention[layer], 2 * dim, 1.0f);
        for (Side side = 0; side < SIDES; side++) {
            float scalars[] = {0.2f * (float)layer, 0.8f, 0.6f - 0.2f * (float)side};

            shake(&model, model.weights + layout->readout[side][layer], dim, 0.2f);
            device_copy(device, ROW(model.weights + layout->gate[layer][side], 2, model.width),
                        scalars, sizeof scalars);
        }
    }
    device_copy(device, model.weights + layout->prompt + model.width, (float[]){1.2f, 0.7f},
                2 * sizeof(float));
    return model;
}

Objective *toy_objective(EmbeddingModel *model, const History *history, int stage)
{
    return create_stage_objective(model, history, stage);
}

Device get_exact_device(const Device *device)
{
    Device exact = *device;

    exact.is_host = false;
    return exact;
}

double relative_error(const float *actual, const float *expected, size_t count)
{
    double difference = 0;
    double size = 0;

    for (size_t n = 0; n < count; n++) {
        difference += pow((double)actual[n] - expected[n], 2);
        size += pow(expected[n], 2);
    }
    return difference == 0 ? 0 : sqrt(difference / size);
}

void toy_part_begin(ToyPart *part)
{
    part->file = open_memstream(&part->data, &part->size);
    archive_begin(part->file);
}

void toy_part_end(ToyPart *part)
{
    archive_end(part->file);
    (void)fclose(part->file);
    part->archive = archive_open(part->data, part->size);
}

void toy_part_free(ToyPart *part)
{
    free(part->data);
}

void toy_publish(ToyPart *part, const Trained *trained, Backtests *backtests)
{
    ToyPart weights;

    toy_part_begin(&weights);
    publish_weights(weights.file, trained, backtests);
    toy_part_end(&weights);
    toy_part_begin(part);
    publish_index(part->file, trained, &weights.archive);
    toy_part_end(part);
    toy_part_free(&weights);
}

Ranker *toy_ranker(const Archive *part, const History *history)
{
    RankerModel model = ranker_model_view(part);

    ranker_model_check(&model);
    ranker_model_use_history(&model, history);
    return ranker_new(&model);
}

void toy_train(const Device *device, const Options *options, const History *history,
               ToyPart parts[4])
{
    Split split = split_choose(history, (NegativeBehaviors){}, options);

    toy_part_begin(&parts[0]);
    relations_build_all(parts[0].file, history, options->neighbors);
    toy_part_end(&parts[0]);
    for (int stage = 1; stage <= 3; stage++) {
        toy_part_begin(&parts[stage]);
        run_stage(&(StageInput){device, options, history, &split, &parts[0].archive,
                                &parts[1].archive, &parts[2].archive, parts[stage].file},
                  stage);
        toy_part_end(&parts[stage]);
    }

    ToyPart vectors = parts[3];
    Trained trained = {options, history, .split = &split, .vectors = &vectors.archive,
                       .device = device};
    Backtests backtests;

    toy_publish(&parts[3], &trained, &backtests);
    toy_part_free(&vectors);
    split_free(&split);
}
