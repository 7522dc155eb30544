/*
 * The OpenMP build of OpenBLAS is seldom the installed one. So the linker sends a training's calls
 * through here, and this counts those that such a build would spread over threads.
 */
#include "check.h"
#include "device/blas.h"
#include "device/cpu/cpu.h"
#include "toy.h"

static int calls;
static int threaded_calls;

static void count_call(void)
{
    __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
    if (!omp_in_parallel() && omp_get_max_threads() > 1)
        threaded_calls++;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#define WRAP(name, parameters, arguments)                                                          \
    void __real_##name parameters;                                                                 \
    void __wrap_##name parameters                                                                  \
    {                                                                                              \
        count_call();                                                                              \
        __real_##name arguments;                                                                   \
    }

WRAP(cblas_sgemm,
     (int order, int a_form, int b_form, blasint m, blasint n, blasint k, float alpha,
      const float *a, blasint a_stride, const float *b, blasint b_stride, float beta, float *c,
      blasint c_stride),
     (order, a_form, b_form, m, n, k, alpha, a, a_stride, b, b_stride, beta, c, c_stride))
WRAP(cblas_sgemv,
     (int order, int form, blasint m, blasint n, float alpha, const float *a, blasint stride,
      const float *x, blasint x_step, float beta, float *y, blasint y_step),
     (order, form, m, n, alpha, a, stride, x, x_step, beta, y, y_step))
WRAP(dsyev_,
     (const char *job, const char *triangle, const int *order, double *matrix, const int *stride,
      double *values, double *work, const int *work_size, int *status, size_t job_length,
      size_t triangle_length),
     (job, triangle, order, matrix, stride, values, work, work_size, status, job_length,
      triangle_length))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

int main(void)
{
    History history = toy_history((Shape){300, 200, 3, 1, 1}, 12, 2);
    Options options = toy_options("dim=16 steps=2 tune_steps=1");
    ToyPart parts[4];

    omp_set_num_threads(2);
    toy_train(get_cpu_device(), &options, &history, parts);
    check(calls > 0 && threaded_calls == 0, "OpenBLAS may use threads in %d of %d calls",
          threaded_calls, calls);
    check(omp_get_max_threads() == 2, "training keeps its own threads");
    for (size_t n = 0; n < LENGTH(parts); n++)
        toy_part_free(&parts[n]);
    history_free(&history);
    return check_done();
}
