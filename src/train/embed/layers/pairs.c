#include "train/embed/layers/pairs.h"

#include "util/host.h"

#define SAMPLE_SIZE 8192u

typedef struct {
    uint32_t behaviors;
    uint32_t *slot_of; /* [nodes × behaviors]: 1 + the slot, or 0 */
    Slot *slots;
    uint32_t count;
} SlotList;

static uint32_t *entry_of(const SlotList *list, uint32_t node, uint32_t behavior)
{
    return &ROW(list->slot_of, node, list->behaviors)[behavior];
}

static void add_slot(SlotList *list, uint32_t node, uint32_t behavior)
{
    list->slots[list->count++] = (Slot){node, behavior};
    *entry_of(list, node, behavior) = list->count;
}

static uint32_t find_or_add(SlotList *list, uint32_t node, uint32_t behavior)
{
    if (*entry_of(list, node, behavior) == 0)
        add_slot(list, node, behavior);
    return *entry_of(list, node, behavior) - 1;
}

static Pairs upload_pairs(Arena *arena, Pair *pairs, uint32_t count, const SlotList *list,
                          uint32_t user_slots)
{
    return (Pairs){count,
                   {user_slots, list->count - user_slots},
                   arena_adopt(arena, pairs, count, sizeof(Pair)),
                   arena_adopt(arena, list->slots, list->count, sizeof(Slot)),
                   NULL};
}

/* Evenly spaced edges of a fold, grouped by behavior. */
static uint32_t sample_edges(const Batches *batches, uint32_t fold, uint32_t behaviors,
                             uint32_t *edges, PairRange *of_behavior)
{
    uint32_t first = batches->fold_edge[fold];
    uint64_t size = batches->fold_edge[fold + 1] - first;
    uint32_t wanted = (uint32_t)MIN(size, SAMPLE_SIZE);
    uint32_t count = 0;

    for (uint32_t behavior = 0; behavior < behaviors; behavior++) {
        of_behavior[behavior].first = count;
        for (uint32_t n = 0; n < wanted; n++) {
            uint32_t edge = first + (uint32_t)(n * size / wanted);

            if (batches->behavior[edge] == behavior)
                edges[count++] = edge;
        }
        of_behavior[behavior].count = count - of_behavior[behavior].first;
    }
    return count;
}

/* Leaves slot_of all zeros, as it found it. */
static Pairs pairs_of_fold(Arena *arena, const Batches *batches, uint32_t fold, SlotList list)
{
    uint32_t edges[SAMPLE_SIZE];
    PairRange of_behavior[LIMIT_BEHAVIORS];
    uint32_t count = sample_edges(batches, fold, list.behaviors, edges, of_behavior);
    Pair *pairs = NEW(Pair, count);

    list.slots = NEW(Slot, 2 * (size_t)count);
    for (uint32_t n = 0; n < count; n++)
        pairs[n].user_slot =
            find_or_add(&list, batches->user[edges[n]], batches->behavior[edges[n]]);

    uint32_t user_slots = list.count;

    for (uint32_t n = 0; n < count; n++)
        pairs[n].item_slot =
            find_or_add(&list, batches->item[edges[n]], batches->behavior[edges[n]]);
    for (uint32_t n = 0; n < list.count; n++)
        *entry_of(&list, list.slots[n].node, list.slots[n].behavior) = 0;

    Pairs result = upload_pairs(arena, pairs, count, &list, user_slots);

    result.of_behavior = arena_upload(arena, of_behavior, list.behaviors, sizeof(PairRange));
    return result;
}

static SlotList slot_list_new(const EmbeddingModel *model)
{
    uint32_t behaviors = model->shape.behaviors;

    return (SlotList){behaviors, NEW(uint32_t, (size_t)model->nodes *behaviors), NULL, 0};
}

Pairs *pairs_of_folds(Arena *arena, const EmbeddingModel *model, const Batches *batches)
{
    Pairs *samples = NEW(Pairs, batches->folds);
    SlotList list = slot_list_new(model);

    for (uint32_t fold = 0; fold < batches->folds; fold++)
        samples[fold] = pairs_of_fold(arena, batches, fold, list);
    host_free(list.slot_of);
    return samples;
}

/* What a loop over the events should prefetch at event `index`. */
static const uint32_t *get_later_item_entry(const SlotList *list, const History *history,
                                            uint32_t index)
{
    constexpr uint32_t DISTANCE = 24;
    Event event = history->events[MIN(index + DISTANCE, history_size(history) - 1)];

    return entry_of(list, history->shape.users + event.item, event.behavior);
}

/* Sets an entry to 1, and counts it if no thread had. */
static uint32_t claim(uint32_t *entry)
{
    return __atomic_load_n(entry, __ATOMIC_RELAXED) == 0 &&
           __atomic_exchange_n(entry, 1, __ATOMIC_RELAXED) == 0;
}

/* Gives a slot to each node under each auxiliary behavior that it has; returns the users' count. */
static uint32_t list_slots(SlotList *list, const History *history)
{
    Shape shape = history->shape;
    uint32_t users = 0;
    uint32_t items = 0;

#pragma omp parallel for schedule(dynamic, 512) reduction(+ : users, items)
    for (uint32_t user = 0; user < shape.users; user++)
        for (uint32_t n = history->start[user]; n < history->start[user + 1]; n++) {
            Event event = history->events[n];

            __builtin_prefetch(get_later_item_entry(list, history, n));
            if (event.behavior != shape.target) {
                users += claim(entry_of(list, user, event.behavior));
                items += claim(entry_of(list, shape.users + event.item, event.behavior));
            }
        }
    list->slots = NEW(Slot, (size_t)users + items);
    for (uint32_t node = 0; node < shape.users + shape.items; node++)
        for (uint32_t behavior = 0; behavior < shape.behaviors; behavior++)
            if (*entry_of(list, node, behavior) != 0)
                add_slot(list, node, behavior);
    return users;
}

Pairs pairs_of_events(Arena *arena, const EmbeddingModel *model, const History *history)
{
    SlotList list = slot_list_new(model);
    uint32_t user_slots = list_slots(&list, history);
    Pair *pairs = NEW(Pair, history_size(history));

#pragma omp parallel for schedule(dynamic, 512)
    for (uint32_t user = 0; user < model->shape.users; user++)
        for (uint32_t n = history->start[user]; n < history->start[user + 1]; n++) {
            Event event = history->events[n];

            __builtin_prefetch(get_later_item_entry(&list, history, n));
            pairs[n] =
                (Pair){*entry_of(&list, user, event.behavior) - 1,
                       *entry_of(&list, model->shape.users + event.item, event.behavior) - 1};
        }
    host_free(list.slot_of);
    return upload_pairs(arena, pairs, history_size(history), &list, user_slots);
}
