/* Training with wait => false. */
#ifndef DPT_PG_JOB_BACKGROUND_H
#define DPT_PG_JOB_BACKGROUND_H

#include "pg/job/job.h"

/* Queues the job, which starts once the caller has committed and its turn has come. */
void job_run_in_background(const Job *job);

#endif
