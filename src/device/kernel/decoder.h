/* The decoder p_b(u, i) and its cross-entropy. A slot is one node under one behavior. */
#ifndef DPT_DEVICE_KERNEL_DECODER_H
#define DPT_DEVICE_KERNEL_DECODER_H

#include "device/kernel/channel.h"
#include "device/kernel/vec.h"
#include "util/random.h"

#define DECODER_SCALE 5.0f

typedef struct {
    uint32_t node;
    uint32_t behavior;
} Slot;

typedef struct {
    uint32_t user_slot;
    uint32_t item_slot;
} Pair;

/* The pairs of one behavior. */
typedef struct {
    uint32_t first;
    uint32_t count;
} PairRange;

typedef struct {
    const Slot *slots;
    uint32_t behaviors;
    bool wanted;
    uint32_t *slot_of;
} MarkArgs;

KERNEL void mark_slots(const MarkArgs *a, uint32_t row, int width, float *sums)
{
    (void)width;
    (void)sums;
    if (VEC_LEADER)
        a->slot_of[(size_t)a->slots[row].node * a->behaviors + a->slots[row].behavior] =
            a->wanted ? row + 1 : 0;
}

/* The rows of gradient that one pair yields. */
enum {
    PIECE_USER,
    PIECE_ITEM,
    PIECE_NEGATIVE,
    PIECE_BEHAVIOR,
    PIECES
};

/* A row is a pair. */
typedef struct {
    const Pair *pairs;
    const Slot *slots;
    const float *h;        /* [slots × width] */
    const float *behavior; /* [behaviors × width] */
    bool diagonal;
    const uint8_t *pass_of_pair; /* [pairs]: decode_pairs scores only those with pass_index */
    uint32_t pass_index;
    float *probability; /* [pairs] */

    const PairRange *of_behavior; /* [behaviors] */
    uint32_t pair_count;
    uint64_t key;
    float weight; /* of one edge or non-edge in the loss */
    const uint32_t *first_channel;
    const uint8_t *kind;
    const uint32_t *start; /* of the channels' matrix */
    const uint32_t *column;
    float *pieces;     /* [PIECES × pairs × width] */
    uint32_t *targets; /* [PIECES × pairs]: the slot or behavior that each piece belongs to */
} DecodeArgs;

typedef struct {
    const float *user, *item, *behavior;
    float user_along, item_along; /* h · e_b, in the rank-one decoder */
    float logit;
} Decoded;

/* Eq. 9. Diagonal: 5 Σ_k h_uk e_bk h_ik. Rank one: (h_u · e_b)(h_i · e_b). */
KERNEL Decoded decoder_forward(const DecodeArgs *a, uint32_t user_slot, uint32_t item_slot,
                               int width)
{
    Decoded d = {ROW(a->h, user_slot, width),
                 ROW(a->h, item_slot, width),
                 ROW(a->behavior, a->slots[user_slot].behavior, width),
                 0.0f,
                 0.0f,
                 0.0f};
    Vec sum = vec_zero();

    if (a->diagonal) {
        EACH_VEC (k, width)
            sum += AT(d.user, k) * AT(d.behavior, k) * AT(d.item, k);
        d.logit = DECODER_SCALE * vec_sum(sum);
    } else {
        d.user_along = row_dot(d.user, d.behavior, width);
        d.item_along = row_dot(d.item, d.behavior, width);
        d.logit = d.user_along * d.item_along;
    }
    return d;
}

/* Adds to the pieces of the user and the behavior, and to the given piece for the item. */
KERNEL void decoder_backward(const DecodeArgs *a, const Decoded *d, float by_logit, uint32_t row,
                             int item_piece, int width)
{
    float *user = ROW(a->pieces, PIECE_USER * a->pair_count + row, width);
    float *item = ROW(a->pieces, item_piece * a->pair_count + row, width);
    float *behavior = ROW(a->pieces, PIECE_BEHAVIOR * a->pair_count + row, width);

    EACH_VEC (k, width) {
        Vec u = AT(d->user, k), i = AT(d->item, k), e = AT(d->behavior, k);

        if (a->diagonal) {
            AT(user, k) += DECODER_SCALE * by_logit * e * i;
            AT(item, k) += DECODER_SCALE * by_logit * e * u;
            AT(behavior, k) += DECODER_SCALE * by_logit * u * i;
        } else {
            AT(user, k) += by_logit * d->item_along * e;
            AT(item, k) += by_logit * d->user_along * e;
            AT(behavior, k) += by_logit * (d->item_along * u + d->user_along * i);
        }
    }
}

KERNEL void decode_pairs(const DecodeArgs *a, uint32_t row, int width, float *sums)
{
    uint32_t ahead = row + 64 < a->pair_count ? row + 64 : row;

    (void)sums;
    prefetch_row(
        ROW(a->h, a->pairs[ahead].item_slot * (a->pass_of_pair[ahead] == a->pass_index), width),
        width);
    if (a->pass_of_pair[row] != a->pass_index)
        return;

    Decoded d = decoder_forward(a, a->pairs[row].user_slot, a->pairs[row].item_slot, width);

    if (VEC_LEADER)
        a->probability[row] = sigmoid(d.logit);
}

/* The item must have interactions under its slot's behavior. */
KERNEL bool is_edge(const DecodeArgs *a, uint32_t user, Slot item)
{
    uint32_t channel = a->first_channel[item.node];

    while (a->kind[channel] != CHANNEL_KIND(item.behavior, CHANNEL_INTERACTIONS))
        channel++;

    uint32_t low = a->start[channel];

    for (uint32_t size = a->start[channel + 1] - low; size > 1; size -= size / 2)
        low += a->column[low + size / 2] <= user ? size / 2 : 0;
    return a->column[low] == user;
}

/*
 * Eq. 10: sums the cross-entropy of the pair and of a non-edge, which is its user with the item of
 * another pair. Non-edges are thus as popular as edges, and p does not learn to drop what is merely
 * rare.
 */
KERNEL void reconstruction_term(const DecodeArgs *a, uint32_t row, int width, float *sums)
{
    Pair pair = a->pairs[row];
    Slot user = a->slots[pair.user_slot];
    PairRange range = a->of_behavior[user.behavior];
    uint32_t negative = a->pairs[range.first + random_below(a->key, row, range.count)].item_slot;
    float negative_weight = is_edge(a, user.node, a->slots[negative]) ? 0.0f : a->weight;
    Decoded edge = decoder_forward(a, pair.user_slot, pair.item_slot, width);
    Decoded other = decoder_forward(a, pair.user_slot, negative, width);

    for (uint32_t piece = 0; piece < PIECES; piece++)
        EACH_VEC (k, width)
            AT(ROW(a->pieces, piece * a->pair_count + row, width), k) = vec_zero();
    decoder_backward(a, &edge, -a->weight * sigmoid(-edge.logit), row, PIECE_ITEM, width);
    decoder_backward(a, &other, negative_weight * sigmoid(other.logit), row, PIECE_NEGATIVE, width);
    if (VEC_LEADER) {
        a->targets[PIECE_USER * a->pair_count + row] = pair.user_slot;
        a->targets[PIECE_ITEM * a->pair_count + row] = pair.item_slot;
        a->targets[PIECE_NEGATIVE * a->pair_count + row] = negative;
        a->targets[PIECE_BEHAVIOR * a->pair_count + row] = user.behavior;
        sums[0] += a->weight * softplus(-edge.logit) + negative_weight * softplus(other.logit);
    }
}

#endif
