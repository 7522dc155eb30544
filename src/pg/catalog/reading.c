#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "format/limits.h"
#include "pg/catalog/availability.h"
#include "pg/catalog/query.h"
#include "pg/catalog/reading.h"
#include "pg/source/id_datum.h"
#include "pg/source/id_equality.h"
#include "pg/source/sandbox.h"
#include "pg/source/scan.h"
#include "util/copy.h"
#include "util/host.h"

#define MEMORY_CHECK_INTERVAL 256

typedef struct {
    const CatalogDefinition *catalog;
    const CatalogTerms *terms;
    const IdTable *known;
    size_t memory_limit;
    MemoryContext context;

    /* The query selects the id, the columns of `availability`, and result.columns. */
    Source source;
    AvailabilityColumn *availability;
    bool has_reported_spelling;
    IdTable unknown; /* numbered from known->count on, until they are sorted */
    CatalogRows result;
    uint64 rows_without_id;
} CatalogScan;

static void check_limits(const CatalogScan *scan)
{
    /* Writing the part makes a second copy, in the order of the items. */
    size_t need = 2 * MemoryContextMemAllocated(scan->context, true);

    if (scan->result.row_of_item.count > LIMIT_ITEMS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the %s and the events have more than %u %ss, which is the limit",
                       scan->terms->table, LIMIT_ITEMS, scan->terms->row),
                errhint("Attach a view of the %ss that are still active.", scan->terms->row));
    if (scan->memory_limit > 0 && need > scan->memory_limit)
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
                errmsg("reading the %s %s needs at least %zu MB, and dpt.memory_limit is %zu MB",
                       scan->terms->table, catalog_table_sql(scan->catalog), (need >> 20) + 1,
                       scan->memory_limit >> 20),
                errhint("Raise dpt.memory_limit, or attach a view with fewer columns."));
}

static char *id_as_text(const CatalogScan *scan, Datum id)
{
    (void)id_convert(scan->source.item_kind, id, ID_TEXT, &id);
    return TextDatumGetCString(id);
}

/* Stock is looked up by the events' spelling of an id, so that must lead back to the catalog's. */
static Datum id_of_events(const CatalogScan *scan, Datum id)
{
    IdKind kind = scan->source.item_kind;
    Datum converted;
    Datum back;

    if (kind == scan->known->kind)
        return id;
    if (!id_convert(kind, id, scan->known->kind, &converted) ||
        !id_convert(scan->known->kind, converted, kind, &back) ||
        strcmp(id_as_text(scan, back), id_as_text(scan, id)) != 0)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("the %s has the id \"%s\", but the events' %ss are of type %s",
                       scan->terms->table, id_as_text(scan, id), scan->terms->row,
                       id_kind_name(scan->known->kind)),
                errhint("Check %s_column, or attach a view that casts it to the events' type.",
                        scan->terms->row));
    return converted;
}

/* An index lookup does not find the row by the events' spelling, so lists fall back to a scan. */
static void check_spelling(CatalogScan *scan, Id id, Id of_events)
{
    if (scan->has_reported_spelling || source_comparison(&scan->source, COLUMN_ITEM) ||
        (id.length == of_events.length && memcmp(id.bytes, of_events.bytes, id.length) == 0))
        return;
    scan->has_reported_spelling = true;
    ereport(WARNING,
            errmsg("the events take \"%.*s\" for \"%.*s\", but column \"%s\" of the catalog tells "
                   "them apart, so lists will read the whole catalog",
                   (int)id.length, (const char *)id.bytes, (int)of_events.length,
                   (const char *)of_events.bytes, scan->catalog->item_column),
            errhint("Give that column the type and the collation of the events' item column."));
}

static void take_id(CatalogScan *scan, Datum value)
{
    Numbers *row_of_item = &scan->result.row_of_item;
    int64 integer;
    Id id = id_of_datum(scan->known->kind, id_of_events(scan, value), &integer);
    uint32 item = ids_find_equal(scan->known, GetDatabaseEncoding(), id);

    if (item == ID_UNKNOWN) {
        id_check(scan->known->kind, id, scan->catalog->item_column);

        MemoryContext scratch = MemoryContextSwitchTo(scan->context);

        item = scan->known->count + ids_add(&scan->unknown, id);
        MemoryContextSwitchTo(scratch);
    } else if (scan->known->order.comparison) {
        check_spelling(scan, id, ids_get(scan->known, item));
    }
    if (item == row_of_item->count)
        numbers_add(row_of_item, NO_ROW);
    if (row_of_item->at[item] != NO_ROW)
        ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
                errmsg("the %s %s has several rows with the id %s in column \"%s\"",
                       scan->terms->table, catalog_table_sql(scan->catalog),
                       id_as_text(scan, value), scan->catalog->item_column),
                errhint("It needs one row per %s. In a view, gather what a join repeats with "
                        "GROUP BY and array_agg.",
                        scan->terms->row));
    row_of_item->at[item] = scan->result.rows++;
}

