#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/cache/loaded.h"
#include "pg/catalog/definition.h"
#include "pg/catalog/query.h"
#include "pg/json_argument.h"
#include "pg/live/queries.h"
#include "pg/report/facts.h"
#include "pg/report/json_text.h"
#include "pg/source/id_datum.h"
#include "pg/source/sandbox.h"
#include "pg/source/scan.h"
#include "pg/source/usual_names.h"
#include "pg/store/tables.h"

constexpr uint32 MAX_SAMPLED_LISTS = 500;

/* In the order of preference. */
static const char *const title_columns[] = {
    "title",        "name",         "product_name", "product_title", "item_name",  "item_title",
    "article_name", "display_name", "prod_name",    "label",         "description"};

typedef struct {
    const Names *names;
    Source catalog;
    const char *title_column;
    Oid owner;
    ArrayType *item_ids;
    MemoryContext context;
    List *titles; /* JSON pairs of an id, as the model spells it, and a title */
} TitleLookup;

/* Evenly spaced users who have events, as a text[] of their ids. */
static Datum sample_users(const LoadedVersion *loaded)
{
    const Names *names = &loaded->names;
    uint32 count = Min(names->shape.users, MAX_SAMPLED_LISTS);
    ArrayBuildState *ids = initArrayResult(TEXTOID, CurrentMemoryContext, false);

    for (uint32 n = 0; n < count; n++) {
        uint32 user = (uint64)n * names->shape.users / count;

        if (!ids_erased(&names->users, user) && get_user_context(&loaded->history, user).count > 0)
            accumArrayResult(ids, id_value(names, &names->users, user, ID_TEXT), false, TEXTOID,
                             CurrentMemoryContext);
    }
    return makeArrayResult(ids, CurrentMemoryContext);
}

/* By its OID, since it runs with the caller's rights, and those do not reach dpt_private. */
static Jsonb *sample_lists(const Version *version)
{
    Oid function = atooid(TABLES_RUN("SELECT $1::regproc::oid", "dpt_private.sample_lists"));

    return DatumGetJsonbP(OidFunctionCall3(function, CStringGetTextDatum(version->model->name),
                                           Int32GetDatum(version->number),
                                           sample_users(loaded_open(version))));
}

static const char *find_title_column(Oid relation, Oid owner)
{
    List *columns = source_column_names(relation);
    ListCell *cell;

    for (size_t n = 0; n < lengthof(title_columns); n++)
        foreach (cell, columns)
            if (names_match(lfirst(cell), title_columns[n]) &&
                may_select_column(relation, lfirst(cell), owner))
                return lfirst(cell);
    return nullptr;
}

/* The ids of the sample lists, in the type of the catalog's ids. */
static ArrayType *convert_item_ids(const Jsonb *lists, IdKind kind)
{
    JsonbValue *shown = getKeyJsonValueFromContainer((JsonbContainer *)&lists->root, "item_ids",
                                                     strlen("item_ids"), nullptr);
    ArrayBuildState *ids = initArrayResult(id_datum_type(kind), CurrentMemoryContext, false);
    JsonbValue element;
    Datum id;

    for (JsonbIterator *elements = JsonbIteratorInit(shown->val.binary.data);
         json_next_element(&elements, &element);)
        if (id_convert(ID_TEXT, CStringGetTextDatum(json_scalar_text(&element)), kind, &id))
            accumArrayResult(ids, id, false, id_datum_type(kind), CurrentMemoryContext);
    return DatumGetArrayTypeP(makeArrayResult(ids, CurrentMemoryContext));
}

static void add_title(void *state, const Datum *values, const bool *nulls)
{
    TitleLookup *lookup = state;
    const Names *names = lookup->names;
    uint32 item = id_number(names, &names->items, lookup->catalog.item_kind, values[0]);

    if (item == ID_UNKNOWN || nulls[1])
        return;

    MemoryContext row_context = MemoryContextSwitchTo(lookup->context);
    char *id = TextDatumGetCString(id_value(names, &names->items, item, ID_TEXT));

    lookup->titles =
        lappend(lookup->titles, psprintf("%s: %s", format_json_string(id),
                                         format_json_string(TextDatumGetCString(values[1]))));
    MemoryContextSwitchTo(row_context);
}

static void read_titles_as_owner(void *state)
{
    TitleLookup *lookup = state;
    const Source *catalog = &lookup->catalog;
    ParamListInfo parameters = makeParamList(1);
    SavedRole saved = role_enter(lookup->owner);

    parameters->params[0] =
        (ParamExternData){PointerGetDatum(lookup->item_ids), false, PARAM_FLAG_CONST,
                          get_array_type(ARR_ELEMTYPE(lookup->item_ids))};
    row_query_run(&(RowQuery){
        .sql = psprintf("SELECT %s, left(%s::text, 120) FROM %s WHERE %s",
                        source_id_sql(catalog, COLUMN_ITEM), quote_identifier(lookup->title_column),
                        source_table_sql(catalog), live_item_in_array_sql(catalog)),
        .parameters = parameters,
        .as_of_query = true,
        .take_row = add_title,
        .state = lookup});
    role_leave(saved);
}

static List *read_titles(const Version *version, const Jsonb *lists)
{
    const CatalogDefinition *definition = catalog_find(version->model);

    if (!definition)
        return NIL;

    TitleLookup lookup = {.names = &loaded_open(version)->names,
                          .catalog = catalog_open(definition),
                          .owner = version->model->guard.owner,
                          .context = CurrentMemoryContext};

    lookup.title_column = find_title_column(lookup.catalog.relation, lookup.owner);
    if (!lookup.title_column)
        return NIL;
    lookup.item_ids = convert_item_ids(lists, lookup.catalog.item_kind);
    scan_guard(read_titles_as_owner, &lookup);
    return lookup.titles;
}

char *describe_lists(const Version *version)
{
    Jsonb *lists = sample_lists(version);

    return psprintf("{\"sample\": %s, \"titles\": %s, \"item_count\": %u}",
                    JsonbToCString(nullptr, &lists->root, 0),
                    format_json_list('{', read_titles(version, lists), '}'),
                    loaded_open(version)->names.items.count);
}
