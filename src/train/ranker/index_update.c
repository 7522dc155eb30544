#include "train/ranker/index_update.h"

#include <cblas.h>
#include <string.h>

#include "retrievers/embeddings/train/fold_in.h"
#include "util/copy.h"

/* An item is stale once this fraction of its events was added or removed. */
#define STALE_FRACTION 0.03

/*
 * Every item's features drift with time. They are all replaced once this fraction of the events was
 * added or removed, which is about the shortest half-life of a trend, or if there are so few items
 * that their features take little space.
 */
constexpr double MIN_CHANGED_FRACTION = 1.0 / 256;
constexpr uint32_t MAX_ITEMS_ALWAYS_REPLACED = 4096;

typedef struct {
    uint32_t trained;
    uint32_t kept;  /* of the events up to the trained end */
    uint32_t added; /* after it */
} EventCounts;

static EventCounts *count_events(const History *before, const History *now, double trained_end,
                                 uint32_t behaviors)
{
    EventCounts *counts = NEW(EventCounts, now->shape.items);

    for (uint32_t user = 0; user < before->shape.users; user++) {
        EventSpan span = get_user_events(before, user);

        for (const Event *event = span.events; event < span.events + span.count; event++)
            counts[event->item].trained += behaviors >> event->behavior & 1;
    }
    for (const Event *event = now->events; event < now->events + history_size(now); event++)
        *(event->time > trained_end ? &counts[event->item].added : &counts[event->item].kept) +=
            behaviors >> event->behavior & 1;
    return counts;
}

static double count_changes(EventCounts counts)
{
    return counts.added + fabs((double)counts.kept - counts.trained);
}

static bool is_stale(EventCounts counts)
{
    return count_changes(counts) >= fmax(STALE_FRACTION * counts.trained, 1);
}

static bool has_same_tokens(const Csr *trained, const Csr *tokens, uint32_t item)
{
    return !trained->start || !tokens->start ||
           (csr_degree(trained, item) == csr_degree(tokens, item) &&
            memcmp(trained->column + trained->start[item], tokens->column + tokens->start[item],
                   csr_degree(tokens, item) * sizeof *tokens->column) == 0);
}

static uint32_t get_informative_behaviors(const IndexUpdate *update)
{
    return ~(update->trained.constants.noisy | update->trained.constants.no_interest);
}

IndexUpdate index_update_new(const RankerModel *trained, const History *before, const History *now,
                             const TokenIndex *tokens)
{
    uint32_t items = now->shape.items;
    IndexUpdate update = {.trained = *trained,
                          .changed = NEW(bool, items),
                          .stale = NEW(bool, items),
                          .stale_sales = NEW(bool, items)};
    EventCounts *events =
        count_events(before, now, trained->end, get_informative_behaviors(&update));
    EventCounts *sales = count_events(before, now, trained->end, 1u << now->shape.target);
    double change_count = 0;
    double trained_count = 0;

    for (uint32_t item = 0; item < items; item++) {
        bool is_new = item >= trained->shape.items;

        update.changed[item] =
            is_new || count_changes(events[item]) + count_changes(sales[item]) > 0;
        update.stale[item] = is_new || is_stale(events[item]) ||
                             (events[item].trained == 0 &&
                              !has_same_tokens(&trained->tokens.of_item, &tokens->of_item, item));
        update.stale_sales[item] = is_new || is_stale(sales[item]);
        change_count += count_changes(events[item]);
        trained_count += events[item].trained;
    }
    update.keeps_features =
        items > MAX_ITEMS_ALWAYS_REPLACED && change_count < MIN_CHANGED_FRACTION * trained_count;
    host_free(events);
    host_free(sales);
    return update;
}

void index_update_free(IndexUpdate *update)
{
    host_free(update->changed);
    host_free(update->stale);
    host_free(update->stale_sales);
}

Vectors copy_trained_vectors(const IndexUpdate *update, Shape shape)
{
    Shape trained_shape = update->trained.shape;
    Vectors vectors = update->trained.embeddings.vectors;

    vectors.users = copy_padded_array(vectors.users, trained_shape.users, shape.users,
                                      vectors.stride * sizeof(float));
    vectors.items = copy_padded_array(vectors.items, trained_shape.items, shape.items,
                                      vectors.stride * sizeof(float));
    return vectors;
}

void fold_in_new_items(const IndexUpdate *update, const History *history, Vectors vectors)
{
    float *folded = fold_in(vectors, update->trained.end, history, NULL);

    for (size_t item = 0; item < history->shape.items; item++) {
        float *row = (float *)vectors.items + item * vectors.stride;

        if (cblas_snrm2((int)vectors.stride, row, 1) == 0)
            memcpy(row, folded + item * vectors.stride, vectors.stride * sizeof *row);
    }
    host_free(folded);
}

void fold_in_new_users(const IndexUpdate *update, const History *history, Vectors vectors)
{
    int stride = (int)vectors.stride;
    uint32_t behaviors = get_informative_behaviors(update);

    for (size_t user = update->trained.shape.users; user < history->shape.users; user++) {
        float *row = (float *)vectors.users + user * stride;

        for (uint32_t n = history->start[user]; n < history->start[user + 1]; n++)
            if (behaviors >> history->events[n].behavior & 1)
                cblas_saxpy(stride, 1, vectors.items + (size_t)history->events[n].item * stride, 1,
                            row, 1);

        float length = cblas_snrm2(stride, row, 1);

        if (isnormal(length))
            cblas_sscal(stride, 1 / length, row, 1);
    }
}
