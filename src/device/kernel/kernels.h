/*
 * Every row kernel, with the type of its arguments. A kernel is
 *
 *     void name(const Args *arguments, uint32_t row, int width, float *sums)
 *
 * and may run on its rows in any order. Under device_reduce it also adds to `sums`.
 */
#ifndef DPT_DEVICE_KERNEL_KERNELS_H
#define DPT_DEVICE_KERNEL_KERNELS_H

#include "device/kernel/adamw.h"
#include "device/kernel/decoder.h"
#include "device/kernel/encoder.h"
#include "device/kernel/loss.h"
#include "device/kernel/prompt.h"
#include "device/kernel/rows.h"
#include "device/kernel/sequence.h"

#define EACH_KERNEL(X)                                                                             \
    X(select_rows, SelectArgs)                                                                     \
    X(add_noise, NoiseArgs)                                                                        \
    X(activate_forward, ActivateArgs)                                                              \
    X(activate_backward, ActivateArgs)                                                             \
    X(adamw_update, AdamArgs)                                                                      \
    X(encoder_layer_forward, EncoderArgs)                                                          \
    X(encoder_layer_backward, EncoderArgs)                                                         \
    X(draw_items, DrawArgs)                                                                        \
    X(softmax_loss, SoftmaxArgs)                                                                   \
    X(bpr_loss, BprArgs)                                                                           \
    X(rank_gain, GainArgs)                                                                         \
    X(mark_slots, MarkArgs)                                                                        \
    X(decode_pairs, DecodeArgs)                                                                    \
    X(reconstruction_term, DecodeArgs)                                                             \
    X(prompt_forward, PromptArgs)                                                                  \
    X(prompt_backward, PromptArgs)                                                                 \
    X(weigh_events_forward, WindowArgs)                                                            \
    X(weigh_events_backward, WindowArgs)                                                           \
    X(average_events_forward, WindowArgs)                                                          \
    X(average_events_backward, WindowArgs)                                                         \
    X(mix_means_forward, MixArgs)                                                                  \
    X(mix_means_backward, MixArgs)                                                                 \
    X(group_softmax_loss, GroupSoftmaxArgs)                                                        \
    X(update_unit_vector, AdagradArgs)

#define KERNEL_ID(name, Args) KERNEL_##name,

typedef enum {
    EACH_KERNEL(KERNEL_ID) KERNEL_COUNT
} Kernel;

#endif
