#include "retrievers/sequence/train/samples.h"

#include "retrievers/sequence/window.h"
#include "train/data/history_stats.h"
#include "util/random.h"

/* A prediction that a log cannot supply, such as a basket, gives way to another after so many
 * draws. */
constexpr uint32_t DRAWS_PER_PREDICTION = 2;
constexpr uint32_t MAX_DRAWS = 12;

constexpr uint32_t MAX_BASKET_ITEMS = 5;

/* How far from a target its ties and the rest of its order are looked for, in events. */
constexpr uint32_t MAX_NEIGHBOR_DISTANCE = 32;

/* A later session lies up to this fraction of the long time scale ahead. */
constexpr double MAX_HORIZON = 0.2;

/* Each thread sorts fixed ranges of the events, so their order does not depend on the thread count.
 */
constexpr uint32_t EVENT_RANGES = 64;

static uint32_t get_bucket(const History *history, const double *slice_ends, Event event)
{
    uint32_t slice = 0;

    for (uint32_t n = 0; n < TIME_SLICES - 1; n++)
        slice += event.time > slice_ends[n];
    return 2 * slice + (event.behavior == history->shape.target);
}

/* Counts each range's events by bucket in `cursors`, and lists them unless `events` is nullptr. */
static void distribute_events(const History *history, const double *slice_ends,
                              uint32_t (*cursors)[2 * TIME_SLICES], uint32_t *events)
{
    uint64_t count = history_size(history);

#pragma omp parallel for
    for (uint32_t range = 0; range < EVENT_RANGES; range++)
        for (uint32_t n = (uint32_t)(count * range / EVENT_RANGES);
             n < count * (range + 1) / EVENT_RANGES; n++) {
            uint32_t index = cursors[range][get_bucket(history, slice_ends, history->events[n])]++;

            if (events)
                events[index] = n;
        }
}

Sampler open_sampler(const History *history, const RankerConstants *constants)
{
    Sampler sampler = {
        .history = history, .constants = constants, .events = NEW(uint32_t, history_size(history))};
    TimeSample times = sample_times(history, EVERY_BEHAVIOR);
    double slice_ends[TIME_SLICES - 1];
    uint32_t cursors[EVENT_RANGES][2 * TIME_SLICES] = {};
    uint32_t total = 0;

    for (uint32_t slice = 0; slice < TIME_SLICES - 1; slice++)
        slice_ends[slice] = quantile(times, (slice + 1.0) / TIME_SLICES);
    host_free(times.values);
    distribute_events(history, slice_ends, cursors, nullptr);
    for (uint32_t bucket = 0; bucket < 2 * TIME_SLICES; bucket++) {
        for (uint32_t range = 0; range < EVENT_RANGES; range++) {
            uint32_t count = cursors[range][bucket];

            cursors[range][bucket] = total;
            total += count;
        }
        sampler.starts[bucket + 1] = total;
    }
    distribute_events(history, slice_ends, cursors, sampler.events);
    return sampler;
}

void close_sampler(Sampler *sampler)
{
    host_free(sampler->events);
}

/* One attempt at a sample. */
typedef struct {
    const Sampler *sampler;
    uint64_t key;
    uint32_t user;
    uint32_t target; /* an index into the history's events */
    EventWindow *window;
} Draw;

static uint32_t find_user(const History *history, uint32_t event)
{
    uint32_t user = 0;

    for (uint32_t count = history->shape.users; count > 1; count -= count / 2)
        user += history->start[user + count / 2] <= event ? count / 2 : 0;
    return user;
}

static EventSpan get_events_before(const Draw *draw, double time)
{
    const History *history = draw->sampler->history;
    uint32_t first = history->start[draw->user];

    return (EventSpan){history->events + first, history_seek(history, draw->user, time) - first};
}

/* The target's neighbors, from `*first` to the returned end. */
static uint32_t get_neighborhood(const Draw *draw, uint32_t *first)
{
    const uint32_t *start = draw->sampler->history->start + draw->user;

    *first = draw->target - MIN(draw->target - start[0], MAX_NEIGHBOR_DISTANCE);
    return draw->target + MIN(start[1] - draw->target, MAX_NEIGHBOR_DISTANCE);
}

/* The order of tied events is unknown, so a random part of the target's ties precedes it. */
static void fill_next_event_window(const Draw *draw)
{
    const Event *events = draw->sampler->history->events;
    Event target = events[draw->target];
    EventSpan earlier = get_events_before(draw, target.time);
    Event visible[WINDOW_EVENTS + 2 * MAX_NEIGHBOR_DISTANCE];
    uint32_t count = MIN(earlier.count, WINDOW_EVENTS);
    float visible_fraction = random_unit(draw->key, UINT32_MAX);
    uint32_t first;
    uint32_t end = get_neighborhood(draw, &first);

    memcpy(visible, earlier.events + earlier.count - count, count * sizeof *visible);
    for (uint32_t n = first; n < end; n++)
        if (events[n].time == target.time && events[n].item != target.item &&
            random_unit(draw->key, events[n].item) < visible_fraction)
            visible[count++] = events[n];
    fill_event_window(draw->window, draw->sampler->constants, (EventSpan){visible, count},
                      (ItemList){});
}

