#include "train/embed/graph/batches.h"

#include "util/host.h"

#define SLICES 64u

typedef struct {
    const Interactions *interactions;
    uint32_t behaviors;
    Folds folds;
    uint32_t *places; /* [SLICES][folds] */
} FoldAssignment;

/* Advances each slice's place in each fold, and writes the edges once there is room. */
static void assign_edges(const FoldAssignment *assignment, Batches *batches)
{
    Shape shape = assignment->interactions->shape;
    uint32_t share = shape.users / SLICES + 1;

#pragma omp parallel for schedule(dynamic)
    for (uint32_t slice = 0; slice < SLICES; slice++) {
        uint32_t *places = assignment->places + (size_t)slice * assignment->folds.count;

        for (uint32_t user = slice * share; user < MIN((slice + 1) * share, shape.users); user++)
            for (uint32_t behavior = 0; behavior < shape.behaviors; behavior++) {
                const Csr *matrix = &assignment->interactions->of[behavior];

                if (!(assignment->behaviors >> behavior & 1))
                    continue;
                for (uint32_t n = matrix->start[user]; n < matrix->start[user + 1]; n++) {
                    uint32_t edge = places[fold_of(assignment->folds, user, matrix->column[n])]++;

                    if (!batches->user)
                        continue;
                    batches->user[edge] = user;
                    batches->item[edge] = shape.users + matrix->column[n];
                    batches->behavior[edge] = (uint8_t)behavior;
                }
            }
    }
}

/* Counts a fold's groups, and writes them too once there is room. */
static uint32_t group_fold(Batches *batches, uint32_t fold)
{
    uint32_t first = batches->fold_edge[fold];
    uint32_t count = 0;

    for (uint32_t edge = first; edge < batches->fold_edge[fold + 1]; edge++) {
        if (edge > first && edge - first < GROUP_SIZE &&
            batches->user[edge] == batches->user[first])
            continue;
        first = edge;
        if (batches->group_user) {
            batches->group_edge[batches->fold_group[fold] + count] = edge;
            batches->group_user[batches->fold_group[fold] + count] = batches->user[edge];
        }
        count++;
    }
    return count;
}

static void form_groups(Batches *batches)
{
#pragma omp parallel for schedule(dynamic)
    for (uint32_t fold = 0; fold < batches->folds; fold++)
        batches->fold_group[fold + 1] = group_fold(batches, fold);
    for (uint32_t fold = 0; fold < batches->folds; fold++)
        batches->fold_group[fold + 1] += batches->fold_group[fold];

    size_t groups = batches->fold_group[batches->folds];

    batches->group_edge = NEW(uint32_t, groups + 1);
    batches->group_user = NEW(uint32_t, groups);
    batches->group_edge[groups] = batches->fold_edge[batches->folds];
#pragma omp parallel for schedule(dynamic)
    for (uint32_t fold = 0; fold < batches->folds; fold++)
        group_fold(batches, fold);
}

Batches batches_build(const Interactions *interactions, uint32_t behaviors, Folds folds)
{
    FoldAssignment assignment = {interactions, behaviors, folds,
                                 NEW(uint32_t, (size_t)SLICES *folds.count)};
    Batches batches = {.folds = folds.count,
                       .fold_edge = NEW(uint32_t, folds.count + 1),
                       .fold_group = NEW(uint32_t, folds.count + 1)};
    uint32_t edges = 0;

    assign_edges(&assignment, &batches);
    for (uint32_t fold = 0; fold < folds.count; fold++) {
        for (uint32_t slice = 0; slice < SLICES; slice++) {
            uint32_t *place = &assignment.places[(size_t)slice * folds.count + fold];
            uint32_t count = *place;

            *place = edges;
            edges += count;
        }
        batches.fold_edge[fold + 1] = edges;
    }
    batches.user = NEW(uint32_t, edges);
    batches.item = NEW(uint32_t, edges);
    batches.behavior = NEW(uint8_t, edges);
    assign_edges(&assignment, &batches);
    host_free(assignment.places);
    form_groups(&batches);
    return batches;
}
