/* Builds a retriever's compute_features from one function for each group and row. */
#ifndef DPT_RETRIEVERS_ROW_FEATURES_H
#define DPT_RETRIEVERS_ROW_FEATURES_H

#include "retrievers/retriever.h"

/* Begins the function that sets a group's values for a row, or returns false if all are zero. */
#define FEATURES(group)                                                                            \
    SIMD_INLINE bool compute_##group([[maybe_unused]] const Ranker *ranker,                        \
                                     [[maybe_unused]] uint32_t row, Float8 *values)

#define COMPUTE_GROUP_CASE(name, ...)                                                              \
    case GROUP_##name:                                                                             \
        for (uint32_t n = 0; n < count; n++)                                                       \
            present |= (uint64_t)compute_##name(ranker, first + n, &column->values[n]) << n;       \
        break;

/* Defines the static function `name` for these groups, in a copy for each instruction set. */
#define DEFINE_COMPUTE_FEATURES(name, GROUPS)                                                      \
    SIMD_INLINE void name##_simd(const Ranker *restrict ranker, FeatureGroup group,                \
                                 uint32_t first, uint32_t count, FeatureColumn *restrict column)   \
    {                                                                                              \
        uint64_t present = 0;                                                                      \
                                                                                                   \
        switch (group) {                                                                           \
            GROUPS(COMPUTE_GROUP_CASE)                                                             \
        default:                                                                                   \
            break;                                                                                 \
        }                                                                                          \
        column->present = present;                                                                 \
    }                                                                                              \
    DISPATCH_COMPUTE_FEATURES(name)

#define DISPATCH_COMPUTE_FEATURES(name)                                                            \
    SIMD_DISPATCH(name,                                                                            \
                  (const Ranker *ranker, FeatureGroup group, uint32_t first, uint32_t count,       \
                   FeatureColumn *column),                                                         \
                  (ranker, group, first, count, column))

/* Counts and ages enter the network as logarithms. */
SIMD_INLINE bool set_logarithms(Float8 *values, const Float8 *amounts)
{
    *values = *amounts;
    approximate_log2(values);
    return true;
}

/* Some versions of format 1 give the history's items no affinity and no links. */
SIMD_INLINE bool is_unlinked_row(const Ranker *ranker, uint32_t row)
{
    return ranker->model.constants.unlinked_own_items && get_history_item(&ranker->batch, row) &&
           get_history_item(&ranker->batch, row)->weights[WEIGH_EVENLY] > 0;
}

#endif
