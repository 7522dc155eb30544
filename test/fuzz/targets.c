#include "targets.h"

#include <stdlib.h>
#include <string.h>

#include "../unit/check.h"
#include "format/catalog.h"
#include "format/catalog_index.h"
#include "format/erase.h"
#include "format/erase_in_place.h"
#include "format/names.h"
#include "format/relations.h"
#include "protocol/message.h"
#include "ranker/audience.h"
#include "ranker/boosts.h"
#include "ranker/caps.h"
#include "ranker/eval/evaluate.h"
#include "util/bitset.h"
#include "util/host.h"

#define TOP 5

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void require_sound(const Message *message)
{
    for (const char *letter = message->text; *letter; letter++)
        require(*letter >= ' ' && *letter <= '~');
    if (message->kind == MESSAGE_PROGRESS)
        require(message->progress.step >= 0 && isfinite(message->progress.seconds_left));
    if (message->kind == MESSAGE_METRIC || message->kind == MESSAGE_BACKTEST)
        require(message->metric.users >= 0 && message->metric.ndcg <= 1);
    if (message->kind == MESSAGE_ERROR)
        require(strlen(message->error.sqlstate) == 5 && !strchr(message->error.hint, '\t'));
}

bool fuzz_messages(const uint8_t *data, size_t size)
{
    LineBuffer buffer = {0};
    bool accepted = true;

    for (size_t n = 0; n < size; n++) {
        char *line = line_buffer_add(&buffer, (char)data[n]);
        Message message;

        if (line && message_parse(line, &message))
            require_sound(&message);
        else if (line)
            accepted = false;
    }
    return accepted;
}

static void erase_first_user(void (*erase)(FILE *, const Archive *, const Erasure *),
                             const Archive *part, History history)
{
    static FILE *nowhere;
    Erasure erasure = {history, NEW(bool, history.shape.users)};

    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    erasure.users[0] = true;
    erase(nowhere, part, &erasure);
    host_free(erasure.users);
}

static void read_bytes(ArchiveEditor *, const void *data, size_t bytes)
{
    for (size_t n = 0; n < bytes; n++)
        (void)((const volatile char *)data)[n];
}

static void read_filled_bytes(ArchiveEditor *editor, const void *data, size_t bytes, uint8_t)
{
    read_bytes(editor, data, bytes);
}

/* The sanitizer reports a range outside the sample. */
static ArchiveEditor reading_editor = {read_bytes, read_filled_bytes};

static void use_names(const Archive *part)
{
    Names names = names_view(part);
    const IdTable *tables[] = {&names.users, &names.items, &names.behaviors};

    names_check(&names);
    for (size_t table = 0; table < LENGTH(tables); table++)
        for (uint32_t n = 0; n < tables[table]->count; n++) {
            uint32_t found = ids_find(tables[table], ids_get(tables[table], n));

            require(found < tables[table]->count || found == ID_UNKNOWN);
        }
    if (editor_find_id(&reading_editor, &names.users, ids_get(&names.users, 0)) == 0)
        editor_erase_ids(&reading_editor, &names.users, (uint32_t[]){0}, 1);
}

static void use_history(const Archive *part)
{
    History history = history_view(part);

    (void)editor_erase_user(&reading_editor, part, part, history.shape.users, 0);
    history_check(&history);
    erase_first_user(erase_from_arrays, part, history);
}

static void require_list(const Ranked *top, uint32_t count, Shape shape)
{
    require(count <= TOP);
    for (uint32_t n = 0; n < count; n++)
        require(top[n].item < shape.items && top[n].reason[0] != '\0');
}

/* The first user has the events, and may be a neighbor of the last. */
static History history_of_one(Shape shape, Event *events, uint32_t count)
{
    History history = {
        .shape = shape, .start = NEW(uint32_t, (size_t)shape.users + 1), .events = events};

    for (uint32_t user = 0; user < shape.users; user++)
        history.start[user + 1] = count;
    return history;
}

