/*
 * One layer of the pattern-enhanced encoder at one node: the paper's equations 2 to 7. The sparse
 * product has filled the node's channels with the sums over its neighbors, among them x of eq. 5.
 */
#ifndef DPT_DEVICE_KERNEL_ENCODER_H
#define DPT_DEVICE_KERNEL_ENCODER_H

#include "device/kernel/channel.h"
#include "device/kernel/vec.h"
#include "util/random.h"

#define LEAKY_SLOPE 0.01f

/* A side's parameters in one layer: the gate's w for x [width] and for r [width], then these. */
enum {
    GATE_BIAS,
    CONVOLUTION_NEIGHBORS,
    CONVOLUTION_SELF
};

#define GATE_SCALARS(width) ((size_t)2 * (width))
#define GATE_SIZE(width) (2 * (width) + ROW_ALIGNMENT)

/* A launch covers nodes of one side; its rows are the nodes from first_node on. */
typedef struct {
    uint32_t first_node;
    uint32_t behaviors;
    const uint32_t *first_channel; /* [nodes + 1] */
    const uint8_t *kind;           /* [channels] */
    uint32_t first_message;        /* the channel at which `messages` begins */
    float *messages;               /* [channels × width]; backward leaves their gradient */
    const float *zeros;            /* [width], the message of a channel without edges */
    const float *input;            /* [nodes × width] */
    const float *queries;          /* [rows × 2 width]: vᵀW_in ‖ vᵀW_out; NULL for no attention */
    const float *gate;
    float attention_scale; /* 1 / √d */
    float dropout;
    uint64_t dropout_key;
    const uint32_t *slot_of; /* [nodes × behaviors]: 1 + the slot that wants this row, or 0 */
    float *slot_rows;        /* [slots × width]; backward reads their gradient here */
    float *output;           /* [nodes × width]; backward reads its gradient here */
    float *input_gradient;   /* [nodes × width] */
    float *query_gradient;   /* [rows × 2 width] */
} EncoderArgs;

/* What one behavior contributes at a node. */
typedef struct {
    float *x, *in, *out; /* the three messages */
    const float *self;
    float alpha_in, alpha_out; /* attention */
    float slope_in, slope_out; /* of its scores, by their inner products */
    float mix_in, mix_out, mix_self;
    float beta;
    uint32_t dropout_key;
    uint32_t slot;
} BehaviorState;

KERNEL float dropout_factor(uint32_t key, int column, float dropout)
{
    uint32_t bits = key + (uint32_t)column * 0x9e3779b9u;

    bits = (bits ^ bits >> 16) * 0x7feb352du;
    bits = (bits ^ bits >> 15) * 0x846ca68bu;
    return (float)(int32_t)(bits >> 8) < dropout * 16777216.0f ? 0.0f : 1.0f / (1.0f - dropout);
}

KERNEL uint32_t dropout_key_at(uint64_t layer_key, uint32_t node, uint32_t behavior)
{
    return (uint32_t)random_bits(layer_key, (uint64_t)node << 8 | behavior);
}

KERNEL Vec after_dropout(const EncoderArgs *a, const BehaviorState *p, int k, Vec value)
{
    Vec factor;

    if (a->dropout == 0.0f)
        return value;
    SET_ELEMENTS(factor, dropout_factor(p->dropout_key, k + element, a->dropout));
    return factor * value;
}

/* Eq. 3 and 4: r = c₁ (α_in n_in + α_out n_out) + c₂ v, where a user has α_in = 1. */
KERNEL Vec convolution_at(const EncoderArgs *a, const BehaviorState *p, int k)
{
    return after_dropout(a, p, k,
                         p->mix_in * AT(p->in, k) + p->mix_out * AT(p->out, k) +
                             p->mix_self * AT(p->self, k));
}

KERNEL float *take_message(const EncoderArgs *a, uint32_t *channel, uint32_t end, uint32_t kind,
                           int width)
{
    if (*channel < end && a->kind[*channel] == kind)
        return ROW(a->messages, (*channel)++ - a->first_message, width);
    return (float *)a->zeros;
}

