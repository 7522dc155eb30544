#include "postgres.h"

#include "utils/memutils.h"

#include "pg/cache/shared_ranker.h"

static MemoryContext context;
static Ranker *ranker;

Ranker *shared_ranker(const RankerModel *model)
{
    if (ranker && ranker_has_capacity(ranker, model)) {
        ranker_set_model(ranker, model);
        return ranker;
    }
    ranker = NULL;
    if (!context)
        context = AllocSetContextCreate(TopMemoryContext, "dpt ranker", ALLOCSET_SMALL_SIZES);
    MemoryContextReset(context);

    MemoryContext caller = MemoryContextSwitchTo(context);

    ranker = ranker_new(model);
    MemoryContextSwitchTo(caller);
    return ranker;
}
