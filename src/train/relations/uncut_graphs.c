#include "train/relations/uncut_graphs.h"

#include <stdatomic.h>

#include "format/packed_relations.h"
#include "train/data/sparse.h"
#include "train/relations/cooccurrence.h"
#include "train/relations/node_sort.h"
#include "util/copy.h"

constexpr uint32_t BLOCK_ROWS = 64;

/* The packed rows of BLOCK_ROWS nodes. */
typedef struct {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
} RowBlock;

/* One thread's state. */
typedef struct {
    PairCounter *counter;
    NodeSorter sorter;
    uint32_t *columns;
    RowBlock buffer;
    uint64_t edge_count; /* in the buffer */
} RowPacker;

static void reserve_bytes(RowBlock *block, size_t extra_bytes)
{
    if (block->size + extra_bytes <= block->capacity)
        return;

    uint8_t *old_bytes = block->bytes;

    block->capacity = 2 * (block->size + extra_bytes);
    block->bytes = copy_padded_array(old_bytes, block->size, block->capacity, 1);
    host_free(old_bytes);
}

/* Lists the current node's neighbors with higher numbers in `columns`, in rising order. */
static uint32_t list_higher_neighbors(const RowPacker *packer)
{
    const PairCounter *counter = packer->counter;
    const PairCount *counts = counter->sums;
    uint32_t node = counter->nodes[0];
    uint32_t count = 0;

    for (uint32_t slot = 1, slot_count = counter->slot_count; slot < slot_count; slot++) {
        packer->columns[count] = counter->nodes[slot];
        count += (counter->nodes[slot] > node) & (counts[slot].both != 0);
    }
    sort_nodes(&packer->sorter, packer->columns, count);
    return count;
}

/* Appends the node's row to the buffer, and returns its size in units of PACKED_ROW_ALIGNMENT. */
static uint32_t pack_row(RowPacker *packer, uint32_t node)
{
    count_shared_hubs(packer->counter, node);

    const PairCounter *counter = packer->counter;
    const PairCount *counts = counter->sums;
    const uint32_t *columns = packer->columns;
    bool has_two_counts = counter->input.positioned;
    uint32_t column_count = list_higher_neighbors(packer);
    uint64_t edge_count = 0;

    reserve_bytes(&packer->buffer, 3 * MAX_VARINT_BYTES * column_count + PACKED_ROW_ALIGNMENT);

    uint8_t *first = packer->buffer.bytes + packer->buffer.size;
    uint8_t *output = first;

    for (uint32_t n = 0, previous = node; n < column_count; previous = columns[n++]) {
        PairCount count = counts[get_slot(counter, columns[n])];

        output = write_varint(write_varint(output, columns[n] - previous), count.after);
        if (has_two_counts)
            output = write_varint(output, count.before);
        edge_count += (count.after > 0) + (count.before > 0);
    }
    while ((output - first) % PACKED_ROW_ALIGNMENT != 0)
        *output++ = 0;
    packer->buffer.size += output - first;
    packer->edge_count += edge_count;
    return (uint32_t)((output - first) / PACKED_ROW_ALIGNMENT);
}

/* Fills `blocks`, sets sizes[row], and returns the number of edges. */
static uint64_t pack_blocks(const PairInput *input, RowBlock *blocks, uint32_t *sizes)
{
    uint32_t node_count = input->hubs->rows;
    _Atomic uint64_t edge_count = 0;

#pragma omp parallel
    {
        RowPacker packer = {create_pair_counter(input, sizeof(PairCount)),
                            node_sorter_new(node_count), NEW(uint32_t, (size_t)node_count + 1),
                            .buffer.bytes = NEW(uint8_t, 0)};

#pragma omp for schedule(dynamic)
        for (uint32_t first = 0; first < node_count; first += BLOCK_ROWS) {
            packer.buffer.size = packer.edge_count = 0;
            for (uint32_t node = first; node < MIN(first + BLOCK_ROWS, node_count); node++)
                sizes[node] = pack_row(&packer, node);

            size_t size = packer.buffer.size;

            csr_check_edge_count(edge_count += packer.edge_count);
            blocks[first / BLOCK_ROWS] =
                (RowBlock){copy_array(packer.buffer.bytes, size, 1), size, size};
        }
        free_pair_counter(packer.counter);
        node_sorter_free(&packer.sorter);
        host_free(packer.columns);
        host_free(packer.buffer.bytes);
    }
    return edge_count;
}

static void write_graph(FILE *file, PackedGraphNames names, const Csr *hubs, const Csr *members,
                        bool positioned)
{
    uint32_t node_count = hubs->rows;
    uint32_t block_count = node_count / BLOCK_ROWS + 1;
    RowBlock *blocks = NEW(RowBlock, block_count);
    uint32_t *start = NEW(uint32_t, (size_t)node_count + 1);
    uint64_t edge_count = pack_blocks(&(PairInput){hubs, members, positioned, node_count, ALL_HUBS},
                                      blocks, start + 1);
    uint64_t size = 0;

    for (uint32_t node = 0; node < node_count; node++)
        start[node + 1] = (uint32_t)(size += start[node + 1]);
    /* The offsets have the same limit. */
    csr_check_edge_count(size);
    archive_put(file, names.edge_count.text, &edge_count, sizeof edge_count, 1);
    archive_put(file, names.start.text, start, sizeof *start, (size_t)node_count + 1);
    archive_array_begin(file, names.rows.text, size * PACKED_ROW_ALIGNMENT);
    for (uint32_t n = 0; n < block_count; n++) {
        archive_write(file, blocks[n].bytes, blocks[n].size);
        host_free(blocks[n].bytes);
    }
    archive_array_end(file, size * PACKED_ROW_ALIGNMENT);
    host_free(blocks);
    host_free(start);
}

void write_uncut_graphs(FILE *file, uint32_t behavior, const Csr *by_user, bool timed)
{
    PackedGraphNames user_names = get_packed_graph_names(behavior, GRAPH_OF_USERS);
    Csr by_item = csr_transpose(by_user);
    uint32_t *degrees = NEW(uint32_t, by_user->rows);

    for (uint32_t user = 0; user < by_user->rows; user++)
        degrees[user] = csr_degree(by_user, user);
    archive_put(file, user_names.degrees.text, degrees, sizeof *degrees, by_user->rows);
    write_graph(file, user_names, by_user, &by_item, false);
    write_graph(file, get_packed_graph_names(behavior, GRAPH_OF_ITEMS), &by_item, by_user, timed);
    host_free(degrees);
    csr_free(&by_item);
}
