#include "train/embed/stages/denoise.h"

#include "train/embed/layers/decoder.h"
#include "util/host.h"

#define NO_PASS UINT8_MAX

static uint8_t *assign_passes(const History *history, Folds folds, uint32_t folds_per_pass,
                              bool hides)
{
    uint8_t *pass_of_pair = NEW(uint8_t, history_size(history));

#pragma omp parallel for schedule(dynamic, 512)
    for (uint32_t user = 0; user < history->shape.users; user++)
        for (uint32_t n = history->start[user]; n < history->start[user + 1]; n++) {
            Event event = history->events[n];

            if (event.behavior == history->shape.target)
                pass_of_pair[n] = NO_PASS;
            else if (hides)
                pass_of_pair[n] = (uint8_t)(fold_of(folds, user, event.item) / folds_per_pass);
        }
    return pass_of_pair;
}

float *compute_edge_probabilities(const Encoder *encoder, Folds folds, uint32_t folds_per_pass,
                                  const History *history)
{
    const EmbeddingModel *model = encoder->model;
    bool hides = model->options->positives == POSITIVES_HIDDEN;
    uint32_t pass_count = hides ? (folds.count + folds_per_pass - 1) / folds_per_pass : 1;
    uint32_t first_folds = hides ? (1u << folds_per_pass) - 1 : 0;
    uint32_t count = history_size(history);
    Arena arena = {model->device, NULL};
    Pairs pairs = pairs_of_events(&arena, model, history);
    Decoder decoder = decoder_new(&arena, encoder, &pairs, 1, false);
    const uint8_t *pass_of_pair =
        arena_adopt(&arena, assign_passes(history, folds, folds_per_pass, hides), count, 1);
    float *probability = NEW(float, count);
    float *on_device = model->device->is_host ? probability : arena_matrix(&arena, count, 1);

    decoder_select(&decoder, &pairs);
    for (uint32_t pass_index = 0; pass_index < pass_count && readout_rows(&decoder.readout) > 0;
         pass_index++) {
        encoder_forward(encoder,
                        &(EncoderPass){.hidden = first_folds << pass_index * folds_per_pass,
                                       .slots = &decoder.readout});
        decoder_predict(&decoder, pass_of_pair, pass_index, on_device);
    }
    decoder_select(&decoder, NULL);
    if (on_device != probability)
        device_copy(model->device, probability, on_device, count * sizeof(float));
    arena_release(&arena);
    return probability;
}
