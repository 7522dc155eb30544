/* One ranker's scratch space serves all the models of a connection. */
#ifndef DPT_PG_CACHE_SHARED_RANKER_H
#define DPT_PG_CACHE_SHARED_RANKER_H

#include "ranker/ranker.h"

/* Valid until the next call, so get it after anything that may run the user's SQL. */
Ranker *shared_ranker(const RankerModel *model);

#endif
