/* The encoder of stages 2 and 3: eq. 5 and 7 alone, with a prompt on the target's rows. */
#ifndef DPT_TRAIN_EMBED_LAYERS_PROPAGATION_H
#define DPT_TRAIN_EMBED_LAYERS_PROPAGATION_H

#include "train/embed/layers/bipartite.h"
#include "train/embed/layers/readout.h"

/* Both matrices hold their share of the mean over behaviors. */
typedef struct {
    const EmbeddingModel *model;
    Bipartite auxiliary;
    Bipartite target;
    Rounding rounding; /* for the input of a product, over all nodes */
} Propagation;

typedef struct {
    uint32_t hidden;              /* a bit for each hidden fold */
    float *const *layers;         /* [nodes × width] each */
    int form;                     /* of the prompt */
    float *targets[LIMIT_LAYERS]; /* under a prompt; only backward needs them to be distinct */
} PropagationPass;

/* Normalizes the interactions in place. */
Propagation propagation_new(Arena *arena, const EmbeddingModel *model, Interactions *interactions,
                            Folds folds);

/* From the model's embeddings and prompt to the readout's layers, with nothing hidden. */
PropagationPass propagation_pass(Arena *arena, const EmbeddingModel *model, const Readout *readout,
                                 int form, bool trains);

void propagation_forward(const Propagation *propagation, const PropagationPass *pass);

/* Follows activation_backward, and adds the prompt's gradient. It overwrites the layers. */
void propagation_backward(const Propagation *propagation, const PropagationPass *pass,
                          const Readout *readout);

#endif
