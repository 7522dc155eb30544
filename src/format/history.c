#include "format/history.h"

#include "format/csr.h"
#include "format/limits.h"
#include "util/host.h"

static inline bool event_before(const Event *a, const Event *b, uint32_t target)
{
    if (a->time != b->time)
        return a->time < b->time;
    if ((a->behavior == target) != (b->behavior == target))
        return b->behavior == target;
    if (a->item != b->item)
        return a->item < b->item;
    return a->behavior < b->behavior;
}

#define SORT_NAME sort_events
#define SORT_TYPE Event
#define SORT_CONTEXT uint32_t
#define SORT_BEFORE event_before
#include "util/sort.h"

uint32_t events_sort(Event *events, uint32_t count, uint32_t target)
{
    uint32_t kept = 0;

    sort_events(events, count, target);
    for (uint32_t n = 0; n < count; n++)
        if (kept == 0 || event_before(&events[kept - 1], &events[n], target))
            events[kept++] = events[n];
    return kept;
}

static uint32_t count_events_before(EventSpan span, double time)
{
    uint32_t low = 0;

    for (uint32_t high = span.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;

        if (span.events[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

EventSpan select_events_between(EventSpan span, double from, double before)
{
    uint32_t first = count_events_before(span, from);
    uint32_t end = count_events_before(span, before);

    return (EventSpan){span.events + first, MAX(end, first) - first};
}

uint32_t history_seek(const History *history, uint32_t user, double time)
{
    uint32_t first = history->start[user];

    return first +
           count_events_before(
               (EventSpan){history->events + first, history->start[user + 1] - first}, time);
}

void events_put(FILE *file, Shape shape, const uint32_t *users, const Event *events, size_t count)
{
    archive_put(file, "shape", &shape, sizeof shape, 1);
    archive_put(file, "users", users, sizeof *users, count);
    archive_put(file, "events", events, sizeof *events, count);
}

Shape shape_view(const Archive *archive)
{
    Shape shape = *(const Shape *)archive_exact(archive, "shape", sizeof shape, 1);

    if (shape.users == 0 || shape.users > LIMIT_USERS || shape.items == 0 ||
        shape.items > LIMIT_ITEMS || shape.behaviors > LIMIT_BEHAVIORS ||
        shape.target >= shape.behaviors)
        archive_corrupt("shape");
    return shape;
}

void shape_check_growth(Shape base, Shape grown)
{
    if (grown.users < base.users || grown.items < base.items || grown.behaviors != base.behaviors)
        archive_corrupt("shape");
}

void events_check(const Event *events, size_t count, Shape shape)
{
    bool valid = count <= LIMIT_EVENTS;

    for (size_t n = 0; n < count; n++) {
        host_allow_cancel_at(n);
        valid &= events[n].item < shape.items && events[n].behavior < shape.behaviors &&
                 !isnan(events[n].time);
    }
    if (!valid)
        archive_corrupt("event");
}

void history_put(FILE *file, const History *history)
{
    archive_put(file, "shape", &history->shape, sizeof(Shape), 1);
    archive_put(file, "history.start", history->start, sizeof(uint32_t),
                (size_t)history->shape.users + 1);
    archive_put(file, "event.history", history->events, sizeof(Event), history_size(history));
}

History history_view(const Archive *archive)
{
    Shape shape = shape_view(archive);
    RaggedArray events =
        overlay_view_ragged(archive, "history.start", "event.history", sizeof(Event), shape.users);

    return (History){shape, (uint32_t *)events.start, (Event *)events.data, events.overlay};
}

void history_check(const History *history)
{
    csr_check_starts(history->start, history->shape.users);
    events_check(history->events, history_size(history), history->shape);
}

void history_check_changes(const History *history, const History *checked)
{
    const RowOverlay *overlay = history->overlay;

    shape_check_growth(checked->shape, history->shape);
    if (overlay)
        events_check(overlay->data, overlay->start[overlay->row_count], history->shape);
    else if (history->start != checked->start || history->events != checked->events)
        history_check(history);
}

void history_free(History *history)
{
    host_free(history->start);
    host_free(history->events);
    *history = (History){0};
}
