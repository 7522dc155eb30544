#include "format/packed_relations.h"

#include "util/copy.h"
#include "util/host.h"

/* One graph while it is unpacked. For users, `backward` is the same matrix as `forward`. */
typedef struct {
    const uint32_t *start;
    const uint8_t *bytes;
    const uint32_t *user_degrees; /* nullptr for items */
    bool has_two_counts;
    Csr *forward;
    Csr *backward;
    uint32_t *counts;       /* [edges of forward], for items */
    uint32_t *forward_ends; /* [rows] where each row's next edge goes; nullptr while counting */
    uint32_t *backward_ends;
} Unpacker;

PackedGraphNames get_packed_graph_names(uint32_t behavior, GraphSide side)
{
    /* editor_erase_user finds a user's data by the prefixes "users." and "user.". */
    const char *prefix = side == GRAPH_OF_USERS ? "users" : "items";

    return (PackedGraphNames){archive_name("%s.%u.start", prefix, behavior),
                              archive_name("%s.%u.packed", prefix, behavior),
                              archive_name("edge_count.%s.%u", prefix, behavior),
                              archive_name("user.degree.%u", behavior)};
}

/* Returns 0 at the end of the row. */
static inline uint32_t read_varint(const uint8_t **input, const uint8_t *end)
{
    uint32_t value = 0;

    for (int shift = 0; *input < end && shift < 32; shift += 7) {
        uint8_t byte = *(*input)++;

        value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

static inline uint32_t append_edge(Csr *matrix, uint32_t *ends, uint32_t row, uint32_t column,
                                   float weight)
{
    uint32_t edge = ends[row]++;

    matrix->column[edge] = column;
    matrix->weight[edge] = weight;
    return edge;
}

/* The edge from → to, whose weight is count / total. */
static inline void add_edge(const Unpacker *unpacker, uint32_t from, uint32_t to, uint32_t count,
                            uint64_t total)
{
    bool is_directed = unpacker->backward != unpacker->forward;

    if (count == 0)
        return;
    if (!unpacker->forward_ends) {
        unpacker->forward->start[from + 1]++;
        unpacker->backward->start[to + 1] += is_directed;
        return;
    }

    float weight = (float)count / (float)total;
    uint32_t edge = append_edge(unpacker->forward, unpacker->forward_ends, from, to, weight);

    if (is_directed) {
        unpacker->counts[edge] = count;
        append_edge(unpacker->backward, unpacker->backward_ends, to, from, weight);
    }
}

/* Rows in rising order give every row of both matrices its columns in rising order. */
static void unpack_row(const Unpacker *unpacker, uint32_t row)
{
    const uint8_t *input = unpacker->bytes + unpacker->start[row] * PACKED_ROW_ALIGNMENT;
    const uint8_t *end = unpacker->bytes + unpacker->start[row + 1] * PACKED_ROW_ALIGNMENT;
    const uint32_t *degrees = unpacker->user_degrees;
    uint32_t column = row;

    host_allow_cancel();
    for (uint32_t distance; (distance = read_varint(&input, end)) > 0;) {
        if (distance >= unpacker->forward->rows - column)
            archive_corrupt("graph edge");
        column += distance;

        uint32_t count = read_varint(&input, end);
        uint32_t reverse_count = unpacker->has_two_counts ? read_varint(&input, end) : count;
        /* An erased user's degree is zero. */
        uint64_t total =
            degrees ? (uint64_t)MAX(degrees[row], count) + MAX(degrees[column], count) - count
                    : (uint64_t)count + reverse_count;

        add_edge(unpacker, row, column, count, total);
        add_edge(unpacker, column, row, reverse_count, total);
    }
}

/* Returns a copy of the rows' starts. */
static uint32_t *reserve_edges(Csr *matrix)
{
    csr_reserve(matrix);
    return copy_array(matrix->start, matrix->rows, sizeof(uint32_t));
}

void unpack_relations(const Archive *archive, Shape shape, uint32_t behavior, GraphSide side,
                      Relations *relations)
{
    PackedGraphNames names = get_packed_graph_names(behavior, side);
    bool of_items = side == GRAPH_OF_ITEMS;
    uint32_t row_count = of_items ? shape.items : shape.users;
    Unpacker unpacker = {
        .start = archive_exact(archive, names.start.text, sizeof(uint32_t), (size_t)row_count + 1),
        .has_two_counts = of_items && shape.timed,
        .forward = of_items ? &relations->outgoing : &relations->users,
        .backward = of_items ? &relations->incoming : &relations->users};

    csr_check_starts(unpacker.start, row_count);
    unpacker.bytes =
        archive_exact(archive, names.rows.text, PACKED_ROW_ALIGNMENT, unpacker.start[row_count]);
    *unpacker.forward = csr_new(row_count, row_count);
    if (of_items)
        *unpacker.backward = csr_new(row_count, row_count);
    else
        unpacker.user_degrees =
            archive_exact(archive, names.degrees.text, sizeof(uint32_t), row_count);
    for (uint32_t row = 0; row < row_count; row++)
        unpack_row(&unpacker, row);
    unpacker.forward_ends = reserve_edges(unpacker.forward);
    if (of_items) {
        unpacker.backward_ends = reserve_edges(unpacker.backward);
        unpacker.counts = relations->outgoing_count = NEW(uint32_t, csr_edges(unpacker.forward));
    }
    for (uint32_t row = 0; row < row_count; row++)
        unpack_row(&unpacker, row);
    host_free(unpacker.forward_ends);
    host_free(unpacker.backward_ends);
}
