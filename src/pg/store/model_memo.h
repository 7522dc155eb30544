/* What a connection remembers of each model, such as a plan, until the model is dropped. */
#ifndef DPT_PG_STORE_MODEL_MEMO_H
#define DPT_PG_STORE_MODEL_MEMO_H

#include "utils/hsearch.h"

/* Give the first three, and keep it in a static variable. */
typedef struct {
    const char *title;
    size_t entry_size; /* an entry begins with char[MODEL_NAME_SIZE] */
    void (*release)(void *entry);

    HTAB *table;
    long next_sweep;
} ModelMemo;

/* A new entry is zeroed but for its name. Entries of other models may go. */
void *model_memo_entry(ModelMemo *memo, const char *model);

#endif
