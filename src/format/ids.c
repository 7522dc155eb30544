#include "format/ids.h"

#include <string.h>

#include "util/copy.h"
#include "util/host.h"

/* Zero for the kinds that vary in length. */
static inline size_t fixed_length(IdKind kind)
{
    return kind == ID_INTEGER ? sizeof(int64_t) : kind == ID_UUID ? 16 : 0;
}

static inline int64_t as_integer(Id id)
{
    int64_t value;

    memcpy(&value, id.bytes, sizeof value);
    return value;
}

/* The hash is part of the stored format, like the probing in find_slot, so it shares no code. */
static inline uint64_t mix(uint64_t hash, uint64_t word)
{
    hash += (word + 1) * 0x9e3779b97f4a7c15u;
    hash = (hash ^ (hash >> 30)) * 0xbf58476d1ce4e5b9u;
    hash = (hash ^ (hash >> 27)) * 0x94d049bb133111ebu;
    return hash ^ (hash >> 31);
}

/* One to seven bytes as a little-endian number, from overlapping loads instead of a call. */
static inline uint64_t load_short_word(const unsigned char *bytes, size_t length)
{
    uint32_t low;
    uint32_t high;

    if (length < sizeof low)
        return bytes[0] | (uint64_t)bytes[length / 2] << 8 * (length / 2) |
               (uint64_t)bytes[length - 1] << 8 * (length - 1);
    memcpy(&low, bytes, sizeof low);
    memcpy(&high, bytes + length - sizeof high, sizeof high);
    return low | (uint64_t)high << 8 * (length - sizeof high);
}

static inline uint64_t hash_id(Id id)
{
    const unsigned char *next = id.bytes;
    uint64_t hash = id.length;
    size_t left = id.length;

    for (; left >= sizeof hash; left -= sizeof hash, next += sizeof hash)
        hash = mix(hash, (uint64_t)as_integer((Id){next, sizeof hash}));
    return left > 0 ? mix(hash, load_short_word(next, left)) : hash;
}

uint64_t id_hash(Id id)
{
    return hash_id(id);
}

static inline uint32_t count_own(const IdTable *table)
{
    return table->count - ids_count_base(table);
}

static size_t used_bytes(const IdTable *table)
{
    uint32_t count = count_own(table);
    size_t length = fixed_length(table->kind);

    return length > 0 ? count * length : table->start[count];
}

static inline Id get_own(const IdTable *table, uint32_t index)
{
    size_t length = fixed_length(table->kind);

    if (length > 0)
        return (Id){table->bytes + index * length, length};
    return (Id){table->bytes + table->start[index], table->start[index + 1] - table->start[index]};
}

Id ids_get(const IdTable *table, uint32_t number)
{
    uint32_t base_count = ids_count_base(table);

    return number < base_count ? get_own(table->base, number) : get_own(table, number - base_count);
}

