/* The sampled softmax over one list of scores on the host. Its terms are those of the kernel. */
#ifndef DPT_DEVICE_SOFTMAX_H
#define DPT_DEVICE_SOFTMAX_H

#include <stdint.h>

/*
 * The first `positives` of the scores each compete with all the rest, the negatives, and have the
 * probability p = e^s / (e^s + Σ e^n). Returns the sum of −weight · p^focus / focus over them, and
 * turns the scores into its gradient. As the focus nears zero, that is the gradient of −log p.
 */
float sampled_softmax(float *scores, uint32_t positives, uint32_t count, const float *weights,
                      float focus);

#endif
