/* Notices a test whose purchases were in training. */
#ifndef DPT_PG_SOURCE_OVERLAP_H
#define DPT_PG_SOURCE_OVERLAP_H

#include "pg/source/event_log.h"

/* Warns of them. The names and the history are those of the version under test. */
void overlap_warn(const EventLog *test, const Names *names, const History *history);

#endif
