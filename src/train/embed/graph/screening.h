/* The evidence about noise that the decoder cannot see. */
#ifndef DPT_TRAIN_EMBED_GRAPH_SCREENING_H
#define DPT_TRAIN_EMBED_GRAPH_SCREENING_H

#include "format/history.h"

/*
 * A bit for each behavior whose items are hardly closer to the user's purchases, or to one another,
 * than to a stranger's. Such events can drown the structure that the decoder would judge them by.
 * In doubt, a behavior passes.
 */
uint32_t noisy_behaviors(const History *history);

/*
 * Overrules probability [events]: 0 for a noisy behavior, and otherwise 1 where `evidence` shows
 * the user with the same item under another behavior too, as chance hardly ever does.
 */
void screen_edges(const History *history, const History *evidence, uint32_t noisy,
                  float *probability);

#endif
