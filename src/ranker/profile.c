#include "ranker/profile.h"

#include "ranker/ages.h"
#include "util/host.h"

/* The group own_classes counts only the purchases of an item beyond this number. */
constexpr float MAX_INCIDENTAL_PURCHASES = 2;

/* The factors by which each later session lowers an event's weight in `decayed_counts`. */
static const float SESSION_DECAYS[] = {0.6f, 0.87f, 0.97f};

typedef enum {
    KIND_CLEAN,
    KIND_NOISY,
    KIND_NO_INTEREST
} EventKind;

static EventKind get_event_kind(const RankerConstants *constants, Event event)
{
    if (constants->no_interest >> event.behavior & 1)
        return KIND_NO_INTEREST;
    return constants->noisy >> event.behavior & 1 ? KIND_NOISY : KIND_CLEAN;
}

uint32_t select_recent_events(const RankerConstants *constants, const UserContext *context,
                              uint32_t extra_count, uint32_t *indexes)
{
    uint32_t oldest = context->count - MIN(context->count, MAX_SEARCHED_EVENTS);
    uint32_t capacities[] = {constants->max_history_events + extra_count,
                             MAX_NOISY_EVENTS + extra_count, MAX_NO_INTEREST_EVENTS + extra_count};
    uint32_t count = 0;

    for (uint32_t n = context->count; n-- > oldest && capacities[KIND_CLEAN] > 0;) {
        EventKind kind = get_event_kind(constants, context->events[n]);

        if (capacities[kind] > 0) {
            capacities[kind]--;
            indexes[count++] = n;
        }
    }
    return count;
}

/* Returns 1 / (1 + gap / scale). The gap to an event without a time is infinite. */
static float compute_decay(double later, double earlier, double scale)
{
    return later > earlier ? (float)(1 / (1 + (later - earlier) / scale)) : 1;
}

/* The events that affect the scores, newest first. `ignored` has those that show no interest. */
typedef struct {
    Event events[MAX_PROFILE_EVENTS];
    Event ignored[MAX_NO_INTEREST_EVENTS];
    uint32_t count;
    uint32_t ignored_count;
    double now;
} RecentEvents;

/* The basket's items become purchases at the time of the query. */
static void collect_recent_events(RecentEvents *recent, const RankerModel *model,
                                  const UserContext *context)
{
    uint32_t indexes[MAX_PROFILE_EVENTS];
    uint32_t count = select_recent_events(&model->constants, context, 0, indexes);
    uint32_t basket_count = (uint32_t)MIN(context->basket.count, MAX_BASKET_EVENTS);

    recent->now = context->has_time ? context->time : model->end;
    recent->count = basket_count;
    recent->ignored_count = 0;
    for (uint32_t n = 0; n < count; n++) {
        Event event = context->events[indexes[n]];

        if (get_event_kind(&model->constants, event) == KIND_NO_INTEREST)
            recent->ignored[recent->ignored_count++] = event;
        else
            recent->events[recent->count++] = event;
    }
    if (recent->count > basket_count)
        recent->now = MAX(recent->now, recent->events[basket_count].time);
    for (uint32_t n = 0; n < basket_count; n++)
        recent->events[n] = (Event){recent->now, context->basket.items[n], model->shape.target};
}

/* The weights and distances that all events with one timestamp share. */
typedef struct {
    Distance distance;
    Float8 events; /* [EVENTS_*] what each event adds to its BehaviorRecord */
    float session_weights[LENGTH(SESSION_DECAYS)];

    /* Weights relative to the user's newest event. Tied events get the mean of their ranks. */
    float by_rank;
    float by_short_age;
    float by_medium_age;
    float by_long_age;
} Recency;

static void set_age(Recency *recency, const RankerConstants *constants, double now, double time)
{
    double age = get_bounded_age(constants, now, time);

    recency->distance.age = get_scaled_age(constants, now, time);
    recency->events = (Float8){0, 1, compute_decay(age, 0, constants->short_time_scale),
                               compute_decay(age, 0, constants->medium_time_scale),
                               compute_decay(age, 0, constants->long_time_scale / 4)};
}

