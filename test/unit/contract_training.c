#include <omp.h>

#include "check.h"
#include "contract.h"
#include "ranker/ranker.h"
#include "toy.h"
#include "util/host.h"

#define PARTS 4

static void free_parts(ToyPart *parts)
{
    for (int n = 0; n < PARTS; n++)
        toy_part_free(&parts[n]);
}

/* The share of the recommended items that are of the user's taste; by chance it is a quarter. */
static double taste_share(const ToyPart *stage3, const History *history)
{
    Ranker *ranker = toy_ranker(&stage3->archive, history);
    Restrictions restrictions = {.exclusion.behaviors = UINT32_MAX};
    uint32_t liked = 0;
    uint32_t all = 0;

    for (uint32_t user = 0; user < history->shape.users; user++) {
        UserContext context = get_user_context(history, user);
        Ranked top[5];
        uint32_t count = ranker_recommend(ranker, &context, &restrictions, LENGTH(top), top);

        for (uint32_t n = 0; n < count; n++)
            liked += top[n].item % TOY_TASTES == user % TOY_TASTES;
        all += count;
    }
    ranker_free(ranker);
    return (double)liked / all;
}

static void check_learning(const Device *device, const char *name, const char *settings)
{
    History history = toy_history((Shape){300, 200, 3, 1, 1}, 12, 2);
    Options options = toy_options(settings);
    ToyPart parts[2][PARTS];
    bool same = true;

    for (int run = 0; run < 2; run++) {
        omp_set_num_threads(run == 0 ? 3 : 1);
        toy_train(device, &options, &history, parts[run]);
    }
    for (int n = 0; n < PARTS; n++)
        same &= parts[0][n].size == parts[1][n].size &&
                memcmp(parts[0][n].data, parts[1][n].data, parts[0][n].size) == 0;

    double share = taste_share(&parts[0][3], &history);

    check(share > 0.6, "%s: %s: lists follow the users' tastes (%.2f)", name, settings, share);
    check(same, "%s: %s: one thread and three give the same bytes", name, settings);
    free_parts(parts[0]);
    free_parts(parts[1]);
    history_free(&history);
}

static void check_tiny(const Device *device, const char *name, const char *preset, Shape shape)
{
    History history = toy_history(shape, 1, 3);
    Options options = toy_options(preset);
    ToyPart parts[PARTS];

    options.steps = options.tune_steps = 3;
    toy_train(device, &options, &history, parts);

    Ranker *ranker = toy_ranker(&parts[3].archive, &history);
    UserContext context = get_user_context(&history, 0);
    Ranked top;

    check(ranker_recommend(ranker, &context, &(Restrictions){0}, 1, &top) == 1 &&
              isfinite(top.score),
          "%s: %s: %u events give a usable model", name, preset, history_size(&history));
    ranker_free(ranker);
    free_parts(parts);
    history_free(&history);
}

void check_training(const Device *device, const char *name)
{
    check_learning(device, name, "dim=16 steps=6 tune_steps=3 similarity=inner_product");
    check_learning(device, name,
                   "preset=paper dim=16 neighbors=5 steps=40 tune_steps=5 learning_rate=0.01");
    check_tiny(device, name, "preset=default", (Shape){2, 1, 1, 0, 0});
    check_tiny(device, name, "preset=paper", (Shape){4, 3, 2, 1, 1});
}
