/*
 * What the ranker can know about a user and an item, in groups of eight numbers. A model stores
 * weights under the names of the groups that it uses, and the others count as zero.
 *
 * A group's meaning never changes once it is released. Each retriever lists its groups in its
 * stored.h, as GROUP(identifier, stored name, subject).
 */
#ifndef DPT_FORMAT_FEATURE_GROUPS_H
#define DPT_FORMAT_FEATURE_GROUPS_H

#include "format/limits.h"
#include "retrievers/table.h"
#include "util/simd.h"

typedef enum {
    ABOUT_USER, /* the same for every item */
    ABOUT_ITEM,
    ABOUT_OWN_ITEM, /* zero unless the user has an event on the item */
    SUBJECT_COUNT
} Subject;

#define RETRIEVER_GROUPS(name, Model, GROUPS, GROUP) GROUPS(GROUP)
#define FEATURE_GROUPS(GROUP) RETRIEVERS(RETRIEVER_GROUPS, GROUP)
#define GROUP_NUMBER(name, ...) GROUP_##name,

/* After the named groups comes one for each behavior, about the user's events on the item. */
typedef enum {
    FEATURE_GROUPS(GROUP_NUMBER) GROUP_BEHAVIOR,
    GROUP_COUNT = GROUP_BEHAVIOR + LIMIT_BEHAVIORS
} FeatureGroup;

/* A bit for each group, and at least one to spare. */
typedef unsigned _BitInt((GROUP_COUNT / 64 + 1) * 64) GroupSet;

/* `groups` must not be empty. */
static inline FeatureGroup get_first_group(GroupSet groups)
{
    return (FeatureGroup)__builtin_ctzg(groups);
}

#define GROUP_BIT(group) ((GroupSet)1 << (group))
#define GROUP_SUBJECT(name, stored_name, subject) subject,

static inline Subject group_subject(FeatureGroup group)
{
    static const Subject subjects[] = {FEATURE_GROUPS(GROUP_SUBJECT)};

    return group < GROUP_BEHAVIOR ? subjects[group] : ABOUT_OWN_ITEM;
}

/* Ways to weigh each item of the user's history. Their ages count from the user's newest event. */
enum {
    WEIGH_EVENLY,
    WEIGH_BY_RANK,       /* 1 / (1 + the number of newer events) */
    WEIGH_BY_SHORT_AGE,  /* falls within a short time */
    WEIGH_BY_AGE,        /* falls within a long time */
    WEIGH_BOUGHT,        /* 1 when bought */
    WEIGH_BOUGHT_LATELY, /* the purchase by its rank */
    WEIGH_INTENT,        /* 1 when a behavior that shows intent has no purchase after it */
    WEIGH_BY_COUNT       /* the number of events, each fading over a share of the log */
};

typedef enum {
    CLASS_TARGET,
    CLASS_BROWSING,
    CLASS_INTENT,
    CLASS_OTHER_INTENT,
    CLASS_COUNT
} BehaviorClass;

#endif
