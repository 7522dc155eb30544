#include "device/device.h"

#include "util/host.h"

struct ArenaBlock {
    ArenaBlock *next;
    void *memory;
};

static void raise_fault(const Device *device)
{
    const Fault *fault = device->fault;

    if (fault->exhausted)
        host_fail(
            SQLSTATE_OUT_OF_MEMORY,
            "Free the GPU, lower the option \"dim\", or set the option \"device\" to \"cpu\".",
            "the GPU ran out of memory: %s", fault->text);
    if (fault->text[0] != '\0')
        host_fail(SQLSTATE_DEVICE, "Check the GPU, or set the option \"device\" to \"cpu\".",
                  "the GPU failed: %s", fault->text);
}

static void *arena_keep(Arena *arena, void *memory)
{
    ArenaBlock *block = NEW(ArenaBlock, 1);

    *block = (ArenaBlock){arena->blocks, memory};
    arena->blocks = block;
    return memory;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    void *memory = arena->device->allocate(MAX(count, 1) * size);

    raise_fault(arena->device);
    return arena_keep(arena, memory);
}

float *arena_matrix(Arena *arena, size_t rows, size_t width)
{
    return arena_alloc(arena, rows * width, sizeof(float));
}

Rounding arena_rounding(Arena *arena, uint32_t rows, int width)
{
    if (!arena->device->is_host || width % ROUNDED_ALIGNMENT != 0)
        return (Rounding){0};
    return (Rounding){rows, arena_alloc(arena, rows, width / 2 * sizeof(uint32_t))};
}

void *arena_upload(Arena *arena, const void *host, size_t count, size_t size)
{
    void *memory = arena_alloc(arena, count, size);

    device_copy(arena->device, memory, host, count * size);
    return memory;
}

void *arena_adopt(Arena *arena, void *host, size_t count, size_t size)
{
    if (arena->device->is_host)
        return arena_keep(arena, host);

    void *memory = arena_upload(arena, host, count, size);

    host_free(host);
    return memory;
}

Sparse arena_adopt_csr(Arena *arena, Csr matrix)
{
    Sparse sparse = {.rows = matrix.rows, .edges = csr_edges(&matrix)};

    sparse.start = arena_adopt(arena, matrix.start, (size_t)matrix.rows + 1, sizeof(uint32_t));
    sparse.column = arena_adopt(arena, matrix.column, sparse.edges, sizeof(uint32_t));
    sparse.weight = arena_adopt(arena, matrix.weight, sparse.edges, sizeof(float));
    return sparse;
}

void arena_release(Arena *arena)
{
    while (arena->blocks) {
        ArenaBlock *block = arena->blocks;

        arena->blocks = block->next;
        arena->device->release(block->memory);
        host_free(block);
    }
}

void device_copy(const Device *device, void *to, const void *from, size_t bytes)
{
    if (bytes > 0)
        device->copy(to, from, bytes);
    raise_fault(device);
}

float device_read(const Device *device, const float *value)
{
    float copy = 0;

    device_copy(device, &copy, value, sizeof copy);
    return copy;
}

float *device_download(const Device *device, const float *from, size_t count)
{
    float *copy = NEW(float, count);

    device_copy(device, copy, from, count * sizeof(float));
    return copy;
}

void device_zero(const Device *device, float *matrix, size_t rows, size_t width)
{
    device->zero(matrix, rows * width * sizeof(float));
}

void device_map(const Device *device, Kernel kernel, const void *arguments, uint32_t rows,
                int width)
{
    device_reduce(device, kernel, arguments, rows, width, NULL, 0);
}

void device_reduce(const Device *device, Kernel kernel, const void *arguments, uint32_t rows,
                   int width, float *sums, int sum_count)
{
    if (rows > 0)
        device->map(&(Map){kernel, arguments, rows, width, sums, sum_count});
}
