#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "pg/compat.h"
#include "pg/store/block_list.h"
#include "pg/store/blocks.h"
#include "pg/store/version_editor.h"
#include "pg/store/workspace.h"
#include "util/copy.h"

/* Views read this much of an array at most, except for its last element. */
constexpr size_t FETCHED_ARRAY_BYTES = 1024;

/* A fault for each page of a block would cost more than reading the block. */
constexpr size_t PAGE_BYTES = 4096;

/* A part in sparse memory, whose pages are filled on demand. */
struct PartImage {
    Archive archive;
    Part part;
    TableKey key;
    size_t block_count;
    int64 *block_ids;
    size_t *offsets;       /* [block_count + 1] */
    uint64 *fetched_pages; /* a bitset */
    bytea *last_block;     /* that was read, or NULL */
    size_t last_index;
    StringInfoData edits; /* ByteEdits */
};

static size_t find_block(const PartImage *image, size_t offset)
{
    size_t low = 0;

    for (size_t high = image->block_count - 1; low < high;) {
        size_t middle = (low + high + 1) / 2;

        if (image->offsets[middle] <= offset)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static bytea *read_block(const Version *version, const PartImage *image, size_t index)
{
    CHECK_FOR_INTERRUPTS();

    bytea *block =
        block_read(image->key.model, image->block_ids[index], model_snapshot(version->model));

    if (!block)
        fail_on_damaged_part(image->key.part, "checksum");
    return block;
}

static void fetch_page(const Version *version, PartImage *image, size_t page)
{
    size_t end = Min((page + 1) * PAGE_BYTES, image->archive.size);

    for (size_t offset = page * PAGE_BYTES, bytes; offset < end; offset += bytes) {
        size_t index = find_block(image, offset);

        if (!image->last_block || image->last_index != index) {
            host_free(image->last_block);
            image->last_block = read_block(version, image, index);
            image->last_index = index;
        }
        bytes = Min(end, image->offsets[index + 1]) - offset;
        memcpy((unsigned char *)image->archive.data + offset,
               VARDATA(image->last_block) + (offset - image->offsets[index]), bytes);
    }
    bitset_add(image->fetched_pages, (uint32)page);
}

static void fetch_range(const Version *version, PartImage *image, size_t offset, size_t bytes)
{
    size_t end = Min(offset + bytes, image->archive.size);

    for (size_t page = offset / PAGE_BYTES; page * PAGE_BYTES < end; page++)
        if (!bitset_has(image->fetched_pages, (uint32)page))
            fetch_page(version, image, page);
}

static PartImage *find_image(const VersionEditor *editor, const void *data, size_t bytes,
                             size_t *offset)
{
    for (Part part = 0; part < PART_FILE_COUNT; part++) {
        PartImage *image = editor->images[part];

        if (!image)
            continue;
        *offset = (uintptr_t)data - (uintptr_t)image->archive.data;
        if (*offset < image->archive.size && bytes <= image->archive.size - *offset)
            return image;
    }
    archive_corrupt("offset");
}

static void fetch_bytes(ArchiveEditor *archive_editor, const void *data, size_t bytes)
{
    const VersionEditor *editor = (VersionEditor *)archive_editor;
    size_t offset;

    if (bytes > 0) {
        PartImage *image = find_image(editor, data, bytes, &offset);

        fetch_range(editor->version, image, offset, bytes);
    }
}

static void record_edit(ArchiveEditor *archive_editor, const void *data, size_t bytes, uint8 value)
{
    size_t offset;

    if (bytes > 0) {
        PartImage *image = find_image((VersionEditor *)archive_editor, data, bytes, &offset);

        appendBinaryStringInfo(&image->edits,
                               (const char *)&(ByteEdit){offset, bytes, image->part, value},
                               sizeof(ByteEdit));
    }
}

VersionEditor *version_editor_open(const Version *version)
{
    VersionEditor *editor = NEW(VersionEditor, 1);

    *editor = (VersionEditor){.editor = {fetch_bytes, record_edit}, .version = version};
    return editor;
}

static PartImage *create_image(const Version *version, Part part)
{
    PartImage *image = NEW(PartImage, 1);
    BlockList list;

    image->part = part;
    image->key = part_get_key(version, part);
    if (!block_list_open(&list, image->key, model_snapshot(version->model)))
        fail_on_damaged_part(image->key.part, "length");
    image->block_count = list.count;
    image->block_ids = copy_array(block_list_get_ids(&list), list.count, sizeof(int64));
    image->offsets = NEW(size_t, list.count + 1);
    for (size_t n = 0; n < list.count; n++)
        image->offsets[n + 1] = image->offsets[n] + block_get_size(image->block_ids[n]);
    if (list.stream.size < 2 * ARCHIVE_HEADER_BYTES ||
        image->offsets[list.count] != list.stream.size)
        fail_on_damaged_part(image->key.part, "length");
    image->archive = map_sparse_memory(list.stream.size);
    image->fetched_pages = NEW(uint64, bitset_words((uint32)(list.stream.size / PAGE_BYTES)));
    initStringInfo(&image->edits);
    block_list_close(&list);
    return image;
}

/* Each header follows the end of the array before it, after less than one header of padding. */
static void fetch_directory(const Version *version, PartImage *image)
{
    fetch_range(version, image, 0, 2 * ARCHIVE_HEADER_BYTES);
    if (image->archive.size % ARCHIVE_HEADER_BYTES != 0)
        archive_corrupt("header");
    for (ArchiveArray array = {}; archive_next(&image->archive, &array);) {
        size_t offset = (size_t)((const unsigned char *)array.data - image->archive.data);
        bool is_read_whole = strcmp(array.name, INHERITED_ARRAY) == 0;

        fetch_range(version, image, offset,
                    is_read_whole ? array.bytes : Min(array.bytes, FETCHED_ARRAY_BYTES));
        fetch_range(version, image, offset + array.bytes - sizeof(uint64),
                    sizeof(uint64) + 2 * ARCHIVE_HEADER_BYTES);
    }
    (void)archive_open(image->archive.data, image->archive.size);
}

const Archive *version_editor_open_part(VersionEditor *editor, Part part)
{
    if (!editor->images[part]) {
        editor->images[part] = create_image(editor->version, part);
        fetch_directory(editor->version, editor->images[part]);
    }
    if (part >= PART_COUNT && editor->images[part - PART_COUNT])
        editor->images[part]->archive.base = &editor->images[part - PART_COUNT]->archive;
    return &editor->images[part]->archive;
}

/* The edits of each block, in their order. */
static List **group_edits(const PartImage *image)
{
    List **edits_of_block = NEW(List *, image->block_count);
    ByteEdit *edits = (ByteEdit *)image->edits.data;
    size_t edit_count = image->edits.len / sizeof *edits;

    for (ByteEdit *edit = edits; edit < edits + edit_count; edit++)
        for (size_t index = find_block(image, edit->offset);
             image->offsets[index] < edit->offset + edit->bytes; index++)
            edits_of_block[index] = lappend(edits_of_block[index], edit);
    return edits_of_block;
}

static int64 store_edited_block(const Version *version, const PartImage *image, size_t index,
                                const List *edits)
{
    bytea *block = read_block(version, image, index);
    unsigned char *data = (unsigned char *)VARDATA(block);
    size_t begin = image->offsets[index];
    size_t end = image->offsets[index + 1];
    ListCell *cell;

    foreach (cell, edits) {
        const ByteEdit *edit = lfirst(cell);
        size_t first = Max(edit->offset, begin);

        memset(data + first - begin, (int)edit->value,
               Min(edit->offset + edit->bytes, end) - first);
    }

    int64 id = block_store(image->key.model, data, end - begin);

    pfree(block);
    return id;
}

static void store_image(const Version *version, PartImage *image, ArrayBuildState *replaced_blocks)
{
    List **edits_of_block = group_edits(image);

    for (size_t index = 0; index < image->block_count; index++)
        if (edits_of_block[index]) {
            accumArrayResult(replaced_blocks, Int64GetDatum(image->block_ids[index]), false,
                             INT8OID, CurrentMemoryContext);
            image->block_ids[index] =
                store_edited_block(version, image, index, edits_of_block[index]);
        }
    block_list_write(image->key, image->archive.size, image->block_ids, image->block_count);
}

EditBatch version_editor_store(VersionEditor *editor, ArrayBuildState *replaced_blocks)
{
    StringInfo cached_edits = makeStringInfo();

    for (Part part = 0; part < PART_FILE_COUNT; part++) {
        PartImage *image = editor->images[part];

        if (!image || image->edits.len == 0)
            continue;
        store_image(editor->version, image, replaced_blocks);
        if (part_serves(part % PART_COUNT))
            appendBinaryStringInfo(cached_edits, image->edits.data, image->edits.len);
    }
    return (EditBatch){(ByteEdit *)cached_edits->data, cached_edits->len / sizeof(ByteEdit), true};
}
