/* The held-out purchases: what is hidden, and that nothing of it stays in sight. */
#include <string.h>

#include "check.h"
#include "format/erase.h"
#include "market.h"
#include "train/data/history_build.h"
#include "train/data/history_stats.h"
#include "util/host.h"

static Split split_with(const History *history, const char *settings)
{
    Options options = toy_options(settings);

    return split_choose(history, (NegativeBehaviors){0}, &options);
}

static Event last_purchase(UserContext user)
{
    while (user.events[user.count - 1].behavior != BUY)
        user.count--;
    return user.events[user.count - 1];
}

static bool has_item(UserContext user, uint32_t item)
{
    for (uint32_t n = 0; n < user.count; n++)
        if (user.events[n].item == item)
            return true;
    return false;
}

static void test_hiding(void)
{
    History history = market_history(600, 4);
    Split split = split_with(&history, "similarity=inner_product");
    bool *held = NEW(bool, history.shape.users);
    uint32_t wrong = 0, leaks = 0, discoveries = 0, own_items = 0, changed = 0;

    for (const HeldOut *c = split.cases; c < split.cases + split.count; c++) {
        Event purchase = last_purchase(get_user_context(&history, c->user));
        UserContext seen = get_user_context(&split.seen, c->user);
        double gap = seen.count > 0 ? purchase.time - seen.events[seen.count - 1].time : 1;

        wrong += held[c->user] || purchase.item != c->item;
        held[c->user] = true;
        leaks += gap <= 0 || (c->discovery && has_item(seen, c->item));
        discoveries += c->discovery;
        own_items += has_item(seen, c->item);
    }
    for (uint32_t user = 0; user < history.shape.users; user++) {
        UserContext whole = get_user_context(&history, user);
        UserContext seen = get_user_context(&split.seen, user);

        changed +=
            !held[user] && (seen.count != whole.count ||
                            memcmp(seen.events, whole.events, whole.count * sizeof(Event)) != 0);
    }
    check(split.count > 500 && split.count < 600 && wrong == 0,
          "each of %u cases is the last purchase of a user of its own", split.count);
    check(split.validation_count == split.count / 6, "a sixth of them validate");
    check(leaks == 0, "the purchase, later events and a discovery's item are out of sight");
    check(discoveries == split.count / 2, "half of the cases are discoveries");
    check(own_items > split.count / 5, "the others keep the views that led to the purchase");
    check(changed == 0, "users without a case keep all events");
    host_free(held);
    split_free(&split);
    history_free(&history);
}

static bool same_users(const Split *a, const Split *b)
{
    bool same = a->count == b->count;

    for (uint32_t n = 0; same && n < a->count; n++)
        same = a->cases[n].user == b->cases[n].user;
    return same;
}

static void test_choice(void)
{
    History history = market_history(1300, 4);
    Split splits[] = {split_with(&history, "similarity=inner_product"),
                      split_with(&history, "similarity=inner_product"),
                      split_with(&history, "similarity=inner_product seed=2"),
                      split_with(&history, "similarity=inner_product cases=500")};

    check(same_users(&splits[0], &splits[1]) && !same_users(&splits[0], &splits[2]),
          "the seed decides the cases");
    check(splits[3].count == 500, "an option bounds their number");
    for (size_t n = 0; n < LENGTH(splits); n++)
        split_free(&splits[n]);
    history_free(&history);
}

/* Every user has these events, each on the user's own item plus the event's. */
static Split split_of_alike(uint32_t users, const Event *events, uint32_t count)
{
    Row *rows = NEW(Row, (size_t)users * count);

    for (uint32_t n = 0; n < users * count; n++) {
        rows[n] = (Row){n / count, events[n % count]};
        rows[n].event.item += n / count;
    }

    History history = history_of_rows(users, users + count, rows, (size_t)users * count);
    Split split = split_with(&history, "");

    history_free(&history);
    host_free(rows);
    return split;
}