/* `slots[item]` is the item's index in the profile plus one, or 0 if it is not there yet. */
static HistoryItem *find_or_add_item(Profile *profile, uint32_t item, Distance distance,
                                     uint16_t *slots)
{
    if (slots[item] == 0) {
        profile->items[profile->count_with_ignored] =
            (HistoryItem){.item = item, .newest = distance};
        slots[item] = (uint16_t)++profile->count_with_ignored;
    }
    return &profile->items[slots[item] - 1];
}

/* An item's records form a linked list, with one record for each behavior. */
static BehaviorRecord *find_or_add_record(Profile *profile, HistoryItem *history_item,
                                          uint32_t behavior)
{
    if (!(history_item->behaviors >> behavior & 1)) {
        profile->records[profile->record_count] =
            (BehaviorRecord){{1}, history_item->record, (uint8_t)behavior};
        history_item->record = (uint16_t)++profile->record_count;
        history_item->behaviors |= 1u << behavior;
    }

    BehaviorRecord *record = &profile->records[history_item->record - 1];

    while (record->behavior != behavior)
        record = &profile->records[record->next - 1];
    return record;
}

static void weigh_event(HistoryItem *history_item, BehaviorClass class, const Recency *recency)
{
    float *weights = (float *)&history_item->weights;

    if (weights[WEIGH_EVENLY] == 0) {
        weights[WEIGH_EVENLY] = 1;
        weights[WEIGH_BY_RANK] = recency->by_rank;
        weights[WEIGH_BY_SHORT_AGE] = recency->by_short_age;
        weights[WEIGH_BY_AGE] = recency->by_medium_age;
    }
    if (class == CLASS_TARGET && weights[WEIGH_BOUGHT] == 0) {
        weights[WEIGH_BOUGHT] = 1;
        weights[WEIGH_BOUGHT_LATELY] = recency->by_rank;
    }
    if (class >= CLASS_INTENT && weights[WEIGH_BOUGHT] == 0)
        weights[WEIGH_INTENT] = 1;
    weights[WEIGH_BY_COUNT] += recency->by_long_age;
}

static void add_purchase(Profile *profile, HistoryItem *history_item, Distance distance)
{
    if (profile->purchases++ == 0)
        profile->newest_purchase = distance;
    if (history_item->orders == 0)
        history_item->newest_purchase = distance;
    profile->repeats += history_item->orders++ > 0;
    history_item->oldest_purchase = distance;
}

/* Events must arrive newest first. A noisy event updates its item's counts, but no weights. */
static void add_event(Profile *profile, const RankerConstants *constants, Event event,
                      const Recency *recency, uint16_t *slots)
{
    HistoryItem *history_item = find_or_add_item(profile, event.item, recency->distance, slots);
    BehaviorClass class = constants->behavior_class[event.behavior];
    bool is_newest = history_item->behaviors == 0;
    BehaviorRecord *record = find_or_add_record(profile, history_item, event.behavior);

    if (record->sums[EVENTS_COUNT] == 0) {
        record->sums[EVENTS_PENDING] = history_item->orders == 0;
        record->sums[EVENTS_NEWEST] = is_newest;
        record->sums[EVENTS_AGE] = recency->distance.age;
        history_item->by_behavior[constants->behavior_feature_index[event.behavior]] +=
            sqrtf(recency->by_rank);
    }
    record->sums += recency->events;
    history_item->oldest = recency->distance;
    history_item->classes[class] += 1;
    history_item->classes[CLASS_COUNT + class] += recency->by_medium_age;
    if (class == CLASS_TARGET)
        add_purchase(profile, history_item, recency->distance);
    if (get_event_kind(constants, event) == KIND_NOISY)
        return;
    for (size_t n = 0; n < LENGTH(SESSION_DECAYS); n++)
        history_item->decayed_counts[n] += recency->session_weights[n];
    weigh_event(history_item, class, recency);
}

