#include "check.h"
#include "contract.h"
#include "device/cpu/cpu.h"
#include "toy.h"
#include "train/embed/stages/stages.h"
#include "train/main/memory_estimate.h"
#include "train/main/self_test/stage_kernels.h"
#include "train/ranker/publish.h"
#include "train/relations/relation_build.h"
#include "util/host.h"

/* The row kernels are numbered first. */
enum {
    OPERATION_GEMM = KERNEL_COUNT,
    OPERATION_SPMM,
    OPERATION_SCATTER,
    OPERATION_COUNT
};

static const Device *cpu;
static uint32_t used_operations;
static uint32_t omitted_operations;
static Fault injected_fault;

static bool record_operation(int operation)
{
    used_operations |= 1u << operation;
    return !(omitted_operations >> operation & 1);
}

static void run_gemm(const Gemm *product)
{
    if (record_operation(OPERATION_GEMM))
        cpu->gemm(product);
}

static void run_spmm(const Spmm *product)
{
    if (record_operation(OPERATION_SPMM))
        cpu->spmm(product);
}

static void run_scatter(const Scatter *scatter)
{
    if (record_operation(OPERATION_SCATTER))
        cpu->scatter(scatter);
}

static void run_map(const Map *map)
{
    if (record_operation(map->kernel))
        cpu->map(map);
}

static Device wrap_cpu(void)
{
    Device device = *(cpu = get_cpu_device());

    device.is_host = false;
    device.fault = &injected_fault;
    device.gemm = run_gemm;
    device.spmm = run_spmm;
    device.scatter = run_scatter;
    device.map = run_map;
    return device;
}

/* Sets used[stage] to the operations that a real training calls. */
static void find_used_operations(const Device *device, const Options *options,
                                 uint32_t used[ENCODER_STAGE + 1])
{
    History history = toy_history((Shape){300, 90, 3, 1, 1}, 8, 1);
    Split split = split_choose(&history, (NegativeBehaviors){}, options);
    ToyPart parts[4];

    toy_part_begin(&parts[0]);
    relations_build_all(parts[0].file, &history, options->neighbors);
    toy_part_end(&parts[0]);
    for (int stage = 1; stage <= 3; stage++) {
        used_operations = 0;
        toy_part_begin(&parts[stage]);
        run_stage(&(StageInput){device, options, &history, &split, &parts[0].archive,
                                &parts[1].archive, &parts[2].archive, parts[stage].file},
                  stage);
        toy_part_end(&parts[stage]);
        used[stage] = used_operations;
    }

    ToyPart weights;

    used_operations = 0;
    toy_part_begin(&weights);
    publish_weights(weights.file,
                    &(Trained){options, &history, .split = &split, .vectors = &parts[3].archive,
                               .device = device},
                    &(Backtests){});
    toy_part_end(&weights);
    toy_part_free(&weights);
    used[ENCODER_STAGE] = used_operations;
    for (int n = 0; n < 4; n++)
        toy_part_free(&parts[n]);
    split_free(&split);
    history_free(&history);
}

/* Omits each of the `operations` in turn, and returns those whose omission went unnoticed. */
static uint32_t find_undetected(const Device *device, const Options *options, int stage,
                                uint32_t operations)
{
    uint32_t undetected = 0;

    for (; operations; operations &= operations - 1) {
        omitted_operations = operations & -operations;
        undetected |= verify_stage_kernels(device, options, stage) ? omitted_operations : 0;
    }
    omitted_operations = 0;
    return undetected;
}

void check_self_test_rejects(void)
{
    static const char *const settings[] = {
        "dim=16 steps=1 tune_steps=1 sequence_dim=16 cases=100",
        "dim=16 steps=1 tune_steps=1 sequence_dim=16 cases=100 loss=bpr"};
    Device device = wrap_cpu();
    uint32_t tested = 0;

    for (size_t n = 0; n < LENGTH(settings); n++) {
        Options options = toy_options(settings[n]);
        uint32_t used[ENCODER_STAGE + 1];

        find_used_operations(&device, &options, used);
        for (int stage = 1; stage <= ENCODER_STAGE; stage++) {
            used_operations = 0;
            check(verify_stage_kernels(&device, &options, stage) &&
                      (used[stage] & ~used_operations) == 0,
                  "stage %d, %s: the self-test calls all that the stage does, and passes", stage,
                  settings[n]);

            uint32_t undetected = find_undetected(&device, &options, stage, used[stage] & ~tested);

            check(undetected == 0, "and fails without any one of those (undetected: %#x)",
                  undetected);
            tested |= used[stage];
        }
    }
    check(tested == (1u << OPERATION_COUNT) - 1, "that covers every operation and kernel");

    Options options = toy_options(settings[0]);

    injected_fault = (Fault){.text = "an injected fault"};
    check(!verify_stage_kernels(&device, &options, 1), "a fault fails it, and raises no error");
    injected_fault = (Fault){};
}

void check_self_test_accepts(const Device *device, const char *name)
{
    for (size_t n = 0; n < toy_case_count; n++) {
        Options options = toy_options(toy_cases[n].settings);

        check(verify_stage_kernels(device, &options, toy_cases[n].stage),
              "%s: stage %d, %s: the self-test passes", name, toy_cases[n].stage,
              toy_cases[n].settings);
    }
    for (int dim = 16; dim <= 256; dim *= 4)
        check(verify_stage_kernels(device, &(Options){.sequence_dim = dim}, ENCODER_STAGE),
              "%s: the sequence encoder, %d wide: the self-test passes", name, dim);
}
