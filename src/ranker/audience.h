/* The users most likely to buy an item. Here the `item` of a Scored is a user. */
#ifndef DPT_RANKER_AUDIENCE_H
#define DPT_RANKER_AUDIENCE_H

#include "ranker/features.h"

typedef struct {
    uint32_t item;
    Exclusion exclusion;         /* leaves out the users whose lists would leave out the item */
    double time;                 /* that the audience is for */
    const ColumnIndex *variants; /* as in Restrictions */
} AudienceRequest;

/* What RankerConstants.calibration weighs, for the user of the ranker's batch. */
void audience_user_features(const Ranker *ranker, const UserContext *context,
                            Float8 features[CALIBRATED_GROUPS]);

/*
 * The item's score in the user's list, plus the calibration. False for a user who has no events or
 * is left out.
 */
bool audience_score(Ranker *ranker, const AudienceRequest *request, const UserContext *context,
                    float *score);

/* Fills at most k entries, best first. They are fewer only when no more users are eligible. */
uint32_t audience_search(Ranker *ranker, const AudienceRequest *request, const History *history,
                         uint32_t k, Scored *top);

#endif
