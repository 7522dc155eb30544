#include "postgres.h"

#include "utils/memutils.h"

#include "pg/catalog/query.h"

typedef struct {
    DestReceiver base;
    const RowQuery *query;
    MemoryContext scratch;
} RowReceiver;

static bool receive_row(TupleTableSlot *slot, DestReceiver *self)
{
    const RowReceiver *receiver = (RowReceiver *)self;

    slot_getallattrs(slot);

    MemoryContext executor = MemoryContextSwitchTo(receiver->scratch);

    receiver->query->take_row(receiver->query->state, slot->tts_values, slot->tts_isnull);
    MemoryContextSwitchTo(executor);
    MemoryContextReset(receiver->scratch);
    return true;
}

void row_query_run(const RowQuery *query)
{
    RowReceiver receiver = {*None_Receiver, query, NULL};
    SPIExecuteOptions options = {
        .params = query->parameters, .read_only = query->as_of_query, .dest = &receiver.base};

    receiver.base.receiveSlot = receive_row;
    SPI_connect();
    receiver.scratch =
        AllocSetContextCreate(CurrentMemoryContext, "dpt row", ALLOCSET_DEFAULT_SIZES);

    int status = query->plan ? SPI_execute_plan_extended(query->plan, &options)
                             : SPI_execute_extended(query->sql, &options);

    if (status < 0)
        elog(ERROR, "could not read the catalog: %s", SPI_result_code_string(status));
    SPI_finish();
}