/* Eq. 4, the attention: α = softmax over leaky_relu(vᵀ W_k n_k) / √d */
KERNEL void attention_forward(const EncoderArgs *a, BehaviorState *p, uint32_t row, int width)
{
    const float *query = ROW(a->queries, 2 * row, width);
    float score_in = row_dot(query, p->in, width);
    float score_out = row_dot(query + width, p->out, width);

    p->slope_in = a->attention_scale * (score_in > 0.0f ? 1.0f : LEAKY_SLOPE);
    p->slope_out = a->attention_scale * (score_out > 0.0f ? 1.0f : LEAKY_SLOPE);
    p->alpha_in = sigmoid(p->slope_in * score_in - p->slope_out * score_out);
    p->alpha_out = 1.0f - p->alpha_in;
}

/* Eq. 6, the gate: β = σ([x ‖ r] · w + bias). */
KERNEL float gate_forward(const EncoderArgs *a, const BehaviorState *p, int width)
{
    Vec opening = vec_zero();

    EACH_VEC (k, width)
        opening += AT(a->gate, k) * AT(p->x, k) + AT(a->gate + width, k) * convolution_at(a, p, k);
    return sigmoid(vec_sum(opening) + a->gate[GATE_SCALARS(width) + GATE_BIAS]);
}

/* Consumes the behavior's channels, and computes all scalars up to the gate's. */
KERNEL BehaviorState behavior_forward(const EncoderArgs *a, uint32_t row, uint32_t behavior,
                                      uint32_t *channel, int width)
{
    uint32_t node = a->first_node + row;
    uint32_t end = a->first_channel[node + 1];
    const float *scalars = a->gate + GATE_SCALARS(width);
    BehaviorState p;

    p.x = take_message(a, channel, end, CHANNEL_KIND(behavior, CHANNEL_INTERACTIONS), width);
    p.in = take_message(a, channel, end, CHANNEL_KIND(behavior, CHANNEL_INCOMING), width);
    p.out = take_message(a, channel, end, CHANNEL_KIND(behavior, CHANNEL_OUTGOING), width);
    p.self = ROW(a->input, node, width);
    p.alpha_in = 1.0f;
    p.alpha_out = p.slope_in = p.slope_out = 0.0f;
    if (a->queries && (p.in != a->zeros || p.out != a->zeros))
        attention_forward(a, &p, row, width);
    p.mix_in = scalars[CONVOLUTION_NEIGHBORS] * p.alpha_in;
    p.mix_out = scalars[CONVOLUTION_NEIGHBORS] * p.alpha_out;
    p.mix_self = scalars[CONVOLUTION_SELF];
    p.dropout_key = a->dropout == 0.0f ? 0 : dropout_key_at(a->dropout_key, node, behavior);
    p.slot = a->slot_of[(size_t)node * a->behaviors + behavior];
    p.beta = gate_forward(a, &p, width);
    return p;
}

/* A behavior's row is β x + (1 − β) r (eq. 6), and the output is their mean (eq. 7). */
KERNEL void encoder_layer_forward(const EncoderArgs *a, uint32_t row, int width, float *sums)
{
    uint32_t channel = a->first_channel[a->first_node + row];
    float *output = ROW(a->output, a->first_node + row, width);
    float share = 1.0f / (float)a->behaviors;

    (void)sums;
    EACH_VEC (k, width)
        AT(output, k) = vec_zero();
    for (uint32_t behavior = 0; behavior < a->behaviors; behavior++) {
        BehaviorState p = behavior_forward(a, row, behavior, &channel, width);

        EACH_VEC (k, width) {
            Vec gated = p.beta * AT(p.x, k) + (1.0f - p.beta) * convolution_at(a, &p, k);

            AT(output, k) += share * gated;
            if (p.slot)
                AT(ROW(a->slot_rows, p.slot - 1, width), k) = gated;
        }
    }
}

