/* A summary of a user's newest events, which is built once for each query. */
#ifndef DPT_RANKER_PROFILE_H
#define DPT_RANKER_PROFILE_H

#include "ranker/ranker.h"
#include "util/top.h"

/*
 * These limits bound the cost of a query. They apply in addition to
 * RankerConstants.max_history_events, which limits the other events. Stored models depend on them,
 * so a different value must become a member of RankerConstants.
 */
constexpr uint32_t MAX_NOISY_EVENTS = 128;       /* of behaviors that screening found to be noise */
constexpr uint32_t MAX_NO_INTEREST_EVENTS = 256; /* of behaviors that show no interest */
constexpr uint32_t MAX_SEARCHED_EVENTS = 16384;  /* older events are not read */
constexpr uint32_t MAX_BASKET_EVENTS = 64;

constexpr uint32_t MAX_PROFILE_EVENTS =
    LIMIT_HISTORY_EVENTS + MAX_NOISY_EVENTS + MAX_NO_INTEREST_EVENTS + MAX_BASKET_EVENTS;

/* The user's events of one behavior on one item. */
typedef struct {
    Float8 sums;   /* [EVENTS_*] */
    uint16_t next; /* the index of the item's next record plus one, or 0 */
    uint8_t behavior;
} BehaviorRecord;

/* The distance from an event to the query, in four units. */
typedef struct {
    float age;    /* in multiples of RankerConstants.short_time_scale */
    float events; /* the number of newer events */
    float sessions;
    float orders;
} Distance;

/* The summary of the user's events on one item. */
typedef struct {
    Float8 weights;     /* [WEIGH_*] */
    Float8 classes;     /* [BehaviorClass] event counts, and then the same weighted by age */
    Float8 by_behavior; /* [behavior_feature_index] the weight of each behavior's newest event */
    Distance newest, oldest;
    Distance newest_purchase, oldest_purchase;
    float decayed_counts[3]; /* event counts with a fast, a medium and a slow decay by session */
    float orders;            /* the number of purchases of the item */
    uint32_t item;
    uint32_t behaviors; /* a bit for each behavior that has a record */
    uint16_t record;    /* the index of the first record plus one */
} HistoryItem;

typedef struct {
    Float8 weight_sums; /* [WEIGH_*] over the history */

    /* Newest first. The items from `count` on have only events that show no interest. */
    HistoryItem items[MAX_PROFILE_EVENTS];
    uint32_t count;
    uint32_t count_with_ignored;
    BehaviorRecord records[MAX_PROFILE_EVENTS];
    uint32_t record_count;
    Distance newest, oldest, newest_purchase;
    float repeats; /* the number of purchases of items that the user had bought before */
    float purchases;
    uint32_t basket_count;
} Profile;

/*
 * Writes the indexes of the context's events that affect the scores, newest first, and returns
 * their count. `extra_count` raises each limit, to include the events that would replace omitted
 * ones.
 */
uint32_t select_recent_events(const RankerConstants *constants, const UserContext *context,
                              uint32_t extra_count, uint32_t *indexes);

/* `slots` is scratch space with an entry for each item. It is zero before and after the call. */
void build_profile(Profile *profile, const RankerModel *model, const UserContext *context,
                   uint16_t *slots);

#endif
