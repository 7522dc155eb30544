/* The part "catalog" of a model: what the shop's table of products says about each item. */
#ifndef DPT_FORMAT_CATALOG_H
#define DPT_FORMAT_CATALOG_H

#include "format/csr.h"

#define LIMIT_CATALOG_COLUMNS 64u
#define LIMIT_EMBEDDING_DIM 4096u

/* An item that is not in the catalog reads like one whose columns are all NULL. */
typedef struct {
    uint32_t items;
    const uint8_t *listed; /* [items] 1 when in the catalog */

    /* Categories, tags and words that at least two items have. */
    Csr tokens;                  /* items × vocabulary; rows sorted, without repeats; weights 1 */
    const uint8_t *token_column; /* [vocabulary] which feature column a token is from; rising */

    uint32_t amount_count;
    const float *amounts;       /* [amount_count][items] raw values; NaN for NULL */
    const double *launch_times; /* [items] Unix seconds; NaN for NULL; or NULL */

    /* Each column is scaled to unit length, and several are joined. */
    uint32_t embedding_dim;
    const float *embeddings; /* [items][embedding_dim] zeros for NULL; or NULL */
} ItemAttributes;

void item_attributes_put(FILE *file, const ItemAttributes *attributes);

/* Those with events come first, so this is at least the shape.items of the events. */
uint32_t item_attributes_count(const Archive *archive);

/* A read-only view, in constant time. Only item_attributes_check makes it safe to use. */
ItemAttributes item_attributes_view(const Archive *archive, uint32_t items);
void item_attributes_check(const ItemAttributes *attributes);

#endif
