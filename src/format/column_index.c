/*
 * The items of a range of values lie side by side in items_of_value, but setting a bit for each
 * would cost more than a ranking when a filter passes much of the catalog. So at every
 * checkpoint_spacing places of that array, a checkpoint holds the parity of all items before it.
 * The items between two places are the exclusive or of the two parities.
 */
#include "format/column_index.h"

#include <string.h>

#include "format/csr.h"
#include "util/bitset.h"
#include "util/host.h"

typedef struct {
    uint32_t kind;
    uint32_t is_array;
    uint32_t values;
} ColumnHeader;

/* Checkpoints then take two bytes per place, and a range flips at most a sixteenth of the items. */
static uint32_t checkpoint_spacing(uint32_t items)
{
    return items / 16 + 64;
}

static uint32_t place_count(const ColumnIndex *index)
{
    return index->values_of_item.start[index->items];
}

static size_t checkpoint_count(const ColumnIndex *index)
{
    return place_count(index) / checkpoint_spacing(index->items) + 1;
}

static ArchiveName array_name(uint32_t column, const char *name, const char *suffix)
{
    return archive_name("column%u.%s%s", column, name, suffix);
}

static void lists_put(FILE *file, uint32_t column, const char *name, NumberLists lists, size_t rows)
{
    archive_put(file, array_name(column, name, ".start").text, lists.start, sizeof(uint32_t),
                rows + 1);
    archive_put(file, array_name(column, name, "").text, lists.numbers, sizeof(uint32_t),
                lists.start[rows]);
}

static NumberLists lists_view(const Archive *archive, uint32_t column, const char *name,
                              size_t rows)
{
    const uint32_t *start =
        archive_exact(archive, array_name(column, name, ".start").text, sizeof *start, rows + 1);

    return (NumberLists){start, archive_exact(archive, array_name(column, name, "").text,
                                              sizeof(uint32_t), start[rows])};
}

static void lists_check(NumberLists lists, uint32_t rows, uint32_t bound)
{
    bool valid = true;

    csr_check_starts(lists.start, rows);
    for (size_t n = 0; n < lists.start[rows]; n++) {
        host_allow_cancel_at(n);
        valid &= lists.numbers[n] < bound;
    }
    if (!valid)
        archive_corrupt("catalog column");
}

static NumberLists items_by_value(const ColumnIndex *index)
{
    NumberLists values = index->values_of_item;
    uint32_t *start = NEW(uint32_t, (size_t)index->values + 2);
    uint32_t *items = NEW(uint32_t, place_count(index));

    /* Shifted by one, so that filling the lists moves each start into its place. */
    for (uint32_t n = 0; n < place_count(index); n++)
        start[values.numbers[n] + 2]++;
    for (uint32_t value = 0; value < index->values; value++)
        start[value + 2] += start[value + 1];
    for (uint32_t item = 0; item < index->items; item++) {
        host_allow_cancel_at(item);
        for (uint32_t n = values.start[item]; n < values.start[item + 1]; n++)
            items[start[values.numbers[n] + 1]++] = item;
    }
    return (NumberLists){start, items};
}

static void flip_places(const uint32_t *items, size_t first, size_t end, uint64_t *set)
{
    for (size_t place = first; place < end; place++)
        bitset_flip(set, items[place]);
}

static void checkpoints_put(FILE *file, uint32_t column, const ColumnIndex *index,
                            const uint32_t *items)
{
    size_t spacing = checkpoint_spacing(index->items);
    size_t bytes = bitset_words(index->items) * sizeof(uint64_t);
    size_t count = checkpoint_count(index);
    uint64_t *parity = NEW(uint64_t, bitset_words(index->items));

    archive_array_begin(file, array_name(column, "checkpoints", "").text, count * bytes);
    for (size_t n = 0; n < count; n++) {
        if (n > 0)
            flip_places(items, (n - 1) * spacing, n * spacing, parity);
        archive_write(file, parity, bytes);
    }
    archive_array_end(file, count * bytes);
    host_free(parity);
}

void column_index_put(FILE *file, uint32_t column, const ColumnIndex *index)
{
    ColumnHeader header = {index->kind, index->is_array, index->values};
    NumberLists items = items_by_value(index);

    archive_put(file, array_name(column, "header", "").text, &header, sizeof header, 1);
    archive_put(file, array_name(column, "keys", "").text, index->keys, sizeof(int64_t),
                index->values);
    lists_put(file, column, "values", index->values_of_item, index->items);
    lists_put(file, column, "items", items, index->values);
    checkpoints_put(file, column, index, items.numbers);
    if (index->kind == KEY_COLLATED_TEXT)
        archive_put(file, array_name(column, "collation", "").text, &index->collation_fingerprint,
                    sizeof(int64_t), 1);
    if (index->delimited_key_count > 0) {
        archive_put(file, array_name(column, "delimited", ".count").text,
                    &index->delimited_key_count, sizeof(uint32_t), 1);
        archive_put(file, array_name(column, "delimited", "").text, index->delimited_keys,
                    sizeof(int64_t), index->delimited_key_count);
    }
    host_free(items.start);
    host_free(items.numbers);
}

