#include "check.h"
#include "contract.h"
#include "device/adamw.h"
#include "device/kernel/fold.h"
#include "toy.h"
#include "util/host.h"

#define TOLERANCE 1e-5

/* The same values on the host and on the device. */
typedef struct {
    float *host;
    float *device;
    size_t count;
} Twin;

static Twin twin_new(Arena *arena, size_t count, uint64_t key)
{
    float *values = NEW(float, count);

    for (size_t n = 0; n < count; n++)
        values[n] = random_unit(key, n) - 0.5f;
    return (Twin){values, arena_upload(arena, values, count, sizeof(float)), count};
}

/* Adds `sums` to the host's copy, or replaces it, and compares the two. Frees both arrays. */
static bool twin_agrees(const Arena *arena, Twin twin, double *sums, bool accumulate)
{
    float *actual = device_download(arena->device, twin.device, twin.count);

    for (size_t n = 0; n < twin.count; n++)
        twin.host[n] = (float)(sums[n] + (accumulate ? twin.host[n] : 0));

    bool agrees = relative_error(actual, twin.host, twin.count) < TOLERANCE;

    host_free(actual);
    host_free(twin.host);
    host_free(sums);
    return agrees;
}

static bool gemm_agrees(Arena *arena, Gemm g)
{
    size_t batch = MAX(g.batch, 1);
    Twin a = twin_new(arena, batch * g.m * g.k, 1);
    Twin b = twin_new(arena, batch * g.k * g.n, 2);
    Twin c = twin_new(arena, batch * g.m * g.n, 3);
    double *sums = NEW(double, c.count);

    for (size_t at = 0; at < c.count; at++) {
        size_t n = at % g.n;
        size_t m = at / g.n % g.m;
        const float *left = a.host + at / g.n / g.m * g.m * g.k;
        const float *right = b.host + at / g.n / g.m * g.k * g.n;

        for (size_t k = 0; k < g.k; k++)
            sums[at] += (double)left[g.a_transposed ? k * g.m + m : m * g.k + k] *
                        right[g.b_transposed ? n * g.k + k : k * g.n + n];
    }
    g.a = a.device;
    g.b = b.device;
    g.c = c.device;
    arena->device->gemm(&g);
    host_free(a.host);
    host_free(b.host);
    return twin_agrees(arena, c, sums, g.accumulate);
}

/* Empty rows, and long ones that begin and end on either side of the GPU's chunks. */
static Csr skewed_matrix(void)
{
    static const uint32_t degrees[] = {0, 128, 256, 1, 127, 0, 0, 129, 255, 3000, 130, 5, 0};
    Csr matrix = csr_new(300, 70);

    for (uint32_t row = 0; row + 1 < matrix.rows; row++)
        matrix.start[row + 1] = row < LENGTH(degrees) ? degrees[row] : random_below(4, row, 9);
    csr_reserve(&matrix);
    for (uint32_t edge = 0; edge < csr_edges(&matrix); edge++) {
        matrix.column[edge] = random_below(5, edge, matrix.columns);
        matrix.weight[edge] = weight_in_fold(random_unit(6, edge) - 0.5f, edge % 16);
    }
    return matrix;
}

static bool spmm_agrees(Arena *arena, int width, uint32_t hidden, bool accumulate, bool rounds)
{
    Csr matrix = skewed_matrix();
    Rounding rounding = rounds ? arena_rounding(arena, matrix.columns, width) : (Rounding){0};
    Twin in = twin_new(arena, (size_t)matrix.columns * width, 7);
    Twin out = twin_new(arena, (size_t)matrix.rows * width, 8);
    double *sums = NEW(double, out.count);

    /* bfloat16 has eight significant bits. */
    for (size_t n = 0; rounding.room && n < in.count; n++) {
        int exponent;
        float fraction = frexpf(in.host[n], &exponent);

        in.host[n] = ldexpf(roundf(256 * fraction), exponent - 8);
    }
    for (uint32_t row = 0; row < matrix.rows; row++)
        for (uint32_t edge = matrix.start[row]; edge < matrix.start[row + 1]; edge++)
            for (int k = 0; k < width && !(hidden >> edge % 16 & 1); k++)
                ROW(sums, row, width)
    [k] += (double)matrix.weight[edge] * ROW(in.host, matrix.column[edge], width)[k];
    arena->device->spmm(&(Spmm){arena_adopt_csr(arena, matrix), hidden, width, in.device,
                                out.device, accumulate, rounding});
    host_free(in.host);
    return twin_agrees(arena, out, sums, accumulate);
}

