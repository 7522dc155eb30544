#include "format/catalog_index.h"

#include "util/bitset.h"
#include "util/host.h"

void catalog_index_put(FILE *file, const CatalogIndex *index)
{
    size_t words = bitset_words(index->items);

    archive_put(file, "listed_set", index->listed, sizeof(uint64_t), words);
    archive_put(file, "available_set", index->available, sizeof(uint64_t), words);
    archive_put(file, "column_count", &index->column_names.count, sizeof(uint32_t), 1);
    ids_put(file, "column_names", &index->column_names);
    archive_put_optional(file, "column_uses", index->uses, 1, index->column_names.count);
}

CatalogIndex catalog_index_view(const Archive *archive, uint32_t items)
{
    size_t words = bitset_words(items);
    const uint32_t *count = archive_exact(archive, "column_count", sizeof *count, 1);
    CatalogIndex index = {
        .items = items,
        .listed = archive_exact(archive, "listed_set", sizeof(uint64_t), words),
        .available = archive_exact(archive, "available_set", sizeof(uint64_t), words),
        .column_names = ids_view(archive, "column_names", *count),
        .uses = archive_optional(archive, "column_uses", 1, *count),
    };

    index.columns = NEW(ColumnIndex, *count);
    for (uint32_t column = 0; column < *count; column++) {
        host_allow_cancel();
        index.columns[column] = column_index_view(archive, column, items);
    }
    return index;
}

void catalog_index_check(const CatalogIndex *index)
{
    ids_check(&index->column_names);
    if (index->column_names.kind != ID_TEXT)
        archive_corrupt("column names");
    for (uint32_t column = 0; column < index->column_names.count; column++)
        column_index_check(&index->columns[column]);
}