static void view_optional_arrays(const Archive *archive, uint32_t column, ColumnIndex *index)
{
    const int64_t *fingerprint =
        archive_optional(archive, array_name(column, "collation", "").text, sizeof(int64_t), 1);
    const uint32_t *count = archive_optional(
        archive, array_name(column, "delimited", ".count").text, sizeof(uint32_t), 1);

    index->collation_fingerprint = fingerprint ? *fingerprint : 0;
    if (!count)
        return;
    index->delimited_key_count = *count;
    index->delimited_keys =
        archive_exact(archive, array_name(column, "delimited", "").text, sizeof(int64_t), *count);
}

ColumnIndex column_index_view(const Archive *archive, uint32_t column, uint32_t items)
{
    const ColumnHeader *header =
        archive_exact(archive, array_name(column, "header", "").text, sizeof *header, 1);

    if (header->kind >= KEY_KIND_COUNT)
        archive_corrupt("kind of catalog column");

    ColumnIndex index = {.items = items,
                         .values = header->values,
                         .kind = (KeyKind)header->kind,
                         .is_array = header->is_array != 0,
                         .keys = archive_exact(archive, array_name(column, "keys", "").text,
                                               sizeof(int64_t), header->values),
                         .values_of_item = lists_view(archive, column, "values", items),
                         .items_of_value = lists_view(archive, column, "items", header->values)};

    index.checkpoints =
        archive_exact(archive, array_name(column, "checkpoints", "").text, sizeof(uint64_t),
                      checkpoint_count(&index) * bitset_words(items));
    view_optional_arrays(archive, column, &index);
    return index;
}

void column_index_check(const ColumnIndex *index)
{
    lists_check(index->values_of_item, index->items, index->values);
    lists_check(index->items_of_value, index->values, index->items);
    if (index->items_of_value.start[index->values] != place_count(index))
        archive_corrupt("catalog column");
}

/* Counts the sorted keys that are below `key` or, if `or_equal`, not above it. */
static uint32_t count_keys_before(const int64_t *keys, uint32_t count, int64_t key, bool or_equal)
{
    uint32_t low = 0;
    uint32_t high = count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (keys[middle] < key || (or_equal && keys[middle] == key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ValueRange column_index_find(const ColumnIndex *index, int64_t lowest, int64_t highest)
{
    uint32_t first = count_keys_before(index->keys, index->values, lowest, false);
    uint32_t end = count_keys_before(index->keys, index->values, highest, true);

    return (ValueRange){first, MAX(first, end)};
}

bool column_index_has_delimited_key(const ColumnIndex *index, int64_t key)
{
    uint32_t n = count_keys_before(index->delimited_keys, index->delimited_key_count, key, false);

    return n < index->delimited_key_count && index->delimited_keys[n] == key;
}

/* Converts between the bits of a double and an integer of the same order, in both directions. */
static int64_t reflect_negative(int64_t bits)
{
    return bits < 0 ? INT64_MIN - bits : bits;
}

int64_t encode_double_key(double number)
{
    int64_t bits;

    memcpy(&bits, &number, sizeof bits);
    return reflect_negative(bits);
}

double decode_number_key(KeyKind kind, int64_t key)
{
    int64_t bits = reflect_negative(key);
    double number;

    memcpy(&number, &bits, sizeof number);
    return kind == KEY_INTEGER ? (double)key : number;
}

/* Flips the items at all places before this one, by way of the nearest checkpoint. */
static void flip_before(const ColumnIndex *index, size_t place, uint64_t *set)
{
    size_t spacing = checkpoint_spacing(index->items);
    size_t nearest = MIN((place + spacing / 2) / spacing, checkpoint_count(index) - 1);

    bitset_toggle(set, index->checkpoints + nearest * bitset_words(index->items), index->items);
    flip_places(index->items_of_value.numbers, MIN(place, nearest * spacing),
                MAX(place, nearest * spacing), set);
}

void column_index_mark(const ColumnIndex *index, ValueRange range, uint64_t *set)
{
    uint32_t first = index->items_of_value.start[range.first];
    uint32_t end = index->items_of_value.start[range.end];
    bool may_repeat = index->is_array && range.end - range.first > 1;

    if (may_repeat || end - first <= checkpoint_spacing(index->items) / 2) {
        for (uint32_t place = first; place < end; place++)
            bitset_add(set, index->items_of_value.numbers[place]);
        return;
    }

    uint64_t *between = NEW(uint64_t, bitset_words(index->items));

    flip_before(index, first, between);
    flip_before(index, end, between);
    bitset_trim(between, index->items);
    bitset_unite(set, between, index->items);
    host_free(between);
}
