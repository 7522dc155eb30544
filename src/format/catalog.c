#include "format/catalog.h"

#include <math.h>

#include "format/limits.h"
#include "util/host.h"

typedef struct {
    uint32_t vocabulary;
    uint32_t amount_count;
    uint32_t has_launch_times;
    uint32_t embedding_dim;
} AttributeSizes;

void item_attributes_put(FILE *file, const ItemAttributes *attributes)
{
    size_t items = attributes->items;
    AttributeSizes sizes = {attributes->tokens.columns, attributes->amount_count,
                            attributes->launch_times != NULL, attributes->embedding_dim};

    archive_put(file, "sizes", &sizes, sizeof sizes, 1);
    archive_put(file, "listed", attributes->listed, 1, items);
    csr_put(file, "tokens", &attributes->tokens);
    archive_put(file, "token_column", attributes->token_column, 1, sizes.vocabulary);
    archive_put(file, "amounts", attributes->amounts, sizeof(float), sizes.amount_count * items);
    archive_put(file, "launch_times", attributes->launch_times, sizeof(double),
                sizes.has_launch_times * items);
    archive_put(file, "embeddings", attributes->embeddings, sizeof(float),
                sizes.embedding_dim * items);
}

uint32_t item_attributes_count(const Archive *archive)
{
    size_t count;

    (void)archive_array(archive, "listed", 1, &count);
    if (count > LIMIT_ITEMS)
        archive_corrupt("catalog size");
    return (uint32_t)count;
}

ItemAttributes item_attributes_view(const Archive *archive, uint32_t items)
{
    const AttributeSizes *sizes = archive_exact(archive, "sizes", sizeof *sizes, 1);
    ItemAttributes attributes = {
        .items = items,
        .listed = archive_exact(archive, "listed", 1, items),
        .tokens = csr_view(archive, "tokens", items, sizes->vocabulary),
        .token_column = archive_exact(archive, "token_column", 1, sizes->vocabulary),
        .amount_count = sizes->amount_count,
        .amounts =
            archive_exact(archive, "amounts", sizeof(float), (size_t)sizes->amount_count * items),
        .embedding_dim = sizes->embedding_dim,
    };

    if (sizes->amount_count > LIMIT_CATALOG_COLUMNS || sizes->embedding_dim > LIMIT_EMBEDDING_DIM)
        archive_corrupt("catalog sizes");
    if (sizes->has_launch_times)
        attributes.launch_times = archive_exact(archive, "launch_times", sizeof(double), items);
    if (sizes->embedding_dim > 0)
        attributes.embeddings = archive_exact(archive, "embeddings", sizeof(float),
                                              (size_t)sizes->embedding_dim * items);
    return attributes;
}

static bool item_is_valid(const ItemAttributes *attributes, size_t item)
{
    const Csr *tokens = &attributes->tokens;
    bool valid = attributes->listed[item] <= 1;

    for (size_t edge = tokens->start[item]; edge + 1 < tokens->start[item + 1]; edge++)
        valid &= tokens->column[edge] < tokens->column[edge + 1];
    for (size_t n = 0; n < attributes->amount_count; n++)
        valid &= !isinf(attributes->amounts[n * attributes->items + item]);
    /* Rounding can leave a part of a unit vector just above 1. */
    for (size_t n = 0; n < attributes->embedding_dim; n++)
        valid &= fabsf(attributes->embeddings[item * attributes->embedding_dim + n]) < 2;
    return valid && !(attributes->launch_times && isinf(attributes->launch_times[item]));
}

void item_attributes_check(const ItemAttributes *attributes)
{
    bool valid = true;

    csr_check(&attributes->tokens);
    for (uint32_t token = 0; token < attributes->tokens.columns; token++)
        valid &= attributes->token_column[token] < LIMIT_CATALOG_COLUMNS;
    for (uint32_t item = 0; item < attributes->items; item++) {
        host_allow_cancel_at(item);
        valid &= item_is_valid(attributes, item);
    }
    if (!valid)
        archive_corrupt("item attribute");
}
