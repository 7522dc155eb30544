#include "train/main/memory_estimate.h"

#include "retrievers/sequence/train/schedule.h"
#include "train/embed/layers/encoder.h"
#include "train/embed/layers/loss.h"
#include "train/ranker/replay.h"
#include "util/host.h"

/* Buffers whose size does not grow with the data. */
#define FIXED_BYTES (96.0 * (1 << 20))

#define EDGE_BYTES 8.0

/* Upper bounds, in which a repeated event counts as an edge of its own. */
typedef struct {
    double slots; /* nodes with edges, summed over the behaviors */
    double channels;
    double relation_edges;
    size_t purchases;
} GraphBounds;

/* `degree` is of this side's nodes and `hub_degree` of the other's. */
static void add_side(GraphBounds *graphs, const uint32_t *degree, uint32_t nodes,
                     const uint32_t *hub_degree, uint32_t hubs, int relations, int neighbors)
{
    double active = 0;
    double pairs = 0;

    for (uint32_t node = 0; node < nodes; node++)
        active += degree[node] > 0;
    for (uint32_t hub = 0; hub < hubs; hub++)
        pairs += hub_degree[hub] * (hub_degree[hub] - 1.0);

    double edges = MIN(pairs, active * (neighbors == ALL_NEIGHBORS ? active : neighbors));

    graphs->slots += active;
    graphs->channels += active + relations * MIN(active, edges);
    graphs->relation_edges += relations * edges;
}

static GraphBounds bound_graphs(const History *history, int neighbors)
{
    Shape shape = history->shape;
    uint32_t *by_user = NEW(uint32_t, (size_t)shape.behaviors *shape.users);
    uint32_t *by_item = NEW(uint32_t, (size_t)shape.behaviors *shape.items);
    GraphBounds graphs = {0};

#pragma omp parallel for schedule(dynamic, 512)
    for (uint32_t user = 0; user < shape.users; user++)
        for (uint32_t n = history->start[user]; n < history->start[user + 1]; n++) {
            Event event = history->events[n];

            ROW(by_user, event.behavior, shape.users)[user]++;
#pragma omp atomic
            ROW(by_item, event.behavior, shape.items)[event.item]++;
        }
    for (uint32_t behavior = 0; behavior < shape.behaviors; behavior++) {
        const uint32_t *users = ROW(by_user, behavior, shape.users);
        const uint32_t *items = ROW(by_item, behavior, shape.items);

        for (uint32_t user = 0; behavior == shape.target && user < shape.users; user++)
            graphs.purchases += users[user];
        add_side(&graphs, users, shape.users, items, shape.items, 1, neighbors);
        add_side(&graphs, items, shape.items, users, shape.users, 2, neighbors);
    }
    host_free(by_user);
    host_free(by_item);
    return graphs;
}

static double add_kept_layers(double message_bytes, double layers)
{
    return message_bytes + MIN((layers - 1) * message_bytes, SPARE_BYTES_FOR_MESSAGES);
}

MemoryEstimate memory_estimate(const History *history, const Options *options)
{
    Shape shape = history->shape;
    GraphBounds graphs = bound_graphs(history, options->neighbors);
    double layers = options->layers;
    double width = padded_width(options->dim);
    double row = width * sizeof(float);
    double nodes = (double)shape.users + shape.items;
    double events = history_size(history);
    double edges = 2 * events + graphs.relation_edges;
    bool is_tiled = (int)width % ROUNDED_ALIGNMENT == 0;
    double matrix = edges * EDGE_BYTES + 5 * graphs.channels;
    /* The embeddings, the layers and h. */
    double forward = (2 + layers) * nodes * row + matrix + 4 * nodes * shape.behaviors;
    /* The gradient of h, two moments and the best embeddings; the transpose and the batches. */
    double training = 4 * nodes * row + matrix + 1.5 * events * EDGE_BYTES;
    double scoring = (nodes + 2 * graphs.slots) * row + events * (sizeof(Pair) + 2 * sizeof(float));
    /* With the queries and their gradient. */
    double messages = row * graphs.channels + (options->neighbors == 0 ? 0 : 4 * row * shape.items);
    double untiled = add_kept_layers(messages, layers) + MAX(training, scoring);
    double tiled = nodes * row / 2 +
                   MAX(add_kept_layers(row / 2 * graphs.channels, layers) + training, scoring);
    /* A GPU scores many groups at once, each with two rows of its own and two negatives. */
    double scores = MIN(events, GPU_SCORED_ROWS) * (SHARED_NEGATIVES * sizeof(float) + 6 * row);
    double histories = 2 * events * sizeof(Event);
    double building = 2 * matrix + events * sizeof(Event) +
                      (2 * events + 1.5 * graphs.relation_edges) * EDGE_BYTES;
    EncoderCost encoder = estimate_encoder_cost(history, options);
    double publishing = encoder.host_bytes + 2 * nodes * row +
                        (double)estimate_replay_memory(shape, history_size(history),
                                                       graphs.purchases, (size_t)width, options);
    double host = FIXED_BYTES + histories + MAX(building, publishing);
    double tuning = width * (2 * events * layers * 4 + options->tune_steps * nodes * 100);

    return (MemoryEstimate){
        .device_bytes =
            (size_t)(FIXED_BYTES + MAX(forward + untiled + scores, encoder.device_bytes)),
        .host_bytes = (size_t)host,
        .cpu_bytes = (size_t)MAX(host, FIXED_BYTES + histories +
                                           MAX(publishing + encoder.device_bytes,
                                               forward + (is_tiled ? tiled : untiled))),
        .work = {width * (options->steps + 6.0) * layers * (2 * edges + 8 * graphs.channels),
                 tuning, tuning, encoder.work},
    };
}
