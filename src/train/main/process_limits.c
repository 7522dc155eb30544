#include "train/main/process_limits.h"

#include <omp.h>
#include <stdio.h>
#include <sys/resource.h>

#include "device/blas.h"
#include "protocol/report.h"
#include "util/cgroup.h"
#include "util/host.h"

#define NICENESS 10

/* OpenBLAS has buffers for only so many callers at once. */
#define MOST_THREADS 48

/* Neither may be allowed, and training is still right without them. */
void yield_to_server(void)
{
    FILE *score = fopen("/proc/self/oom_score_adj", "w");

    if (score) {
        (void)fputs("1000", score);
        (void)fclose(score);
    }
    if (getpriority(PRIO_PROCESS, 0) < NICENESS)
        (void)setpriority(PRIO_PROCESS, 0, NICENESS);
}

void start_threads(int wanted, bool announce)
{
    uint64_t quota = cgroup_cores("");
    int cores = MIN(omp_get_num_procs(), (int)MIN(quota, MOST_THREADS));
    int threads = wanted > 0 ? MIN(wanted, cores) : cores;

    if (threads > 1 && !blas_allows_threads()) {
        if (announce)
            report_notice("using one thread: dpt was linked with a sequential build of OpenBLAS");
        threads = 1;
    }
    omp_set_num_threads(threads);
    blas_stop_threads();
}
