#include <stdlib.h>
#include <string.h>

#include "../unit/market.h"
#include "format/catalog.h"
#include "format/catalog_index.h"
#include "format/names.h"
#include "protocol/report.h"
#include "targets.h"
#include "train/ranker/weights.h"
#include "train/relations/relation_build.h"
#include "util/host.h"

Sample message_sample(void)
{
    Sample sample;
    FILE *stream = open_memstream((char **)&sample.data, &sample.size);

    report_to(stream);
    report_device("cpu");
    report_progress(3, 48, 2.5, 12);
    report_notice("using the CPU");
    report_metric("dpt", 2000, 0.25, 0.125);
    report_backtest("for you", "popular", 1500, 0.25, 0.125, 0.01);
    report_error(SQLSTATE_OUT_OF_MEMORY, "too large", "Raise the limit.");
    report_to(NULL);
    (void)fclose(stream);
    return sample;
}

static Sample take_part(ToyPart *part)
{
    size_t size = part->archive.size;
    Sample sample = {memcpy(malloc(size), part->archive.data, size), size};

    toy_part_free(part);
    return sample;
}

static IdTable numbered_ids(IdKind kind, uint32_t count)
{
    IdTable table = ids_new(kind, count);

    for (uint64_t n = 0; n < count; n++)
        ids_add(&table, (Id){&n, kind == ID_INTEGER ? sizeof n : 1 + n % 3});
    return table;
}

static Sample names_sample(Shape shape)
{
    static const char settings[] = "app.tenant\0north";
    Names names = {.shape = shape,
                   .users = numbered_ids(ID_TEXT, shape.users),
                   .items = numbered_ids(ID_INTEGER, shape.items + 2),
                   .behaviors = numbered_ids(ID_TEXT, shape.behaviors),
                   .new_rejections = numbered_ids(ID_TEXT, 2),
                   .scope = {true, settings, sizeof settings}};
    ToyPart part;

    names.users.order = (IdOrder){&(IdComparison){.type = "citext"}, NEW(uint32_t, 1), 1};
    names.prior[PRIOR_SKIPPED] =
        (PriorEvents){names.new_rejections, names.new_rejections, names.behaviors,
                      (uint32_t[]){0, 1, 2}, (Event[]){{1, 0, 0}, {2, 1, 1}}};
    names.user_attributes = (UserAttributes){
        .field_count = 1,
        .token_count = 3,
        .slot_count = 1,
        .fields = &(AttributeField){"country", .first_token = 1, .token_count = 2, .slot_count = 1},
        .keys = (int64_t[]){0, 4, 9},
        .tables[ATTRIBUTES_CHANGED] = {names.new_rejections, (AttributeToken[]){2, 1}}};
    toy_part_begin(&part);
    names_put(part.file, &names);
    toy_part_end(&part);
    ids_free(&names.users);
    ids_free(&names.items);
    ids_free(&names.behaviors);
    ids_free(&names.new_rejections);
    return take_part(&part);
}

/* The extension takes the shape of the graphs from another part; a sample must bring its own. */
static Sample create_graphs_sample(const History *history, int neighbors)
{
    ToyPart graphs;
    ToyPart part;

    toy_part_begin(&graphs);
    relations_build_all(graphs.file, history, neighbors);
    toy_part_end(&graphs);
    toy_part_begin(&part);
    archive_put(part.file, "shape", &history->shape, sizeof history->shape, 1);
    for (ArchiveArray array = {}; archive_next(&graphs.archive, &array);)
        archive_put(part.file, array.name, array.data, 1, array.bytes);
    toy_part_end(&part);
    toy_part_free(&graphs);
    return take_part(&part);
}

/* Enough that a filter goes by the checkpoints. */
#define CATALOG_ITEMS 100u

static const int64_t keys[] = {-5, 1, 7};

/* Each item has one of the keys as its token. All results share their arrays. */
static ItemAttributes sample_attributes(uint32_t items)
{
    static const uint8_t token_column[LENGTH(keys)];
    static uint8_t listed[CATALOG_ITEMS];
    static uint32_t start[CATALOG_ITEMS + 1];
    static uint32_t values[CATALOG_ITEMS];
    static float numbers[CATALOG_ITEMS];
    static const double times[CATALOG_ITEMS];

    for (uint32_t item = 0; item < items; item++) {
        listed[item] = item > 0;
        start[item + 1] = item + 1;
        values[item] = item % LENGTH(keys);
        numbers[item] = 1;
    }
    return (ItemAttributes){.items = items,
                            .listed = listed,
                            .tokens = {items, LENGTH(keys), start, values, numbers},
                            .token_column = token_column,
                            .amount_count = 1,
                            .amounts = numbers,
                            .launch_times = times,
                            .embedding_dim = 1,
                            .embeddings = numbers};
}

