#include "train/embed/early_stopping.h"

#include "train/embed/layers/loss.h"
#include "util/host.h"

#define NEGATIVES 2048
#define MOST_CASES 4096u

EarlyStopping early_stopping_new(Arena *arena, const EmbeddingModel *model, const Split *split)
{
    uint32_t *user = NEW(uint32_t, MOST_CASES);
    uint32_t *item = NEW(uint32_t, MOST_CASES);
    uint32_t count = 0;

    /* Not the validation cases, whose scores are reported. */
    for (uint32_t n = split->validation_count; n < split->count && count < MOST_CASES; n++)
        if (split->cases[n].discovery) {
            user[count] = split->cases[n].user;
            item[count++] = model->shape.users + split->cases[n].item;
        }

    EarlyStopping stopping = {.model = model, .count = count};

    stopping.user = arena_adopt(arena, user, count, sizeof(uint32_t));
    stopping.item = arena_adopt(arena, item, count, sizeof(uint32_t));
    stopping.negative = arena_alloc(arena, NEGATIVES, sizeof(uint32_t));
    stopping.users = arena_matrix(arena, count, model->width);
    stopping.negatives = arena_matrix(arena, NEGATIVES, model->width);
    stopping.scores = arena_matrix(arena, count, NEGATIVES);
    stopping.gain = arena_matrix(arena, 1, 1);
    draw_negatives(model, model_key(model, "rivals", 0), stopping.negative, NEGATIVES);
    return stopping;
}

double early_stopping_score(const EarlyStopping *stopping, const float *h)
{
    const EmbeddingModel *model = stopping->model;
    const Device *device = model->device;
    GainArgs gain = {stopping->user, stopping->item, h, stopping->scores, NEGATIVES};

    select_nodes(model, h, stopping->user, stopping->count, stopping->users);
    select_nodes(model, h, stopping->negative, NEGATIVES, stopping->negatives);
    device->gemm(&(Gemm){.m = stopping->count,
                         .n = NEGATIVES,
                         .k = model->width,
                         .a = stopping->users,
                         .b = stopping->negatives,
                         .b_transposed = true,
                         .c = stopping->scores});
    device_zero(device, stopping->gain, 1, 1);
    device_reduce(device, KERNEL_rank_gain, &gain, stopping->count, model->width, stopping->gain,
                  1);
    return device_read(device, stopping->gain) / (double)stopping->count;
}
