#include "train/relations/cooccurrence.h"

#include <string.h>

/* A hub's members are prefetched this many hubs ahead, and at most so many of them. */
constexpr uint64_t PREFETCH_HUBS = 6;
constexpr uint32_t PREFETCH_MEMBERS = 96;

static uint64_t count_pairs(const Csr *members, uint32_t window)
{
    uint64_t pair_count = 0;

#pragma omp parallel for reduction(+ : pair_count) if (members->rows > 100'000)
    for (uint32_t hub = 0; hub < members->rows; hub++)
        pair_count += (uint64_t)csr_degree(members, hub) * MIN(csr_degree(members, hub), window);
    return pair_count;
}

uint32_t choose_window(const Csr *members, uint64_t max_pairs, uint32_t min_window)
{
    uint32_t low = min_window;
    uint32_t high = MAX(members->columns, min_window);

    if (count_pairs(members, high) <= max_pairs)
        return high;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;

        if (count_pairs(members, middle) <= max_pairs)
            low = middle;
        else
            high = middle;
    }
    return low;
}

uint32_t bound_neighbor_count(const PairInput *input, uint32_t node, uint32_t max_degree)
{
    const Csr *hubs = input->hubs;
    uint32_t bound = 0;

    for (uint32_t edge = hubs->start[node]; edge < hubs->start[node + 1] && bound < max_degree;
         edge++)
        bound += MIN(csr_degree(input->members, hubs->column[edge]) - 1, input->window);
    return MIN(bound, max_degree);
}

static Sparse view_as_sparse(const Csr *matrix)
{
    return (Sparse){matrix->rows, csr_edges(matrix), matrix->start, matrix->column, matrix->weight};
}

PairSource get_pair_source(const PairInput *input, uint32_t max_degree)
{
    return (PairSource){.hubs = view_as_sparse(input->hubs),
                        .members = view_as_sparse(input->members),
                        .positioned = input->positioned,
                        .window = input->window,
                        .max_hubs = input->max_hubs,
                        .max_degree = max_degree};
}

/*
 * The members next to the node in time, or else in id. Those are the same from hub to hub, so
 * sampling keeps the counts among them complete.
 */
static inline Window get_window(const PairInput *input, uint32_t node, size_t edge)
{
    uint32_t hub = input->hubs->column[edge];
    uint32_t first = input->members->start[hub];
    uint32_t size = csr_degree(input->members, hub);
    uint32_t width = MIN(size, input->window);
    uint32_t position = 0;

    if (input->positioned)
        position = MIN((uint32_t)input->hubs->weight[edge], size - 1);
    else if (width < size)
        position = (uint32_t)((uint64_t)node * size / input->hubs->rows);

    uint32_t begin = first + get_window_offset(position, width, size);

    return (Window){hub, first + position, begin, begin + width};
}

static HubIterator begin_hubs(const PairInput *input, uint32_t node)
{
    uint64_t degree = csr_degree(input->hubs, node);
    uint32_t hub_count = (uint32_t)MIN(degree, input->max_hubs);

    return (HubIterator){node, hub_count, (uint64_t)input->hubs->start[node] << HUB_STRIDE_BITS,
                         get_hub_stride(degree, hub_count)};
}

static inline Window read_next_window(const PairInput *input, HubIterator *iterator)
{
    uint64_t edge = iterator->edge;

    iterator->remaining_hubs--;
    iterator->edge += iterator->stride;
    return get_window(input, iterator->node, edge >> HUB_STRIDE_BITS);
}

double estimate_counting_seconds(const PairInput *input)
{
    constexpr uint32_t SAMPLE_STRIDE = 61;
    constexpr double SECONDS_PER_PAIR = 1e-8;
    uint64_t pair_count = 0;

#pragma omp parallel for reduction(+ : pair_count) if (input->hubs->rows > 100'000)
    for (uint32_t node = 0; node < input->hubs->rows; node += SAMPLE_STRIDE)
        for (HubIterator iterator = begin_hubs(input, node); iterator.remaining_hubs > 0;) {
            Window window = read_next_window(input, &iterator);

            pair_count += window.end - window.begin;
        }
    return (double)pair_count * SAMPLE_STRIDE * SECONDS_PER_PAIR;
}

size_t get_slot_capacity(uint32_t node_count, uint32_t window, uint32_t max_hubs)
{
    return MIN((uint64_t)window * max_hubs, node_count) + 2;
}

static void reset_entries(PairCounter *counter)
{
    const Csr *hubs = counter->input.hubs;

    for (uint32_t node = 0; node < hubs->rows; node++)
        counter->entries[node] = (NodeEntry){0, csr_degree(hubs, node)};
    counter->first_stamp = 1;
}

PairCounter *create_pair_counter(const PairInput *input, size_t sum_size)
{
    size_t capacity = get_slot_capacity(input->hubs->rows, input->window, input->max_hubs);
    PairCounter *counter = NEW(PairCounter, 1);

    counter->input = *input;
    counter->entries = NEW(NodeEntry, input->hubs->rows);
    counter->nodes = NEW(uint32_t, capacity);
    counter->degrees = NEW(uint32_t, capacity);
    counter->sums = host_alloc(capacity, sum_size);
    counter->sum_size = sum_size;
    reset_entries(counter);
    return counter;
}

void free_pair_counter(PairCounter *counter)
{
    host_free(counter->entries);
    host_free(counter->nodes);
    host_free(counter->degrees);
    host_free(counter->sums);
    host_free(counter);
}

