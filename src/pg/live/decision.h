/* Whether a model's source can be read live, decided anew at each call. */
#ifndef DPT_PG_LIVE_DECISION_H
#define DPT_PG_LIVE_DECISION_H

#include "pg/live/plan.h"
#include "pg/source/source_options.h"

/* What a backend remembers of a model's source. */
typedef struct {
    char model[MODEL_NAME_SIZE];
    TransactionId row_xmin;
    ItemPointerData row_place;
    Oid owner;
    Source source; /* its column names are not kept */
    LivePlan plan;
    bool warned;
} Remembered;

typedef struct {
    const Model *model;
    LiveMode mode;

    Remembered *remembered;
    Source source;
    const Problem *problem;
    const char *why_not; /* NULL: the source is locked, and the plan is ready */
} Decision;

/* For a lookup. Returns whether it is live, and reports a problem with the source. */
bool live_decide(Decision *decision);

/* NULL when the model is live. */
const char *live_why_not(const Model *model);

/* Says in a NOTICE which index would turn live events on. */
void live_advise(const Model *model, const Jsonb *options);

#endif
