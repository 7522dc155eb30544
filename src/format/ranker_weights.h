/* What fitting the ranker decides: the constants that shape its features, and its network. */
#ifndef DPT_FORMAT_RANKER_WEIGHTS_H
#define DPT_FORMAT_RANKER_WEIGHTS_H

#include "format/archive.h"
#include "format/feature_groups.h"

/* The hidden layer consists of blocks of this many units, whose weights fit into registers. */
#define HIDDEN_UNITS 32
constexpr uint32_t MAX_HIDDEN_BLOCKS = 4;

/* The most events of one user that a model may count toward a score. */
#define LIMIT_HISTORY_EVENTS 1024u
#define LIMIT_LINK_CANDIDATES 1024u
#define LIMIT_LINKS_VISITED 4000u

/* The groups user_weights and user_activity, and the user's rates of purchases and of events. */
#define CALIBRATED_GROUPS 3

/* Each is stored under its own name. Times are in the log's unit, and masks have a bit a behavior.
 */
typedef struct {
    double short_time_scale;  /* a short gap between two events of a user */
    double medium_time_scale; /* a long one */
    double long_time_scale;   /* about half of the time that the log covers */

    uint32_t learned;              /* 0: the score is the inner product */
    uint32_t max_history_events;   /* how many of a user's newest events count */
    uint32_t link_candidate_count; /* how many linked items are candidates; the other sources follow
                                      it */
    uint32_t links;                /* how many links an item gets when it is indexed */
    uint32_t
        max_links_visited; /* how many links a call follows; the other graphs' budgets follow it */

    uint32_t noisy;       /* say nothing about other items */
    uint32_t no_interest; /* can only lower their own item */
    uint32_t rejections;  /* keep their item out of lists; a part of no_interest */
    uint8_t behavior_class[LIMIT_BEHAVIORS];         /* BehaviorClass */
    uint8_t behavior_feature_index[LIMIT_BEHAVIORS]; /* in link_by_behavior */

    /* These make scores compare across users. */
    Float8 calibration[CALIBRATED_GROUPS];

    /* Switches, each 0 or 1. */
    uint32_t stored_user_vectors;       /* h_u takes the place of the mean of the user's items */
    uint32_t unlinked_own_items;        /* own items get no affinity and no links */
    uint32_t trend_for_anonymous_users; /* a user without events gets COUNT_TREND as the score */
    uint32_t strict_reasons;         /* "similar" needs evidence that popularity cannot explain */
    uint32_t likeness_by_attributes; /* attributes outweigh the events of few users */
    uint32_t fades_later_trends;     /* in a list for a time long before the end of the history */
} RankerConstants;

/* Purchases that follow one another this closely are one order: a quarter of an hour in 100 days.
 */
static inline double order_gap(const RankerConstants *constants)
{
    return constants->long_time_scale / 5000;
}

/* A second purchase within this time, a day in a log of one year, only amends the first. */
static inline double min_repurchase_gap(const RankerConstants *constants)
{
    return 25 * order_gap(constants);
}

/* The repurchase delay of an item that is not bought again. */
constexpr float NEVER_REPURCHASED = 0;
/* A purchase could be due once this fraction of its typical gap has passed. */
constexpr float MAX_DUE_FRACTION = 0.25f;

typedef float HiddenWeights[SIMD_WIDTH][HIDDEN_UNITS];

/* A linear function of the features, plus one hidden layer of rectified units. */
typedef struct {
    GroupSet groups;
    const Float8 *linear[GROUP_COUNT];
    const HiddenWeights *hidden[GROUP_COUNT]; /* [block_count]; nullptr for a linear-only group */
    const float *bias;    /* [block_count][HIDDEN_UNITS]; nullptr without a hidden layer */
    const float *output;  /* [block_count][HIDDEN_UNITS] */
    uint32_t block_count; /* 0 without a hidden layer */
} Network;

void ranker_weights_put(FILE *file, const RankerConstants *constants, const Network *network);

/* Opens every released format. The network points into the archive. */
void ranker_weights_view(const Archive *archive, RankerConstants *constants, Network *network);
void ranker_weights_check(const RankerConstants *constants, const Network *network);

#endif