/* Replaces each node in `pairs` by its slot. Whether a node is new is unpredictable, so there is no
 * branch on it. */
static void assign_slots(PairCounter *counter, uint32_t *restrict pairs, uint32_t pair_count)
{
    NodeEntry *restrict entries = counter->entries;
    uint32_t *restrict nodes = counter->nodes;
    uint32_t *restrict degrees = counter->degrees;
    uint32_t first_stamp = counter->first_stamp;
    uint32_t slot_count = counter->slot_count;

    for (uint32_t n = 0; n < MIN(pair_count, ENTRY_PREFETCH_DISTANCE); n++)
        __builtin_prefetch(&entries[pairs[n]]);
    for (size_t n = 0; n < pair_count; n++) {
        uint32_t node = pairs[n];
        NodeEntry entry = entries[node];
        /* Without a slot, the difference wraps around to above every slot. */
        uint32_t slot = MIN(entry.stamp - first_stamp, slot_count);

        __builtin_prefetch(&entries[pairs[n + ENTRY_PREFETCH_DISTANCE]]);
        nodes[slot_count] = node;
        degrees[slot_count] = entry.degree;
        slot_count += entry.stamp < first_stamp;
        entries[node].stamp = first_stamp + slot;
        pairs[n] = slot;
    }
    counter->slot_count = slot_count;
}

void reset_pair_counter(PairCounter *counter, uint32_t node)
{
    memset(counter->sums, 0, counter->slot_count * counter->sum_size);
    counter->first_stamp += counter->slot_count;
    if (counter->first_stamp > INT32_MAX)
        reset_entries(counter);
    counter->entries[node].stamp = counter->first_stamp;
    counter->nodes[0] = node;
    counter->degrees[0] = counter->entries[node].degree;
    counter->slot_count = 1;
    counter->iterator = begin_hubs(&counter->input, node);
    counter->remainder = (Window){};
}

static inline void prefetch_window(Window window, const void *array, size_t element_size)
{
    size_t end = MIN(window.end, window.begin + PREFETCH_MEMBERS) * element_size;

    for (size_t byte = window.begin * element_size / CACHE_LINE * CACHE_LINE; byte < end;
         byte += CACHE_LINE)
        __builtin_prefetch((const char *)array + byte);
}

/* Past the node's last hub come those of the next node. */
static inline void prefetch_later_hubs(const PairInput *input, const HubIterator *iterator,
                                       const void *edge_data, size_t element_size)
{
    size_t near_edge = (iterator->edge + PREFETCH_HUBS * iterator->stride) >> HUB_STRIDE_BITS;
    size_t far_edge = (iterator->edge + 2 * PREFETCH_HUBS * iterator->stride) >> HUB_STRIDE_BITS;

    if (far_edge >= csr_edges(input->hubs))
        return;

    Window window = get_window(input, iterator->node, near_edge);

    __builtin_prefetch(input->members->start + input->hubs->column[far_edge]);
    prefetch_window(window, input->members->column, sizeof(uint32_t));
    prefetch_window(window, edge_data, element_size);
}

bool load_pair_batch(PairCounter *counter, const void *edge_data, size_t element_size)
{
    const PairInput input = counter->input;
    HubIterator iterator = counter->iterator;
    Window window = counter->remainder;
    uint32_t window_count = 0;
    uint32_t pair_count = 0;

    while (window_count < BATCH_WINDOWS && pair_count < BATCH_PAIRS) {
        if (window.begin == window.end) {
            if (iterator.remaining_hubs == 0)
                break;
            prefetch_later_hubs(&input, &iterator, edge_data, element_size);
            window = read_next_window(&input, &iterator);
        }

        uint32_t width = MIN(window.end - window.begin, BATCH_PAIRS - pair_count);

        memcpy(counter->pair_slots + pair_count, input.members->column + window.begin,
               width * sizeof(uint32_t));
        counter->windows[window_count++] =
            (Window){window.hub, window.node_edge, window.begin, window.begin + width};
        window.begin += width;
        pair_count += width;
    }
    counter->iterator = iterator;
    counter->remainder = window;
    counter->window_count = window_count;
    counter->pair_count = pair_count;
    assign_slots(counter, counter->pair_slots, pair_count);
    return pair_count > 0;
}

/* Counts how often each member of the batch comes after and before the current node. */
static void add_ordered_pairs(const PairCounter *counter, PairCount *counts)
{
    const float *positions = counter->input.members->weight;
    const uint32_t *slots = counter->pair_slots;

    for (uint32_t index = 0; index < counter->window_count; index++) {
        Window window = counter->windows[index];
        float position = positions[window.node_edge];

        for (size_t n = window.begin; n < window.end; n++)
            counts[*slots++].both +=
                (PairCount){.after = positions[n] > position, .before = positions[n] < position}
                    .both;
    }
}

void count_shared_hubs(PairCounter *counter, uint32_t node)
{
    bool is_ordered = counter->input.positioned;
    PairCount *counts = counter->sums;

    reset_pair_counter(counter, node);
    while (load_pair_batch(counter, counter->input.members->weight, is_ordered ? sizeof(float) : 0))
        if (is_ordered)
            add_ordered_pairs(counter, counts);
        else
            for (size_t n = 0, count = counter->pair_count; n < count; n++)
                counts[counter->pair_slots[n]].both += (PairCount){.after = 1, .before = 1}.both;
}
