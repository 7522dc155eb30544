#include "ranker/features.h"

#include "retrievers/retriever.h"

/* Repeats each retriever's id once for each of its groups. */
#define COMMA_FOR_GROUP(...) ,
#define REPEAT_RETRIEVER_ID(name, Model, GROUPS, ...) GROUPS(RETRIEVER_##name COMMA_FOR_GROUP)

static constexpr uint8_t GROUP_RETRIEVERS[GROUP_COUNT] = {RETRIEVERS(REPEAT_RETRIEVER_ID)};

static_assert(RETRIEVER_history == 0, "the entries that remain zero are the behaviors' groups");

void compute_feature_column(const Ranker *ranker, FeatureGroup group, uint32_t first,
                            uint32_t count, FeatureColumn *column)
{
    retrievers[GROUP_RETRIEVERS[group]]->compute_features(ranker, group, first, count, column);
}

void open_item_batch(Ranker *ranker, const Scored *list, uint32_t count)
{
    const Profile *profile = &ranker->profile;
    ItemBatch *batch = &ranker->batch;
    uint16_t *slots = ranker->slots;
    GroupSet zero_groups = 0;

    batch->list = list;
    batch->count = count;
    for (uint32_t row = 0; row < count; row++) {
        slots[list[row].item] = (uint16_t)(row + 1);
        batch->history_items[row + 1] = nullptr;
    }
    /* Entry 0 receives the items outside the batch, which avoids a branch. */
    for (uint32_t n = 0; n < profile->count_with_ignored; n++)
        batch->history_items[slots[profile->items[n].item]] = &profile->items[n];
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (retrievers[id]->open_batch)
            zero_groups |= retrievers[id]->open_batch(ranker);
    for (uint32_t row = 0; row < count; row++)
        slots[list[row].item] = 0;
    batch->groups = ~zero_groups;
}
