#include "ranker/eval/evaluate.h"

#include "ranker/eval/baselines.h"
#include "ranker/eval/metrics.h"
#include "ranker/scoring.h"
#include "util/host.h"
#include "util/random.h"

struct Evaluation {
    Ranker *ranker;
    uint32_t k;
    uint32_t negatives;
    const uint64_t *allowed;
    uint32_t users;
    uint64_t draws;
    Baselines baselines;
    Scored *list; /* [items + 1], as get_candidate_capacity may need */
    Metrics metrics[METHOD_COUNT];
};

const char *method_name(Method method)
{
    static const char *const names[METHOD_COUNT] = {"dpt", "popular", "own_history"};

    return names[method];
}

Evaluation *evaluation_begin(Ranker *ranker, uint32_t k, uint32_t negatives,
                             const uint64_t *allowed)
{
    const RankerModel *model = &ranker->model;
    uint32_t items = model->shape.items;
    Evaluation *evaluation = NEW(Evaluation, 1);

    *evaluation = (Evaluation){.ranker = ranker,
                               .k = k,
                               .negatives = negatives,
                               .allowed = allowed,
                               .baselines = baselines_new(model),
                               .list = NEW(Scored, (size_t)items + 1)};
    for (Method method = 0; method < METHOD_COUNT; method++)
        evaluation->metrics[method] = metrics_new(items, k);
    return evaluation;
}

static bool ties_at_top(Scored *list, uint32_t count, uint32_t k)
{
    return k < count && top_sort(list, count, k + 1) && list[k - 1].score == list[k].score;
}

/* Ranks as serving does. A tie at the end of the list may reach past the candidates, though. */
static uint32_t rank_by_model(Evaluation *evaluation)
{
    Ranker *ranker = evaluation->ranker;
    uint32_t k = MIN(evaluation->k, ranker->filter.count);
    uint32_t count = score_candidates(ranker, k, SEARCH_TUNED, evaluation->list, NULL);
    if (k == 0 || count == ranker->filter.count || !ties_at_top(evaluation->list, count, k))
        return count;
    item_filter_list(&ranker->filter, evaluation->list);
    score_items(ranker, evaluation->list, ranker->filter.count);
    return ranker->filter.count;
}

static void add_full(Evaluation *evaluation, ItemList held_out)
{
    for (Method method = 0; method < METHOD_COUNT; method++) {
        uint32_t count = method == METHOD_DPT ? rank_by_model(evaluation)
                                              : baselines_rank(&evaluation->baselines, method,
                                                               &evaluation->ranker->filter,
                                                               evaluation->k, evaluation->list);

        metrics_ranking(&evaluation->metrics[method], evaluation->list, count, held_out, 1);
    }
}

/* Draws distinct items that pass the filter into the list, and returns how many. */
static uint32_t draw_negatives(Evaluation *evaluation)
{
    ItemFilter *filter = &evaluation->ranker->filter;
    uint32_t count = MIN(evaluation->negatives, filter->count);
    uint64_t key = random_key(0, "negatives");

    for (uint32_t n = 0; n < count; n++)
        evaluation->list[n].item = item_filter_draw(filter, key, &evaluation->draws);
    for (uint32_t n = 0; n < count; n++)
        item_filter_admit(filter, evaluation->list[n].item);
    return count;
}

/* Each held-out item meets negatives of its own, and is an equal share of its user. */
static void add_sampled(Evaluation *evaluation, const UserContext *context, ItemList held_out,
                        Exclusion exclusion)
{
    uint32_t bought = 1u << evaluation->ranker->model.shape.target;
    uint32_t *rankable = NEW(uint32_t, held_out.count);
    uint32_t rankable_count = 0;

    for (size_t n = 0; n < held_out.count; n++)
        if (held_out.items[n] != NO_ITEM &&
            item_filter_passes(&evaluation->ranker->filter, held_out.items[n]))
            rankable[rankable_count++] = held_out.items[n];
    item_filter_set(&evaluation->ranker->filter, context,
                    &(Restrictions){.exclude = held_out,
                                    .exclusion.behaviors = exclusion.behaviors | bought,
                                    .allowed = evaluation->allowed});
    for (uint32_t n = 0; n < rankable_count; n++) {
        host_allow_cancel();

        uint32_t count = draw_negatives(evaluation);

        evaluation->list[count++].item = rankable[n];
        for (Method method = 0; method < METHOD_COUNT; method++) {
            if (method == METHOD_DPT)
                score_items(evaluation->ranker, evaluation->list, count);
            else
                baselines_score(&evaluation->baselines, method, evaluation->list, count);
            metrics_ranking(&evaluation->metrics[method], evaluation->list, count,
                            (ItemList){&rankable[n], 1}, 1 / (double)held_out.count);
        }
    }
    host_free(rankable);
}

void evaluation_add(Evaluation *evaluation, const UserContext *context, ItemList held_out,
                    Exclusion exclusion)
{
    if (held_out.count == 0)
        return;
    evaluation->users++;
    ranker_begin_list(evaluation->ranker, context,
                      &(Restrictions){.exclusion = exclusion, .allowed = evaluation->allowed});
    baselines_visit(&evaluation->baselines, context);
    if (evaluation->negatives == 0)
        add_full(evaluation, held_out);
    else
        add_sampled(evaluation, context, held_out, exclusion);
}

void evaluation_end(Evaluation *evaluation, Quality quality[METHOD_COUNT])
{
    uint32_t items = evaluation->ranker->model.shape.items;
    uint32_t allowed = evaluation->allowed ? bitset_count(evaluation->allowed, items) : items;

    for (Method method = 0; method < METHOD_COUNT; method++) {
        Metrics *metrics = &evaluation->metrics[method];

        quality[method] = metrics_end(metrics, evaluation->users);
        quality[method].coverage = (double)metrics->covered / MAX(allowed, 1);
    }
    baselines_free(&evaluation->baselines);
    host_free(evaluation->list);
    host_free(evaluation);
}
