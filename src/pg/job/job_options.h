/* Options as JSON. A few are the extension's own; protocol/options.h has the trainer's. */
#ifndef DPT_PG_JOB_JOB_OPTIONS_H
#define DPT_PG_JOB_JOB_OPTIONS_H

#include "utils/jsonb.h"

#include "fmgr.h"
#include "nodes/pg_list.h"

#include "pg/store/version.h"

typedef enum {
    ACTIVATE_AUTO, /* unless the gate objects */
    ACTIVATE_ALWAYS,
    ACTIVATE_NEVER
} Activation;

/* Fails unless the argument is an object of valid options. NULL means none. */
Jsonb *options_argument(FunctionCallInfo fcinfo, int position);

/* The later wins. */
Jsonb *options_merge(const Jsonb *earlier, const Jsonb *later);

/*
 * Adds what the preset chooses for a log of `event_count` events, so that a version does not depend
 * on a later release's presets. A NOTICE gives the values if budget_events has lowered any.
 */
Jsonb *options_resolve(const Jsonb *options, size_t event_count);

/* What a later run inherits: "live" belongs to the model, and "activate" to one version. */
Jsonb *options_inherited(const Version *base, const Jsonb *used);

/* Fails when `changes` would alter what the stages before this one have used. */
void options_check_changes(const Jsonb *used, const Jsonb *changes, int stage);

char *options_text(const Jsonb *options);

/* The trainer's "name=value" arguments. */
List *options_for_trainer(const Jsonb *options, int max_threads);

Activation option_activation(const Jsonb *options);

#endif
