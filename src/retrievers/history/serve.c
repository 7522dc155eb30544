/* The profile holds all that this retriever needs, so it has no state. */
#include "retrievers/row_features.h"

static uint32_t get_max_candidates(const Ranker *ranker, uint32_t)
{
    return ranker->profile.count;
}

static void retrieve_candidates(Ranker *ranker, CandidateList *list)
{
    for (uint32_t n = 0; n < ranker->profile.count; n++)
        append_candidate(list, &ranker->filter, ranker->profile.items[n].item);
}

FEATURES(own_weights)
{
    return is_history_row(ranker, row) &&
           set_logarithms(values, &get_history_item(&ranker->batch, row)->weights);
}

FEATURES(own_classes)
{
    return is_history_row(ranker, row) &&
           set_logarithms(values, &get_history_item(&ranker->batch, row)->classes);
}

FEATURES(own_recency)
{
    const HistoryItem *item = get_history_item(&ranker->batch, row);

    return is_history_row(ranker, row) &&
           set_logarithms(values,
                          &(Float8){item->newest.age, item->newest.events, item->newest.sessions,
                                    item->oldest.age, item->oldest.sessions - item->newest.sessions,
                                    8 * item->decayed_counts[0], 4 * item->decayed_counts[1],
                                    2 * item->decayed_counts[2]});
}

/* Whether a purchased item is due again, by the user's interval and by that of all its buyers. */
FEATURES(own_habit)
{
    const HistoryItem *item = get_history_item(&ranker->batch, row);
    const PopularityModel *popularity = &ranker->model.popularity;

    if (!item || item->orders == 0)
        return false;

    const Float8 *life = popularity->tables[TABLE_LIFE]
                             ? get_item_features(popularity, TABLE_LIFE, item->item)
                             : nullptr;
    Distance newest = item->newest_purchase;
    Distance oldest = item->oldest_purchase;
    float repeats = item->orders - 1;
    Float8 logs = {newest.age, (oldest.age - newest.age) / MAX(repeats, 1), newest.orders,
                   8 * item->orders / (oldest.orders + 2),
                   16 * item->orders / (ranker->profile.oldest.orders + 2)};

    approximate_log2(&logs);

    float by_user = repeats > 0 ? logs[0] - logs[1] : 0;
    float by_item = life ? logs[0] - (*life)[LIFE_CYCLE] : 0;

    /* Each is too early when below zero, and overdue when above. */
    *values = (Float8){logs[2],         logs[3],         logs[4],         repeats > 0,
                       MIN(by_user, 0), MAX(by_user, 0), MIN(by_item, 0), MAX(by_item, 0)};
    return true;
}

FEATURES(user_weights)
{
    return set_logarithms(values, &ranker->profile.weight_sums);
}

FEATURES(user_activity)
{
    const Profile *profile = &ranker->profile;

    return set_logarithms(
        values, &(Float8){profile->newest.age, profile->oldest.age, profile->oldest.sessions,
                          profile->oldest.orders, profile->newest_purchase.age,
                          16 * profile->repeats / (profile->purchases + 2),
                          profile->purchases / (profile->oldest.orders + 1), profile->count == 0});
}

DEFINE_COMPUTE_FEATURES(compute_named_group, HISTORY_GROUPS)

SIMD_INLINE bool compute_behavior_row(const Ranker *ranker, uint32_t row, uint32_t behavior,
                                      Float8 *values)
{
    const HistoryItem *item = get_history_item(&ranker->batch, row);
    const BehaviorRecord *records = ranker->profile.records;

    if (!item || !(item->behaviors >> behavior & 1))
        return false;

    const BehaviorRecord *record = &records[item->record - 1];

    while (record->behavior != behavior)
        record = &records[record->next - 1];

    Float8 scaled = record->sums * (Float8){1, 1, 8, 8, 4, 1, 1, 1};

    return set_logarithms(values, &scaled);
}

SIMD_INLINE void compute_features_simd(const Ranker *restrict ranker, FeatureGroup group,
                                       uint32_t first, uint32_t count,
                                       FeatureColumn *restrict column)
{
    if (group < GROUP_BEHAVIOR) {
        compute_named_group(ranker, group, first, count, column);
        return;
    }
    column->present = 0;
    for (uint32_t n = 0; n < count; n++)
        column->present |= (uint64_t)compute_behavior_row(ranker, first + n, group - GROUP_BEHAVIOR,
                                                          &column->values[n])
                           << n;
}

DISPATCH_COMPUTE_FEATURES(compute_features)

const Retriever history_retriever = {
    .get_max_candidates = get_max_candidates,
    .retrieve = retrieve_candidates,
    .compute_features = compute_features,
};
