/* Compares a device with the CPU on a small model, before a stage relies on it. */
#ifndef DPT_TRAIN_MAIN_SELF_TEST_STAGE_KERNELS_H
#define DPT_TRAIN_MAIN_SELF_TEST_STAGE_KERNELS_H

#include "device/interface.h"
#include "train/embed/objective.h"

/*
 * Runs each operation and row kernel that the stage uses with these options. A fault of the device
 * raises no error, and gives `false`.
 */
bool verify_stage_kernels(const Device *device, const Options *options, int stage);

/* A stage's objective on the whole history. Free it with objective_free. */
Objective *create_stage_objective(EmbeddingModel *model, const History *history, int stage);

#endif
