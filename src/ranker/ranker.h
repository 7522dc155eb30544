/*
 * Ranking with a trained model. Serving, evaluation and the trainer's replay all score through this
 * interface. It uses no threads and no BLAS, since it runs inside PostgreSQL backends.
 */
#ifndef DPT_RANKER_RANKER_H
#define DPT_RANKER_RANKER_H

#include "format/ranker_model.h"
#include "format/user_attributes.h"
#include "ranker/list_rules.h"

#define NO_USER UINT32_MAX

/* The state of one thread: a model, and scratch space for one query at a time. */
typedef struct Ranker Ranker;

typedef struct {
    const uint32_t *items; /* in any order; may repeat */
    size_t count;
} ItemList;

/* Which items of the user's history a list excludes. */
typedef struct {
    uint32_t behaviors;   /* bit b excludes the items that have an event of behavior b */
    bool undue_purchases; /* excludes the purchased items, unless they could be due again */
} Exclusion;

typedef struct {
    const ItemList *among; /* nullptr: every item */
    ItemList exclude;
    ItemList hidden; /* known items that events of untrained behaviors exclude for this user */
    Exclusion exclusion;
    const uint32_t *among_behaviors; /* only items with such events pass; nullptr: every item */
    ItemList also_touched;   /* known items that among_behaviors keeps for untrained behaviors */
    const uint64_t *allowed; /* a bitset; nullptr: every item */
    const ColumnIndex *variants; /* items with one value are variants of a product; or nullptr */
    ListRules rules;
} Restrictions;

typedef struct {
    uint32_t user; /* the user's number in the model, or NO_USER */
    uint32_t count;
    const Event *events; /* [count] stored or live, in the order of events_sort */
    ItemList basket;     /* distinct items of the model, which the user is about to order */
    AttributeRow attributes;
    double time;
    bool has_time;          /* otherwise the list is for the end of the model's history */
    bool is_exclusion_only; /* the events exclude items, but the scores are an anonymous user's */
} UserContext;

/* The context from which scores are computed. */
static inline UserContext get_scoring_context(const UserContext *context)
{
    if (!context->is_exclusion_only)
        return *context;
    return (UserContext){.user = NO_USER,
                         .basket = context->basket,
                         .has_time = context->has_time,
                         .time = context->time};
}

static inline UserContext get_user_context(const History *history, uint32_t user)
{
    EventSpan span = get_user_events(history, user);

    return (UserContext){.user = user, .events = span.events, .count = span.count};
}

typedef struct {
    uint32_t item;
    float score;
    const char *reason; /* "history", "similar" or "popular" */
} Ranked;

typedef struct {
    uint32_t event; /* an index into the context's events */
    float gain;     /* how much the score falls without the event */
} Evidence;

/* The model must have passed ranker_model_check. */
Ranker *ranker_new(const RankerModel *model);
void ranker_free(Ranker *ranker);

/* Whether the ranker's scratch space is large enough for ranker_set_model. */
bool ranker_has_capacity(const Ranker *ranker, const RankerModel *model);
void ranker_set_model(Ranker *ranker, const RankerModel *model);

/*
 * These write at most k entries to `top`, best first, and return the count. ranker_similar lists
 * alternatives to `item`, and its second form also excludes what the context's user rejected.
 */
uint32_t ranker_recommend(Ranker *ranker, const UserContext *context,
                          const Restrictions *restrictions, uint32_t k, Ranked *top);
uint32_t ranker_similar(Ranker *ranker, uint32_t item, const Restrictions *restrictions, uint32_t k,
                        Ranked *top);
uint32_t ranker_similar_unless_rejected(Ranker *ranker, uint32_t item, const UserContext *context,
                                        const Restrictions *restrictions, uint32_t k, Ranked *top);

/*
 * Writes the k events that raise the item's score most, and returns the count. The bitset `citable`
 * limits them to events on its items, unless it is nullptr.
 */
uint32_t ranker_explain(Ranker *ranker, const UserContext *context, uint32_t item,
                        const uint64_t *citable, uint32_t k, Evidence *top);

#endif
