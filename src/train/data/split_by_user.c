#include "train/data/split_by_user.h"

#include "util/host.h"
#include "util/random.h"
#include "util/top.h"

/* With fewer buyers, a held-out purchase teaches less than it takes from the embeddings. */
#define FEWEST_BUYERS 50u

typedef struct {
    uint32_t user;
    uint32_t event; /* the purchase to hold out, as an index into the history */
} Buyer;

/* Finds the user's last purchase; a hash picks among several at that time. */
static bool last_purchase(const History *history, uint32_t user, uint64_t key, uint32_t *event)
{
    const Event *events = history->events;
    uint32_t first = history->start[user];
    uint32_t end = history->start[user + 1];

    while (end > first && events[end - 1].behavior != history->shape.target)
        end--;
    if (end == first)
        return false;

    uint32_t begin = end - 1;

    while (begin > first && events[begin - 1].behavior == history->shape.target &&
           events[begin - 1].time == events[begin].time)
        begin--;
    *event = begin + random_below(key, user, end - begin);
    return true;
}

/* Up to `most` random users with a purchase and another event that is no later. */
static Buyer *draw_buyers(const History *history, const bool *junk, uint64_t seed, uint32_t most,
                          uint32_t *count)
{
    uint32_t users = history->shape.users;
    uint64_t purchase_key = random_key(seed, "held-out purchase");
    uint64_t order_key = random_key(seed, "held-out users");
    Scored *lots = NEW(Scored, users); /* by user, not by item */
    Buyer *buyers = NEW(Buyer, most);

#pragma omp parallel for
    for (uint32_t user = 0; user < users; user++) {
        uint32_t first = history->start[user];
        uint32_t event;
        bool eligible = !junk[user] && history->start[user + 1] - first > 1 &&
                        last_purchase(history, user, purchase_key, &event) &&
                        history->events[first + 1].time <= history->events[event].time;

        lots[user] = (Scored){user, eligible ? random_unit(order_key, user) : -1};
    }
    most = top_sort(lots, users, most);
    for (*count = 0; *count < most && lots[*count].score >= 0; ++*count) {
        buyers[*count].user = lots[*count].item;
        last_purchase(history, lots[*count].item, purchase_key, &buyers[*count].event);
    }
    host_free(lots);
    return buyers;
}

static void hide_purchase(const History *history, Buyer buyer, bool discovery, uint8_t *marks)
{
    Event purchase = history->events[buyer.event];

    for (uint32_t n = history->start[buyer.user]; n < history->start[buyer.user + 1]; n++)
        if (history->events[n].time > purchase.time ||
            (discovery && history->events[n].item == purchase.item))
            marks[n] = MARK_HIDDEN;
    marks[buyer.event] = discovery ? MARK_DISCOVERY : MARK_HELD_OUT;
}

uint8_t *split_by_user(const History *history, const bool *junk, uint32_t most, uint64_t seed)
{
    uint8_t *marks = NEW(uint8_t, history_size(history));
    uint32_t count;
    Buyer *buyers = draw_buyers(history, junk, seed, most, &count);
    uint32_t purchases = 0;

#pragma omp parallel for reduction(+ : purchases)
    for (uint32_t event = 0; event < history_size(history); event++)
        purchases += history->events[event].behavior == history->shape.target;

    /* Where most users buy once, half of the purchases must remain to learn from. */
    for (uint32_t n = 0; count >= FEWEST_BUYERS && n < MIN(count, purchases / 2); n++)
        hide_purchase(history, buyers[n], n % 2, marks);
    host_free(buyers);
    return marks;
}
