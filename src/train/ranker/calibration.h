/*
 * Makes scores compare across users. Fitting leaves them free by a constant for each user, which
 * changes no list. An audience needs that constant: how ready the user is to buy anything.
 */
#ifndef DPT_TRAIN_RANKER_CALIBRATION_H
#define DPT_TRAIN_RANKER_CALIBRATION_H

#include "train/ranker/queries.h"

/*
 * Finds weights under which equal scores mean equal chances of a purchase in the period.
 * The index is that of the period's cut, with the final network. At most `users` are sampled.
 */
void calibrate(const RankerModel *index, const Period *period, uint32_t users,
               Float8 weights[CALIBRATED_GROUPS]);

#endif
