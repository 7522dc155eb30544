#include "train/embed/layers/bipartite.h"

#include "train/data/sparse.h"

Bipartite bipartite_upload(Arena *arena, const Interactions *interactions, uint32_t behaviors)
{
    Csr by_user = interactions_sum(interactions, behaviors);
    Csr by_item = csr_transpose(&by_user);

    return (Bipartite){arena_adopt_csr(arena, by_user), arena_adopt_csr(arena, by_item)};
}

void bipartite_multiply(const Device *device, const Bipartite *graph, Spmm product)
{
    uint32_t user_count = graph->by_user.rows;
    Spmm to_users = product;
    Spmm to_items = product;

    /* The first product rounds the rows of all nodes, and the second reads its part of them. */
    to_items.matrix = graph->by_item;
    to_items.out = ROW(product.out, user_count, product.width);
    device->spmm(&to_items);
    to_users.matrix = graph->by_user;
    to_users.in = ROW(product.in, user_count, product.width);
    if (product.rounding.room)
        to_users.rounding =
            (Rounding){0, ROW(product.rounding.room, user_count, product.width / 2)};
    device->spmm(&to_users);
}
