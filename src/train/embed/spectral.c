#include "train/embed/spectral.h"

#include "device/blas.h"
#include "train/embed/layers/bipartite.h"
#include "util/host.h"

constexpr int POWER_ITERATIONS = 6;

/* Without it, each tiny component of the graph has singular value 1 and takes a dimension. */
#define DEGREE_SMOOTHING 2.0f

/* Below this share of the largest, an eigenvalue of a Gram matrix in floats is rounding error. */
#define MIN_EIGENVALUE 1e-5

/* LAPACK, from OpenBLAS. The last two are the lengths of the Fortran strings. */
void dsyev_(const char *job, const char *triangle, const int *order, double *matrix,
            const int *stride, double *values, double *work, const int *work_size, int *status,
            size_t job_length, size_t triangle_length);

/* The workspace of subspace iteration on ÂᵀÂ. Its float arrays are on the device. */
typedef struct {
    Arena arena;
    Bipartite graph;
    int width;
    float *users; /* [users × width] */
    float *items; /* [items × width], the basis */
    float *next;  /* [items × width], before it is orthonormalized */
    Rounding rounded_users;
    Rounding rounded_items;
    float *square_matrix; /* [width × width] */
    double *vectors;      /* one per row, from the least eigenvalue to the largest */
    double *values;
} Subspace;

static Bipartite build_smoothed_graph(Arena *arena, const History *history, double recency)
{
    Interactions interactions = interactions_build(history, recency);

    interactions_normalize(&interactions, &(Normalization){true, DEGREE_SMOOTHING, 1.0f, {0, 1}});

    Bipartite graph = bipartite_upload(arena, &interactions, EVERY_BEHAVIOR);

    interactions_free(&interactions);
    return graph;
}

static Subspace create_subspace(const Device *device, const History *history, double recency,
                                int width)
{
    Shape shape = history->shape;
    Subspace space = {.arena = {.device = device},
                      .width = width,
                      .vectors = NEW(double, (size_t)width *width),
                      .values = NEW(double, width)};

    space.graph = build_smoothed_graph(&space.arena, history, recency);
    space.users = arena_matrix(&space.arena, shape.users, width);
    space.items = arena_matrix(&space.arena, shape.items, width);
    space.next = arena_matrix(&space.arena, shape.items, width);
    space.rounded_users = arena_rounding(&space.arena, shape.users, width);
    space.rounded_items = arena_rounding(&space.arena, shape.items, width);
    space.square_matrix = arena_matrix(&space.arena, width, width);
    return space;
}

static void free_subspace(Subspace *space)
{
    host_free(space->vectors);
    host_free(space->values);
    arena_release(&space->arena);
}

/* next = ÂᵀÂ items. `items` may be `next`. */
static void multiply_by_graph(const Subspace *space, const float *items)
{
    const Device *device = space->arena.device;

    device->spmm(&(Spmm){space->graph.by_user, 0, space->width, items, space->users, false,
                         space->rounded_items});
    device->spmm(&(Spmm){space->graph.by_item, 0, space->width, space->users, space->next, false,
                         space->rounded_users});
}

/* The eigenvectors of rowsᵀ rows. */
static void decompose_gram(Subspace *space, const float *rows, uint32_t count)
{
    int width = space->width;
    int work_size = 66 * width;
    int status;
    double *work = NEW(double, work_size);

    space->arena.device->gemm(&(Gemm){.m = width,
                                      .n = width,
                                      .k = count,
                                      .a = rows,
                                      .a_transposed = true,
                                      .b = rows,
                                      .c = space->square_matrix});

    float *gram = device_download(space->arena.device, space->square_matrix, (size_t)width * width);

    for (int n = 0; n < width * width; n++)
        space->vectors[n] = gram[n];
    SERIAL_BLAS(dsyev_("V", "U", &width, space->vectors, &width, space->values, work, &work_size,
                       &status, 1, 1));
    if (status != 0)
        host_fail(SQLSTATE_DIVERGED, "Try another value of the option \"seed\".",
                  "the spectral start did not converge");
    host_free(gram);
    host_free(work);
}

/* to [count × columns] = rows · matrix [width × columns], which is in the host's memory. */
static void multiply_by_host_matrix(const Subspace *space, const float *rows, uint32_t count,
                                    const float *matrix, int columns, float *to)
{
    device_copy(space->arena.device, space->square_matrix, matrix,
                sizeof(float) * space->width * columns);
    space->arena.device->gemm(&(Gemm){.m = count,
                                      .n = columns,
                                      .k = space->width,
                                      .a = rows,
                                      .b = space->square_matrix,
                                      .c = to});
}

