/*
 * What a refresh reads: all rows from shortly before the end of the trained log on. They replace
 * the trained events of those times, so a row among them that came late or was deleted is right.
 */
#ifndef DPT_PG_SOURCE_RECENT_H
#define DPT_PG_SOURCE_RECENT_H

#include "pg/source/event_log.h"

typedef struct {
    EventLog log; /* its names are the trained ones, followed by the new ids */
    KeptTimes kept;
} RecentEvents;

/*
 * The query has the options of the training, and the history is the trained one. `active` are the
 * names of the version being refreshed. The result may point into the trained names.
 */
RecentEvents recent_read(EventQuery query, const Names *trained, const History *history,
                         const Names *active);

#endif
