#include "train/embed/layers/loss.h"

#include "util/host.h"

Folds ranking_folds(const EmbeddingModel *model, const char *purpose, size_t edges,
                    uint32_t when_hiding)
{
    uint32_t batches = (uint32_t)(edges / BATCH_SIZE) + 1;

    return (Folds){model_key(model, purpose, 0),
                   model->options->positives == POSITIVES_HIDDEN ? when_hiding : batches};
}

static uint32_t largest_part(const uint32_t *bounds, uint32_t parts)
{
    uint32_t largest = 0;

    for (uint32_t part = 0; part < parts; part++)
        largest = MAX(largest, bounds[part + 1] - bounds[part]);
    return largest;
}

RankingLoss ranking_new(Arena *arena, const EmbeddingModel *model, Batches batches)
{
    uint32_t edges = batches.fold_edge[batches.folds];
    uint32_t groups = batches.fold_group[batches.folds];
    uint32_t positives = largest_part(batches.fold_edge, batches.folds);
    uint32_t tiles = tiles_of(largest_part(batches.fold_group, batches.folds));
    size_t at_once = MIN(tiles, tiles_of(model->device->scored_rows));

    batches.group_edge =
        arena_adopt(arena, batches.group_edge, (size_t)groups + 1, sizeof(uint32_t));
    batches.group_user = arena_adopt(arena, batches.group_user, groups, sizeof(uint32_t));
    batches.user = arena_adopt(arena, batches.user, edges, sizeof(uint32_t));
    batches.item = arena_adopt(arena, batches.item, edges, sizeof(uint32_t));
    host_free(batches.behavior);
    batches.behavior = NULL;

    RankingLoss ranking = {.model = model, .batches = batches};

    ranking.negative =
        arena_alloc(arena, MAX(positives, tiles * SHARED_NEGATIVES), sizeof(uint32_t));
    ranking.by_positive = arena_matrix(arena, positives, 1);
    ranking.by_negative = arena_matrix(arena, positives, 1);
    ranking.negatives = arena_matrix(arena, at_once * SHARED_NEGATIVES, model->width);
    ranking.negative_gradient = arena_matrix(arena, at_once * SHARED_NEGATIVES, model->width);
    ranking.users = arena_matrix(arena, at_once * TILE_GROUPS, model->width);
    ranking.user_gradient = arena_matrix(arena, at_once * TILE_GROUPS, model->width);
    ranking.scores = arena_matrix(arena, at_once * TILE_GROUPS, SHARED_NEGATIVES);
    return ranking;
}

void ranking_free(RankingLoss *ranking)
{
    host_free(ranking->batches.fold_edge);
    host_free(ranking->batches.fold_group);
}

void draw_negatives(const EmbeddingModel *model, uint64_t key, uint32_t *drawn, uint32_t count)
{
    DrawArgs draw = {key, model->shape.users, model->shape.items, drawn};

    device_map(model->device, KERNEL_draw_items, &draw, count, model->width);
}

void select_nodes(const EmbeddingModel *model, const float *h, const uint32_t *nodes,
                  uint32_t count, float *rows)
{
    device_map(model->device, KERNEL_select_rows, &(SelectArgs){nodes, h, rows}, count,
               model->width);
}

/* The positives of one step. */
typedef struct {
    const RankingLoss *ranking;
    const Readout *readout;
    uint32_t first;
    uint32_t count;
    const uint32_t *user;
    const uint32_t *item;
} Batch;

/* Adds rows to the gradient of h; `scatter` names all but where they go. */
static void add_gradient(const Batch *batch, Scatter scatter)
{
    const EmbeddingModel *model = batch->ranking->model;

    scatter.width = model->width;
    scatter.out = batch->readout->gradient;
    scatter.out_rows = model->nodes;
    model->device->scatter(&scatter);
}

/* For each positive, h[to] gets its share of the score h[to] · h[other]. */
static void score_backward(const Batch *batch, const uint32_t *to, const uint32_t *other,
                           const float *by_score)
{
    add_gradient(batch, (Scatter){.count = batch->count,
                                  .to = to,
                                  .from = other,
                                  .weight = by_score,
                                  .in = batch->readout->h});
}

