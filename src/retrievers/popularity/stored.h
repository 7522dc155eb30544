/* The popularity retriever: statistics of each item that do not depend on the user. */
#ifndef DPT_RETRIEVERS_POPULARITY_STORED_H
#define DPT_RETRIEVERS_POPULARITY_STORED_H

#include "format/overlay.h"
#include "util/simd.h"

/* Each group is a row of the ItemTable at the same index. */
#define POPULARITY_GROUPS(GROUP)                                                                   \
    GROUP(item_counts, "item_counts", ABOUT_ITEM)                                                  \
    GROUP(item_sales, "item_sales", ABOUT_ITEM)                                                    \
    GROUP(item_life, "item_life", ABOUT_ITEM)                                                      \
    GROUP(item_attributes, "item_attributes", ABOUT_ITEM)

typedef enum {
    TABLE_COUNTS,
    TABLE_SALES,
    TABLE_LIFE,
    TABLE_ATTRIBUTES,
    TABLE_COUNT
} ItemTable;

/*
 * The features of the tables, as log₂(1 + x). Each user counts once for an item. A count decays
 * with one of three half-lives or not at all, and is a fraction of its sum over all items.
 */
enum {
    COUNT_TREND,
    COUNT_USERS,
    COUNT_USERS_SLOW,
    COUNT_USERS_MEDIUM,
    COUNT_USERS_FAST,
    COUNT_INTENTS_SLOW,
    COUNT_INTENTS_FAST,
    COUNT_LOG_USERS /* x is the number of the item's users */
};

enum {
    SALES_BUYERS,
    SALES_BUYERS_SLOW,
    SALES_BUYERS_MEDIUM,
    SALES_BUYERS_FAST,
    SALES_FIRST_BUYERS_SLOW, /* by the time of their first purchase */
    SALES_FIRST_BUYERS_MEDIUM,
    SALES_OUTRIGHT_BUYERS, /* who had not touched the item before */
    SALES_LIGHT_BUYERS     /* each counted less for having many events */
};

enum {
    LIFE_AGE, /* since the first event */
    LIFE_IDLE,
    LIFE_UNSOLD,
    LIFE_NEW, /* 1 without any event */
    LIFE_CONVERSION,
    LIFE_RECENT_CONVERSION,
    LIFE_REPEATS,
    LIFE_CYCLE /* x is the typical time between two purchases, in short time scales */
};

typedef struct {
    const Float8 *tables[TABLE_COUNT]; /* [items]; each but TABLE_COUNTS may be nullptr */
    const uint32_t *purchases;         /* [items] for the baseline `popular` */
    const uint32_t *trending;          /* [items] every item, as ranked for an anonymous user */

    const RowOverlay *table_overlays[TABLE_COUNT];
    const RowOverlay *purchases_overlay;
    const RowOverlay *trending_overlay;
} PopularityModel;

static inline const Float8 *get_item_features(const PopularityModel *model, ItemTable table,
                                              uint32_t item)
{
    return overlay_get_row(model->tables[table], model->table_overlays[table], item,
                           sizeof(Float8));
}

static inline uint32_t get_purchase_count(const PopularityModel *model, uint32_t item)
{
    return *(const uint32_t *)overlay_get_row(model->purchases, model->purchases_overlay, item,
                                              sizeof(uint32_t));
}

static inline PermutationCursor open_trending_items(const PopularityModel *model)
{
    return (PermutationCursor){.base = model->trending, .overlay = model->trending_overlay};
}

#endif
