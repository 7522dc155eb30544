#include "retrievers/embeddings/train/ivf_build.h"

#include <cblas.h>
#include <string.h>

#include "device/cpu/cpu.h"
#include "device/offload.h"
#include "util/host.h"
#include "util/shard.h"
#include "util/simd.h"

/* Of k-means on a sample, before the one on all items. */
constexpr int COLD_START_ROUNDS = 4;
constexpr int WARM_START_ROUNDS = 1;

#define SAMPLES_PER_CLUSTER 32u
#define ROW_BLOCK 64u

/* Multiplications, on one core. */
constexpr double PRODUCTS_PER_SECOND = 2e10;

typedef struct {
    Vectors vectors;
    uint32_t count;
    float *centers; /* [count][stride], of unit length */
} KMeans;

static const float *get_item_row(const KMeans *means, uint32_t item)
{
    return means->vectors.items + (size_t)item * means->vectors.stride;
}

/*
 * `scores` is [center_count × row_count], with capacity for ROW_BLOCK rows, whose results past
 * `row_count` are meaningless. Ties go to the lower center.
 */
SIMD_INLINE void find_best_centers_simd(const float *scores, uint32_t center_count,
                                        uint32_t row_count, uint32_t *best_centers)
{
    constexpr uint32_t GROUP_ROWS = 32; /* whose maxima stay in registers */

    for (uint32_t first = 0; first < ROW_BLOCK; first += GROUP_ROWS) {
        float maxima[GROUP_ROWS];
        uint32_t centers[GROUP_ROWS] = {};

        memcpy(maxima, scores + first, sizeof maxima);
        for (uint32_t center = 1; center < center_count; center++)
#pragma omp simd
            for (uint32_t row = 0; row < GROUP_ROWS; row++) {
                float score = ROW(scores, center, row_count)[first + row];

                centers[row] = score > maxima[row] ? center : centers[row];
                maxima[row] = MAX(score, maxima[row]);
            }
        memcpy(best_centers + first, centers, sizeof centers);
    }
}

SIMD_DISPATCH(find_best_centers,
              (const float *scores, uint32_t center_count, uint32_t row_count,
               uint32_t *best_centers),
              (scores, center_count, row_count, best_centers))

static void assign_on_cpu(const ClusterTask *task)
{
    const Device *cpu = get_cpu_device();

#pragma omp parallel
    {
        float *scores = host_alloc(task->center_count, sizeof(float[ROW_BLOCK]));

#pragma omp for schedule(dynamic)
        for (uint32_t first = 0; first < task->row_count; first += ROW_BLOCK) {
            uint32_t block = MIN(ROW_BLOCK, task->row_count - first);
            uint32_t best_centers[ROW_BLOCK];

            cpu->gemm(&(Gemm){.m = task->center_count,
                              .n = block,
                              .k = task->width,
                              .a = task->centers,
                              .b = ROW(task->rows, first, task->width),
                              .b_transposed = true,
                              .c = scores});
            find_best_centers(scores, task->center_count, block, best_centers);
            memcpy(task->nearest + first, best_centers, block * sizeof *best_centers);
        }
        host_free(scores);
    }
}

static void assign_clusters(const KMeans *means, const float *rows, uint32_t row_count,
                            uint32_t *nearest)
{
    ClusterTask task = {rows,   row_count, means->centers, means->count, means->vectors.stride,
                        nearest};
    double cpu_seconds = (double)row_count * means->count * task.width / PRODUCTS_PER_SECOND;

    if (!offload_task(
            (OffloadTask){.kind = TASK_CLUSTERS, .cpu_seconds = cpu_seconds, .clusters = task}))
        assign_on_cpu(&task);
}

static void move_centers(KMeans *means, const float *rows, uint32_t row_count,
                         const uint32_t *nearest)
{
    size_t stride = means->vectors.stride;

    memset(means->centers, 0, means->count * stride * sizeof(float));
#pragma omp parallel
    {
        Shard shard = get_thread_shard(means->count);

        for (uint32_t row = 0; row < row_count; row++)
            if (is_in_shard(shard, nearest[row]))
                cblas_saxpy((int)stride, 1, ROW(rows, row, stride), 1,
                            ROW(means->centers, nearest[row], stride), 1);
    }
    for (uint32_t cluster = 0; cluster < means->count; cluster++) {
        float length = cblas_snrm2((int)stride, means->centers + cluster * stride, 1);

        if (isnormal(length))
            cblas_sscal((int)stride, 1 / length, means->centers + cluster * stride, 1);
    }
}

/* A copy of the vectors of the items 0, step, 2 step and so on. */
static float *sample_rows(const KMeans *means, uint32_t row_count, uint32_t step)
{
    size_t stride = means->vectors.stride;
    float *rows = NEW(float, row_count *stride);

    for (uint32_t row = 0; row < row_count; row++)
        memcpy(ROW(rows, row, stride), get_item_row(means, row * step), stride * sizeof(float));
    return rows;
}

