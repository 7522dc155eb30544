#include "postgres.h"

#include "miscadmin.h"

#include "pg/job/budget.h"
#include "pg/job/run_table.h"
#include "pg/source/sandbox.h"

/* Nonzero while the error of budget_require unwinds to budget_try. */
static size_t refused_bytes;

bool budget_reserve(size_t bytes, size_t limit)
{
    const RunTable *table = run_table_lock();
    Run *own = run_table_own();
    size_t reserved_bytes = 0;

    for (const Run *run = table->runs; run < table->runs + table->count; run++)
        if (run != own)
            reserved_bytes += run->memory;

    /* A run that is too large by itself learns so from whoever allocates. */
    bool is_granted = limit == 0 || reserved_bytes == 0 || bytes <= own->memory ||
                      reserved_bytes + bytes <= limit;

    if (is_granted)
        own->memory = Max(own->memory, bytes);
    run_table_unlock();
    return is_granted;
}

void budget_require(size_t bytes, size_t limit)
{
    if (budget_reserve(bytes, limit))
        return;
    refused_bytes = bytes;
    ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
            errmsg("other runs have reserved the memory of dpt.memory_limit"));
}

size_t budget_try(void (*body)(void *), void *argument)
{
    refused_bytes = 0;

    ErrorData *error = run_in_subtransaction(body, argument);

    if (error && (refused_bytes == 0 || error->sqlerrcode != ERRCODE_OUT_OF_MEMORY))
        ReThrowError(error);
    return refused_bytes;
}

void budget_release(void)
{
    run_table_lock();
    run_table_own()->memory = 0;
    run_table_unlock();
}
