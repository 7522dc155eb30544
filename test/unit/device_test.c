/*
 * The contract suite, on every device present. With DPT_REQUIRE_CUDA set it tests the GPU alone,
 * and a missing one is a failure.
 */
#include <omp.h>
#include <stdlib.h>

#include "check.h"
#include "contract.h"
#include "device/cpu/cpu.h"
#include "device/cuda_loader.h"
#include "device/device.h"
#include "device/softmax.h"
#include "util/host.h"

static void allocate_too_much(void *device)
{
    Arena arena = {device, NULL};

    arena_alloc(&arena, arena.device->free_bytes(), 2);
}

/* The loss of two positives among five scores, in double precision. */
static double softmax_by_definition(const float *scores, int moved, double shift)
{
    double powers[5];

    for (int n = 0; n < 5; n++)
        powers[n] = exp(scores[n] - 200.0 + (n == moved ? shift : 0));

    double negative = powers[2] + powers[3] + powers[4];

    return -(sqrt(powers[0] / (powers[0] + negative)) +
             2 * sqrt(powers[1] / (powers[1] + negative))) /
           0.5;
}

static void check_sampled_softmax(void)
{
    const float scores[5] = {201, 198.5f, 200, 202, 197};
    float gradient[5];
    double error = 0;

    memcpy(gradient, scores, sizeof scores);
    check(fabs(sampled_softmax(gradient, 2, 5, (float[]){1, 2}, 0.5f) -
               softmax_by_definition(scores, 0, 0)) < 1e-5,
          "the sampled softmax sums its positives' losses, also of large scores");
    for (int n = 0; n < 5; n++)
        error += fabs(gradient[n] - (softmax_by_definition(scores, n, 1e-4) -
                                     softmax_by_definition(scores, n, -1e-4)) /
                                        2e-4);
    check(error < 1e-5, "and leaves their gradient");
}

static void check_cpu(void)
{
    static const char *const names[] = {"cpu (portable)", "cpu (AVX2)", "cpu (AVX-512)"};
    SimdLevel supported_level = get_simd_level();

    for (SimdLevel level = SIMD_PORTABLE; level < LENGTH(names) && level <= supported_level;
         level++) {
        max_simd_level = level;
        omp_set_num_threads(2);
        check_operations(get_cpu_device(), names[level]);
        omp_set_num_threads(1);
        check_gradients(get_cpu_device(), names[level]);
    }
    check_sampled_softmax();
    check_self_test_rejects();
    check_training(get_cpu_device(), "cpu");
}

static void check_gpu(const Device *gpu)
{
    check_self_test_accepts(gpu, "cuda");
    check_tasks(gpu, "cuda");
    check_operations(gpu, "cuda");
    check_gradients(gpu, "cuda");
    check_training(gpu, "cuda");
    /* Last, since a fault ends the device's use. */
    check(check_raises(SQLSTATE_OUT_OF_MEMORY, allocate_too_much, (void *)gpu),
          "cuda: running out of memory is an ordinary error");
}

int main(void)
{
    bool only_gpu = getenv("DPT_REQUIRE_CUDA");
    Fault reason;
    const Device *gpu = cuda_load(&reason);

    if (!only_gpu)
        check_cpu();
    if (gpu)
        check_gpu(gpu);
    else if (only_gpu)
        check(false, "there is a GPU: %s", reason.text);
    else
        check_skip("the contract on a GPU", reason.text);
    return check_done();
}
