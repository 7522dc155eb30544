/* A training finds no neighbors. A refresh keeps those of a version that has them. */
#include "train/ranker/retriever_trainer.h"
#include "util/copy.h"

static void update_part(const TrainingInput *, const IndexUpdate *update, RankerModel *model)
{
    const RankerModel *trained = &update->trained;

    if (trained->neighbors.of_user)
        model->neighbors.of_user =
            copy_padded_array(trained->neighbors.of_user, trained->shape.users, model->shape.users,
                              sizeof(Neighbors));
}

static void free_part(RankerModel *model)
{
    host_free(model->neighbors.of_user);
}

const RetrieverTrainer neighbors_trainer = {.update = update_part, .free = free_part};
