#include "ranker/sketches.h"

#include "ranker/ages.h"
#include "retrievers/tokens/serve.h"

/* [items][PAIR_*] */
static Float8 *measure_similarities(const RankerModel *model, uint32_t item)
{
    Float8 *similarities = NEW(Float8, model->shape.items);

    for (uint32_t other = 0; other < model->shape.items; other++)
        similarities[other][PAIR_ONE] = 1;
    similarities[item][PAIR_SAME] = 1;
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (retrievers[id]->measure_similarities)
            retrievers[id]->measure_similarities(model, item, similarities);
    return similarities;
}

/* The similarities of one user's events, summed in several ways. Ages are in moments, and zero for
 * none. */
typedef struct {
    Float8 all;
    Float8 recent;
    Float8 by_class[CLASS_COUNT];
    float visits;
    float age;
    float first_age;
    float purchase_age;
    float own_age;
} SimilaritySums;

static SimilaritySums sum_similarities(const RankerConstants *constants, const Float8 *similarities,
                                       const Event *events, uint32_t count, double now)
{
    uint32_t oldest = count - MIN(count, MAX(constants->max_history_events, 1));
    SimilaritySums sums = {.age = get_scaled_age(constants, now, events[count - 1].time),
                           .first_age = get_scaled_age(constants, now, events[oldest].time)};

    for (uint32_t n = count; n-- > oldest;) {
        Event event = events[n];
        Float8 similarity = similarities[event.item];
        BehaviorClass class = constants->behavior_class[event.behavior];

        if (constants->no_interest >> event.behavior & 1)
            continue;
        if (constants->noisy >> event.behavior & 1)
            similarity *= *FLOAT8_OF([PAIR_SAME] = 1);
        if (similarity[PAIR_SAME] > 0 && sums.all[PAIR_SAME] == 0)
            sums.own_age = get_scaled_age(constants, now, event.time);
        if (class == CLASS_TARGET && sums.by_class[class][PAIR_ONE] == 0)
            sums.purchase_age = get_scaled_age(constants, now, event.time);
        sums.visits +=
            (float)(n + 1 < count && events[n + 1].time - event.time > constants->short_time_scale);
        sums.all += similarity;
        sums.recent += similarity * (1 / (float)(count - n));
        sums.by_class[class] += similarity;
    }
    return sums;
}

static float mean_of(const Float8 *sums, int element)
{
    return (*sums)[element] / MAX((*sums)[PAIR_ONE], 0.001f);
}

/* A sum of vectors that point every way grows as the root of their number. */
static float affinity_of(const Float8 *sums)
{
    float mean = mean_of(sums, PAIR_AFFINITY);

    return 16 + 8 * mean / sqrtf(0.25f + 0.75f / MAX((*sums)[PAIR_ONE], 1));
}

static Sketch sketch_of(const SimilaritySums *sums)
{
    const Float8 *bought = &sums->by_class[CLASS_TARGET];
    Float8 intent = sums->by_class[CLASS_INTENT] + sums->by_class[CLASS_OTHER_INTENT];
    float values[SKETCH_SIZE] = {[SKETCH_ONE] = 1,
                                 [SKETCH_TOUCHED] = sums->all[PAIR_SAME] > 0,
                                 [SKETCH_OWN_EVENTS] = sums->all[PAIR_SAME],
                                 [SKETCH_OWN_RECENT] = 16 * sums->recent[PAIR_SAME],
                                 [SKETCH_OWN_AGE] = sums->own_age,
                                 [SKETCH_OWN_INTENT] = intent[PAIR_SAME],
                                 [SKETCH_OWN_PURCHASES] = (*bought)[PAIR_SAME],
                                 [SKETCH_LINKS] = sums->all[PAIR_LINK],
                                 [SKETCH_LINKS_RECENT] = sums->recent[PAIR_LINK],
                                 [SKETCH_LINKS_BOUGHT] = (*bought)[PAIR_BOUGHT_LINK],
                                 [SKETCH_TOKENS] = COSINE_GAIN * mean_of(&sums->all, PAIR_TOKENS),
                                 [SKETCH_TOKENS_RECENT] =
                                     COSINE_GAIN * mean_of(&sums->recent, PAIR_TOKENS),
                                 [SKETCH_EVENTS] = sums->all[PAIR_ONE],
                                 [SKETCH_PURCHASES] = (*bought)[PAIR_ONE],
                                 [SKETCH_INTENTS] = intent[PAIR_ONE],
                                 [SKETCH_VISITS] = sums->visits,
                                 [SKETCH_AGE] = sums->age,
                                 [SKETCH_FIRST_AGE] = sums->first_age,
                                 [SKETCH_PURCHASE_AGE] = sums->purchase_age,
                                 [SKETCH_HAS_BOUGHT] = (*bought)[PAIR_ONE] > 0,
                                 [SKETCH_HAS_LINK] = sums->all[PAIR_LINK] > 0};
    Sketch sketch;

    for (size_t n = 0; n < SKETCH_SIZE; n += SIMD_WIDTH)
        approximate_log2((Float8 *)(values + n));
    values[SKETCH_AFFINITY] = affinity_of(&sums->all);
    values[SKETCH_AFFINITY_RECENT] = affinity_of(&sums->recent);
    values[SKETCH_AFFINITY_BOUGHT] = affinity_of(bought);
    for (size_t n = 0; n < SKETCH_SIZE; n++) {
        float steps = values[n] / SKETCH_STEP + 0.5f;

        sketch.steps[n] = (uint8_t)MIN(MAX(steps, 0), UINT8_MAX);
    }
    return sketch;
}

Sketch *sketches_draw(const RankerModel *model, const History *history, uint32_t item, double now)
{
    Sketch *sketches = NEW(Sketch, history->shape.users);
    Float8 *similarities = measure_similarities(model, item);

    _Static_assert(SKETCH_SIZE % SIMD_WIDTH == 0, "logarithms are taken of whole elements");
    for (uint32_t user = 0; user < history->shape.users; user++) {
        EventSpan span = get_user_events(history, user);

        host_allow_cancel_at(user);
        if (span.count > 0) {
            SimilaritySums sums =
                sum_similarities(&model->constants, similarities, span.events, span.count, now);

            sketches[user] = sketch_of(&sums);
        }
    }
    host_free(similarities);
    return sketches;
}
