#include "format/overlay_write.h"

#include <string.h>

#include "format/ids.h"
#include "format/ranker_model.h"
#include "util/host.h"

typedef enum {
    LAYOUT_WHOLE,
    LAYOUT_USER_ROWS,
    LAYOUT_ITEM_ROWS,
    LAYOUT_LINKS,
    LAYOUT_EVENTS,
    LAYOUT_PERMUTATION,
    LAYOUT_CHECKSUM /* serving does not read it, so the overlay only tells whether it changed */
} Layout;

typedef struct {
    const char *name;
    Layout layout;
    const char *data_name; /* of a ragged array, whose starts `name` names */
} ArrayRule;

/* Only the readers of these arrays accept replaced rows. */
static const ArrayRule rules[] = {{"history.start", LAYOUT_EVENTS, "event.history"},
                                  {"user.vectors", LAYOUT_USER_ROWS, nullptr},
                                  {NEIGHBORS_ARRAY, LAYOUT_USER_ROWS, nullptr},
                                  {"item.vectors", LAYOUT_ITEM_ROWS, nullptr},
                                  {SEQUENCE_VECTORS_ARRAY, LAYOUT_ITEM_ROWS, nullptr},
                                  {"item.purchases", LAYOUT_ITEM_ROWS, nullptr},
                                  {"item.facts", LAYOUT_ITEM_ROWS, nullptr},
                                  {"item.sales", LAYOUT_ITEM_ROWS, nullptr},
                                  {"item.life", LAYOUT_ITEM_ROWS, nullptr},
                                  {"item.attributes", LAYOUT_ITEM_ROWS, nullptr},
                                  {"item.trending", LAYOUT_PERMUTATION, nullptr},
                                  {"touched.start", LAYOUT_LINKS, "touched.links"},
                                  {"bought.start", LAYOUT_LINKS, "bought.links"},
                                  {"ordered.start", LAYOUT_LINKS, "ordered.links"},
                                  {"listed", LAYOUT_CHECKSUM, nullptr},
                                  {"tokens.start", LAYOUT_CHECKSUM, nullptr},
                                  {"tokens.column", LAYOUT_CHECKSUM, nullptr},
                                  {"tokens.weight", LAYOUT_CHECKSUM, nullptr},
                                  {"amounts", LAYOUT_CHECKSUM, nullptr},
                                  {"launch_times", LAYOUT_CHECKSUM, nullptr},
                                  {"embeddings", LAYOUT_CHECKSUM, nullptr}};

typedef struct {
    FILE *file;
    const Archive *base;
    const Archive *result;
    ArchiveName *inherited_names;
    size_t inherited_count;
} OverlayWriter;

/* An array as rows of one size or, with `start`, of varying size. */
typedef struct {
    const char *data;
    const uint32_t *start;
    uint32_t row_count;
    size_t element_bytes;
    bool holds_events;
} RowArray;

static ArrayRule find_rule(const char *name)
{
    for (const ArrayRule *rule = rules; rule < rules + LENGTH(rules); rule++)
        if (strcmp(name, rule->name) == 0 ||
            (rule->data_name && strcmp(name, rule->data_name) == 0))
            return *rule;
    return (ArrayRule){name, LAYOUT_WHOLE, nullptr};
}

static void inherit_array(OverlayWriter *writer, const char *name)
{
    writer->inherited_names[writer->inherited_count++] = archive_name("%s", name);
}

static RowArray view_rows(const Archive *archive, ArrayRule rule)
{
    ArchiveArray array = archive_find(archive, rule.name);

    if (rule.data_name)
        return (RowArray){archive_find(archive, rule.data_name).data, array.data,
                          (uint32_t)(array.bytes / sizeof(uint32_t) - 1),
                          rule.layout == LAYOUT_EVENTS ? sizeof(Event) : sizeof(Link),
                          rule.layout == LAYOUT_EVENTS};

    Shape shape = shape_view(archive);
    uint32_t row_count = rule.layout == LAYOUT_USER_ROWS ? shape.users : shape.items;

    return (RowArray){
        .data = array.data, .row_count = row_count, .element_bytes = array.bytes / row_count};
}

static Id get_row_bytes(const RowArray *array, uint32_t row)
{
    size_t first = array->start ? array->start[row] : row;
    uint32_t count = array->start ? array->start[row + 1] - array->start[row] : 1;
    const void *data = array->data + first * array->element_bytes;

    if (array->holds_events)
        count = drop_erased_events((EventSpan){data, count}).count;
    return (Id){data, count * array->element_bytes};
}