static inline bool same_id(IdKind kind, Id a, Id b)
{
    if (kind == ID_INTEGER)
        return as_integer(a) == as_integer(b);
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

/* Returns the value of the id's slot, or zero with `*slot` at the empty one where it belongs. */
static inline uint32_t probe_slots(const IdTable *table, Id id, uint64_t hash, size_t *slot)
{
    size_t mask = table->slot_count - 1;

    for (*slot = hash & mask;; *slot = (*slot + 1) & mask) {
        /* Read once, since an erasure can change a mapped table at any time. */
        uint32_t value = __atomic_load_n(&table->slots[*slot], __ATOMIC_RELAXED);

        if (value == 0 ||
            (value < ID_ERASED && same_id(table->kind, get_own(table, value - 1), id)))
            return value;
    }
}

static inline uint32_t find_slot(const IdTable *table, Id id, size_t *slot)
{
    return probe_slots(table, id, hash_id(id), slot);
}

uint32_t ids_find(const IdTable *table, Id id)
{
    size_t slot;
    uint32_t value = table->base ? find_slot(table->base, id, &slot) : 0;

    if (value > 0)
        return value - 1;
    value = find_slot(table, id, &slot);
    return value > 0 ? ids_count_base(table) + value - 1 : ID_UNKNOWN;
}

void ids_find_integers(const IdTable *table, const int64_t *ids, size_t count, uint32_t *numbers)
{
    /* With the kind in plain sight, the compiler makes a tight loop. */
    IdTable integers = table->base ? *table->base : *table;
    size_t slot;

    integers.kind = ID_INTEGER;
    for (size_t n = 0; n < count; n++) {
        host_allow_cancel_at(n);
        numbers[n] = find_slot(&integers, (Id){&ids[n], sizeof *ids}, &slot) - 1;
    }
    for (size_t n = 0; table->base && n < count; n++)
        if (numbers[n] == ID_UNKNOWN)
            numbers[n] = ids_find(table, (Id){&ids[n], sizeof *ids});
}

static size_t slots_for(uint32_t count)
{
    size_t slots = 16;

    while (slots / 2 < count)
        slots *= 2;
    return slots;
}

IdTable ids_new(IdKind kind, uint32_t expected_count)
{
    IdTable table = {.kind = kind, .slot_count = slots_for(expected_count)};

    table.slots = NEW(uint32_t, table.slot_count);
    table.byte_capacity = MAX(expected_count * fixed_length(kind), 64);
    table.bytes = NEW(unsigned char, table.byte_capacity);
    if (fixed_length(kind) == 0)
        table.start = NEW(uint64_t, table.slot_count / 2 + 1);
    return table;
}

void ids_free(IdTable *table)
{
    host_free(table->bytes);
    host_free(table->start);
    host_free(table->slots);
    host_free(table->order.numbers);
    *table = (IdTable){0};
}

size_t ids_memory(const IdTable *table)
{
    return table->byte_capacity + table->slot_count * (table->start ? 8 : 4);
}

/* The table must have a slot left for the id. */
static void append(IdTable *table, Id id)
{
    size_t used = used_bytes(table);
    size_t slot;

    host_allow_cancel_at(table->count);
    (void)find_slot(table, id, &slot);
    if (used + id.length > table->byte_capacity) {
        unsigned char *old = table->bytes;

        table->byte_capacity = 2 * (used + id.length);
        table->bytes = copy_padded_array(old, used, table->byte_capacity, 1);
        host_free(old);
    }
    memcpy(table->bytes + used, id.bytes, id.length);
    table->count++;
    if (fixed_length(table->kind) == 0)
        table->start[count_own(table)] = used + id.length;
    table->slots[slot] = count_own(table);
}

/* Rebuilds the table's own arrays for a new capacity, in the given order or else their own. */
static void rebuild(IdTable *table, uint32_t capacity, const uint32_t *order)
{
    IdTable rebuilt = ids_new(table->kind, capacity);

    for (uint32_t n = 0; n < count_own(table); n++)
        append(&rebuilt, get_own(table, order ? order[n] : n));
    rebuilt.count = table->count;
    rebuilt.base = table->base;
    rebuilt.order = table->order;
    table->order.numbers = NULL;
    ids_free(table);
    *table = rebuilt;
}

uint32_t ids_add(IdTable *table, Id id)
{
    uint32_t number = ids_find(table, id);

    if (number != ID_UNKNOWN)
        return number;
    if (count_own(table) == table->slot_count / 2)
        rebuild(table, 2 * count_own(table), NULL);
    append(table, id);
    return table->count - 1;
}

/* A lookup reads a slot, then an offset if lengths vary, then the bytes. Each pass loads one. */
static void prefetch_ids(const IdTable *table, const uint64_t *hashes, size_t count)
{
    size_t mask = table->slot_count - 1;
    size_t length = fixed_length(table->kind);

    for (size_t n = 0; n < count; n++)
        __builtin_prefetch(&table->slots[hashes[n] & mask]);
    for (size_t n = 0; length == 0 && n < count; n++)
        __builtin_prefetch(&table->start[table->slots[hashes[n] & mask]]);
    for (size_t n = 0; n < count; n++)
        for (size_t probe = 0; probe < 2; probe++) {
            uint32_t index = MAX(table->slots[(hashes[n] + probe) & mask], 1) - 1;

            __builtin_prefetch(table->bytes + (length > 0 ? index * length : table->start[index]));
        }
}

void ids_add_batch(IdTable *table, const Id *ids, size_t count, uint32_t *numbers)
{
    uint64_t hashes[MAX_ID_BATCH];
    size_t slot;

    for (size_t n = 0; n < count; n++)
        hashes[n] = hash_id(ids[n]);
    prefetch_ids(table, hashes, count);
    for (size_t n = 0; n < count; n++) {
        uint32_t value = probe_slots(table, ids[n], hashes[n], &slot);

        numbers[n] = value > 0 ? value - 1 : ids_add(table, ids[n]);
    }
}

static inline bool bytes_before(Id a, Id b)
{
    int order = memcmp(a.bytes, b.bytes, MIN(a.length, b.length));

    return order != 0 ? order < 0 : a.length < b.length;
}

static inline bool digits_before(Id a, Id b)
{
    return a.length != b.length ? a.length < b.length : bytes_before(a, b);
}

static inline bool number_before(Id a, Id b)
{
    bool a_negative = *(const char *)a.bytes == '-';
    bool b_negative = *(const char *)b.bytes == '-';

    if (a_negative != b_negative)
        return a_negative;
    return a_negative ? digits_before(b, a) : digits_before(a, b);
}

static inline bool id_before(const uint32_t *first, const uint32_t *second, const IdTable *table)
{
    Id a = ids_get(table, *first);
    Id b = ids_get(table, *second);

    host_allow_cancel_at((size_t)*first + *second);
    if (table->kind == ID_INTEGER)
        return as_integer(a) < as_integer(b);
    return table->kind == ID_NUMERIC ? number_before(a, b) : bytes_before(a, b);
}

#define SORT_NAME sort_by_id
#define SORT_TYPE uint32_t
#define SORT_CONTEXT const IdTable *
#define SORT_BEFORE id_before
#include "util/sort.h"

uint32_t *ids_sort(IdTable *table)
{
    uint32_t *order = NEW(uint32_t, table->count);
    uint32_t *new_number = NEW(uint32_t, table->count);

    for (uint32_t n = 0; n < table->count; n++)
        order[n] = n;
    sort_by_id(order, table->count, table);
    for (uint32_t n = 0; n < table->count; n++)
        new_number[order[n]] = n;
    rebuild(table, table->count, order);
    host_free(order);
    return new_number;
}

bool ids_erased(const IdTable *table, uint32_t number)
{
    return ids_find(table, ids_get(table, number)) != number;
}

IdTable ids_new_layer(const IdTable *base)
{
    IdTable layer = ids_new(base->kind, 0);

    layer.count = base->count;
    layer.order.comparison = base->order.comparison;
    layer.base = base;
    return layer;
}

static void put_own(FILE *file, const char *name, const IdTable *table)
{
    uint32_t kind = table->kind;

    archive_put(file, archive_name("%s.kind", name).text, &kind, sizeof kind, 1);
    archive_put(file, archive_name("%s.bytes", name).text, table->bytes, 1, used_bytes(table));
    if (table->start)
        archive_put(file, archive_name("%s.start", name).text, table->start, sizeof(uint64_t),
                    (size_t)count_own(table) + 1);
    archive_put(file, archive_name("%s.slots", name).text, table->slots, sizeof(uint32_t),
                table->slot_count);
    if (table->order.comparison) {
        archive_put(file, archive_name("%s.comparison", name).text, table->order.comparison,
                    sizeof(IdComparison), 1);
        archive_put(file, archive_name("%s.order", name).text, table->order.numbers,
                    sizeof(uint32_t), table->order.count);
    }
}

void ids_put(FILE *file, const char *name, const IdTable *table)
{
    put_own(file, name, table->base ? table->base : table);
    if (table->base && count_own(table) > 0)
        put_own(file, archive_name("%s.added", name).text, table);
}

static IdKind view_kind(const Archive *archive, const char *name)
{
    const uint32_t *kind =
        archive_exact(archive, archive_name("%s.kind", name).text, sizeof *kind, 1);

    if (*kind > ID_NUMERIC)
        archive_corrupt("kind of id");
    return (IdKind)*kind;
}

static bool has_added_ids(const Archive *archive, const char *name)
{
    return archive_has(archive, archive_name("%s.added.kind", name).text);
}

static uint32_t count_stored_own(const Archive *archive, const char *name)
{
    size_t length = fixed_length(view_kind(archive, name));
    size_t count;

    (void)archive_array(archive, archive_name("%s.%s", name, length > 0 ? "bytes" : "start").text,
                        length > 0 ? length : sizeof(uint64_t), &count);
    count -= length == 0;
    if (count >= ID_ERASED)
        archive_corrupt("id table");
    return (uint32_t)count;
}

static IdTable view_own(const Archive *archive, const char *name, uint32_t count)
{
    IdTable table = {
        .kind = view_kind(archive, name), .count = count, .slot_count = slots_for(count)};

    if (fixed_length(table.kind) == 0)
        table.start = (uint64_t *)archive_exact(archive, archive_name("%s.start", name).text,
                                                sizeof(uint64_t), (size_t)count + 1);
    table.bytes = (unsigned char *)archive_exact(archive, archive_name("%s.bytes", name).text, 1,
                                                 used_bytes(&table));
    table.slots = (uint32_t *)archive_exact(archive, archive_name("%s.slots", name).text,
                                            sizeof(uint32_t), table.slot_count);
    table.order.comparison = archive_optional(archive, archive_name("%s.comparison", name).text,
                                              sizeof(IdComparison), 1);
    if (table.order.comparison)
        table.order.numbers = (uint32_t *)archive_array(
            archive, archive_name("%s.order", name).text, sizeof(uint32_t), &table.order.count);
    return table;
}

IdTable ids_view(const Archive *archive, const char *name, uint32_t count)
{
    if (!has_added_ids(archive, name))
        return view_own(archive, name, count);

    IdTable *base = NEW(IdTable, 1);

    *base = view_own(archive, name, count_stored_own(archive, name));
    if (base->count > count)
        archive_corrupt("id table");

    IdTable table = view_own(archive, archive_name("%s.added", name).text, count - base->count);

    if (table.kind != base->kind)
        archive_corrupt("kind of id");
    table.count = count;
    table.base = base;
    return table;
}

static void check_own(const IdTable *table)
{
    uint32_t count = count_own(table);
    size_t used_slots = 0;
    bool valid = true;

    for (size_t slot = 0; slot < table->slot_count; slot++) {
        host_allow_cancel_at(slot);
        valid &= table->slots[slot] <= count || table->slots[slot] >= ID_ERASED;
        used_slots += table->slots[slot] != 0;
    }
    for (uint32_t n = 0; table->start && n < count; n++)
        valid &= table->start[n] <= table->start[n + 1] &&
                 table->start[n + 1] - table->start[n] <= LIMIT_ID_BYTES;
    valid &= !table->order.comparison || table->kind == ID_TEXT;
    for (size_t n = 0; n < table->order.count; n++)
        valid &= table->order.numbers[n] < table->count || table->order.numbers[n] >= ID_ERASED;
    /* A search ends only at an empty slot. */
    if (!valid || used_slots > count)
        archive_corrupt("id table");
}

void ids_check(const IdTable *table)
{
    if (table->base)
        check_own(table->base);
    check_own(table);
}
