/* The ranking losses with their gradients, and the score that early stopping follows. */
#ifndef DPT_DEVICE_KERNEL_LOSS_H
#define DPT_DEVICE_KERNEL_LOSS_H

#include "device/kernel/vec.h"
#include "util/random.h"

typedef struct {
    uint64_t key;
    uint32_t first_item; /* as a node */
    uint32_t items;
    uint32_t *drawn;
} DrawArgs;

/* Steps of the golden ratio from a random start cover the catalog more evenly than chance would. */
KERNEL void draw_items(const DrawArgs *a, uint32_t row, int width, float *sums)
{
    uint64_t place = a->key + row * 0x9e3779b97f4a7c15u;

    (void)width;
    (void)sums;
    if (VEC_LEADER)
        a->drawn[row] = a->first_item + (uint32_t)((place >> 32) * a->items >> 32);
}

/* One positive's part of the sampled softmax, from e^s of its score and Σ e^n of the negatives'. */
KERNEL float softmax_term_loss(float positive, float negative)
{
    return logf(1.0f + negative / positive);
}

/* The gradient of that loss, times `scale`. */
typedef struct {
    float by_positive;
    float per_negative; /* times a negative's e^n */
} SoftmaxTerm;

KERNEL SoftmaxTerm softmax_term(float positive, float negative, float scale)
{
    float per_negative = scale / (positive + negative);
    SoftmaxTerm term = {-per_negative * negative, per_negative};

    return term;
}

/* A row is a group: one user's positives, which share that user's scores of the negatives. */
typedef struct {
    const uint32_t *group_edge; /* [groups + 1] */
    const uint32_t *item;       /* by edge */
    uint32_t first_edge;
    const float *h;     /* [nodes × width], of unit length */
    const float *users; /* [groups × width] */
    float *scores;      /* [groups × negatives]; leaves their gradient */
    int negatives;
    float sharpness;      /* 1 / temperature */
    float weight;         /* of one positive in the loss */
    float *by_score;      /* [edges from first_edge on]: the gradient of each positive's score */
    float *user_gradient; /* [groups × width]: gets the positives' part */
} SoftmaxArgs;

/* Sums −log(e^s / (e^s + Σ e^n)) over the positives, where scores are divided by temperature. */
KERNEL void softmax_loss(const SoftmaxArgs *a, uint32_t row, int width, float *sums)
{
    const float *user = ROW(a->users, row, width);
    float *scores = ROW(a->scores, row, a->negatives);
    float *user_gradient = ROW(a->user_gradient, row, width);
    Vec total = vec_zero();
    float share = 0.0f;

    for (uint32_t edge = a->group_edge[row]; edge < a->group_edge[row + 1]; edge++)
        prefetch_row(ROW(a->h, a->item[edge], width), width);
    EACH_VEC (k, a->negatives) {
        SET_ELEMENTS(AT(scores, k), quick_exp(a->sharpness * scores[k + element]));
        total += AT(scores, k);
    }
    EACH_VEC (k, width)
        AT(user_gradient, k) = vec_zero();

    float negative = vec_sum(total);

    for (uint32_t edge = a->group_edge[row]; edge < a->group_edge[row + 1]; edge++) {
        const float *item = ROW(a->h, a->item[edge], width);
        float positive = quick_exp(a->sharpness * row_dot(user, item, width));
        SoftmaxTerm term = softmax_term(positive, negative, a->weight * a->sharpness);

        share += term.per_negative;
        EACH_VEC (k, width)
            AT(user_gradient, k) += term.by_positive * AT(item, k);
        if (VEC_LEADER) {
            a->by_score[edge - a->first_edge] = term.by_positive;
            sums[0] += a->weight * softmax_term_loss(positive, negative);
        }
    }
    EACH_VEC (k, a->negatives)
        AT(scores, k) = share * AT(scores, k);
}

/* A row is one positive with its own negative. */
typedef struct {
    const uint32_t *user;
    const uint32_t *item;
    const uint32_t *negative;
    const float *h;
    float weight;
    float *by_positive; /* the gradients of the two scores */
    float *by_negative;
} BprArgs;

/* Eq. 11, 12 and 15: sums −log σ(h_u · h_i − h_u · h_j). */
KERNEL void bpr_loss(const BprArgs *a, uint32_t row, int width, float *sums)
{
    const float *user = ROW(a->h, a->user[row], width);
    float margin = row_dot(user, ROW(a->h, a->item[row], width), width) -
                   row_dot(user, ROW(a->h, a->negative[row], width), width);

    if (VEC_LEADER) {
        a->by_negative[row] = a->weight * sigmoid(-margin);
        a->by_positive[row] = -a->by_negative[row];
        sums[0] += a->weight * softplus(-margin);
    }
}

/* A row is one held-out purchase. */
typedef struct {
    const uint32_t *user;
    const uint32_t *item;
    const float *h;
    const float *scores; /* [rows × negatives] */
    int negatives;
} GainArgs;

/* Sums 1 / log₂(2 + rank): NDCG without a cutoff. A tie counts half. */
KERNEL void rank_gain(const GainArgs *a, uint32_t row, int width, float *sums)
{
    const float *scores = ROW(a->scores, row, a->negatives);
    float own = row_dot(ROW(a->h, a->user[row], width), ROW(a->h, a->item[row], width), width);
    /* The negatives' scores were rounded along another path. */
    float slack = 1e-5f * fabsf(own) + 1e-9f;
    Vec ahead = vec_zero();

    EACH_VEC (k, a->negatives) {
        Vec beats;

        SET_ELEMENTS(beats, (scores[k + element] > own + slack ? 0.5f : 0.0f) +
                                (scores[k + element] < own - slack ? 0.0f : 0.5f));
        ahead += beats;
    }

    float rank = vec_sum(ahead);

    if (VEC_LEADER)
        sums[0] += 1.0f / log2f(2.0f + rank);
}

#endif
