/* Puts the events that a refresh has read behind those that it keeps of the trained history. */
#ifndef DPT_TRAIN_DATA_HISTORY_JOIN_H
#define DPT_TRAIN_DATA_HISTORY_JOIN_H

#include "format/history.h"

/* The newer history has the shape of the result, and no event before the end of the range. */
History history_join(const History *older, KeptTimes kept, const History *newer);

#endif
