#include "train/data/split.h"

#include <string.h>

#include "train/data/accounts.h"
#include "train/data/history_stats.h"
#include "train/data/split_by_user.h"
#include "util/copy.h"
#include "util/host.h"
#include "util/random.h"
#include "util/top.h"

#define CASES_PER_VALIDATION_CASE 6u

/* Fewer would stop the stages at random. */
#define FEWEST_CASES 25u

/* The user's held-out purchase, if there is one. */
static bool find_marked(const Split *split, const History *history, uint32_t user, HeldOut *found)
{
    for (uint32_t n = history->start[user]; n < history->start[user + 1]; n++)
        if (split->marks[n] >= MARK_HELD_OUT) {
            *found = (HeldOut){user, history->events[n].item, split->marks[n] == MARK_DISCOVERY};
            return true;
        }
    return false;
}

/* The user's first purchase, before the last period, of a seen item that is new to the user. */
static bool find_discovery(const Split *split, const History *history, uint32_t user,
                           uint32_t *counts, HeldOut *found)
{
    const History *seen = &split->seen;
    double until = split->cuts.times[MAX(split->cuts.periods - 1, 1)];
    const uint32_t own = 1u << 31;
    bool exists = false;

    if (seen->start[user] == seen->start[user + 1])
        return false;
    for (uint32_t n = seen->start[user]; n < seen->start[user + 1]; n++)
        counts[seen->events[n].item] |= own;
    for (uint32_t n = history->start[user]; !exists && n < history->start[user + 1]; n++) {
        Event event = history->events[n];

        exists = event.behavior == history->shape.target && event.time <= until &&
                 counts[event.item] > 0 && counts[event.item] < own;
        *found = (HeldOut){user, event.item, true};
    }
    for (uint32_t n = seen->start[user]; n < seen->start[user + 1]; n++)
        counts[seen->events[n].item] &= ~own;
    return exists;
}

static void list_cases(Split *split, const History *history, const Options *options)
{
    uint32_t users = history->shape.users;
    uint32_t *counts = count_by_item(&split->seen, EVERY_BEHAVIOR);
    uint64_t key = random_key((uint64_t)options->seed, "order of cases");
    Scored *lots = NEW(Scored, users); /* by user, not by item */

    for (uint32_t user = 0; user < users; user++)
        lots[user] = (Scored){user, random_unit(key, user)};
    top_sort(lots, users, users);
    split->cases = NEW(HeldOut, (size_t)options->cases);
    for (uint32_t n = 0; n < users && split->count < (uint32_t)options->cases; n++) {
        HeldOut *next = &split->cases[split->count];

        split->count += split->marks ? find_marked(split, history, lots[n].item, next)
                                     : find_discovery(split, history, lots[n].item, counts, next);
    }
    if (split->count < FEWEST_CASES)
        split->count = 0;
    split->validation_count = split->marks ? split->count / CASES_PER_VALIDATION_CASE : 0;
    host_free(lots);
    host_free(counts);
}

Omission get_ignored_events(const Split *split)
{
    return (Omission){.behaviors = split->negative.no_interest, .users = split->junk};
}

Omission get_unseen_events(const Split *split)
{
    Omission omission = get_ignored_events(split);

    omission.marks = split->marks;
    omission.after = split->marks ? nullptr : split->cuts.times;
    return omission;
}

static void complete(Split *split, const History *history, const Options *options)
{
    split->seen = history_omit(history, get_unseen_events(split));
    list_cases(split, history, options);
}

Split split_choose(const History *history, NegativeBehaviors negative, const Options *options)
{
    Split split = {.negative = negative, .junk = accounts_find_junk(history, negative.no_interest)};

    /* With no ranker to fit, the vectors are all there is, and must meet the newest events. */
    if (options->similarity == SIMILARITY_LEARNED)
        split.cuts = choose_cuts(history);
    if (split.cuts.periods == 0)
        split.marks =
            split_by_user(history, split.junk, (uint32_t)options->cases, (uint64_t)options->seed);
    complete(&split, history, options);
    return split;
}

void split_put(FILE *file, const Split *split, const History *history)
{
    archive_put(file, "split.cuts", split->cuts.times, sizeof(double), split->cuts.periods + 1);
    archive_put(file, "user.outlier", split->junk, sizeof(bool), history->shape.users);
    archive_put_optional(file, "event.mark", split->marks, 1, history_size(history));
}

Split split_open(const Archive *stage1, const History *history, NegativeBehaviors negative,
                 const Options *options)
{
    if (!archive_has(stage1, "split.cuts"))
        host_fail(SQLSTATE_WRONG_STATE, "Run dpt_train_stage for stage 1 again.",
                  "stage 1 of this draft was trained by an earlier release");

    size_t count;
    const double *times = archive_array(stage1, "split.cuts", sizeof(double), &count);

    if (count == 0 || count > MAX_PERIODS + 1)
        archive_corrupt("split.cuts");

    Split split = {.cuts.periods = (uint32_t)count - 1,
                   .negative = negative,
                   .junk = accounts_find_junk(history, negative.no_interest)};
    size_t events = history_size(history);

    memcpy(split.cuts.times, times, count * sizeof *times);
    if (split.cuts.periods == 0)
        split.marks = copy_array(archive_exact(stage1, "event.mark", 1, events), events, 1);
    complete(&split, history, options);
    return split;
}

void split_free(Split *split)
{
    history_free(&split->seen);
    host_free(split->marks);
    host_free(split->junk);
    host_free(split->cases);
    *split = (Split){0};
}