static Sample catalog_sample(void)
{
    static const uint64_t all[] = {UINT64_MAX, UINT32_MAX};
    ItemAttributes attributes = sample_attributes(CATALOG_ITEMS);
    CatalogIndex index = {CATALOG_ITEMS, all, all, numbered_ids(ID_TEXT, 1), (uint8_t[]){1}, NULL};
    ToyPart part;

    toy_part_begin(&part);
    item_attributes_put(part.file, &attributes);
    catalog_index_put(part.file, &index);
    column_index_put(
        part.file, 0,
        &(ColumnIndex){.items = CATALOG_ITEMS,
                       .values = LENGTH(keys),
                       .keys = keys,
                       .values_of_item = {attributes.tokens.start, attributes.tokens.column}});
    toy_part_end(&part);
    ids_free(&index.column_names);
    return take_part(&part);
}

/* Every group counts. Only a few enter the hidden layer, whose weights would draw most mutations.
 */
static void fill_weights(Weights *weights)
{
    weights->bias[0] = weights->output[0] = 1;
    for (FeatureGroup group = 0; group < GROUP_BEHAVIOR + MARKET_BEHAVIORS; group++) {
        weights->of[group].linear[0] = 1;
        weights->of[group].hidden[0][0] =
            group == GROUP_affinity || group == GROUP_own_weights || group == GROUP_user_weights;
    }
}

/* With every optional array. So small a shop would not fit a hidden layer, so it is given one. */
static Sample ranker_sample(void)
{
    History history = toy_history((Shape){12, 12, MARKET_BEHAVIORS, BUY, 1}, 20, 1);
    ItemAttributes attributes = sample_attributes(history.shape.items + 2);
    Weights *weights = NEW(Weights, 1);
    Published published;
    ToyPart part;

    market_publish(&published, &history,
                   (MarketSetup){.settings = "sequence_dim=2",
                                 .negative = {1u << CART, 1u << CART},
                                 .catalog = &attributes});

    RankerModel model = published.ranker->model;

    fill_weights(weights);
    model.network = view_network(weights);
    model.search_fractions.is_tuned = true;
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        for (QueryClass class = 0; class < QUERY_CLASS_COUNT; class++)
            model.search_fractions.values[id][class] = (float)((id + class) % 3) / 2;
    model.neighbors.of_user = (const Neighbors[12]){[11] = {{{.user = 0, .weight = 0.5f}}}};
    model.segments =
        (SegmentModel){.weights = {.field_count = 1,
                                   .hessian = {{9}},
                                   .moments = {9},
                                   .half_weight_item_count = 2},
                       .prior_counts = {1, 1, 1, 1, 1, 1, 1, 1},
                       .segments = (Segment[]){{}, {0.5f, 0}},
                       .user_counts = (float[]){4, 6},
                       .counts = {2, 2, (uint32_t[]){0, 1, 2}, (uint32_t[]){1, 1}, (float[]){4, 1}},
                       .candidates = {2, 2, (uint32_t[]){0, 0, 1}, (uint32_t[]){0}, (float[]){0}}};
    toy_part_begin(&part);
    ranker_model_put(part.file, &model);
    toy_part_end(&part);
    host_free(weights);
    published_free(&published);
    history_free(&history);
    return take_part(&part);
}

void stored_samples(Sample samples[STORED_SAMPLES])
{
    History history = toy_history((Shape){12, 12, 2, 1, 1}, 6, 1);
    ToyPart part;

    toy_part_begin(&part);
    history_put(part.file, &history);
    toy_part_end(&part);
    samples[0] = names_sample(history.shape);
    samples[1] = take_part(&part);
    samples[2] = create_graphs_sample(&history, 2);
    samples[3] = ranker_sample();
    samples[4] = catalog_sample();
    samples[5] = create_graphs_sample(&history, ALL_NEIGHBORS);
    history_free(&history);
}
