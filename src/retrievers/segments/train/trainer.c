/*
 * The replay fits the fields' weights after the network (segment_fit.h), so its own indexes have no
 * segments. The index that serves reads the weights from the checkpoint.
 */
#include "train/ranker/retriever_trainer.h"
#include "util/copy.h"

static void *copy_bytes(const void *data, size_t bytes)
{
    return data ? copy_array(data, bytes, 1) : nullptr;
}

static void *open_state(const IndexSource *, const Archive *checkpoint)
{
    if (!checkpoint)
        return nullptr;

    SegmentWeights weights = segment_weights_view(checkpoint);

    return copy_bytes(&weights, sizeof weights);
}

static void close_state(void *state, FILE *)
{
    host_free(state);
}

static void fit_part(const TrainingInput *input, RankerModel *model)
{
    const IndexSource *source = input->source;
    const SegmentWeights *weights = source->states[RETRIEVER_segments];

    if (weights)
        model->segments = count_segments(
            &(SegmentInput){source->history, source->junk, input->cutoff_time, &source->users},
            model, weights);
}

static Csr copy_matrix(Csr matrix)
{
    size_t edge_count = csr_edges(&matrix);

    matrix.start = copy_bytes(matrix.start, ((size_t)matrix.rows + 1) * sizeof *matrix.start);
    matrix.column = copy_bytes(matrix.column, edge_count * sizeof *matrix.column);
    matrix.weight = copy_bytes(matrix.weight, edge_count * sizeof *matrix.weight);
    return matrix;
}

static void update_part(const TrainingInput *, const IndexUpdate *update, RankerModel *model)
{
    SegmentModel segments = update->trained.segments;

    if (segments.weights.field_count == 0)
        return;
    segments.segments = copy_bytes(segments.segments, segments.counts.columns * sizeof(Segment));
    segments.user_counts = copy_bytes(segments.user_counts, segments.counts.rows * sizeof(float));
    segments.counts = copy_matrix(segments.counts);
    segments.candidates = copy_matrix(segments.candidates);
    model->segments = segments;
}

static void apply_network(const IndexUpdate *update, RankerModel *model)
{
    if (!update)
        rank_segment_candidates(model);
}

static void free_part(RankerModel *model)
{
    free_segment_model(&model->segments);
}

const RetrieverTrainer segments_trainer = {.open_state = open_state,
                                           .close_state = close_state,
                                           .fit = fit_part,
                                           .update = update_part,
                                           .apply_network = apply_network,
                                           .free = free_part};
