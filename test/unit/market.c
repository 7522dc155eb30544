#include "market.h"

#include <stdlib.h>
#include <string.h>

#include "device/cpu/cpu.h"
#include "util/host.h"
#include "util/random.h"

#define WIDTH 16u
#define VISITS 3u
#define VIEWS 4u

static uint32_t add_visit(Row *rows, uint32_t user, uint32_t aisle, double time, uint64_t key)
{
    uint32_t count = 0;

    for (uint64_t view = 0; view < VIEWS; view++) {
        float place = random_unit(key, 2 * view);
        uint32_t item = aisle * AISLE_ITEMS + (uint32_t)(place * place * AISLE_ITEMS);
        uint32_t steps = 1 + random_below(key, 2 * view + 1, MARKET_BEHAVIORS);

        for (uint32_t behavior = 0; behavior < steps; behavior++, count++)
            rows[count] = (Row){user, {time + count, item, behavior}};
    }
    return count;
}

History market_history(uint32_t users, uint32_t aisles)
{
    Row *rows = host_alloc(users, sizeof(Row[VISITS][VIEWS][MARKET_BEHAVIORS]));
    size_t count = 0;

    for (uint32_t user = 0; user < users; user++)
        for (uint32_t visit = 0; visit < VISITS; visit++) {
            uint64_t key = random_bits(1, user);
            uint32_t aisle = random_below(key, random_below(key, 10 + visit, 2), aisles);

            count += add_visit(rows + count, user, aisle,
                               1e5 * visit + 1e5 * (double)random_unit(key, 30 + visit),
                               random_bits(key, 20 + visit));
        }

    History history = history_of_rows(users, aisles * AISLE_ITEMS, rows, count);

    host_free(rows);
    return history;
}

History history_of_rows(uint32_t users, uint32_t items, const Row *rows, size_t count)
{
    History history = {.shape = {users, items, MARKET_BEHAVIORS, BUY, 0},
                       .start = NEW(uint32_t, users + 1),
                       .events = NEW(Event, count)};
    size_t row = 0;

    for (uint32_t user = 0; user < users; user++) {
        Event *events = history.events + history.start[user];
        uint32_t own = 0;

        for (; row < count && rows[row].user == user; row++) {
            events[own++] = rows[row].event;
            history.shape.timed |= rows[row].event.time != NO_TIME;
        }
        history.start[user + 1] = history.start[user] + events_sort(events, own, BUY);
    }
    return history;
}

static void normalize(float *vector)
{
    float squares = 0;

    for (uint32_t n = 0; n < WIDTH; n++)
        squares += vector[n] * vector[n];
    for (uint32_t n = 0; squares > 0 && n < WIDTH; n++)
        vector[n] /= sqrtf(squares);
}

static void put_vectors(FILE *file, const char *name, const History *history)
{
    Shape shape = history->shape;
    float (*users)[WIDTH] = host_alloc((size_t)shape.users + shape.items, sizeof *users);
    float (*items)[WIDTH] = users + shape.users;

    for (uint32_t item = 0; item < shape.items; item++) {
        for (uint32_t n = 0; n < WIDTH; n++)
            items[item][n] = random_unit(random_bits(2, aisle_of(item)), n) - 0.5f +
                             0.3f * (random_unit(random_bits(3, item), n) - 0.5f);
        normalize(items[item]);
    }
    for (uint32_t user = 0; user < shape.users; user++) {
        for (uint32_t event = history->start[user]; event < history->start[user + 1]; event++)
            for (uint32_t n = 0; n < WIDTH; n++)
                users[user][n] += items[history->events[event].item][n];
        normalize(users[user]);
    }
    archive_put(file, archive_name("user.%s", name).text, users, sizeof *users, shape.users);
    archive_put(file, archive_name("item.%s", name).text, items, sizeof *items, shape.items);
    host_free(users);
}

/* One archive stands for the parts of all three stages, and for the catalog. */
void market_publish(Published *published, const History *history, MarketSetup setup)
{
    char settings[200];

    /* The default encoder and replay would take most of a sanitized test's time. */
    (void)snprintf(settings, sizeof settings, "sequence_dim=32 sequence_steps=12 cases=1000 %s",
                   setup.settings ? setup.settings : "");

    Options options = toy_options(settings);
    Split split = split_choose(history, setup.negative, &options);
    ToyPart stages;

    options.dim = WIDTH;
    toy_part_begin(&stages);
    put_vectors(stages.file, "seen_vector", &split.seen);
    put_vectors(stages.file, "vector", history);
    archive_put(stages.file, "noisy", &setup.noisy, sizeof setup.noisy, 1);
    if (setup.catalog)
        item_attributes_put(stages.file, setup.catalog);
    toy_part_end(&stages);
    toy_publish(&published->part,
                &(Trained){&options, history, setup.negative, 0, &split, &stages.archive,
                           setup.catalog ? &stages.archive : nullptr, nullptr, get_cpu_device()},
                &published->backtests);
    published->ranker = toy_ranker(&published->part.archive, history);
    toy_part_free(&stages);
    split_free(&split);
}

Backtest backtest_of(const Published *published, const char *task, const char *method)
{
    for (uint32_t n = 0; n < published->backtests.count; n++) {
        Backtest row = published->backtests.rows[n];

        if (strcmp(row.task, task) == 0 && strcmp(row.method, method) == 0)
            return row;
    }
    abort();
}

void published_free(Published *published)
{
    ranker_free(published->ranker);
    toy_part_free(&published->part);
}
