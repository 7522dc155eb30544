/* Small generated histories and models, for the tests of training. */
#ifndef DPT_TEST_TOY_H
#define DPT_TEST_TOY_H

#include "train/embed/objective.h"
#include "train/ranker/publish.h"

#define TOY_TASTES 4

/*
 * Users and items share a taste when their numbers are equal modulo TOY_TASTES, and most events
 * follow it. Low item numbers are hubs. The last user and the last item have no events.
 */
History toy_history(Shape shape, uint32_t events_per_user, uint64_t seed);

/* From "name=value" pairs with blanks between them. */
Options toy_options(const char *settings);
Options parse_options_for_log(const char *settings, size_t event_count);

/* Started, and then moved at random, so that no gradient vanishes by symmetry. */
EmbeddingModel toy_model(const Device *device, const Options *options, const History *history);

/* Between them, the cases reach every form of every objective. */
typedef struct {
    int stage;
    const char *settings;
} ToyCase;

extern const ToyCase toy_cases[];
extern const size_t toy_case_count;

Objective *toy_objective(EmbeddingModel *model, const History *history, int stage);

/* A copy that does not round to bfloat16, which would drown the differences that check a gradient.
 */
Device get_exact_device(const Device *device);

/* ‖actual − expected‖ / ‖expected‖, and 0 if both are zero. */
double relative_error(const float *actual, const float *expected, size_t count);

/* An archive in memory. Write to `file` between the first two calls. */
typedef struct {
    FILE *file;
    char *data;
    size_t size;
    Archive archive;
} ToyPart;

void toy_part_begin(ToyPart *part);
void toy_part_end(ToyPart *part);
void toy_part_free(ToyPart *part);

/* The steps "ranker" and "index". */
void toy_publish(ToyPart *part, const Trained *trained, Backtests *backtests);

/* For the checked model of a part. */
Ranker *toy_ranker(const Archive *part, const History *history);

/* Runs every step of a training, and leaves graphs, stage1, stage2 and stage3. */
void toy_train(const Device *device, const Options *options, const History *history,
               ToyPart parts[4]);

#endif
