#include "postgres.h"

#include "miscadmin.h"

#include "format/limits.h"
#include "pg/cache/loaded.h"
#include "pg/report/facts.h"
#include "pg/report/json_text.h"
#include "pg/source/behaviors.h"

#define SORT_NAME sort_counts
#define SORT_TYPE uint32
#include "util/sort.h"

constexpr uint32 MAX_SAMPLED_USERS = 20'000;

/* Only each user's newest events count, so that a crawler does not set the rates. */
constexpr uint32 MAX_EVENTS_PER_USER = 200;

typedef struct {
    uint32
        *seen; /* [items] for one user: the behaviors so far, and those that a purchase followed */
    uint32 *converted;
    int64 pair_counts[LIMIT_BEHAVIORS];
    int64 purchase_counts[LIMIT_BEHAVIORS];
} Conversions;

static void count_conversions(UserContext user, uint32 target, Conversions *conversions)
{
    const Event *end = user.events + user.count;
    const Event *first = end - Min(user.count, MAX_EVENTS_PER_USER);

    for (const Event *event = first; event < end; event++) {
        uint32 *seen = &conversions->seen[event->item];
        uint32 *converted = &conversions->converted[event->item];

        if (event->behavior == target) {
            for (uint32 bits = *seen & ~*converted; bits != 0; bits &= bits - 1)
                conversions->purchase_counts[__builtin_ctz(bits)]++;
            *converted = *seen;
        }
        conversions->pair_counts[event->behavior] += !(*seen >> event->behavior & 1);
        *seen |= 1U << event->behavior;
    }
    for (const Event *event = first; event < end; event++)
        conversions->seen[event->item] = conversions->converted[event->item] = 0;
}

char *describe_behaviors(const Version *version)
{
    const LoadedVersion *loaded = loaded_open(version);
    const Names *names = &loaded->names;
    uint32 stride = names->shape.users / MAX_SAMPLED_USERS + 1;
    Conversions conversions = {.seen = NEW(uint32, names->items.count),
                               .converted = NEW(uint32, names->items.count)};
    List *behaviors = NIL;

    for (uint32 user = 0; user < names->shape.users; user += stride) {
        CHECK_FOR_INTERRUPTS();
        count_conversions(get_user_context(&loaded->history, user), names->shape.target,
                          &conversions);
    }
    for (uint32 behavior = 0; behavior < names->behaviors.count; behavior++)
        behaviors =
            lappend(behaviors, psprintf("{\"name\": %s, \"pairs\": " INT64_FORMAT
                                        ", \"purchases\": " INT64_FORMAT ", \"is_target\": %s}",
                                        format_json_string(behavior_name(names, behavior)),
                                        conversions.pair_counts[behavior],
                                        conversions.purchase_counts[behavior],
                                        behavior == names->shape.target ? "true" : "false"));
    return format_json_list('[', behaviors, ']');
}

char *describe_best_sellers(const Version *version)
{
    const RankerModel *ranker = &loaded_open(version)->ranker;
    uint32 *counts = NEW(uint32, ranker->shape.items);
    size_t count = 0;
    double total = 0;
    List *fractions = NIL;

    for (uint32 item = 0; item < ranker->shape.items; item++) {
        counts[count] = get_purchase_count(&ranker->popularity, item);
        total += counts[count];
        count += counts[count] > 0;
    }
    sort_counts(counts, count, 0);
    for (size_t top_count = 1; top_count <= 100; top_count *= 10) {
        double sum = 0;

        for (size_t n = 0; n < Min(top_count, count); n++)
            sum += counts[count - 1 - n];
        fractions =
            lappend(fractions, psprintf("\"%zu\": %s", top_count, format_json_number(sum / total)));
    }
    return format_json_list('{', fractions, '}');
}
