/* The training half of a retriever, which builds its part of a RankerModel. */
#ifndef DPT_TRAIN_RANKER_RETRIEVER_TRAINER_H
#define DPT_TRAIN_RANKER_RETRIEVER_TRAINER_H

#include "train/ranker/index.h"

typedef struct {
    const IndexSource *source;
    double cutoff_time;     /* no later event may reach the model */
    const History *history; /* the informative events of regular users, up to cutoff_time */
} TrainingInput;

/* Any function may be nullptr. */
typedef struct {
    /*
     * For what a training carries from one cutoff to the next, in `source->states`. The step
     * "ranker" writes it to a checkpoint, and the step "index" reads it. Otherwise `checkpoint` is
     * nullptr.
     */
    void *(*open_state)(const IndexSource *source, const Archive *checkpoint);
    void (*close_state)(void *state, FILE *checkpoint);

    /* Sets the part, which is zero. The parts of later rows of the table are set already. */
    void (*fit)(const TrainingInput *input, RankerModel *model);

    /*
     * Replaces `fit` in a refresh. It keeps the rows of `update->trained` that hardly changed,
     * because the refreshed version stores only those that differ.
     */
    void (*update)(const TrainingInput *input, const IndexUpdate *update, RankerModel *model);

    /* Rebuilds what depends on `model->network`. `update` is nullptr unless it is a refresh. */
    void (*apply_network)(const IndexUpdate *update, RankerModel *model);

    void (*free)(RankerModel *model);
} RetrieverTrainer;

#endif