static bool is_available(const CatalogScan *scan, const Datum *values, const bool *nulls)
{
    bool result = true;

    for (int n = 0; n < list_length(scan->catalog->available); n++) {
        Availability availability = read_availability(&scan->availability[n], values[n], nulls[n]);

        if (availability == ITEM_UNRECOGNIZED)
            raise_unrecognized_availability(&scan->availability[n], values[n]);
        result &= availability == ITEM_AVAILABLE;
    }
    return result;
}

static void take_row(void *state, const Datum *values, const bool *nulls)
{
    CatalogScan *scan = state;
    int first_column = 1 + list_length(scan->catalog->available);
    ListCell *cell;

    if (nulls[0]) {
        scan->rows_without_id++;
        return;
    }

    bool in_stock = is_available(scan, values + 1, nulls + 1);

    take_id(scan, values[0]);
    numbers_add(&scan->result.in_stock, in_stock);
    scan->result.available_rows += in_stock;
    foreach (cell, scan->result.columns) {
        int index = first_column + foreach_current_index(cell);

        column_add_row(lfirst(cell), values[index], nulls[index]);
    }
    if (scan->result.rows % MEMORY_CHECK_INTERVAL == 0)
        check_limits(scan);
}

static char *select_sql(const CatalogScan *scan)
{
    StringInfoData sql;
    ListCell *cell;

    initStringInfo(&sql);
    appendStringInfo(&sql, "SELECT %s", source_id_sql(&scan->source, COLUMN_ITEM));
    foreach (cell, scan->catalog->available)
        appendStringInfo(&sql, ", %s", quote_identifier(lfirst(cell)));
    foreach (cell, scan->result.columns) {
        const CatalogColumn *column = lfirst(cell);

        appendStringInfo(&sql, ", %s%s", quote_identifier(column->name),
                         column->feature == FEATURE_EMBEDDING ? "::real[]" : "");
    }
    appendStringInfo(&sql, " FROM %s", source_table_sql(&scan->source));
    return sql.data;
}

static void scan_as_owner(void *state)
{
    CatalogScan *scan = state;
    const CatalogDefinition *catalog = scan->catalog;

    scan->source = catalog_open(catalog);
    scan->result.relation = scan->source.relation;
    scan->availability = describe_availability_columns(scan->source.relation, catalog->available);

    SavedRole saved = role_enter(catalog->model->guard.owner);

    scan->result.columns = columns_choose(catalog, scan->result.relation);
    row_query_run(&(RowQuery){select_sql(scan), .take_row = take_row, .state = scan});
    role_leave(saved);
}

static void scan_guarded(void *state)
{
    scan_guard(scan_as_owner, state);
}

/* Numbers in the order of the ids make the model independent of the order of the rows. */
static void append_unknown(CatalogScan *scan, IdTable *items)
{
    uint32 count = scan->unknown.count;
    uint32 *rows = scan->result.row_of_item.at + items->count;
    uint32 *unsorted = copy_array(rows, count, sizeof *rows);
    uint32 *place = ids_sort(&scan->unknown);

    for (uint32 n = 0; n < count; n++) {
        rows[place[n]] = unsorted[n];
        (void)ids_add(items, ids_get(&scan->unknown, n));
    }
    if (count > 0)
        ids_order_by(items, items->order.comparison);
    scan->result.new_items = count;
    ids_free(&scan->unknown);
    host_free(unsorted);
    host_free(place);
}

CatalogRows catalog_read(const CatalogDefinition *catalog, IdTable *items, size_t memory_limit)
{
    CatalogScan scan = {
        .catalog = catalog,
        .terms = get_catalog_terms(catalog),
        .known = items,
        .memory_limit = memory_limit,
        .context = CurrentMemoryContext,
        .unknown = ids_new(items->kind, 0),
        .result = {.row_of_item = numbers_new(), .in_stock = numbers_new()},
    };
    ListCell *cell;

    for (uint32 item = 0; item < items->count; item++)
        numbers_add(&scan.result.row_of_item, NO_ROW);

    ErrorData *error = run_and_roll_back(scan_guarded, &scan);

    if (error)
        ReThrowError(error);
    check_limits(&scan);
    if (scan.rows_without_id > 0)
        ereport(NOTICE, errmsg("rows of the %s skipped for a NULL id: " UINT64_FORMAT,
                               scan.terms->table, scan.rows_without_id));
    append_unknown(&scan, items);
    foreach (cell, scan.result.columns)
        column_finish(lfirst(cell));
    return scan.result;
}
