/* The options that say how a source is read. The trainer never sees them. */
#ifndef DPT_PG_SOURCE_SOURCE_OPTIONS_H
#define DPT_PG_SOURCE_SOURCE_OPTIONS_H

#include "pg/source/source.h"

typedef enum {
    LIVE_AUTO,
    LIVE_ON,
    LIVE_OFF
} LiveMode;

bool is_source_option(const char *name);

/* Fails unless all of them are valid. */
void source_options_check(const Jsonb *options);

LiveMode option_live(const Jsonb *options);

/* The labels to train on, or NIL for all. */
List *option_behaviors(const Jsonb *options);

/* An option that lists names. An empty list differs from none, which leaves the choice to dpt. */
typedef struct {
    bool given;
    List *names;
} NameList;

NameList option_rejections(const Jsonb *options);
NameList option_no_interest(const Jsonb *options);
NameList option_tenant_settings(const Jsonb *options);

typedef struct {
    double length;    /* 0: no window */
    bool is_interval; /* in seconds; a number is in the unit of the column */
} WindowLength;

/* Fails if the source has no time to apply it to. */
WindowLength option_window(const Jsonb *options, const Source *source);

#endif
