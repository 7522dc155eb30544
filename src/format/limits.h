/* The largest inputs that a model accepts. */
#ifndef DPT_FORMAT_LIMITS_H
#define DPT_FORMAT_LIMITS_H

#define LIMIT_EVENTS 1000000000u
#define LIMIT_USERS 100000000u
#define LIMIT_ITEMS 100000000u
#define LIMIT_BEHAVIORS 32u
#define LIMIT_DIM 256
#define LIMIT_LAYERS 6
#define LIMIT_GRAPH_EDGES 4000000000u

/* A score multiplies four stored numbers. Below this it cannot overflow, so it is never NaN. */
#define LIMIT_MAGNITUDE 1e8f

/* From one item, in each of the ranker's graphs. */
#define LIMIT_LINKS 128u

#endif
