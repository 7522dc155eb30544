/* The link retriever: graphs of the items that the same users interacted with. */
#ifndef DPT_RETRIEVERS_LINKS_STORED_H
#define DPT_RETRIEVERS_LINKS_STORED_H

#include "format/overlay.h"
#include "util/simd.h"

#define LINK_GROUPS(GROUP)                                                                         \
    GROUP(link_strength, "link_strength", ABOUT_ITEM)                                              \
    GROUP(link_sum, "link_sum", ABOUT_ITEM)                                                        \
    GROUP(link_recent_sum, "link_recent_sum", ABOUT_ITEM)                                          \
    GROUP(link_recent_largest, "link_recent_largest", ABOUT_ITEM)                                  \
    GROUP(link_by_behavior, "link_by_behavior", ABOUT_ITEM)                                        \
    GROUP(bought_links, "bought_links", ABOUT_ITEM)                                                \
    GROUP(two_hop_links, "two_hop_links", ABOUT_ITEM)                                              \
    GROUP(basket_sum, "basket_sum", ABOUT_ITEM)                                                    \
    GROUP(basket_largest, "basket_largest", ABOUT_ITEM)                                            \
    GROUP(user_request, "user_request", ABOUT_USER)

/* The measures of the link from item j to item i. They share c users, of n_j and n_i. */
enum {
    LINK_STRENGTH,
    LINK_SHARED,     /* the shared users, weighted by the time between their two events */
    LINK_PLACE,      /* decreases with the rank of i among the links of j */
    LINK_TOGETHER,   /* the shared users whose two events are within the short time scale */
    LINK_NEXT,       /* those whose event on i soon followed their event on j */
    LINK_CONFIDENCE, /* (c - 1) / n_j */
    LINK_LATELY,     /* those whose event on i is recent */
    LINK_TWIN        /* c² / (n_j n_i), discounted for a small c */
};

/* A measure m in [0, 1] is stored as the byte 255 m^¼, which keeps small values distinct. */
typedef struct {
    uint32_t item;
    uint8_t measures[SIMD_WIDTH];
} Link;

/* The links of each item, strongest first. */
typedef struct {
    const uint32_t *start; /* [items + 1]; nullptr for a graph that the model lacks */
    const Link *links;
    const RowOverlay *overlay;
} LinkGraph;

typedef enum {
    GRAPH_TOUCHED, /* of all interactions */
    GRAPH_BOUGHT,  /* of the purchases alone, so that random clicks cannot dilute it */
    GRAPH_ORDERED, /* of the items in one order */
    GRAPH_COUNT
} LinkKind;

typedef struct {
    LinkGraph graphs[GRAPH_COUNT];
} LinkModel;

static inline const Link *get_item_links(const LinkGraph *graph, uint32_t item, uint32_t *count)
{
    return overlay_get_ragged_row((RaggedArray){graph->start, graph->links, graph->overlay}, item,
                                  sizeof(Link), count);
}

#endif
