#include "format/retriever_format.h"
#include "format/sequence_shape.h"

static size_t count_parameters(const SequenceModel *sequence)
{
    return get_encoder_layout(sequence->index.vectors.stride).count;
}

static void write_arrays(FILE *file, const RankerModel *model)
{
    const SequenceModel *sequence = &model->sequence;
    const Vectors *vectors = &sequence->index.vectors;

    if (!sequence->parameters)
        return;
    archive_put(file, "sequence.width", &vectors->stride, sizeof vectors->stride, 1);
    archive_put(file, "sequence.parameters", sequence->parameters, sizeof(float),
                count_parameters(sequence));
    archive_put(file, SEQUENCE_VECTORS_ARRAY, vectors->items, vectors->stride * sizeof(float),
                model->shape.items);
    write_clusters(file, "sequence.", &sequence->index);
}

static void view_arrays(const Archive *archive, RankerModel *model)
{
    const uint32_t *width = archive_optional(archive, "sequence.width", sizeof *width, 1);
    SequenceModel *sequence = &model->sequence;
    Vectors *vectors = &sequence->index.vectors;

    if (!width)
        return;
    if (*width == 0 || *width > LIMIT_DIM || *width % 16 != 0)
        archive_corrupt("sequence.width");
    vectors->dim = vectors->stride = *width;
    vectors->items = view_required_rows(archive, SEQUENCE_VECTORS_ARRAY, *width * sizeof(float),
                                        model->shape.items, &vectors->item_overlay);
    sequence->parameters =
        archive_exact(archive, "sequence.parameters", sizeof(float), count_parameters(sequence));
    view_clusters(archive, "sequence.", model->shape.items, &sequence->index);
}

static void check_arrays(const RankerModel *model, const RankerModel *checked)
{
    const SequenceModel *sequence = &model->sequence;

    if (!sequence->parameters)
        return;
    archive_check_floats(sequence->parameters, count_parameters(sequence) * sizeof(float));
    check_vector_index(&sequence->index, &checked->sequence.index, model->shape.items);
}

const RetrieverFormat sequence_format = {write_arrays, view_arrays, check_arrays};
