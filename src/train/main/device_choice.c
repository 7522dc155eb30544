#include "train/main/device_choice.h"

#include <omp.h>

#include "device/cpu/cpu.h"
#include "device/cuda_loader.h"
#include "device/offload.h"
#include "protocol/report.h"
#include "train/main/memory.h"
#include "train/main/self_test/stage_kernels.h"
#include "train/main/self_test/task_results.h"
#include "util/host.h"

/* Both were measured on a server with an H100. */
#define WORK_PER_CORE_SECOND 4e9
#define CUDA_START_SECONDS 0.5

/* What a stage must save once CUDA has started. An estimate. */
constexpr double SELF_TEST_SECONDS = 0.1;

/* Beyond this many, the memory bus limits the CPU. */
#define USEFUL_THREADS 8

/* A run has several tasks, so one of this length pays for starting CUDA. */
constexpr double FIRST_TASK_SECONDS = 0.25;
constexpr double LATER_TASK_SECONDS = 0.02;

typedef enum {
    TASK_UNTESTED,
    TASK_VERIFIED,
    TASK_DISABLED
} TaskState;

static bool is_gpu_required;
static const Device *loaded_gpu;

static const Device *load_gpu(Fault *reason)
{
    loaded_gpu = cuda_load(reason);
    return loaded_gpu;
}

/* Of the machine and not of the option "threads", which must not change a model. */
static int count_useful_cores(void)
{
    return MIN(omp_get_num_procs(), USEFUL_THREADS);
}

static void describe_mismatch(Fault *reason)
{
    if (reason->text[0] == '\0')
        (void)snprintf(reason->text, sizeof reason->text, "its results differ from the CPU's");
}

static void fail_if_gpu_required(const Fault *reason)
{
    if (is_gpu_required)
        host_fail(reason->exhausted ? SQLSTATE_OUT_OF_MEMORY : SQLSTATE_DEVICE,
                  "Set the option \"device\" to \"auto\" or \"cpu\".", "cannot use the GPU: %s",
                  reason->text);
}

static const Device *find_usable_gpu(const Options *options, const MemoryEstimate *estimate,
                                     int stage, Fault *reason)
{
    const Device *gpu = load_gpu(reason);

    if (!gpu)
        return NULL;
    if (!verify_stage_kernels(gpu, options, stage)) {
        *reason = *gpu->fault;
        describe_mismatch(reason);
        return NULL;
    }

    size_t free_bytes = gpu->free_bytes();

    if (estimate->device_bytes <= free_bytes)
        return gpu;
    reason->exhausted = true;
    (void)snprintf(reason->text, sizeof reason->text,
                   "the job needs %zu MB, and it has %zu MB free",
                   estimate->device_bytes / MEGABYTE, free_bytes / MEGABYTE);
    return NULL;
}

static bool gpu_would_be_faster(const MemoryEstimate *estimate, int stage)
{
    return estimate->work[stage - 1] / (WORK_PER_CORE_SECOND * count_useful_cores()) >
           (loaded_gpu ? SELF_TEST_SECONDS : CUDA_START_SECONDS);
}

const Device *choose_device(const Options *options, const MemoryEstimate *estimate, int stage)
{
    const Device *cpu = get_cpu_device();
    Fault reason = {.text = "the CPU finishes this stage before a GPU would have started"};
    const Device *gpu = NULL;

    if (options->device == DEVICE_CPU || (stage == ENCODER_STAGE && estimate->work[stage - 1] == 0))
        return cpu;
    if (is_gpu_required || !cuda_installed() || gpu_would_be_faster(estimate, stage))
        gpu = find_usable_gpu(options, estimate, stage, &reason);
    if (gpu)
        return gpu;
    fail_if_gpu_required(&reason);
    /* A machine without the library hears so once, and not at every stage. */
    if (stage == 1 || cuda_installed())
        report_notice("using the CPU: %s", reason.text);
    return cpu;
}

static bool handle_task(const OffloadTask *task)
{
    static const char *const names[TASK_KIND_COUNT] = {
        [TASK_RELATIONS] = "relation graphs", [TASK_LINKS] = "links", [TASK_CLUSTERS] = "clusters"};
    static TaskState states[TASK_KIND_COUNT];
    TaskState *state = &states[task->kind];
    double min_seconds = loaded_gpu ? LATER_TASK_SECONDS : FIRST_TASK_SECONDS;
    Fault reason = {};

    if (*state == TASK_DISABLED ||
        (!is_gpu_required && task->cpu_seconds < min_seconds * count_useful_cores()))
        return false;
    /* The stages report a GPU that does not start. */
    if (!load_gpu(&reason)) {
        offload_set_handler(nullptr);
        return false;
    }
    if (*state == TASK_UNTESTED && verify_task(loaded_gpu, task->kind, &reason))
        *state = TASK_VERIFIED;
    if (*state == TASK_VERIFIED && loaded_gpu->run_task(task, &reason))
        return true;
    *state = TASK_DISABLED;
    describe_mismatch(&reason);
    fail_if_gpu_required(&reason);
    report_notice("using the CPU instead of the GPU for the %s: %s", names[task->kind],
                  reason.text);
    return false;
}

void configure_gpu(const Options *options)
{
    is_gpu_required = options->device == DEVICE_CUDA;
    if (options->device != DEVICE_CPU && cuda_installed())
        offload_set_handler(handle_task);
}