static void use_ranker(const Archive *part)
{
    Shape shape = shape_view(part);
    RankerModel model = ranker_model_view(part);
    Event events[] = {{NO_TIME, 0, 0},
                      {0, shape.items / 2, shape.behaviors / 2},
                      {1, shape.items - 1, shape.target}};
    ItemList basket = {&(uint32_t){shape.items / 3}, 1};
    UserContext visitors[] = {{.user = NO_USER},
                              {.user = NO_USER, .basket = basket},
                              {.user = NO_USER, .attributes = {(AttributeToken[]){1, 2}, 2}},
                              {.user = NO_USER, .events = events, .count = 3},
                              {.user = shape.users - 1,
                               .events = events,
                               .count = 3,
                               .basket = basket,
                               .has_time = true,
                               .time = 30}};
    Restrictions restrictions = {.exclusion.behaviors = 1u << shape.target};
    Quality quality[METHOD_COUNT];
    Evidence evidence[TOP];
    Ranked top[TOP];

    ranker_model_check(&model);

    History history = history_of_one(shape, events, LENGTH(events));
    Scored audience[TOP];

    ranker_model_use_history(&model, &history);

    Ranker *ranker = ranker_new(&model);
    Evaluation *evaluation = evaluation_begin(ranker, TOP, 0, NULL);

    for (size_t n = 0; n < LENGTH(visitors); n++) {
        require_list(top, ranker_recommend(ranker, &visitors[n], &restrictions, TOP, top), shape);
        require(ranker_explain(ranker, &visitors[n], 0, nullptr, TOP, evidence) <=
                visitors[n].count);
        evaluation_add(evaluation, &visitors[n], (ItemList){(uint32_t[]){0}, 1},
                       (Exclusion){.undue_purchases = true});
    }
    evaluation_end(evaluation, quality);
    require_list(top, ranker_similar(ranker, 0, &(Restrictions){0}, TOP, top), shape);
    require(audience_search(ranker, &(AudienceRequest){.time = 30}, &history, TOP, audience) <= 1);
    erase_first_user(erase_from_arrays, part, history);
    ranker_free(ranker);
    host_free(history.start);
}

/* What the arguments filter, max_per and boost do with a column. */
static void use_column(const ColumnIndex *column)
{
    uint64_t *matching = NEW(uint64_t, bitset_words(column->items));
    ValueRange range = column_index_find(column, 1, INT64_MAX);
    ListRules rules = {.caps = &(Cap){column, 1},
                       .cap_count = 1,
                       .boosts = &(Boost){column, range, 2, 0},
                       .boost_count = range.first < range.end};
    CapCounts caps = cap_counts_new(&rules, column->items);
    Boosts boosts = boosts_new(&rules, column->items);

    column_index_mark(column, range, matching);
    require(bitset_count(matching, column->items) <= column->items);
    for (uint32_t item = 0; item < column->items; item++) {
        boosts_apply(&boosts, &(Scored){item, 0}, 1);
        if (cap_counts_allow(&caps, item))
            cap_counts_add(&caps, item);
    }
    cap_counts_mark_barred(&caps);
    cap_counts_free(&caps);
    boosts_free(&boosts);
    host_free(matching);
}

static void use_catalog(const Archive *part)
{
    ItemAttributes attributes = item_attributes_view(part, item_attributes_count(part));
    CatalogIndex index = catalog_index_view(part, attributes.items);

    item_attributes_check(&attributes);
    catalog_index_check(&index);
    for (uint32_t column = 0; column < index.column_names.count; column++)
        use_column(&index.columns[column]);
    host_free(index.columns);
}

/* Checks a part as the extension does, and then uses all that the checks have vouched for. */
static void use_part(void *argument)
{
    const Sample *bytes = argument;
    Archive part = archive_open(bytes->data, bytes->size);

    if (archive_has(&part, "user_ids.kind"))
        use_names(&part);
    else if (archive_has(&part, "users.0.start"))
        erase_first_user(erase_from_graphs, &part, (History){.shape = shape_view(&part)});
    else if (archive_has(&part, "history.start"))
        use_history(&part);
    else if (archive_has(&part, "listed"))
        use_catalog(&part);
    else
        use_ranker(&part);
}

static void open_part(void *argument)
{
    const Sample *bytes = argument;

    (void)archive_open(bytes->data, bytes->size);
}

bool fuzz_stored(const uint8_t *data, size_t size)
{
    /* Aligned, and with nothing readable around it. */
    Sample copy = {memcpy(malloc(MAX(size, 1)), data, size), size};
    bool refused = check_raises(SQLSTATE_CORRUPT, use_part, &copy) ||
                   check_raises(SQLSTATE_UNSUPPORTED, open_part, &copy);

    free(copy.data);
    return !refused;
}
