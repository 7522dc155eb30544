#include "train/data/history_build.h"

#include <omp.h>

#include "format/limits.h"
#include "train/data/sparse.h"
#include "util/host.h"

/* The events as they were read, in slices of which each thread takes one. */
typedef struct {
    const uint32_t *users;
    const Event *events;
    size_t count;
    uint32_t slice_count;
    uint32_t *cursors; /* [slice_count × users] */
} EventSlices;

constexpr size_t PREFETCH_EVENTS = 16;

static size_t get_slice_start(const EventSlices *slices, uint32_t slice)
{
    return slices->count * slice / slices->slice_count;
}

/* Checks the slice's events, and counts each user's into `cursors`. */
static void count_slice(const EventSlices *slices, uint32_t slice, Shape shape)
{
    size_t first = get_slice_start(slices, slice);
    size_t end = get_slice_start(slices, slice + 1);
    uint32_t *counts = slices->cursors + (size_t)slice * shape.users;

    for (size_t n = first; n < end; n++) {
        if (slices->users[n] >= shape.users)
            archive_corrupt("user");
        counts[slices->users[n]]++;
    }
    events_check(slices->events + first, end - first, shape);
}

static void move_slice(const EventSlices *slices, uint32_t slice, History *history)
{
    size_t end = get_slice_start(slices, slice + 1);
    uint32_t *cursors = slices->cursors + (size_t)slice * history->shape.users;
    const uint32_t *users = slices->users;

    for (uint32_t user = 0; user < history->shape.users; user++)
        cursors[user] += history->start[user];
    for (size_t n = get_slice_start(slices, slice); n < end; n++) {
        if (n + 2 * PREFETCH_EVENTS < end) {
            __builtin_prefetch(&cursors[users[n + 2 * PREFETCH_EVENTS]], 1);
            __builtin_prefetch(&history->events[cursors[users[n + PREFETCH_EVENTS]]], 1);
        }
        history->events[cursors[users[n]]++] = slices->events[n];
    }
}

/* A counting sort. It sets event_counts[user]. */
static void group_by_user(History *history, EventSlices slices, uint32_t *event_counts)
{
    size_t user_count = history->shape.users;

    /* The slices' tables must not outweigh the events. */
    slices.slice_count = MIN((uint32_t)omp_get_max_threads(), slices.count / user_count + 1);
    slices.cursors = NEW(uint32_t, slices.slice_count *user_count);
#pragma omp parallel for
    for (uint32_t slice = 0; slice < slices.slice_count; slice++)
        count_slice(&slices, slice, history->shape);
    accumulate_slice_counts(slices.cursors, slices.slice_count, user_count, event_counts);
    compute_row_starts(history->start, event_counts, user_count);
#pragma omp parallel for
    for (uint32_t slice = 0; slice < slices.slice_count; slice++)
        move_slice(&slices, slice, history);
    host_free(slices.cursors);
}

History history_build(const Archive *events)
{
    Shape shape = shape_view(events);
    EventSlices slices = {};

    slices.users = archive_array(events, "users", sizeof(uint32_t), &slices.count);
    slices.events = archive_exact(events, "events", sizeof(Event), slices.count);
    if (slices.count > LIMIT_EVENTS)
        archive_corrupt("event");

    History history = {.shape = shape,
                       .start = NEW(uint32_t, (size_t)shape.users + 1),
                       .events = NEW(Event, slices.count)};
    uint32_t *kept = NEW(uint32_t, shape.users);

    group_by_user(&history, slices, kept);
#pragma omp parallel for schedule(dynamic, 256)
    for (uint32_t user = 0; user < shape.users; user++)
        kept[user] = events_sort(history.events + history.start[user], kept[user], shape.target);
    compact_rows(history.events, sizeof(Event), history.start, kept, shape.users);
    compute_row_starts(history.start, kept, shape.users);
    host_free(kept);
    return history;
}

/* Sets is_kept for the user's events, and returns how many are kept. The tests do not branch. */
static uint32_t mark_kept_events(const History *history, Omission omission, uint32_t user,
                                 bool *restrict is_kept)
{
    const Event *events = history->events;
    double max_time = omission.after ? *omission.after : INFINITY;
    uint32_t target = history->shape.target;
    uint32_t end = history->start[user + 1];
    uint32_t count = 0;

    for (uint32_t n = history->start[user]; n < end; n++) {
        Event event = events[n];
        bool is_auxiliary = event.behavior != target;
        bool is_omitted = (omission.behaviors >> event.behavior & 1) | (event.time > max_time);

        if (omission.marks)
            is_omitted |= omission.marks[n] != 0;
        if (omission.probabilities)
            is_omitted |= is_auxiliary & (omission.probabilities[n] < omission.min_probability);
        if (omission.reloads && n + 1 < end)
            is_omitted |= is_auxiliary & (events[n + 1].item == event.item) &
                          (events[n + 1].behavior == event.behavior) &
                          (events[n + 1].time <= max_time);
        is_kept[n] = !is_omitted;
        count += !is_omitted;
    }
    return count;
}

History history_omit(const History *history, Omission omission)
{
    uint32_t user_count = history->shape.users;
    History kept = {.shape = history->shape, .start = NEW(uint32_t, (size_t)user_count + 1)};
    bool *is_kept = NEW(bool, history_size(history));

#pragma omp parallel for schedule(dynamic, 256)
    for (uint32_t user = 0; user < user_count; user++)
        if (!omission.users || !omission.users[user])
            kept.start[user + 1] = mark_kept_events(history, omission, user, is_kept);
    for (uint32_t user = 0; user < user_count; user++)
        kept.start[user + 1] += kept.start[user];
    kept.events = NEW(Event, history_size(&kept));
#pragma omp parallel for schedule(dynamic, 256)
    for (uint32_t user = 0; user < user_count; user++) {
        Event *next = kept.events + kept.start[user];
        const Event *end = kept.events + kept.start[user + 1];

        for (uint32_t n = history->start[user]; next < end; next += is_kept[n++])
            *next = history->events[n];
    }
    host_free(is_kept);
    return kept;
}
