#include "train/ranker/orders.h"

#include <float.h>
#include <string.h>

#include "device/cpu/cpu.h"
#include "util/host.h"

Order order_next(const History *history, uint32_t from, uint32_t end, double gap)
{
    const Event *events = history->events;
    Order order = {end, end, 0};

    for (uint32_t n = from; n < end; n++) {
        if (order.purchases > 0 && events[n].time - events[order.end - 1].time > gap)
            break;
        if (events[n].behavior != history->shape.target || events[n].time == NO_TIME)
            continue;
        if (order.purchases++ == 0)
            order.first = n;
        order.end = n + 1;
    }
    return order;
}

typedef struct {
    const bool *users; /* [users], or nullptr for all */
    double until;
    double gap;
    uint32_t min_purchases;
} OrderSelection;

typedef struct {
    uint32_t order_count;
    uint32_t event_count;
} OrderOffsets;

constexpr uint32_t SLICE_USERS = 4096;

/* Appends a slice's orders at `offsets`, and returns the offsets after them. It only counts while
 * `orders` is null. */
static OrderOffsets copy_orders(const History *history, OrderSelection selection, uint32_t slice,
                                OrderOffsets offsets, History *orders)
{
    uint32_t end_user = MIN((slice + 1) * SLICE_USERS, history->shape.users);

    for (uint32_t user = slice * SLICE_USERS; user < end_user; user++) {
        if (selection.users && !selection.users[user])
            continue;

        uint32_t end = history_after(history, user, selection.until);

        for (Order order = {.end = history->start[user]};
             (order = order_next(history, order.end, end, selection.gap)).purchases > 0;) {
            if (order.purchases < selection.min_purchases)
                continue;
            for (uint32_t n = order.first, index = offsets.event_count; orders && n < order.end;
                 n++)
                if (history->events[n].behavior == history->shape.target)
                    orders->events[index++] = history->events[n];
            offsets.event_count += order.purchases;
            offsets.order_count++;
            if (orders)
                orders->start[offsets.order_count] = offsets.event_count;
        }
    }
    return offsets;
}

/* Adds a user to `history` for each order. */
static void append_orders(History *history, const History *source, OrderSelection selection)
{
    uint32_t slice_count = source->shape.users / SLICE_USERS + 1;
    OrderOffsets *offsets = NEW(OrderOffsets, slice_count + 1);

    offsets[0] = (OrderOffsets){history->shape.users, history_size(history)};
#pragma omp parallel for schedule(dynamic)
    for (uint32_t slice = 0; slice < slice_count; slice++)
        offsets[slice + 1] = copy_orders(source, selection, slice, (OrderOffsets){}, nullptr);
    for (uint32_t slice = 0; slice < slice_count; slice++) {
        offsets[slice + 1].order_count += offsets[slice].order_count;
        offsets[slice + 1].event_count += offsets[slice].event_count;
    }

    OrderOffsets total = offsets[slice_count];

    if (total.event_count > history_size(history)) {
        History longer = {.shape = history->shape,
                          .start = NEW(uint32_t, (size_t)total.order_count + 1),
                          .events = NEW(Event, total.event_count)};

        longer.shape.users = total.order_count;
        memcpy(longer.start, history->start,
               ((size_t)history->shape.users + 1) * sizeof *history->start);
        get_cpu_device()->copy(longer.events, history->events,
                               history_size(history) * sizeof(Event));
#pragma omp parallel for schedule(dynamic)
        for (uint32_t slice = 0; slice < slice_count; slice++)
            copy_orders(source, selection, slice, offsets[slice], &longer);
        history_free(history);
        *history = longer;
    }
    host_free(offsets);
}

History orders_as_users(const History *history, double gap)
{
    History orders = {.shape = history->shape, .start = NEW(uint32_t, 1), .events = NEW(Event, 0)};

    orders.shape.users = 0;
    append_orders(&orders, history, (OrderSelection){nullptr, DBL_MAX, gap, 2});
    return orders;
}

void append_anonymous_orders(History *history, const History *source, const bool *shared_users,
                             double until)
{
    append_orders(history, source, (OrderSelection){shared_users, until, 0, 1});
}