static IvfIndex encode_index(const KMeans *means, uint32_t items, const uint32_t *nearest,
                             const float *boosts)
{
    uint32_t stride = means->vectors.stride;
    uint32_t *start = NEW(uint32_t, (size_t)means->count + 2);
    uint32_t *members = NEW(uint32_t, items);
    uint8_t *centers = NEW(uint8_t, codes_size(means->count, stride));
    uint8_t *codes = NEW(uint8_t, codes_size(items, stride));

    float max_boosts[MOST_CLUSTERS] = {0};

    for (uint32_t item = 0; item < items; item++) {
        start[nearest[item] + 2]++;
        max_boosts[nearest[item]] = MAX(boosts[item], max_boosts[nearest[item]]);
    }
    for (uint32_t cluster = 0; cluster < means->count; cluster++) {
        start[cluster + 2] += start[cluster + 1];
        codes_set(centers, cluster, means->centers + (size_t)cluster * stride, stride,
                  max_boosts[cluster]);
    }
    for (uint32_t item = 0; item < items; item++)
        members[start[nearest[item] + 1]++] = item;
#pragma omp parallel for
    for (uint32_t row = 0; row < items; row++)
        codes_set(codes, row, get_item_row(means, members[row]), stride, boosts[members[row]]);
    return (IvfIndex){means->count, start, members, centers, codes};
}

/* A search scans all centers and some clusters, which is cheapest at a few times √items of them. */
static uint32_t choose_cluster_count(uint32_t items)
{
    return (uint32_t)fmin(fmin(3 * sqrt(items), items / (double)SAMPLES_PER_CLUSTER),
                          MOST_CLUSTERS);
}

/* The seed of such a cluster was an item without a vector, which may have one at a later cutoff. */
static void reseed_empty_clusters(KMeans *means, uint32_t items)
{
    int stride = (int)means->vectors.stride;

    for (uint32_t cluster = 0; cluster < means->count; cluster++) {
        float *center = ROW(means->centers, cluster, stride);
        const float *seed = get_item_row(means, cluster * (items / means->count));
        float length = cblas_snrm2(stride, seed, 1);

        if (cblas_snrm2(stride, center, 1) == 0 && isnormal(length))
            cblas_saxpy(stride, 1 / length, seed, 1, center, 1);
    }
}

static void seed_centers(KMeans *means, uint32_t items, uint32_t *nearest)
{
    float *seeds = sample_rows(means, means->count, items / means->count);

    for (uint32_t cluster = 0; cluster < means->count; cluster++)
        nearest[cluster] = cluster;
    move_centers(means, seeds, means->count, nearest);
    host_free(seeds);
}

IvfIndex ivf_build(Vectors vectors, uint32_t items, const float *boosts, uint32_t **assignments)
{
    uint32_t count = MAX(choose_cluster_count(items), 1);
    KMeans means = {vectors, count, host_alloc(count, vectors.stride * sizeof(float))};
    bool is_warm = assignments && *assignments;
    uint32_t *nearest = is_warm ? *assignments : NEW(uint32_t, items);
    uint32_t step = MAX(items / (count * SAMPLES_PER_CLUSTER), 1);
    float *sample = sample_rows(&means, items / step, step);

    if (is_warm)
        move_centers(&means, vectors.items, items, nearest);
    else
        seed_centers(&means, items, nearest);
    for (int round = is_warm ? WARM_START_ROUNDS : COLD_START_ROUNDS; round > 0; round--) {
        reseed_empty_clusters(&means, items);
        assign_clusters(&means, sample, items / step, nearest);
        move_centers(&means, sample, items / step, nearest);
    }
    host_free(sample);
    assign_clusters(&means, vectors.items, items, nearest);
    move_centers(&means, vectors.items, items, nearest);

    IvfIndex clusters = encode_index(&means, items, nearest, boosts);

    host_free(means.centers);
    if (assignments)
        *assignments = nearest;
    else
        host_free(nearest);
    return clusters;
}

static void assign_moved(const KMeans *means, uint32_t items, const bool *moved, uint32_t *nearest)
{
    size_t row_bytes = means->vectors.stride * sizeof(float);
    uint32_t count = 0;

    for (uint32_t item = 0; item < items; item++)
        count += moved[item];

    char *rows = host_alloc(count, row_bytes);
    uint32_t *new_clusters = NEW(uint32_t, count);

    for (uint32_t item = 0, n = 0; item < items; item++)
        if (moved[item])
            memcpy(rows + n++ * row_bytes, get_item_row(means, item), row_bytes);
    assign_clusters(means, (const float *)rows, count, new_clusters);
    for (uint32_t item = 0, n = 0; item < items; item++)
        if (moved[item])
            nearest[item] = new_clusters[n++];
    host_free(rows);
    host_free(new_clusters);
}

IvfIndex ivf_update(Vectors vectors, uint32_t items, const float *boosts, const IvfIndex *previous,
                    const bool *moved)
{
    uint32_t count = previous->count;

    if (choose_cluster_count(items) > 2 * count)
        return ivf_build(vectors, items, boosts, nullptr);

    KMeans means = {vectors, count, host_alloc(count, vectors.stride * sizeof(float))};
    uint32_t *nearest = NEW(uint32_t, items);

    for (uint32_t cluster = 0; cluster < count; cluster++)
        for (uint32_t n = previous->start[cluster]; n < previous->start[cluster + 1]; n++)
            nearest[previous->members[n]] = cluster;
    move_centers(&means, vectors.items, previous->start[count], nearest);
    assign_moved(&means, items, moved, nearest);

    IvfIndex clusters = encode_index(&means, items, nearest, boosts);

    host_free(means.centers);
    host_free(nearest);
    return clusters;
}

void ivf_free(IvfIndex *clusters)
{
    host_free(clusters->start);
    host_free(clusters->members);
    host_free(clusters->centers);
    host_free(clusters->codes);
}
