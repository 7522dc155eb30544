#include "format/retriever_format.h"

static void write_arrays(FILE *file, const RankerModel *model)
{
    const VectorIndex *embeddings = &model->embeddings;
    Vectors vectors = embeddings->vectors;
    uint32_t sizes[] = {vectors.dim, vectors.stride, embeddings->ivf.count};
    size_t row_bytes = vectors.stride * sizeof(float);

    archive_put(file, "served.sizes", sizes, sizeof sizes, 1);
    archive_put(file, "user.vectors", vectors.users, row_bytes, model->shape.users);
    archive_put(file, "item.vectors", vectors.items, row_bytes, model->shape.items);
    write_clusters(file, "", embeddings);
}

static Vectors view_vectors(const Archive *archive, Shape shape)
{
    const uint32_t *sizes = archive_exact(archive, "served.sizes", sizeof *sizes, 3);
    Vectors vectors = {.dim = sizes[0], .stride = sizes[1]};
    size_t row_bytes = vectors.stride * sizeof(float);

    if (vectors.dim == 0 || vectors.dim > vectors.stride || vectors.stride > LIMIT_DIM ||
        vectors.stride % 16 != 0)
        archive_corrupt("width");
    vectors.users =
        view_required_rows(archive, "user.vectors", row_bytes, shape.users, &vectors.user_overlay);
    vectors.items =
        view_required_rows(archive, "item.vectors", row_bytes, shape.items, &vectors.item_overlay);
    return vectors;
}

static void view_arrays(const Archive *archive, RankerModel *model)
{
    VectorIndex *embeddings = &model->embeddings;

    embeddings->vectors = view_vectors(archive, model->shape);
    view_clusters(archive, "", model->shape.items, embeddings);
}

static void check_arrays(const RankerModel *model, const RankerModel *checked)
{
    const Vectors *vectors = &model->embeddings.vectors;

    check_float_rows(vectors->users, vectors->user_overlay, checked->embeddings.vectors.users,
                     model->shape.users, vectors->stride * sizeof(float));
    check_vector_index(&model->embeddings, &checked->embeddings, model->shape.items);
}

const RetrieverFormat embeddings_format = {write_arrays, view_arrays, check_arrays};
