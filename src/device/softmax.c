#include "device/softmax.h"

#include "device/kernel/loss.h"
#include "util/host.h"
#include "util/simd.h"

/* A score further below the highest counts as this far, so no gradient is a slow denormal. */
#define WIDEST_GAP 30.0f

/* e^score, over that of the highest. */
SIMD_INLINE void exponentiate_simd(float *scores, uint32_t count)
{
    float highest = -INFINITY;

    for (uint32_t n = 0; n < count; n++)
        highest = MAX(scores[n], highest);
#pragma omp simd
    for (uint32_t n = 0; n < count; n++)
        scores[n] = quick_exp(MAX(scores[n] - highest, -WIDEST_GAP));
}

SIMD_DISPATCH(exponentiate, (float *scores, uint32_t count), (scores, count))

float sampled_softmax(float *scores, uint32_t positives, uint32_t count, const float *weights,
                      float focus)
{
    float negative = 0;
    float share = 0;
    float loss = 0;

    exponentiate(scores, count);
#pragma omp simd reduction(+ : negative)
    for (uint32_t n = positives; n < count; n++)
        negative += scores[n];
    for (uint32_t n = 0; n < positives; n++) {
        SoftmaxTerm term = softmax_term(scores[n], negative, 1);
        float weight = weights[n] * expf(-focus * softmax_term_loss(scores[n], negative));

        loss -= weight / focus;
        scores[n] = weight * term.by_positive;
        share += weight * term.per_negative;
    }
    for (uint32_t n = positives; n < count; n++)
        scores[n] *= share;
    return loss;
}
