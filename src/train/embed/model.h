/* The model's parameters on a device. Users and items together are its nodes, users first. */
#ifndef DPT_TRAIN_EMBED_MODEL_H
#define DPT_TRAIN_EMBED_MODEL_H

#include "device/device.h"
#include "format/history.h"
#include "format/limits.h"
#include "protocol/options.h"

typedef enum {
    SIDE_USERS,
    SIDE_ITEMS,
    SIDES
} Side;

/* Where each small parameter starts in the array of weights. They lie in this order. */
typedef struct {
    size_t gate[LIMIT_LAYERS][SIDES];    /* [GATE_SIZE] */
    size_t attention[LIMIT_LAYERS];      /* [width × 2 width]: W_in ‖ W_out */
    size_t behaviors;                    /* [behaviors × width]: e_b */
    size_t readout[SIDES][LIMIT_LAYERS]; /* [width × width]: one layer's rows of W_U or W_I */
    size_t prompt;                       /* [PROMPT_SIZE] */
    size_t size;
} Layout;

typedef struct {
    const Device *device;
    const Options *options;
    Shape shape;
    uint32_t nodes;
    int width; /* dim, padded with columns that start at zero and get no gradient */
    Layout layout;
    Arena arena;
    float *embeddings; /* [nodes × width]: eq. 1 */
    float *weights;
    float *gradients; /* of the weights */
    float *loss;      /* of the current step */
} EmbeddingModel;

static inline int padded_width(int dim)
{
    return (dim + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
}

/* All parameters start at zero. */
EmbeddingModel model_new(const Device *device, const Options *options, Shape shape);
void model_free(EmbeddingModel *model);

/* The key of the random numbers for one purpose at one step. */
uint64_t model_key(const EmbeddingModel *model, const char *purpose, int step);

/* A matrix with a row per node, stored as the arrays user.NAME and item.NAME. */
void model_put_nodes(FILE *file, const EmbeddingModel *model, const char *name,
                     const float *on_host);
float *model_read_nodes(const EmbeddingModel *model, const Archive *archive, const char *name);

void model_load_embeddings(EmbeddingModel *model, const Archive *archive);
void model_put_weights(FILE *file, const EmbeddingModel *model);
void model_load_weights(EmbeddingModel *model, const Archive *archive);

#endif