/* The gradient of the behavior's row: its share of the mean's, and the decoder's. */
KERNEL Vec gated_gradient(const EncoderArgs *a, const BehaviorState *p, uint32_t row, int width,
                          int k)
{
    const float *decoded = p->slot ? ROW(a->slot_rows, p->slot - 1, width) : a->zeros;

    return 1.0f / (float)a->behaviors * AT(ROW(a->output, a->first_node + row, width), k) +
           AT(decoded, k);
}

/* The gradient of r before dropout. */
KERNEL Vec relation_gradient(const EncoderArgs *a, const BehaviorState *p, Vec gated, float opening,
                             int width, int k)
{
    return after_dropout(a, p, k, (1.0f - p->beta) * gated + opening * AT(a->gate + width, k));
}

KERNEL void behavior_backward(const EncoderArgs *a, const BehaviorState *p, uint32_t row, int width,
                              float *sums)
{
    Vec by_beta = vec_zero(), by_in = vec_zero(), by_out = vec_zero(), by_self = vec_zero();

    EACH_VEC (k, width)
        by_beta += gated_gradient(a, p, row, width, k) * (AT(p->x, k) - convolution_at(a, p, k));

    float opening = p->beta * (1.0f - p->beta) * vec_sum(by_beta);

    EACH_VEC (k, width) {
        Vec gated = gated_gradient(a, p, row, width, k);
        Vec relation = relation_gradient(a, p, gated, opening, width, k);

        by_in += relation * AT(p->in, k);
        by_out += relation * AT(p->out, k);
        by_self += relation * AT(p->self, k);
        AT(sums, k) += opening * AT(p->x, k);
        AT(sums + width, k) += opening * convolution_at(a, p, k);
        AT(ROW(a->input_gradient, a->first_node + row, width), k) += p->mix_self * relation;
        if (p->x != a->zeros)
            AT(p->x, k) = p->beta * gated + opening * AT(a->gate, k);
    }

    float mix_in = vec_sum(by_in), mix_out = vec_sum(by_out), mix_self = vec_sum(by_self);
    float score = p->mix_in * p->alpha_out * (mix_in - mix_out);

    if (VEC_LEADER) {
        float *scalars = sums + GATE_SCALARS(width);

        scalars[GATE_BIAS] += opening;
        scalars[CONVOLUTION_NEIGHBORS] += p->alpha_in * mix_in + p->alpha_out * mix_out;
        scalars[CONVOLUTION_SELF] += mix_self;
    }
    for (int direction = 0; direction < 2; direction++) {
        float *message = direction ? p->out : p->in;
        float mix = direction ? p->mix_out : p->mix_in;
        float product = direction ? -score * p->slope_out : score * p->slope_in;
        size_t query = ((size_t)row * 2 + direction) * width;

        if (message == a->zeros)
            continue;
        EACH_VEC (k, width) {
            Vec gated = gated_gradient(a, p, row, width, k);
            Vec gradient = mix * relation_gradient(a, p, gated, opening, width, k);

            if (a->queries) {
                AT(a->query_gradient + query, k) += product * AT(message, k);
                gradient += product * AT(a->queries + query, k);
            }
            AT(message, k) = gradient;
        }
    }
}

/* Sums the gate's gradient. input_gradient gets only what reaches the node's own row directly. */
KERNEL void encoder_layer_backward(const EncoderArgs *a, uint32_t row, int width, float *sums)
{
    uint32_t channel = a->first_channel[a->first_node + row];

    EACH_VEC (k, width) {
        AT(ROW(a->input_gradient, a->first_node + row, width), k) = vec_zero();
        if (a->queries) {
            AT(ROW(a->query_gradient, 2 * row, width), k) = vec_zero();
            AT(ROW(a->query_gradient, 2 * row + 1, width), k) = vec_zero();
        }
    }
    for (uint32_t behavior = 0; behavior < a->behaviors; behavior++) {
        BehaviorState p = behavior_forward(a, row, behavior, &channel, width);

        behavior_backward(a, &p, row, width, sums);
    }
}

#endif
