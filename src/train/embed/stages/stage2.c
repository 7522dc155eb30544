/* Stage 2 retunes the readout on the denoised graph G′. */
#include "train/embed/initialization.h"
#include "train/embed/stages/run.h"

void retune_readout(StageRun *run)
{
    run_resume(run, run->job->stage1);
    initialize_readout(&run->model);
    run_tune(run, 2, retuning_new);
    run_save(run);
}
