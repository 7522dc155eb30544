/*
 * The encoder's forward and backward pass on a device. For a window with events e and a prompt p:
 *
 *   mean_m = unit(Σ_e exp(attention_m · inputs_e) vector_e)
 *   query  = Σ_m mix_pm mean_m + relu([mean_1 ‖ … ‖ mean_4] hidden_weights + prompt_p)
 * output_weights loss   = −log softmax(SCORE_SCALE · query · vector_target), among the targets of
 * the row's group
 */
#ifndef DPT_RETRIEVERS_SEQUENCE_TRAIN_GRADIENT_H
#define DPT_RETRIEVERS_SEQUENCE_TRAIN_GRADIENT_H

#include "device/device.h"
#include "retrievers/sequence/train/samples.h"

constexpr float SCORE_SCALE = 8;

/* All arrays are on the device. */
typedef struct {
    const Device *device;
    int width;
    uint32_t item_count;
    SequenceBatch batch;

    float *parameters; /* as in get_encoder_layout */
    float *vectors;    /* [item_count × width] */
    float *parameter_gradient;
    float *vector_gradient;
    float *loss; /* summed over the rows */

    /* The activations and their gradients, with a row for each of the batch's. */
    float *weights, *logit_gradient;
    float *means, *inverse_lengths, *mean_gradient;
    float *hidden, *hidden_gradient;
    float *queries, *query_gradient;
    float *targets, *target_gradient;
    float *scores;
    float *event_gradient;
} SequencePass;

SequenceBatch allocate_batch(Arena *arena, uint32_t rows);
void upload_batch(const Device *device, const SequenceBatch *batch, const SequenceBatch *uploaded);

/* Allocates every array but `parameters` and `vectors`. */
SequencePass allocate_sequence_pass(Arena *arena, int width, uint32_t item_count, uint32_t rows);
size_t count_sequence_pass_bytes(int width, uint32_t item_count, uint32_t rows);

/* Sets `queries`, `loss` and `parameter_gradient` for `batch`, and adds to `vector_gradient`. */
void differentiate_encoder(const SequencePass *pass);

#endif