/* No threshold ends a session. A gap counts as a fraction of one, which grows with its length. */
static void advance_over_gap(Recency *recency, const RankerConstants *constants, double later,
                             double earlier)
{
    float session_fraction = 1 - compute_decay(later, earlier, constants->short_time_scale);

    recency->distance.sessions += session_fraction;
    for (size_t n = 0; n < LENGTH(SESSION_DECAYS); n++)
        recency->session_weights[n] *= 1 - session_fraction * (1 - SESSION_DECAYS[n]);
}

static void add_events(Profile *profile, const RankerConstants *constants,
                       const RecentEvents *recent, uint16_t *slots)
{
    const Event *events = recent->events;
    Recency recency = {.session_weights = {1, 1, 1}};
    double last_order_time = INFINITY;

    for (uint32_t begin = 0, end = 0; begin < recent->count; begin = end) {
        double time = events[begin].time;
        bool has_purchase = false;
        float tied_count = 0;

        do {
            has_purchase |= constants->behavior_class[events[end].behavior] == CLASS_TARGET;
            tied_count += get_event_kind(constants, events[end++]) == KIND_CLEAN;
        } while (end < recent->count && events[end].time == time);
        if (begin > 0)
            advance_over_gap(&recency, constants, events[begin - 1].time, time);
        if (has_purchase && last_order_time - time > order_gap(constants))
            recency.distance.orders += last_order_time < INFINITY;
        last_order_time = has_purchase ? time : last_order_time;
        set_age(&recency, constants, recent->now, time);
        recency.by_rank = 1 / (recency.distance.events + (tied_count + 1) / 2);
        recency.by_short_age = compute_decay(events[0].time, time, constants->short_time_scale);
        recency.by_medium_age = compute_decay(events[0].time, time, constants->medium_time_scale);
        recency.by_long_age = compute_decay(events[0].time, time, constants->long_time_scale);
        for (uint32_t n = begin; n < end; n++)
            add_event(profile, constants, events[n], &recency, slots);
        if (begin == 0)
            profile->newest = recency.distance;
        recency.distance.events += tied_count;
    }
    profile->oldest = recency.distance;
    profile->count = profile->count_with_ignored;
    for (HistoryItem *history_item = profile->items; history_item < profile->items + profile->count;
         history_item++)
        history_item->classes[CLASS_TARGET] =
            MAX(history_item->classes[CLASS_TARGET] - MAX_INCIDENTAL_PURCHASES, 0);
}

/* Events that show no interest update only their BehaviorRecord. */
static void add_ignored_events(Profile *profile, const RankerConstants *constants,
                               const RecentEvents *recent, uint16_t *slots)
{
    for (const Event *event = recent->ignored; event < recent->ignored + recent->ignored_count;
         event++) {
        Recency recency;

        set_age(&recency, constants, recent->now, event->time);

        HistoryItem *history_item = find_or_add_item(profile, event->item, (Distance){0}, slots);
        BehaviorRecord *record = find_or_add_record(profile, history_item, event->behavior);

        record->sums += recency.events;
        if (history_item->orders == 0 || recency.distance.age <= history_item->newest_purchase.age)
            record->sums[EVENTS_PENDING] = 1;
    }
}

void build_profile(Profile *profile, const RankerModel *model, const UserContext *context,
                   uint16_t *slots)
{
    RecentEvents recent;

    profile->count_with_ignored = profile->record_count = 0;
    profile->purchases = profile->repeats = 0;
    profile->newest = profile->newest_purchase = (Distance){0};
    collect_recent_events(&recent, model, context);
    add_events(profile, &model->constants, &recent, slots);
    add_ignored_events(profile, &model->constants, &recent, slots);
    for (uint32_t n = 0; n < profile->count_with_ignored; n++)
        slots[profile->items[n].item] = 0;
    profile->basket_count = (uint32_t)MIN(context->basket.count, MAX_BASKET_EVENTS);
    profile->weight_sums = (Float8){0};
    for (uint32_t n = 0; n < profile->count; n++)
        profile->weight_sums += profile->items[n].weights;
}
