/* The decoder, which gives the probability p_b(u, i) of an edge from the rows h_b. */
#ifndef DPT_TRAIN_EMBED_LAYERS_DECODER_H
#define DPT_TRAIN_EMBED_LAYERS_DECODER_H

#include "train/embed/layers/encoder.h"
#include "train/embed/layers/pairs.h"

typedef struct {
    const Encoder *encoder;
    const Pairs *pairs; /* those now selected */
    Readout readout;    /* of their slots */
    float *pieces;
    uint32_t *targets;
} Decoder;

/* With capacity for any one of the lists. */
Decoder decoder_new(Arena *arena, const Encoder *encoder, const Pairs *lists, uint32_t count,
                    bool trains);

/* Has the encoder write these pairs' slots to decoder->readout; NULL ends that. */
void decoder_select(Decoder *decoder, const Pairs *pairs);

/* After encoder_forward: probability[n] for each pair with pass_of_pair[n] = pass_index. */
void decoder_predict(const Decoder *decoder, const uint8_t *pass_of_pair, uint32_t pass_index,
                     float *probability);

/* After encoder_forward: adds to the loss, and goes back through the slots' readout. */
void reconstruction_loss(const Decoder *decoder, int step);

#endif
