#include "format/retriever_format.h"

static const char *const table_names[TABLE_COUNT] = {"item.facts", "item.sales", "item.life",
                                                     "item.attributes"};

static void write_arrays(FILE *file, const RankerModel *model)
{
    const PopularityModel *popularity = &model->popularity;
    size_t item_count = model->shape.items;

    archive_put(file, "item.purchases", popularity->purchases, sizeof(uint32_t), item_count);
    archive_put(file, "item.trending", popularity->trending, sizeof(uint32_t), item_count);
    for (ItemTable table = 0; table < TABLE_COUNT; table++)
        archive_put_optional(file, table_names[table], popularity->tables[table], sizeof(Float8),
                             item_count);
}

static void view_arrays(const Archive *archive, RankerModel *model)
{
    PopularityModel *popularity = &model->popularity;
    uint32_t item_count = model->shape.items;

    popularity->purchases = view_required_rows(archive, "item.purchases", sizeof(uint32_t),
                                               item_count, &popularity->purchases_overlay);
    popularity->trending = overlay_view_permutation(archive, "item.trending", item_count,
                                                    &popularity->trending_overlay);
    for (ItemTable table = 0; table < TABLE_COUNT; table++)
        popularity->tables[table] =
            overlay_view_rows(archive, table_names[table], sizeof(Float8), item_count,
                              &popularity->table_overlays[table]);
    if (!popularity->tables[TABLE_COUNTS])
        archive_corrupt(table_names[TABLE_COUNTS]);
}

static void check_arrays(const RankerModel *model, const RankerModel *checked)
{
    const PopularityModel *popularity = &model->popularity;
    uint32_t item_count = model->shape.items;

    for (ItemTable table = 0; table < TABLE_COUNT; table++)
        check_float_rows(popularity->tables[table], popularity->table_overlays[table],
                         checked->popularity.tables[table], item_count, sizeof(Float8));
    if (popularity->trending != checked->popularity.trending)
        check_distinct_items(popularity->trending, item_count, item_count);
}

const RetrieverFormat popularity_format = {write_arrays, view_arrays, check_arrays};
