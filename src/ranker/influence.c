#include "ranker/influence.h"

#include "retrievers/retriever.h"

/* Relative to the whole sum of the direct links, in a typical fit. */
constexpr float SAME_ITEM_WEIGHT = 10;
/* The newest events matter in any case, since the ages and ranks of the others count from them. */
constexpr float NEWEST_EVENT_WEIGHT = 0.05f;

/* The events on one item of the history. */
typedef struct {
    uint32_t count;
    uint32_t newest; /* an index into the events */
} ItemEvents;

void estimate_event_influences(Ranker *ranker, uint32_t item, const Event *events, uint32_t count,
                               Scored *estimates)
{
    const Profile *profile = &ranker->profile;
    uint16_t *slots = ranker->slots;
    /* Both are indexed by slot, and entry 0 receives the ignored items. */
    Influence *influences = NEW(Influence, 1 + profile->count);
    ItemEvents *item_events = NEW(ItemEvents, 1 + profile->count);

    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (retrievers[id]->estimate_influence)
            retrievers[id]->estimate_influence(ranker, item, influences + 1);
    for (uint32_t n = 0; n < profile->count; n++)
        slots[profile->items[n].item] = (uint16_t)(n + 1);
    for (uint32_t n = count; n-- > 0;) {
        item_events[slots[events[n].item]].count++;
        item_events[slots[events[n].item]].newest = n;
    }
    /* An item stays in the sums while it has another event, and only loses its rank. */
    for (uint32_t n = 0; n < count; n++) {
        uint32_t slot = slots[events[n].item];
        float fraction =
            (item_events[slot].newest == n ? 1 : 0.3f) / (float)item_events[slot].count;
        float same_item = events[n].item == item ? SAME_ITEM_WEIGHT : 0;
        float total = same_item + influences[slot].unweighted + influences[slot].by_rank;

        estimates[n] = (Scored){n, fraction * total + NEWEST_EVENT_WEIGHT / (float)(n + 1)};
    }
    for (uint32_t n = 0; n < profile->count; n++)
        slots[profile->items[n].item] = 0;
    host_free(influences);
    host_free(item_events);
}
