/* The sequence retriever: its input, what it learns, its two forward passes, and its refresh. */
#include <omp.h>

#include "check.h"
#include "device/cpu/cpu.h"
#include "format/overlay_write.h"
#include "market.h"
#include "retrievers/sequence/train/gradient.h"
#include "retrievers/sequence/train/schedule.h"
#include "retrievers/sequence/window.h"
#include "util/random.h"

constexpr uint32_t USER_COUNT = 1500;
constexpr uint32_t ITEM_COUNT = 2 * AISLE_ITEMS;
constexpr uint32_t USER_EVENTS = 5;
constexpr uint32_t QUERY_COUNT = 50;

#define SETTINGS "cases=200 sequence_dim=16 sequence_steps=200 "

/* Each user buys a few consecutive items of a cycle, always in rising order. */
static History generate_cycle_history(uint32_t user_count, uint32_t item_count, Row extra_row)
{
    Row *rows = NEW(Row, USER_COUNT * USER_EVENTS + 2);
    size_t count = 0;

    for (uint32_t user = 0; user < USER_COUNT; user++)
        for (uint32_t n = 0; n < USER_EVENTS; n++)
            rows[count++] = (Row){
                user,
                {1000.0 * user + n, (random_below(1, user, ITEM_COUNT) + n) % ITEM_COUNT, BUY}};
    if (user_count > USER_COUNT) {
        rows[count++] = extra_row;
        extra_row.event.item = item_count - 1;
        rows[count++] = extra_row;
    }

    History history = history_of_rows(user_count, item_count, rows, count);

    host_free(rows);
    return history;
}

static void check_window(void)
{
    RankerConstants constants = {
        .short_time_scale = 1,
        .long_time_scale = 100,
        .noisy = 1 << 3,
        .behavior_class = {[VIEW] = CLASS_BROWSING, [CART] = CLASS_INTENT}};
    Event events[] = {{1, 10, BUY},  {5, 11, VIEW}, {5, 12, CART},
                      {7, 13, VIEW}, {8, 13, VIEW}, {9, 14, 3}};
    EventWindow window = {};
    double newest_time = fill_event_window(&window, &constants, (EventSpan){events, LENGTH(events)},
                                           (ItemList){(uint32_t[]){20}, 1});
    static const uint32_t items[] = {20, 13, 12, 11, 10};
    static const float inputs[INPUT_COUNT][LENGTH(items)] = {
        [INPUT_LOG_RANK] = {0, 1, 1.5f, 1.5f, 2.25f}, [INPUT_LOG_AGE] = {0, 0, 2, 2, 3},
        [INPUT_LOG_TIES] = {0, 0, 1, 1, 0},           [INPUT_IS_PURCHASE] = {1, 0, 0, 0, 1},
        [INPUT_IS_INTENT] = {0, 0, 1, 0, 0},          [INPUT_IS_IN_BASKET] = {1}};

    check(
        newest_time == 8 && window.count == LENGTH(items) &&
            memcmp(window.items, items, sizeof items) == 0,
        "a window has the basket and then the newest events, without reloads and noisy behaviors");
    for (int input = 0; input < INPUT_COUNT; input++)
        check(relative_error(window.inputs[input], inputs[input], LENGTH(items)) == 0,
              "input %d is right", input);
}

static Float8 *compute_scores(Ranker *ranker, const UserContext *context, const Scored *items,
                              uint32_t count, FeatureColumn *column)
{
    ranker_set_user(ranker, context);
    open_item_batch(ranker, items, count);
    compute_feature_column(ranker, GROUP_sequence_scores, 0, count, column);
    return column->values;
}

/* The queries after one purchase for which the next item scores above the previous one. */
static uint32_t count_forward_queries(Ranker *ranker)
{
    uint32_t count = 0;

    for (uint32_t item = 1; item <= QUERY_COUNT; item++) {
        FeatureColumn column;
        UserContext context = {.user = NO_USER, .count = 1, .events = &(Event){2e6, item, BUY}};
        Float8 *scores =
            compute_scores(ranker, &context, (Scored[]){{item + 1, 0}, {item - 1, 0}}, 2, &column);

        count += scores[0][PREDICT_NEXT_EVENT] > scores[1][PREDICT_NEXT_EVENT];
    }
    return count;
}

