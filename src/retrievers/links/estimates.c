/* What the links contribute to the preselection of events to explain, and of an audience. */
#include "retrievers/links/serve.h"

/* From 0 to 1. */
static float get_strength(const Link *link)
{
    float root = (float)link->measures[LINK_STRENGTH] / 255;

    return root * root * root * root;
}

static float find_strength(LinkSpan span, uint32_t item)
{
    for (uint32_t n = 0; n < span.count; n++)
        if (span.links[n].item == item)
            return get_strength(&span.links[n]);
    return 0;
}

void estimate_link_influence(Ranker *ranker, uint32_t item, Influence *influences)
{
    constexpr float TYPICAL_TWO_HOP_WEIGHT = 0.3f;
    const Profile *profile = &ranker->profile;
    const LinkState *state = get_link_state(ranker);
    uint16_t *slots = ranker->slots;
    float second_hops[1 + MAX_TWO_HOP_SOURCES] = {}; /* by slot */
    float direct[MAX_PROFILE_EVENTS];
    float two_hop[MAX_PROFILE_EVENTS];

    for (uint32_t n = 0; n < state->two_hop_count; n++) {
        slots[state->two_hop_sources[n].item] = (uint16_t)(n + 1);
        second_hops[n + 1] = find_strength(state->two_hop_spans[n], item);
    }
    for (uint32_t n = 0; n < profile->count; n++) {
        LinkSpan span = state->history_spans[n];

        direct[n] = find_strength(span, item) + find_strength(state->bought_spans[n], item);
        two_hop[n] = 0;
        for (uint32_t index = 0; index < span.count; index++)
            if (slots[span.links[index].item])
                two_hop[n] +=
                    second_hops[slots[span.links[index].item]] * get_strength(&span.links[index]);
    }
    for (uint32_t n = 0; n < state->two_hop_count; n++)
        slots[state->two_hop_sources[n].item] = 0;
    add_influence(profile, direct, 1, NEGLIGIBLE_SUM, influences);
    add_influence(profile, two_hop, TYPICAL_TWO_HOP_WEIGHT, NEGLIGIBLE_SUM * NEGLIGIBLE_SUM,
                  influences);
}

static void measure_in_graph(const RankerModel *model, LinkKind kind, uint32_t item, int index,
                             Float8 *similarities)
{
    const LinkGraph *graph = &model->links.graphs[kind];

    for (uint32_t source = 0; graph->start && source < model->shape.items; source++) {
        LinkSpan span = {};

        host_allow_cancel_at(source);
        span.links = get_item_links(graph, source, &span.count);
        similarities[source][index] = LINK_GAIN * find_strength(span, item);
    }
}

void measure_link_similarities(const RankerModel *model, uint32_t item, Float8 *similarities)
{
    measure_in_graph(model, GRAPH_TOUCHED, item, PAIR_LINK, similarities);
    measure_in_graph(model, GRAPH_BOUGHT, item, PAIR_BOUGHT_LINK, similarities);
}
