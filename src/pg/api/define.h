/* Creating a model's definition. */
#ifndef DPT_PG_API_DEFINE_H
#define DPT_PG_API_DEFINE_H

#include "pg/store/model.h"

/* Locks the model for training. One that is undefined is defined on the table of its name. */
Model *model_open_for_training(const char *name);

/* Fails unless the relation is a table or a view of some kind. */
void require_table(Oid relation);

#endif
