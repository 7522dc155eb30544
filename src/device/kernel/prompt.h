/* The prompt on the target behavior's rows: the paper's equations 13 and 14. */
#ifndef DPT_DEVICE_KERNEL_PROMPT_H
#define DPT_DEVICE_KERNEL_PROMPT_H

#include "device/kernel/vec.h"

/* The prompt's parameters: e_p [width], then the convolution of `concat`. */
enum {
    CONCAT_ROW,
    CONCAT_PROMPT
};

#define PROMPT_SIZE(width) ((width) + ROW_ALIGNMENT)

typedef enum {
    OPERATOR_ADD,
    OPERATOR_CONCAT,
    OPERATOR_PROJECTION
} PromptOperator;

typedef struct {
    PromptOperator form;
    const float *prompt;
    float share;   /* of one behavior in the mean */
    float *target; /* [nodes × width]: share · x; backward leaves its gradient */
    float *mean;   /* [nodes × width]: gets the target's part; backward reads its gradient here */
} PromptArgs;

/* Every form turns the row t = share · x into of_row · t + of_prompt · e_p. */
typedef struct {
    float of_row;
    float of_prompt;
    float inverse_square; /* 1 / e_p · e_p, in `projection` */
} PromptMix;

KERNEL PromptMix prompt_mix(const PromptArgs *a, const float *target, int width)
{
    PromptMix mix = {1.0f, a->share, 0.0f};

    if (a->form == OPERATOR_CONCAT) {
        mix.of_row = a->prompt[width + CONCAT_ROW];
        mix.of_prompt *= a->prompt[width + CONCAT_PROMPT];
    } else if (a->form == OPERATOR_PROJECTION) {
        mix.of_row = 0.0f;
        mix.inverse_square = 1.0f / (row_dot(a->prompt, a->prompt, width) + 1e-20f);
        mix.of_prompt = row_dot(target, a->prompt, width) * mix.inverse_square;
    }
    return mix;
}

KERNEL void prompt_forward(const PromptArgs *a, uint32_t row, int width, float *sums)
{
    const float *target = ROW(a->target, row, width);
    PromptMix mix = prompt_mix(a, target, width);

    (void)sums;
    EACH_VEC (k, width)
        AT(ROW(a->mean, row, width), k) +=
            mix.of_row * AT(target, k) + mix.of_prompt * AT(a->prompt, k);
}

/* Sums the gradient of the prompt's parameters. */
KERNEL void prompt_backward(const PromptArgs *a, uint32_t row, int width, float *sums)
{
    float *target = ROW(a->target, row, width);
    const float *gradient = ROW(a->mean, row, width);
    PromptMix mix = prompt_mix(a, target, width);
    float by_row = row_dot(gradient, target, width);
    float by_prompt = row_dot(gradient, a->prompt, width);
    float by_product = by_prompt * mix.inverse_square;

    EACH_VEC (k, width) {
        Vec prompt = AT(a->prompt, k);

        AT(sums, k) += mix.of_prompt * AT(gradient, k) +
                       by_product * (AT(target, k) - 2.0f * mix.of_prompt * prompt);
        AT(target, k) = mix.of_row * AT(gradient, k) + by_product * prompt;
    }
    if (VEC_LEADER && a->form == OPERATOR_CONCAT) {
        sums[width + CONCAT_ROW] += by_row;
        sums[width + CONCAT_PROMPT] += a->share * by_prompt;
    }
}

#endif