static bool scatter_agrees(Arena *arena, uint32_t count, uint32_t rows, bool indirect)
{
    const int width = 48;
    Twin in = twin_new(arena, (size_t)count * width, 9);
    Twin weight = twin_new(arena, count, 10);
    Twin out = twin_new(arena, (size_t)rows * width, 11);
    uint32_t *to = NEW(uint32_t, count);
    uint32_t *from = NEW(uint32_t, count);
    double *sums = NEW(double, out.count);

    for (uint32_t n = 0; n < count; n++) {
        to[n] = n % 3 == 0 ? rows - 1 : random_below(12, n, rows);
        from[n] = indirect ? random_below(13, n, count) : n;
        for (int k = 0; k < width; k++)
            ROW(sums, to[n], width)
        [k] += (indirect ? weight.host[n] : 1.0) * ROW(in.host, from[n], width)[k];
    }
    from = arena_adopt(arena, from, count, sizeof *from);
    arena->device->scatter(&(Scatter){count, arena_adopt(arena, to, count, sizeof *to),
                                      indirect ? from : NULL, indirect ? weight.device : NULL,
                                      width, in.device, out.device, rows});
    host_free(in.host);
    host_free(weight.host);
    return twin_agrees(arena, out, sums, true);
}

/* The gradient of an added prompt is a sum of rows, which makes it the plainest reduction. */
static bool reduction_agrees(Arena *arena, uint32_t rows, int width)
{
    Twin in = twin_new(arena, (size_t)rows * width, 15);
    Twin out = twin_new(arena, width, 16);
    PromptArgs prompt = {OPERATOR_ADD, arena_matrix(arena, 1, PROMPT_SIZE(width)), 0.5f,
                         arena_matrix(arena, rows, width), in.device};
    double *sums = NEW(double, width);

    for (uint32_t row = 0; row < rows; row++)
        for (int k = 0; k < width; k++)
            sums[k] += 0.5 * ROW(in.host, row, width)[k];
    device_reduce(arena->device, KERNEL_prompt_backward, &prompt, rows, width, out.device, width);
    host_free(in.host);
    return twin_agrees(arena, out, sums, true);
}

static bool adamw_agrees(Arena *arena)
{
    const size_t count = (size_t)5 * 32;
    Twin value = twin_new(arena, count, 17);
    Twin gradient = twin_new(arena, count, 18);
    AdamW adam = adamw_new(arena, (AdamSettings){0.9, 0.999, 1e-8, 2}, 5, 32);
    double *sums = NEW(double, count);

    /* A first step moves each value by the rate, against the sign of its gradient. */
    for (size_t n = 0; n < count; n++)
        sums[n] = 0.9 * value.host[n] - copysign(0.05, gradient.host[n]);
    adamw_step(&adam, value.device, gradient.device, 0.05, 0);
    host_free(gradient.host);
    return twin_agrees(arena, value, sums, false);
}

void check_operations(const Device *device, const char *name)
{
    Arena arena = {device, NULL};

    for (int accumulate = 0; accumulate < 2; accumulate++) {
        const char *way = accumulate ? "adds" : "overwrites";

        check(gemm_agrees(&arena, (Gemm){.m = 500, .n = 32, .k = 16, .accumulate = accumulate}),
              "%s: a b %s", name, way);
        check(
            gemm_agrees(
                &arena,
                (Gemm){.m = 241, .n = 16, .k = 48, .b_transposed = true, .accumulate = accumulate}),
            "%s: a b' %s", name, way);
        check(gemm_agrees(
                  &arena,
                  (Gemm){
                      .m = 16, .n = 32, .k = 2000, .a_transposed = true, .accumulate = accumulate}),
              "%s: a' b %s", name, way);
        check(gemm_agrees(
                  &arena,
                  (Gemm){.m = 16, .n = 16, .k = 0, .a_transposed = true, .accumulate = accumulate}),
              "%s: a' b without rows %s", name, way);
        check(gemm_agrees(&arena, (Gemm){.m = 32,
                                         .n = 16,
                                         .k = 48,
                                         .a_transposed = true,
                                         .accumulate = accumulate,
                                         .batch = 3}),
              "%s: a batch of a' b %s", name, way);
        for (int width = 16; width <= 176; width += 16)
            check(spmm_agrees(&arena, width, accumulate ? 0x12 : 0, accumulate, false) &&
                      spmm_agrees(&arena, width, accumulate ? 0 : 0x12, accumulate, true),
                  "%s: a sparse product of width %d %s", name, width, way);
    }
    check(scatter_agrees(&arena, 9000, 256, true), "%s: a weighted scatter", name);
    check(scatter_agrees(&arena, 50, 1, false), "%s: a scatter into one row", name);
    check(scatter_agrees(&arena, 0, 7, false), "%s: an empty scatter", name);
    check(reduction_agrees(&arena, 3, 144), "%s: a reduction over few rows", name);
    check(reduction_agrees(&arena, 70001, 16), "%s: a reduction over many rows", name);
    check(adamw_agrees(&arena), "%s: a step of AdamW", name);
    arena_release(&arena);
}
