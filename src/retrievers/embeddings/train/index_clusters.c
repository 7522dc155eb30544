#include "retrievers/embeddings/train/index_clusters.h"

#include <string.h>

#include "format/configuration.h"
#include "retrievers/embeddings/train/ivf_build.h"
#include "util/copy.h"
#include "util/host.h"

/* A boost that changes by less hardly reorders the candidates. */
constexpr float BOOST_TOLERANCE = 0.01f;

/* Beyond this fraction of moved items, searching two indexes costs more than it saves. */
constexpr double MAX_MOVED_FRACTION = 0.25;

static IvfIndex copy_ivf(const IvfIndex *ivf, uint32_t stride)
{
    uint32_t member_count = ivf_count_members(ivf);

    return (IvfIndex){ivf->count, copy_array(ivf->start, ivf->count + 1, sizeof(uint32_t)),
                      copy_array(ivf->members, member_count, sizeof(uint32_t)),
                      copy_array(ivf->centers, codes_size(ivf->count, stride), 1),
                      copy_array(ivf->codes, codes_size(member_count, stride), 1)};
}

static IvfIndex cluster_subset(Vectors vectors, const float *boosts, const uint32_t *items,
                               uint32_t count)
{
    float *rows = NEW(float, (size_t)count *vectors.stride);
    float *row_boosts = NEW(float, count);

    for (size_t n = 0; n < count; n++) {
        memcpy(rows + n * vectors.stride, get_item_vector(&vectors, items[n]),
               vectors.stride * sizeof *rows);
        row_boosts[n] = boosts[items[n]];
    }
    vectors.items = rows;

    IvfIndex ivf = ivf_build(vectors, count, row_boosts, nullptr);

    for (uint32_t n = 0; n < count; n++)
        ((uint32_t *)ivf.members)[n] = items[ivf.members[n]];
    host_free(rows);
    host_free(row_boosts);
    return ivf;
}

static float *compute_boosts(const RankerModel *model)
{
    float weight = get_configuration(&model->constants)->popularity_boost;
    float *boosts = NEW(float, model->shape.items);

    for (uint32_t item = 0; item < model->shape.items; item++)
        boosts[item] = weight * model->popularity.tables[TABLE_COUNTS][item][COUNT_TREND];
    return boosts;
}

ClusterState open_cluster_state(const Archive *checkpoint, const char *name, uint32_t item_count)
{
    const uint32_t *stored =
        checkpoint ? archive_optional(checkpoint, name, sizeof *stored, item_count) : nullptr;

    return (ClusterState){name, item_count,
                          stored ? copy_array(stored, item_count, sizeof *stored) : nullptr};
}

void close_cluster_state(ClusterState *state, FILE *checkpoint)
{
    if (checkpoint)
        archive_put_optional(checkpoint, state->name, state->assignments, sizeof(uint32_t),
                             state->item_count);
    host_free(state->assignments);
}

void build_clusters(const RankerModel *model, VectorIndex *index, ClusterState *state)
{
    float *boosts = compute_boosts(model);

    index->ivf = ivf_build(index->vectors, model->shape.items, boosts,
                           state ? &state->assignments : nullptr);
    host_free(boosts);
}

void restore_trained_vectors(const IndexUpdate *update, const Vectors *trained, Vectors *vectors)
{
    for (size_t item = 0; item < update->trained.shape.items; item++)
        if (!update->stale[item])
            memcpy((float *)vectors->items + item * trained->stride,
                   trained->items + item * trained->stride, trained->stride * sizeof(float));
}

void update_clusters(const IndexUpdate *update, const VectorIndex *trained,
                     const RankerModel *model, VectorIndex *index)
{
    float *boosts = compute_boosts(model);
    float *trained_boosts = compute_boosts(&update->trained);
    uint32_t items = model->shape.items;
    uint32_t *moved_items = NEW(uint32_t, items);
    uint32_t moved_count = 0;

    for (uint32_t item = 0; item < items; item++)
        if (item >= update->trained.shape.items ||
            fabsf(boosts[item] - trained_boosts[item]) > BOOST_TOLERANCE ||
            memcmp(get_item_vector(&index->vectors, item), get_item_vector(&trained->vectors, item),
                   index->vectors.stride * sizeof(float)) != 0)
            moved_items[moved_count++] = item;
    if (moved_count > MAX_MOVED_FRACTION * items) {
        index->ivf = ivf_update(index->vectors, items, boosts, &trained->ivf, update->stale);
    } else {
        index->ivf = copy_ivf(&trained->ivf, index->vectors.stride);
        if (moved_count > 0)
            index->moved_ivf = cluster_subset(index->vectors, boosts, moved_items, moved_count);
    }
    host_free(moved_items);
    host_free(boosts);
    host_free(trained_boosts);
}

void free_clusters(VectorIndex *index)
{
    ivf_free(&index->ivf);
    ivf_free(&index->moved_ivf);
}
