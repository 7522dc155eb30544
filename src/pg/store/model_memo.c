#include "postgres.h"

#include "pg/store/model.h"
#include "pg/store/model_memo.h"
#include "pg/store/tables.h"

#define FIRST_SWEEP 16

static bool model_exists(const char *name)
{
    TableScan scan;

    tables_scan(&scan, "models", (TableKey){.model = name}, SnapshotSelf);

    bool exists = tables_next(&scan);

    tables_end(&scan);
    return exists;
}

/* Sweeping when the entries have doubled costs a constant time for each. */
static void sweep(ModelMemo *memo)
{
    HASH_SEQ_STATUS entries;

    hash_seq_init(&entries, memo->table);
    for (void *entry; (entry = hash_seq_search(&entries));)
        if (!model_exists(entry)) {
            memo->release(entry);
            (void)hash_search(memo->table, entry, HASH_REMOVE, NULL);
        }
    memo->next_sweep = Max(2 * hash_get_num_entries(memo->table), FIRST_SWEEP);
}

void *model_memo_entry(ModelMemo *memo, const char *model)
{
    if (!memo->table)
        memo->table =
            hash_create(memo->title, FIRST_SWEEP,
                        &(HASHCTL){.keysize = MODEL_NAME_SIZE, .entrysize = memo->entry_size},
                        HASH_ELEM | HASH_STRINGS);

    char *entry = hash_search(memo->table, model, HASH_FIND, NULL);

    if (entry)
        return entry;
    if (hash_get_num_entries(memo->table) >= memo->next_sweep)
        sweep(memo);
    entry = hash_search(memo->table, model, HASH_ENTER, NULL);
    memset(entry + MODEL_NAME_SIZE, 0, memo->entry_size - MODEL_NAME_SIZE);
    return entry;
}
