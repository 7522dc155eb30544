#include "train/data/history_stats.h"

#include <float.h>
#include <omp.h>

#include "util/host.h"

#define SAMPLES 65536u

#define SORT_NAME sort_times
#define SORT_TYPE double
#include "util/sort.h"

TimeSample sample_times(const History *history, uint32_t behaviors)
{
    TimeSample sample = {NEW(double, SAMPLES), 0};
    uint32_t matches = 0;

#pragma omp parallel for reduction(+ : matches)
    for (uint32_t n = 0; n < history_size(history); n++)
        matches += behaviors >> history->events[n].behavior & 1;

    uint32_t step = matches / SAMPLES + 1;

    for (uint32_t n = 0, wait = 0; n < history_size(history); n++) {
        if (!(behaviors >> history->events[n].behavior & 1) || wait-- > 0)
            continue;
        wait = step - 1;
        if (history->events[n].time != NO_TIME)
            sample.values[sample.count++] = history->events[n].time;
    }
    sort_times(sample.values, sample.count, 0);
    return sample;
}

TimeSample sample_gaps(const History *history)
{
    TimeSample sample = {NEW(double, SAMPLES), 0};
    uint32_t step = history_size(history) / SAMPLES + 1;

    for (uint32_t user = 0, n = step; n < history_size(history); n += step) {
        double gap = history->events[n].time - history->events[n - 1].time;

        while (history->start[user + 1] <= n)
            user++;
        if (n > history->start[user] && isnormal(gap))
            sample.values[sample.count++] = gap;
    }
    sort_times(sample.values, sample.count, 0);
    return sample;
}

double history_end(const History *history)
{
    double end = NO_TIME;

#pragma omp parallel for reduction(max : end)
    for (uint32_t user = 0; user < history->shape.users; user++)
        if (history->start[user + 1] > history->start[user])
            end = MAX(history->events[history->start[user + 1] - 1].time, end);
    return MIN(end, DBL_MAX);
}

uint32_t *count_by_item_until(const History *history, uint32_t behaviors, double max_time)
{
    uint32_t items = history->shape.items;
    uint32_t event_count = history_size(history);
    /* Each slice counts into a table of its own, and the tables must not outweigh the events. */
    uint32_t slice_count = MIN((uint32_t)omp_get_max_threads(), event_count / MAX(items, 1) + 1);
    uint32_t *tables = NEW(uint32_t, (size_t)slice_count *items);
    uint32_t *counts = NEW(uint32_t, items);

#pragma omp parallel for
    for (size_t slice = 0; slice < slice_count; slice++) {
        const Event *end = history->events + event_count * (slice + 1) / slice_count;
        uint32_t *table = tables + slice * items;

        for (const Event *event = history->events + event_count * slice / slice_count; event < end;
             event++)
            table[event->item] += (behaviors >> event->behavior) & (event->time <= max_time);
    }
#pragma omp parallel for
    for (uint32_t item = 0; item < items; item++)
        for (size_t slice = 0; slice < slice_count; slice++)
            counts[item] += tables[slice * items + item];
    host_free(tables);
    return counts;
}

uint32_t *count_by_item(const History *history, uint32_t behaviors)
{
    return count_by_item_until(history, behaviors, INFINITY);
}
