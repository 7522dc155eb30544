/* A refreshed model gives the same lists through its overlay as it does whole, and survives damage.
 */
#include <string.h>

#include "check.h"
#include "format/overlay_write.h"
#include "market.h"
#include "memory_editor.h"
#include "util/host.h"
#include "util/random.h"

constexpr uint32_t USERS = 200;
constexpr uint32_t AISLES = 6;
constexpr uint32_t NEW_USERS = 2;
constexpr uint32_t NEW_ITEM = AISLES * AISLE_ITEMS;
constexpr uint32_t TOP = 20;
constexpr int MUTANTS = 150;

/* The trained part, the refreshed one, and the overlay between them. */
typedef struct {
    const Archive *base;
    ToyPart whole;
    ToyPart overlay;
} Refreshed;

/* Each new user buys item 3 and a new item. */
static History append_new_users(const History *trained)
{
    uint32_t size = history_size(trained);
    History history = {.shape = trained->shape,
                       .start = NEW(uint32_t, USERS + NEW_USERS + 1),
                       .events = NEW(Event, size + 2 * NEW_USERS)};
    double end_time = 0;

    memcpy(history.start, trained->start, (USERS + 1) * sizeof *history.start);
    memcpy(history.events, trained->events, size * sizeof *history.events);
    for (uint32_t n = 0; n < size; n++)
        end_time = fmax(end_time, trained->events[n].time);
    for (uint32_t user = USERS; user < USERS + NEW_USERS; user++) {
        history.events[size++] = (Event){end_time + 1, 3, BUY};
        history.events[size++] = (Event){end_time + 1, NEW_ITEM, BUY};
        history.start[user + 1] = size;
    }
    history.shape.users += NEW_USERS;
    history.shape.items++;
    return history;
}

static void write_overlay(Refreshed *refreshed)
{
    toy_part_begin(&refreshed->overlay);
    overlay_write(refreshed->overlay.file, refreshed->base, &refreshed->whole.archive);
    toy_part_end(&refreshed->overlay);
    refreshed->overlay.archive.base = refreshed->base;
}

static void free_overlay(const RowOverlay *overlay)
{
    if (!overlay)
        return;
    host_free(overlay->row_set);
    host_free(overlay->word_ranks);
    host_free(overlay);
}

static void free_model_view(const RankerModel *model)
{
    free_overlay(model->embeddings.vectors.user_overlay);
    free_overlay(model->embeddings.vectors.item_overlay);
    free_overlay(model->sequence.index.vectors.item_overlay);
    free_overlay(model->neighbors.overlay);
    free_overlay(model->popularity.purchases_overlay);
    free_overlay(model->popularity.trending_overlay);
    for (ItemTable table = 0; table < TABLE_COUNT; table++)
        free_overlay(model->popularity.table_overlays[table]);
    for (LinkKind kind = 0; kind < GRAPH_COUNT; kind++)
        free_overlay(model->links.graphs[kind].overlay);
}

static RankerModel view_checked_model(const Archive *overlay)
{
    RankerModel base = ranker_model_view(overlay->base);
    RankerModel model = ranker_model_view(overlay);

    ranker_model_check_changes(&model, &base);
    return model;
}

/* A checksum of the lists of every `step`-th user, and of the whole order of the trend. */
static double sum_lists(const RankerModel *model, const History *history, uint32_t step)
{
    Ranker *ranker = ranker_new(model);
    PermutationCursor trending = open_trending_items(&model->popularity);
    Ranked top[TOP];
    double sum = 0;

    for (uint32_t user = 0; user < history->shape.users; user += step) {
        UserContext context = get_user_context(history, user);
        uint32_t count = ranker_recommend(ranker, &context, &(Restrictions){}, TOP, top);

        for (uint32_t n = 0; n < count; n++)
            sum += (n + 1.0) * (top[n].item + top[n].score);
    }
    for (uint32_t rank = 0; rank < model->shape.items; rank++)
        sum += (rank + 1.0) *
               (permutation_read_next(&trending) + get_purchase_count(&model->popularity, rank));
    ranker_free(ranker);
    return sum;
}