typedef struct {
    int skipped;  /* leading eigenvectors to leave out */
    int columns;  /* how many to use */
    int width;    /* of the result */
    double power; /* of its eigenvalue that scales each */
} Rotation;

/* to = rows · eigenvectors. Columns beyond the rank become zero. */
static void rotate(const Subspace *space, Rotation rotation, const float *rows, uint32_t count,
                   float *to)
{
    int width = space->width;
    float *matrix = NEW(float, (size_t)width *rotation.width);

    for (int column = 0; column < rotation.columns; column++) {
        int index = width - 1 - rotation.skipped - column;

        if (space->values[index] <= MIN_EIGENVALUE * space->values[width - 1])
            break;

        double scale = pow(space->values[index], rotation.power);

        for (int k = 0; k < width; k++)
            ROW(matrix, k, rotation.width)
        [column] = (float)(scale * ROW(space->vectors, index, width)[k]);
    }
    multiply_by_host_matrix(space, rows, count, matrix, rotation.width, to);
    host_free(matrix);
}

/* Faint noise fills the missing rank and the nodes without edges. */
static void finish_rows(EmbeddingModel *model, Arena *arena)
{
    NoiseArgs noise = {model_key(model, "filler", 0), model->options->dim,
                       1e-3f / sqrtf((float)model->nodes), model->embeddings};
    ActivateArgs unit = {true, model->embeddings, arena_matrix(arena, model->nodes, 1), NULL};

    device_map(model->device, KERNEL_add_noise, &noise, model->nodes, model->width);
    device_map(model->device, KERNEL_activate_forward, &unit, model->nodes, model->width);
}

/* Subspace iteration on ÂᵀÂ, then the singular vectors within the subspace. */
void spectral_start(EmbeddingModel *model, const History *history)
{
    const Device *device = model->device;
    Shape shape = model->shape;
    int dim = model->options->dim;
    /* The extra columns speed up convergence, and make a width that the CPU can round. */
    int width = (model->width / ROUNDED_ALIGNMENT + 1) * ROUNDED_ALIGNMENT;
    Subspace space = create_subspace(device, history, model->options->recency, width);
    NoiseArgs noise = {model_key(model, "subspace", 0), width, 1.0f, space.items};

    device_map(device, KERNEL_add_noise, &noise, shape.items, width);
    for (int iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
        multiply_by_graph(&space, space.items);
        decompose_gram(&space, space.next, shape.items);
        rotate(&space, (Rotation){0, width, width, -0.5}, space.next, shape.items, space.items);
    }
    device->spmm(&(Spmm){space.graph.by_user, 0, width, space.items, space.users, false, {0}});
    decompose_gram(&space, space.users, shape.users);
    rotate(&space, (Rotation){1, dim, model->width, -0.5}, space.users, shape.users,
           model->embeddings);
    rotate(&space, (Rotation){1, dim, model->width, 0}, space.items, shape.items,
           ROW(model->embeddings, shape.users, model->width));
    finish_rows(model, &space.arena);
    free_subspace(&space);
}

/* to = rows (rowsᵀ rows)^-½, which is the orthonormal basis nearest to `rows`. */
static void orthonormalize_symmetrically(Subspace *space, const float *rows, uint32_t count,
                                         float *to)
{
    int width = space->width;
    float *matrix = NEW(float, (size_t)width *width);

    decompose_gram(space, rows, count);
    for (int index = 0; index < width; index++) {
        const double *vector = ROW(space->vectors, index, width);
        double scale =
            1 / sqrt(fmax(space->values[index], MIN_EIGENVALUE * space->values[width - 1]) + 1e-30);

        for (int row = 0; row < width; row++)
            for (int column = 0; column < width; column++)
                ROW(matrix, row, width)[column] += (float)(scale * vector[row] * vector[column]);
    }
    multiply_by_host_matrix(space, rows, count, matrix, width, to);
    host_free(matrix);
}

void refine_spectral_basis(const Device *device, const History *history, int rounds,
                           SpectralBasis *basis)
{
    uint32_t item_count = history->shape.items;
    int width = basis->width;
    size_t basis_bytes = (size_t)item_count * width * sizeof(float);
    Subspace space = create_subspace(device, history, 0, width);

    device_copy(device, space.items, basis->items, basis_bytes);
    for (int round = 0; round < rounds; round++) {
        multiply_by_graph(&space, space.items);
        multiply_by_graph(&space, space.next);
        orthonormalize_symmetrically(&space, space.next, item_count, space.items);
    }
    device_copy(device, basis->items, space.items, basis_bytes);
    for (int column = 0; column < width; column++)
        basis->leading[column] = (float)ROW(space.vectors, width - 1, width)[column];
    free_subspace(&space);
}