static void fill_later_window(const Draw *draw)
{
    const RankerConstants *constants = draw->sampler->constants;
    double horizon =
        MAX(2 * random_unit(draw->key, 0) - 1, 0) * MAX_HORIZON * constants->long_time_scale;
    double time = draw->sampler->history->events[draw->target].time;

    fill_event_window(draw->window, constants,
                      get_events_before(draw, time - horizon - order_gap(constants)), (ItemList){});
}

/* Half of the baskets come with their user's earlier events. */
static void fill_basket_window(const Draw *draw)
{
    const History *history = draw->sampler->history;
    Event target = history->events[draw->target];
    double gap = order_gap(draw->sampler->constants);
    uint32_t items[2 * MAX_NEIGHBOR_DISTANCE];
    uint32_t count = 0;
    uint32_t first;
    uint32_t end = get_neighborhood(draw, &first);

    for (const Event *event = history->events + first; event < history->events + end; event++)
        if (event->behavior == target.behavior && event->item != target.item &&
            fabs(event->time - target.time) <= gap)
            items[count++] = event->item;
    draw->window->count = 0;
    if (count == 0)
        return;

    uint32_t size = MIN(count, 1 + random_below(draw->key, 0, MAX_BASKET_ITEMS));

    for (uint32_t n = 0; n < size; n++) {
        uint32_t index = n + random_below(draw->key, 2 + n, count - n);
        uint32_t item = items[index];

        items[index] = items[n];
        items[n] = item;
    }
    fill_event_window(draw->window, draw->sampler->constants,
                      random_bits(draw->key, 1) % 2 ? get_events_before(draw, target.time - gap)
                                                    : (EventSpan){},
                      (ItemList){items, size});
}

static bool has_item(const EventWindow *window, uint32_t item)
{
    bool is_found = false;

    for (int event = 0; event < window->count; event++)
        is_found |= window->items[event] == item;
    return is_found;
}

static uint32_t draw_prediction(uint64_t key, uint32_t attempt)
{
    static const uint8_t shares[] = {PREDICT_NEXT_EVENT,     PREDICT_NEXT_EVENT,
                                     PREDICT_NEXT_EVENT,     PREDICT_LATER_EVENT,
                                     PREDICT_LATER_EVENT,    PREDICT_LATER_PURCHASE,
                                     PREDICT_LATER_PURCHASE, PREDICT_REST_OF_BASKET};

    return attempt < DRAWS_PER_PREDICTION ? shares[random_below(key, MAX_DRAWS, LENGTH(shares))]
                                          : PREDICT_NEXT_EVENT;
}

/* If every draw fails, the window stays empty, and the row serves as a negative. */
static void draw_row(const Sampler *sampler, uint32_t slice, uint64_t key,
                     const SequenceBatch *batch, uint32_t row)
{
    static void (*const fill_window[PREDICTION_COUNT])(const Draw *) = {
        fill_next_event_window, fill_later_window, fill_later_window, fill_basket_window};
    EventWindow *window = &batch->windows[row];

    window->count = 0;
    for (uint32_t attempt = 0; attempt < MAX_DRAWS && window->count == 0; attempt++) {
        uint32_t prediction = draw_prediction(key, attempt);
        uint32_t first = sampler->starts[2 * slice + (prediction >= PREDICT_LATER_PURCHASE)];
        uint32_t end = sampler->starts[2 * slice + 2];
        Draw draw = {.sampler = sampler, .key = random_bits(key, attempt), .window = window};

        if (first == end)
            continue;
        draw.target =
            sampler->events[first + random_below(key, MAX_DRAWS + 1 + attempt, end - first)];
        draw.user = find_user(sampler->history, draw.target);
        batch->predictions[row] = prediction;
        batch->targets[row] = sampler->history->events[draw.target].item;
        fill_window[prediction](&draw);
        if (has_item(window, batch->targets[row]))
            window->count = 0;
    }

    uint32_t *newest_items = ROW(batch->newest_items, row, DIFFERENTIATED_EVENTS);

    for (int event = 0; event < DIFFERENTIATED_EVENTS; event++)
        newest_items[event] = event < window->count ? window->items[event] : batch->targets[row];
}

/* Newer slices are likelier. Tied times can leave a slice empty, but never the first. */
static uint32_t draw_slice(const Sampler *sampler, uint64_t key)
{
    uint32_t slice = MIN((uint32_t)(TIME_SLICES * sqrtf(random_unit(key, 0))), TIME_SLICES - 1);

    while (slice > 0 && sampler->starts[(size_t)2 * slice] == sampler->starts[2 * slice + 2])
        slice--;
    return slice;
}

void draw_sequence_batch(const Sampler *sampler, uint64_t key, const SequenceBatch *batch)
{
#pragma omp parallel for schedule(dynamic, 64)
    for (uint32_t row = 0; row < batch->rows; row++)
        draw_row(sampler, draw_slice(sampler, random_bits(key, batch->rows + row / GROUP_ROWS)),
                 random_bits(key, row), batch, row);
}
