/*
 * The pattern-enhanced encoder of stage 1. A layer is one sparse product, which fills every
 * channel with its message, and one row kernel, which combines them (device/kernel/encoder.h).
 *
 * The messages are several times as large as the nodes' rows. Where the device rounds to bfloat16,
 * which only the CPU does, a layer therefore runs in tiles of nodes whose messages stay in the
 * cache. They reach memory only for the backward pass, and then rounded.
 */
#ifndef DPT_TRAIN_EMBED_LAYERS_ENCODER_H
#define DPT_TRAIN_EMBED_LAYERS_ENCODER_H

#include "train/embed/graph/channels.h"
#include "train/embed/layers/readout.h"

/* Above this size, the backward pass recomputes the messages of all layers but the last. */
#define SPARE_BYTES_FOR_MESSAGES ((size_t)256 << 20)

typedef struct {
    const EmbeddingModel *model;
    const uint32_t *first_channel;
    const uint8_t *kind;
    Sparse gather;          /* channels × nodes */
    Sparse scatter;         /* its transpose */
    Rounding rounded_input; /* of gather; zero unless the layers run in tiles */
    uint32_t max_tile_channels;
    bool has_attention; /* there are item relations */
    const float *zeros;
    uint32_t *slot_of;
    bool keeps_messages;          /* or else all layers share one buffer */
    void *messages[LIMIT_LAYERS]; /* [channels × width]; bfloat16 with tiles, and else floats */
    float *queries;               /* [items × 2 width]; tiles have their own */
    float *query_gradient;
    Readout readout; /* of the mean rows */

    /* [nodes × width], in the readout's h and last layer. The embeddings' ends up in the first. */
    float *gradients[2];
} Encoder;

typedef struct {
    uint32_t hidden; /* a bit for each hidden fold */
    float dropout;
    uint64_t dropout_key;
    const Readout *slots; /* gets the rows of single behaviors that slot_of names; may be NULL */
    bool trains;          /* encoder_backward will follow */
} EncoderPass;

/* Normalizes the interactions in place. */
Channels encoder_build_channels(const EmbeddingModel *model, Interactions *interactions,
                                const Relations *relations, Folds folds);

/* Takes over the channels. What only training needs goes into `backward`, which may be nullptr. */
Encoder encoder_new(Arena *arena, Arena *backward, const EmbeddingModel *model, Channels channels);

/* Fills the layers of encoder->readout and of pass->slots, and projects those of the slots. */
void encoder_forward(const Encoder *encoder, const EncoderPass *pass);

/* Follows readout_backward on both readouts, and overwrites h and the layers. */
void encoder_backward(const Encoder *encoder, const EncoderPass *pass);

/* h [nodes × width], with nothing hidden or dropped out. */
const float *encoder_represent(const Encoder *encoder);

#endif
