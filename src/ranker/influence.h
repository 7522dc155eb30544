/* Estimates which of a user's events raise an item's score, so that few need an exact look. */
#ifndef DPT_RANKER_INFLUENCE_H
#define DPT_RANKER_INFLUENCE_H

#include "ranker/scoring.h"

/*
 * The ranker must be visiting the user, whose `events` come newest first. Sets estimates[n] to the
 * place n and a number that is larger for an event whose loss is likely to cost the item more.
 */
void estimate_event_influences(Ranker *ranker, uint32_t item, const Event *events, uint32_t count,
                               Scored *estimates);

#endif
