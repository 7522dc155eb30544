/* Eq. 8, the readout h = f([layer 1 ‖ … ‖ layer L] W), with W_U for users and W_I for items. */
#ifndef DPT_TRAIN_EMBED_LAYERS_READOUT_H
#define DPT_TRAIN_EMBED_LAYERS_READOUT_H

#include "train/embed/model.h"

/* Its rows are nodes or slots; those of users come first. */
typedef struct {
    uint32_t rows[SIDES];
    float *layers[LIMIT_LAYERS]; /* [rows × width] each */
    float *h;                    /* [rows × width] */
    float *inverse_length;       /* [rows] */
    float *gradient;             /* [rows × width]: of h, and after backward of f's argument */
} Readout;

typedef enum {
    READOUT_TRAINS,
    READOUT_FORWARD, /* has no gradient */
    READOUT_BY_LAYER /* nor room for a second layer, so each is projected before the next comes */
} ReadoutUse;

/* `rows` may later shrink. */
Readout readout_new(Arena *arena, const EmbeddingModel *model, uint32_t users, uint32_t items,
                    ReadoutUse use);

static inline uint32_t readout_rows(const Readout *readout)
{
    return readout->rows[SIDE_USERS] + readout->rows[SIDE_ITEMS];
}

/* readout_forward is projection_forward of each layer in order, and then activation_forward. */
void readout_forward(const EmbeddingModel *model, const Readout *readout);
void projection_forward(const EmbeddingModel *model, const Readout *readout, int layer);
void activation_forward(const EmbeddingModel *model, const Readout *readout);

/* readout_backward is activation_backward, and then adds the gradients of W_U and W_I. */
void readout_backward(const EmbeddingModel *model, const Readout *readout);
void activation_backward(const EmbeddingModel *model, const Readout *readout);

/* After activation_backward: the gradient of one layer's rows. */
void readout_layer_gradient(const EmbeddingModel *model, const Readout *readout, int layer,
                            float *gradient, bool accumulate);

#endif