static bool are_equal(Id a, Id b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static void put_rows(FILE *file, ArrayRule rule, const RowArray *array, const uint32_t *rows,
                     uint32_t count)
{
    uint32_t *start = NEW(uint32_t, (size_t)count + 1);

    for (uint32_t n = 0; n < count; n++)
        start[n + 1] = start[n] + get_row_bytes(array, rows[n]).length / array->element_bytes;
    archive_put(file, overlay_get_rows_name(rule.name).text, rows, sizeof *rows, count);
    if (rule.data_name)
        archive_put(file, rule.name, start, sizeof *start, (size_t)count + 1);
    archive_array_begin(file, rule.data_name ? rule.data_name : rule.name,
                        start[count] * array->element_bytes);
    for (uint32_t n = 0; n < count; n++) {
        Id row = get_row_bytes(array, rows[n]);

        archive_write(file, row.bytes, row.length);
    }
    archive_array_end(file, start[count] * array->element_bytes);
    host_free(start);
}

static void write_changed_rows(OverlayWriter *writer, ArrayRule rule)
{
    RowArray base = view_rows(writer->base, rule);
    RowArray result = view_rows(writer->result, rule);
    uint32_t *rows = NEW(uint32_t, result.row_count);
    uint32_t count = 0;

    for (uint32_t row = 0; row < result.row_count; row++) {
        host_allow_cancel_at(row);
        if (row >= base.row_count ||
            !are_equal(get_row_bytes(&base, row), get_row_bytes(&result, row)))
            rows[count++] = row;
    }
    if (count > 0) {
        put_rows(writer->file, rule, &result, rows, count);
    } else {
        inherit_array(writer, rule.name);
        if (rule.data_name)
            inherit_array(writer, rule.data_name);
    }
    host_free(rows);
}

/* Marks the elements of a longest subsequence of `order` whose ranks in the base ascend. */
static bool *find_unmoved(const uint32_t *order, uint32_t count, const uint32_t *base_ranks,
                          uint32_t base_count)
{
    uint32_t *tails =
        NEW(uint32_t, count); /* the last index of the best subsequence of each length */
    uint32_t *previous = NEW(uint32_t, count);
    bool *is_unmoved = NEW(bool, count);
    uint32_t length = 0;

    for (uint32_t n = 0; n < count; n++) {
        uint32_t low = 0;

        host_allow_cancel_at(n);
        if (order[n] >= base_count)
            continue;
        for (uint32_t high = length; low < high;) {
            uint32_t middle = (low + high) / 2;

            if (base_ranks[order[tails[middle]]] < base_ranks[order[n]])
                low = middle + 1;
            else
                high = middle;
        }
        previous[n] = low > 0 ? tails[low - 1] : 0;
        tails[low] = n;
        length += low == length;
    }
    for (uint32_t n = length > 0 ? tails[length - 1] : 0; length > 0; length--, n = previous[n])
        is_unmoved[order[n]] = true;
    host_free(tails);
    host_free(previous);
    return is_unmoved;
}

static void write_moved_elements(FILE *file, ArchiveArray base, ArchiveArray result)
{
    const uint32_t *order = result.data;
    uint32_t count = (uint32_t)(result.bytes / sizeof *order);
    uint32_t base_count = (uint32_t)(base.bytes / sizeof *order);
    uint32_t *base_ranks = NEW(uint32_t, base_count);

    for (uint32_t rank = 0; rank < base_count; rank++)
        base_ranks[((const uint32_t *)base.data)[rank]] = rank;

    bool *is_unmoved = find_unmoved(order, count, base_ranks, base_count);
    uint32_t *rows = NEW(uint32_t, count);
    RankedElement *moved = NEW(RankedElement, count);
    uint32_t moved_count = 0;

    for (uint32_t n = 0, row_count = 0; n < count; n++) {
        if (!is_unmoved[n])
            rows[row_count++] = n;
        if (!is_unmoved[order[n]])
            moved[moved_count++] = (RankedElement){n, order[n]};
    }
    archive_put(file, overlay_get_rows_name(result.name).text, rows, sizeof *rows, moved_count);
    archive_put(file, result.name, moved, sizeof *moved, moved_count);
    host_free(base_ranks);
    host_free(is_unmoved);
    host_free(rows);
    host_free(moved);
}

static void write_array(OverlayWriter *writer, ArchiveArray array)
{
    ArrayRule rule = find_rule(array.name);
    ArchiveArray base = archive_find(writer->base, rule.name);
    Layout layout = base.name ? rule.layout : LAYOUT_WHOLE;
    Id bytes = {array.data, array.bytes};

    if (layout >= LAYOUT_USER_ROWS && layout <= LAYOUT_EVENTS) {
        if (strcmp(array.name, rule.name) == 0)
            write_changed_rows(writer, rule);
    } else if (base.name && are_equal((Id){base.data, base.bytes}, bytes)) {
        inherit_array(writer, array.name);
    } else if (layout == LAYOUT_PERMUTATION) {
        write_moved_elements(writer->file, base, array);
    } else if (layout == LAYOUT_CHECKSUM) {
        archive_put(writer->file, archive_name("%s@checksum", array.name).text,
                    &(uint64_t){id_hash(bytes)}, sizeof(uint64_t), 1);
    } else {
        archive_put(writer->file, array.name, array.data, 1, array.bytes);
    }
}

static size_t count_arrays(const Archive *archive)
{
    size_t count = 0;

    for (ArchiveArray array = {}; archive_next(archive, &array);)
        count++;
    return count;
}

void overlay_write(FILE *file, const Archive *base, const Archive *result)
{
    OverlayWriter writer = {file, base, result, NEW(ArchiveName, count_arrays(result)), 0};

    for (ArchiveArray array = {}; archive_next(result, &array);)
        write_array(&writer, array);
    archive_put(file, INHERITED_ARRAY, writer.inherited_names, sizeof(ArchiveName),
                writer.inherited_count);
    host_free(writer.inherited_names);
}
