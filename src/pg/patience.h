/* Short waits that stay cancellable. */
#ifndef DPT_PG_PATIENCE_H
#define DPT_PG_PATIENCE_H

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "util/clock.h"

/* Ends early when the latch is set. */
static inline void nap(long milliseconds)
{
    (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
                    PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
}

typedef struct {
    double until;
} Patience;

static inline Patience patience_for(double seconds)
{
    return (Patience){clock_seconds() + seconds};
}

/* Waits a moment, and returns whether to try again. */
static inline bool patience_wait(Patience patience)
{
    nap(5);
    return clock_seconds() < patience.until;
}

#endif
