#include "train/embed/graph/channels.h"

#include "train/data/sparse.h"
#include "util/host.h"

#define KINDS (LIMIT_BEHAVIORS * CHANNEL_SOURCES)

/* For users and for items, the matrix behind each kind of channel, or NULL. */
typedef struct {
    uint32_t users;
    uint32_t kinds;
    const Csr *of[2][KINDS];
} ChannelSources;

static uint32_t source_degree(const ChannelSources *sources, uint32_t node, uint32_t kind)
{
    bool is_item = node >= sources->users;
    const Csr *matrix = sources->of[is_item][kind];

    return matrix ? csr_degree(matrix, node - (is_item ? sources->users : 0)) : 0;
}

static void list_channels(Channels *channels, const ChannelSources *sources, uint32_t nodes)
{
    uint32_t *first = NEW(uint32_t, (size_t)nodes + 1);
    uint64_t count = 0;

    for (uint32_t node = 0; node < nodes; node++) {
        for (uint32_t kind = 0; kind < sources->kinds; kind++)
            count += source_degree(sources, node, kind) > 0;
        first[node + 1] = (uint32_t)count;
    }
    if (count > LIMIT_GRAPH_EDGES)
        host_fail(SQLSTATE_PAST_LIMIT, "Train on fewer events or behaviors.",
                  "the graphs would have over %u edges", LIMIT_GRAPH_EDGES);
    *channels = (Channels){first, NEW(uint8_t, count), .matrix = csr_new((uint32_t)count, nodes)};
#pragma omp parallel for schedule(dynamic, 1024)
    for (uint32_t node = 0; node < nodes; node++) {
        uint32_t channel = first[node];

        for (uint32_t kind = 0; kind < sources->kinds; kind++) {
            uint32_t degree = source_degree(sources, node, kind);

            if (degree > 0) {
                channels->kind[channel++] = (uint8_t)kind;
                channels->matrix.start[channel] = degree;
            }
        }
    }
    csr_reserve(&channels->matrix);
}

static void fill_channel(Channels *channels, const ChannelSources *sources, uint32_t node,
                         uint32_t channel)
{
    bool is_item = node >= sources->users;
    bool is_relation = channels->kind[channel] % CHANNEL_SOURCES != CHANNEL_INTERACTIONS;
    const Csr *from = sources->of[is_item][channels->kind[channel]];
    uint32_t first = from->start[node - (is_item ? sources->users : 0)];
    uint32_t degree = csr_degree(&channels->matrix, channel);
    uint32_t first_neighbor = is_item == is_relation ? sources->users : 0;
    uint32_t *column = channels->matrix.column + channels->matrix.start[channel];
    float *weight = channels->matrix.weight + channels->matrix.start[channel];
    double sum = 0;

    for (uint32_t n = 0; n < degree; n++) {
        column[n] = from->column[first + n] + first_neighbor;
        weight[n] = from->weight[first + n];
        sum += weight[n];
    }
    for (uint32_t n = 0; is_relation && n < degree; n++)
        weight[n] = weight_in_fold((float)(weight[n] / sum), FOLD_NEVER_HIDDEN);
}

Channels channels_build(const Interactions *interactions, const Relations *relations)
{
    Shape shape = interactions->shape;
    uint32_t nodes = shape.users + shape.items;
    ChannelSources sources = {.users = shape.users, .kinds = shape.behaviors * CHANNEL_SOURCES};
    Csr by_item[LIMIT_BEHAVIORS];
    Channels channels;

    for (uint32_t b = 0; b < shape.behaviors; b++) {
        by_item[b] = csr_transpose(&interactions->of[b]);
        sources.of[0][CHANNEL_KIND(b, CHANNEL_INTERACTIONS)] = &interactions->of[b];
        sources.of[0][CHANNEL_KIND(b, CHANNEL_INCOMING)] = &relations[b].users;
        sources.of[1][CHANNEL_KIND(b, CHANNEL_INTERACTIONS)] = &by_item[b];
        sources.of[1][CHANNEL_KIND(b, CHANNEL_INCOMING)] = &relations[b].incoming;
        sources.of[1][CHANNEL_KIND(b, CHANNEL_OUTGOING)] = &relations[b].outgoing;
    }
    list_channels(&channels, &sources, nodes);
#pragma omp parallel for schedule(dynamic, 512)
    for (uint32_t node = 0; node < nodes; node++)
        for (uint32_t channel = channels.first[node]; channel < channels.first[node + 1]; channel++)
            fill_channel(&channels, &sources, node, channel);
    for (uint32_t b = 0; b < shape.behaviors; b++) {
        channels.has_item_relations |= csr_edges(&relations[b].outgoing) > 0;
        csr_free(&by_item[b]);
    }
    return channels;
}
