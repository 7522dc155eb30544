#include "format/retriever_format.h"

typedef struct {
    uint32_t item_count;
    uint32_t token_count;
} SegmentSizes;

/* Counts within these bounds keep every lift finite. */
constexpr float MIN_STORED_PRIOR_COUNT = 1e-3f;
constexpr float MAX_STORED_COUNT = 1e10f;

void segment_weights_put(FILE *file, const SegmentWeights *weights)
{
    if (weights->field_count > 0)
        archive_put(file, "segments.weights", weights, sizeof *weights, 1);
}

SegmentWeights segment_weights_view(const Archive *archive)
{
    const SegmentWeights *weights =
        archive_optional(archive, "segments.weights", sizeof *weights, 1);

    return weights ? *weights : (SegmentWeights){};
}

static void write_arrays(FILE *file, const RankerModel *ranker_model)
{
    const SegmentModel *model = &ranker_model->segments;
    SegmentSizes sizes = {model->counts.rows, model->counts.columns};

    if (model->weights.field_count == 0)
        return;
    segment_weights_put(file, &model->weights);
    archive_put(file, "segments.sizes", &sizes, sizeof sizes, 1);
    archive_put(file, "segments.prior_counts", &model->prior_counts, sizeof(Float8), 1);
    archive_put(file, "segments.tokens", model->segments, sizeof(Segment), sizes.token_count);
    archive_put(file, "segments.user_counts", model->user_counts, sizeof(float), sizes.item_count);
    csr_put(file, "segments.counts", &model->counts);
    csr_put(file, "segments.candidates", &model->candidates);
}

static void view_arrays(const Archive *archive, RankerModel *model)
{
    SegmentWeights weights = segment_weights_view(archive);

    if (weights.field_count == 0)
        return;

    const SegmentSizes *sizes = archive_exact(archive, "segments.sizes", sizeof *sizes, 1);

    model->segments = (SegmentModel){
        weights,
        *(const Float8 *)archive_exact(archive, "segments.prior_counts", sizeof(Float8), 1),
        archive_exact(archive, "segments.tokens", sizeof(Segment), sizes->token_count),
        archive_exact(archive, "segments.user_counts", sizeof(float), sizes->item_count),
        csr_view(archive, "segments.counts", sizes->item_count, sizes->token_count),
        csr_view(archive, "segments.candidates", sizes->token_count, sizes->item_count)};
}

static bool are_within(const float *values, size_t count, float min)
{
    bool result = true;

    for (size_t n = 0; n < count; n++) {
        host_allow_cancel_at(n);
        result &= values[n] >= min && values[n] <= MAX_STORED_COUNT;
    }
    return result;
}

static void check_arrays(const RankerModel *ranker_model, const RankerModel *)
{
    const SegmentModel *model = &ranker_model->segments;
    const SegmentWeights *weights = &model->weights;

    if (weights->field_count == 0)
        return;
    csr_check(&model->counts);
    csr_check(&model->candidates);
    archive_check_floats(weights->hessian, sizeof weights->hessian);
    archive_check_floats(weights->moments, sizeof weights->moments);

    bool is_valid =
        weights->field_count <= MAX_SEGMENT_FIELDS &&
        model->counts.rows <= ranker_model->shape.items &&
        are_within(&weights->half_weight_item_count, 1, MIN_STORED_PRIOR_COUNT) &&
        are_within((const float *)&model->prior_counts, SIMD_WIDTH, MIN_STORED_PRIOR_COUNT) &&
        are_within(model->user_counts, model->counts.rows, 0) &&
        are_within(model->counts.weight, csr_edges(&model->counts), 0);

    for (uint32_t token = 0; token < model->counts.columns; token++)
        is_valid &= are_within(&model->segments[token].fraction, 1, 0) &&
                    model->segments[token].field_index < weights->field_count;
    if (!is_valid)
        archive_corrupt("segments");
}

const RetrieverFormat segments_format = {write_arrays, view_arrays, check_arrays};
