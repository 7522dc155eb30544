#include "ranker/network.h"

#include "ranker/layers.h"
#include "ranker/scoring.h"

SIMD_INLINE void add_groups(const Network *network, GroupSet groups, const Ranker *ranker,
                            uint32_t first, uint32_t count, ColumnSums *sums, float *affinities)
{
    _Alignas(CACHE_LINE) FeatureColumn column;

    for (; groups; groups &= groups - 1) {
        FeatureGroup group = get_first_group(groups);

        compute_feature_column(ranker, group, first, count, &column);
        add_column(network, group, &column, sums);
        for (uint32_t n = 0; group == GROUP_affinity && affinities && n < count; n++)
            affinities[first + n] = column.values[n][WEIGH_EVENLY];
    }
}

SIMD_INLINE bool has_history_item(const ItemBatch *batch, uint32_t first, uint32_t count)
{
    uintptr_t any = 0;

    for (uint32_t n = 1; n <= count; n++)
        any |= (uintptr_t)batch->history_items[first + n];
    return any != 0;
}

SIMD_INLINE void score_all_simd(const Network *network, const Ranker *ranker, Scored *scores,
                                float *affinities)
{
    const ItemBatch *batch = &ranker->batch;
    GroupSet groups_by_subject[SUBJECT_COUNT] = {0};
    ColumnSums user_sums;
    ColumnSums sums;

    for (GroupSet remaining = network->groups & batch->groups; remaining;
         remaining &= remaining - 1)
        groups_by_subject[group_subject(get_first_group(remaining))] |= remaining & -remaining;
    start_row(network, &user_sums);
    add_groups(network, groups_by_subject[ABOUT_USER], ranker, 0, 1, &user_sums, nullptr);
    for (uint32_t first = 0; first < batch->count; first += COLUMN_ROWS) {
        uint32_t count = MIN(COLUMN_ROWS, batch->count - first);
        GroupSet history_groups =
            has_history_item(batch, first, count) ? groups_by_subject[ABOUT_OWN_ITEM] : 0;

        broadcast_row(network, &user_sums, count, &sums);
        add_groups(network, groups_by_subject[ABOUT_ITEM] | history_groups, ranker, first, count,
                   &sums, affinities);
        for (uint32_t n = 0; n < count; n++)
            scores[first + n].score = output_of(network, &sums, n);
    }
}

SIMD_DISPATCH(score_all,
              (const Network *network, const Ranker *ranker, Scored *scores, float *affinities),
              (network, ranker, scores, affinities))

void network_score(const Network *network, const Ranker *ranker, Scored *scores, float *affinities)
{
    score_all(network, ranker, scores, affinities);
}
