/*
 * OpenBLAS on one thread per call. Its own threads would split a sum by their number, and a model's
 * bytes would then depend on the option "threads".
 */
#ifndef DPT_DEVICE_BLAS_H
#define DPT_DEVICE_BLAS_H

#include <cblas.h>
#include <omp.h>
#include <stdbool.h>

/* For the build on POSIX threads. */
static inline void blas_stop_threads(void)
{
    int threads = omp_get_max_threads();

    /* The OpenMP build sets OpenMP's thread count with its own. */
    openblas_set_num_threads(1);
    omp_set_num_threads(threads);
}

/*
 * The OpenMP build takes OpenMP's thread count anew at each call, unless a team of threads is
 * already running. So each call outside an unconditional parallel region goes through this.
 */
#define SERIAL_BLAS(call)                                                                          \
    do {                                                                                           \
        int threads_ = omp_get_max_threads();                                                      \
                                                                                                   \
        omp_set_num_threads(1);                                                                    \
        call;                                                                                      \
        omp_set_num_threads(threads_);                                                             \
    } while (0)

/* A sequential build may lack the locks that calls from several threads need. */
static inline bool blas_allows_threads(void)
{
    return openblas_get_parallel() != OPENBLAS_SEQUENTIAL;
}

#endif