typedef struct {
    const Archive *overlay;
    const History *history;
} Trial;

static void use_overlay(void *argument)
{
    const Trial *trial = argument;

    (void)archive_open(trial->overlay->data, trial->overlay->size);

    RankerModel model = view_checked_model(trial->overlay);

    if (memcmp(&model.shape, &trial->history->shape, sizeof model.shape) == 0)
        (void)sum_lists(&model, trial->history, 101);
    free_model_view(&model);
}

/* Most of an overlay is floats, so the damage goes to the first bytes of each array in turn. */
static void check_damage(const Archive *overlay, const History *history)
{
    ArchiveArray array = {};
    int refused_count = 0;

    for (int n = 0; n < MUTANTS; n++) {
        if (!archive_next(overlay, &array)) {
            array = (ArchiveArray){};
            continue;
        }

        unsigned char *byte =
            (unsigned char *)array.data + (size_t)(random_unit(1, n) * (float)MIN(array.bytes, 48));
        unsigned char mask = (unsigned char)(1 << (int)(8 * random_unit(2, n)));

        *byte ^= mask;
        refused_count += check_raises(SQLSTATE_CORRUPT, use_overlay, &(Trial){overlay, history});
        *byte ^= mask;
    }
    check(refused_count > 0 && refused_count < MUTANTS,
          "%d damaged overlays are refused, and the others are safe to use", refused_count);
}

static void check_history(Refreshed *refreshed, const History *whole)
{
    History base = history_view(refreshed->base);
    History history = history_view(&refreshed->overlay.archive);
    bool is_equal = true;

    history_check_changes(&history, &base);
    check(history.overlay->row_count == NEW_USERS, "the history's overlay has only the new users");
    (void)editor_erase_user(&memory_editor, refreshed->base, refreshed->base, USERS, 5);
    (void)editor_erase_user(&memory_editor, &refreshed->overlay.archive,
                            &refreshed->overlay.archive, USERS + NEW_USERS, USERS + 1);
    for (uint32_t user = 0; user < whole->shape.users; user++) {
        EventSpan span = get_user_events(&history, user);
        EventSpan expected = get_user_events(whole, user);

        is_equal &= span.count == (user == 5 || user == USERS + 1 ? 0 : expected.count) &&
                    memcmp(span.events, expected.events, span.count * sizeof(Event)) == 0;
    }
    check(is_equal, "all users have their events, except the two who were erased");
    free_overlay(history.overlay);
}

static void write_history(ToyPart *part, const History *history)
{
    toy_part_begin(part);
    history_put(part->file, history);
    toy_part_end(part);
}

int main(void)
{
    History trained = market_history(USERS, AISLES);
    History history = append_new_users(&trained);
    Published published;
    ToyPart trained_part;

    market_publish(&published, &trained, (MarketSetup){.settings = "cases=100"});
    write_history(&trained_part, &trained);

    Refreshed ranker = {.base = &published.part.archive};
    Refreshed events = {.base = &trained_part.archive};

    toy_part_begin(&ranker.whole);
    publish_refresh(ranker.whole.file, &(Trained){.history = &history}, &published.ranker->model,
                    &trained);
    toy_part_end(&ranker.whole);
    write_overlay(&ranker);
    write_history(&events.whole, &history);
    write_overlay(&events);

    RankerModel whole = ranker_model_view(&ranker.whole.archive);
    RankerModel model = view_checked_model(&ranker.overlay.archive);

    check(model.embeddings.vectors.item_overlay->row_count < NEW_ITEM / 4 &&
              model.embeddings.moved_ivf.count > 0,
          "the overlay has few item vectors, in clusters of their own");
    check(sum_lists(&model, &history, 1) == sum_lists(&whole, &history, 1),
          "it gives the lists of the whole model");
    check_damage(&ranker.overlay.archive, &history);
    check_history(&events, &history);
    free_model_view(&model);
    toy_part_free(&ranker.whole);
    toy_part_free(&ranker.overlay);
    toy_part_free(&events.whole);
    toy_part_free(&events.overlay);
    toy_part_free(&trained_part);
    published_free(&published);
    history_free(&history);
    history_free(&trained);
    return check_done();
}