static void test_kinds_of_logs(void)
{
    const Event once[] = {{1, 0, VIEW}, {2, 1, BUY}};
    const Event untimed[] = {{NO_TIME, 0, VIEW}, {NO_TIME, 1, BUY}, {NO_TIME, 2, BUY}};
    Split few = split_of_alike(20, once, 2), single = split_of_alike(200, once, 2);
    Split timeless = split_of_alike(200, untimed, 3);
    uint32_t firsts = 0;

    for (uint32_t n = 0; n < 200; n++)
        firsts += timeless.cases[n].item == timeless.cases[n].user + 1;
    check(few.count == 0 && history_size(&few.seen) == 40, "a tiny log holds nothing out");
    check(single.cuts.periods == 0 && single.count == 100,
          "where everybody bought once and at one time, half of the purchases stay");
    check(firsts > 70 && firsts < 130 && history_size(&timeless.seen) == 400,
          "without time, any one purchase is held out and nothing else");
    split_free(&few);
    split_free(&single);
    split_free(&timeless);
}

static void test_cuts(void)
{
    History history = market_history(600, 4);
    Split split = split_with(&history, "");
    const Cuts *cuts = &split.cuts;
    uint32_t earlier = 0, leaks = 0;
    bool rising = true;

    for (uint32_t n = 0; n < history_size(&history); n++)
        earlier += history.events[n].time <= cuts->times[0];
    for (uint32_t n = 0; n < cuts->periods; n++)
        rising &= cuts->times[n] < cuts->times[n + 1];
    for (const HeldOut *c = split.cases; c < split.cases + split.count; c++)
        leaks += has_item(get_user_context(&split.seen, c->user), c->item);
    check(cuts->periods > 1 && rising && cuts->times[cuts->periods] == history_end(&history),
          "a log with time is cut into %u periods, up to its end", cuts->periods);
    check(history_end(&split.seen) == cuts->times[0] && history_size(&split.seen) == earlier &&
              earlier > history_size(&history) / 3,
          "the stages see all before the first cut, and nothing after it");
    check(split.count > 100 && leaks == 0, "they stop by later purchases of untouched items");
    split_free(&split);
    history_free(&history);
}

static void test_erasing(void)
{
    History history = market_history(600, 4);
    Options options = toy_options("similarity=inner_product cases=200");
    Split before = split_choose(&history, (NegativeBehaviors){0}, &options);
    bool erased[600] = {false};
    ToyPart stored, rewritten;

    erased[before.cases[0].user] = true;
    toy_part_begin(&stored);
    split_put(stored.file, &before, &history);
    toy_part_end(&stored);
    toy_part_begin(&rewritten);
    erase_from_arrays(rewritten.file, &stored.archive, &(Erasure){history, erased});
    toy_part_end(&rewritten);

    History rest = history_omit(&history, (Omission){.users = erased});
    Split after = split_open(&rewritten.archive, &rest, (NegativeBehaviors){0}, &options);

    check(after.count == 199 && memcmp(after.cases, before.cases + 1, 2 * sizeof(uint32_t)) == 0 &&
              after.cases[198].user == before.cases[199].user,
          "erasing a user between the stages holds out no purchase that stage 1 saw");
    split_free(&before);
    split_free(&after);
    toy_part_free(&stored);
    toy_part_free(&rewritten);
    history_free(&rest);
    history_free(&history);
}

static void test_junk(void)
{
    const uint32_t breadths[] = {200, 200, 2000}, users = 300;
    Row *rows = NEW(Row, 10000);
    size_t count = 0;

    /* A script, a wholesaler and a shared guest id, and then ordinary shoppers. */
    for (uint32_t user = 0; user < users; user++)
        for (uint32_t n = 0; n < (user < 3 ? breadths[user] : 12); n++)
            rows[count++] =
                (Row){user, {n, (user + n) % 2000, user > 0 && n % 4 == 0 ? BUY : VIEW}};

    History history = history_of_rows(users, 2000, rows, count);
    Split split = split_with(&history, "");

    check(split.junk[0] && !split.junk[1] && split.junk[2] && !split.junk[3] &&
              split.seen.start[1] == 0,
          "a script and a guest id are left out, and a wholesaler is not");
    split_free(&split);
    history_free(&history);
    host_free(rows);
}

int main(void)
{
    test_hiding();
    test_choice();
    test_kinds_of_logs();
    test_cuts();
    test_erasing();
    test_junk();
    return check_done();
}