static void check_serving_matches_training(Ranker *ranker, const History *history)
{
    const SequenceModel *model = &ranker->model.sequence;
    int width = (int)model->index.vectors.stride;
    Arena arena = {.device = get_cpu_device()};
    SequencePass pass = allocate_sequence_pass(&arena, width, ITEM_COUNT, GROUP_ROWS);
    UserContext context = get_user_context(history, 0);
    FeatureColumn column;
    float expected[PREDICTION_COUNT];

    context.basket = (ItemList){(uint32_t[]){7, 9}, 2};
    pass.parameters = (float *)model->parameters;
    pass.vectors = (float *)model->index.vectors.items;
    for (uint32_t row = 0; row < PREDICTION_COUNT; row++) {
        fill_event_window(&pass.batch.windows[row], &ranker->model.constants,
                          get_user_events(history, 0), context.basket);
        pass.batch.predictions[row] = row;
    }
    differentiate_encoder(&pass);
    for (uint32_t row = 0; row < PREDICTION_COUNT; row++)
        expected[row] = row_dot(ROW(pass.queries, row, width), ROW(pass.vectors, 8, width), width);
    check(relative_error((float *)compute_scores(ranker, &context, &(Scored){8, 0}, 1, &column),
                         expected, PREDICTION_COUNT) < 1e-5,
          "serving computes the queries that training does, for each prompt");
    arena_release(&arena);
}

static void check_refresh(const Published *published, const History *trained)
{
    History history =
        generate_cycle_history(USER_COUNT + 1, ITEM_COUNT + 1, (Row){USER_COUNT, {2e6, 3, BUY}});
    ToyPart whole;
    ToyPart overlay;

    toy_part_begin(&whole);
    publish_refresh(whole.file, &(Trained){.history = &history}, &published->ranker->model,
                    trained);
    toy_part_end(&whole);
    toy_part_begin(&overlay);
    overlay_write(overlay.file, &published->part.archive, &whole.archive);
    toy_part_end(&overlay);

    Vectors vectors = ranker_model_view(&whole.archive).sequence.index.vectors;

    check(archive_find(&overlay.archive, SEQUENCE_VECTORS_ARRAY).bytes ==
                  vectors.stride * sizeof(float) &&
              !archive_has(&overlay.archive, "sequence.parameters"),
          "a refresh stores only the new item's vector");
    check(row_dot(get_item_vector(&vectors, ITEM_COUNT), get_item_vector(&vectors, 3),
                  (int)vectors.stride) > 0.9f,
          "which is near that of the item that was bought with it");
    toy_part_free(&overlay);
    toy_part_free(&whole);
    history_free(&history);
}

static int choose_width(const History *history, const char *settings)
{
    Options options = toy_options(settings);

    return choose_encoder_width(history, &options);
}

static void check_widths(History history)
{
    check(choose_width(&history, "sequence_dim=20") == 32, "a width is padded");
    check(choose_width(&history, "") == 0,
          "a catalog with few items for the width gets no encoder");
    check(choose_width(&history, "sequence_dim=16 similarity=inner_product") == 0,
          "nor does a model without a fitted ranker");
    history.shape.timed = 0;
    check(choose_width(&history, "sequence_dim=16") == 0, "nor a log without time");
}

int main(void)
{
    History history = generate_cycle_history(USER_COUNT, ITEM_COUNT, (Row){});
    Published trained;
    Published other;

    check_window();
    check_widths(history);
    omp_set_num_threads(3);
    market_publish(&trained, &history, (MarketSetup){.settings = SETTINGS});
    omp_set_num_threads(1);
    market_publish(&other, &history, (MarketSetup){.settings = SETTINGS});
    check(trained.part.archive.size == other.part.archive.size &&
              memcmp(trained.part.archive.data, other.part.archive.data, other.part.archive.size) ==
                  0,
          "one thread and three train the same model");
    published_free(&other);
    market_publish(&other, &history, (MarketSetup){.settings = SETTINGS "sequence_steps=0"});
    check(count_forward_queries(trained.ranker) == QUERY_COUNT &&
              count_forward_queries(other.ranker) < 0.8 * QUERY_COUNT,
          "training learns the order of the items (%u queries of %u, and %u without training)",
          count_forward_queries(trained.ranker), QUERY_COUNT, count_forward_queries(other.ranker));
    published_free(&other);
    check_serving_matches_training(trained.ranker, &history);
    check_refresh(&trained, &history);
    published_free(&trained);
    history_free(&history);
    return check_done();
}
