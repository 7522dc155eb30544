/* A query as the network's features: some of its purchases beside a sample of the other items. */
#ifndef DPT_TRAIN_RANKER_EXAMPLES_H
#define DPT_TRAIN_RANKER_EXAMPLES_H

#include "ranker/scoring.h"
#include "train/ranker/queries.h"

/* The sets of items that a shop asks for. One network learns to rank within each. */
typedef enum {
    TASK_ANY,
    TASK_UNBOUGHT,
    TASK_UNTOUCHED,
    TASK_NEW, /* items without any event */
    TASK_COUNT
} Task;

/* A feature is kept as a whole number of these. */
#define FEATURE_STEP 0x1p-10f

typedef int16_t Int16x8 __attribute__((vector_size(2 * SIMD_WIDTH), aligned(2)));

typedef struct {
    uint64_t present; /* a bit for each row that has values */
    FeatureGroup group;
} ExampleColumn;

typedef struct {
    uint32_t rows;              /* 0 if no purchase of the query can be listed */
    uint32_t positives;         /* the first rows */
    float offsets[COLUMN_ROWS]; /* the logarithm of how many items a row stands for */
    float weights[COLUMN_ROWS]; /* how many purchases a positive stands for */
    uint64_t task_rows[TASK_COUNT];
    float task_weights[TASK_COUNT]; /* 1 over the gain of a perfect list */

    /* Those about the user come first, with one row. The values follow one another in this order.
     */
    ExampleColumn *columns;
    uint32_t column_count;
    Int16x8 *values;
} Example;

/* Builds one example for each query. `model->network` selects the hard negatives. */
void build_examples(const RankerModel *model, const Period *period, const ReplayQuery *queries,
                    uint32_t count, Example *examples);
void free_examples(Example *examples, uint32_t count);

/* About the most that one takes. */
#define EXAMPLE_BYTES (sizeof(Example) + sizeof(Int16x8[COLUMN_ROWS][GROUP_BEHAVIOR - 6]))

#endif
