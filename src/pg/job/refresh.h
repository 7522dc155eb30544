/*
 * The steps of a run that refreshes the active version. It always starts from the trained version
 * behind that one, so its result depends on the training and the source alone.
 */
#ifndef DPT_PG_JOB_REFRESH_H
#define DPT_PG_JOB_REFRESH_H

#include "pg/job/job.h"

/* Makes the job a refresh of its model's active version, or fails if that needs a training. */
void refresh_choose_base(Job *job);

/* Puts the trained parts, the recent events, the catalog and the ids into the job's directory. */
void refresh_gather_input(Job *job);

/* Needs no transaction. Returns false when the active version is up to date. */
bool refresh_run_steps(Job *job);

#endif
