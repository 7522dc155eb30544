#include "retrievers/sequence/window.h"

#include "ranker/ages.h"
#include "ranker/profile.h"

static_assert(INPUT_LOG_TIES + 1 == INPUT_IS_PURCHASE && WINDOW_EVENTS % SIMD_WIDTH == 0);

static void append_item(EventWindow *window, uint32_t item, BehaviorClass class, bool is_in_basket)
{
    int index = window->count++;

    window->items[index] = item;
    window->inputs[INPUT_IS_PURCHASE][index] = class == CLASS_TARGET;
    window->inputs[INPUT_IS_INTENT][index] = class >= CLASS_INTENT;
    window->inputs[INPUT_IS_IN_BASKET][index] = is_in_basket;
}

/* Describes the entries from `first` on, which have one time. The logarithms are taken later. */
static void finish_ties(EventWindow *window, int first, float age)
{
    for (int index = first; index < window->count; index++) {
        window->inputs[INPUT_LOG_RANK][index] = (float)first;
        window->inputs[INPUT_LOG_AGE][index] = age;
        window->inputs[INPUT_LOG_TIES][index] = (float)(window->count - first - 1);
    }
}

static bool is_reload(const Event *event, const Event *newer, BehaviorClass class)
{
    return newer && class != CLASS_TARGET && event->item == newer->item &&
           event->behavior == newer->behavior;
}

double fill_event_window(EventWindow *window, const RankerConstants *constants, EventSpan span,
                         ItemList basket)
{
    uint32_t skipped_behaviors = constants->noisy | constants->no_interest;
    uint32_t oldest = span.count - MIN(span.count, MAX_SEARCHED_EVENTS);
    const Event *newer = nullptr;
    double newest_time = NO_TIME;

    window->count = 0;
    for (size_t n = 0; n < MIN(basket.count, WINDOW_EVENTS); n++)
        append_item(window, basket.items[n], CLASS_TARGET, true);
    finish_ties(window, 0, 0);

    int first_tie = window->count;

    for (uint32_t n = span.count; n-- > oldest && window->count < WINDOW_EVENTS;) {
        const Event *event = &span.events[n];
        BehaviorClass class = constants->behavior_class[event->behavior];

        if (skipped_behaviors >> event->behavior & 1 || is_reload(event, newer, class))
            continue;
        if (newer && newer->time != event->time) {
            finish_ties(window, first_tie, get_scaled_age(constants, newest_time, newer->time));
            first_tie = window->count;
        }
        append_item(window, event->item, class, false);
        newest_time = MAX(newest_time, event->time);
        newer = event;
    }
    if (newer)
        finish_ties(window, first_tie, get_scaled_age(constants, newest_time, newer->time));
    for (int input = 0; input < INPUT_IS_PURCHASE; input++)
        for (int index = 0; index < window->count; index += SIMD_WIDTH)
            approximate_log2((Float8 *)&window->inputs[input][index]);
    return newest_time;
}
