/* What behaviors mean: which is the target, and which show that the user did not want the item. */
#ifndef DPT_PG_SOURCE_MEANINGS_H
#define DPT_PG_SOURCE_MEANINGS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "format/names.h"

/* What the rows of a source without a behavior column are called. */
#define DEFAULT_TARGET "buy"

/* The bits of the behaviors that have a usual name for a purchase. */
uint32 meanings_usual_targets(const Names *names);

/* Sets the negative behaviors of names that have their target, by the options or by usual names. */
void meanings_choose_negative(Names *names, const Jsonb *options);

/* For a label that training did not see. */
bool meanings_is_rejection(const Names *names, const char *label);

/* All labels that mean a rejection, whether training saw them or not. */
List *meanings_rejection_labels(const Names *names);

#endif