static void softmax_tiles(const Batch *batch, uint32_t first_group, uint32_t groups,
                          const uint32_t *negative)
{
    const RankingLoss *r = batch->ranking;
    const EmbeddingModel *model = r->model;
    const Device *device = model->device;
    const uint32_t *users = r->batches.group_user + first_group;
    uint32_t tiles = tiles_of(groups);
    SoftmaxArgs softmax = {.group_edge = r->batches.group_edge + first_group,
                           .item = r->batches.item,
                           .first_edge = batch->first,
                           .h = batch->readout->h,
                           .users = r->users,
                           .scores = r->scores,
                           .negatives = SHARED_NEGATIVES,
                           .sharpness = (float)(1 / model->options->temperature),
                           .weight = 1.0f / (float)batch->count,
                           .by_score = r->by_positive,
                           .user_gradient = r->user_gradient};

    select_nodes(model, batch->readout->h, users, groups, r->users);
    /* Zero rows fill the last tile; they score zero and add no gradient. */
    device_zero(device, ROW(r->users, groups, model->width), tiles * TILE_GROUPS - groups,
                model->width);
    select_nodes(model, batch->readout->h, negative, tiles * SHARED_NEGATIVES, r->negatives);
    device->gemm(&(Gemm){.m = TILE_GROUPS,
                         .n = SHARED_NEGATIVES,
                         .k = model->width,
                         .a = r->users,
                         .b = r->negatives,
                         .b_transposed = true,
                         .c = r->scores,
                         .batch = tiles});
    device_reduce(device, KERNEL_softmax_loss, &softmax, groups, model->width, model->loss, 1);
    device->gemm(&(Gemm){.m = TILE_GROUPS,
                         .n = model->width,
                         .k = SHARED_NEGATIVES,
                         .a = r->scores,
                         .b = r->negatives,
                         .c = r->user_gradient,
                         .accumulate = true,
                         .batch = tiles});
    device->gemm(&(Gemm){.m = SHARED_NEGATIVES,
                         .n = model->width,
                         .k = TILE_GROUPS,
                         .a = r->scores,
                         .a_transposed = true,
                         .b = r->users,
                         .c = r->negative_gradient,
                         .batch = tiles});
    add_gradient(batch, (Scatter){.count = groups, .to = users, .in = r->user_gradient});
    add_gradient(
        batch,
        (Scatter){.count = tiles * SHARED_NEGATIVES, .to = negative, .in = r->negative_gradient});
}

static void softmax_batch(const Batch *batch, uint32_t fold, uint64_t key)
{
    const RankingLoss *r = batch->ranking;
    uint32_t at_once = tiles_of(r->model->device->scored_rows) * TILE_GROUPS;
    uint32_t first = r->batches.fold_group[fold];
    uint32_t groups = r->batches.fold_group[fold + 1] - first;

    draw_negatives(r->model, key, r->negative, tiles_of(groups) * SHARED_NEGATIVES);
    for (uint32_t done = 0; done < groups; done += at_once)
        softmax_tiles(batch, first + done, MIN(at_once, groups - done),
                      ROW(r->negative, tiles_of(done), SHARED_NEGATIVES));
    score_backward(batch, batch->item, batch->user, r->by_positive);
}

static void bpr_batch(const Batch *batch, uint64_t key)
{
    const RankingLoss *r = batch->ranking;
    const EmbeddingModel *model = r->model;
    BprArgs bpr = {
        batch->user,    batch->item,   r->negative, batch->readout->h, 1.0f / (float)batch->count,
        r->by_positive, r->by_negative};

    draw_negatives(model, key, r->negative, batch->count);
    device_reduce(model->device, KERNEL_bpr_loss, &bpr, batch->count, model->width, model->loss, 1);
    score_backward(batch, batch->user, batch->item, r->by_positive);
    score_backward(batch, batch->item, batch->user, r->by_positive);
    score_backward(batch, batch->user, r->negative, r->by_negative);
    score_backward(batch, r->negative, batch->user, r->by_negative);
}

void ranking_loss(const RankingLoss *ranking, const Readout *readout, uint32_t fold, int step)
{
    const EmbeddingModel *model = ranking->model;
    const Batches *batches = &ranking->batches;
    uint32_t first = batches->fold_edge[fold];
    Batch batch = {ranking,
                   readout,
                   first,
                   batches->fold_edge[fold + 1] - first,
                   batches->user + first,
                   batches->item + first};
    uint64_t key = model_key(model, "negatives", step);

    device_zero(model->device, readout->gradient, model->nodes, model->width);
    if (batch.count == 0)
        return;
    if (model->options->loss == LOSS_SOFTMAX)
        softmax_batch(&batch, fold, key);
    else
        bpr_batch(&batch, key);
}
