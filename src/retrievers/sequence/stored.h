/* The sequence retriever: an encoder of a user's newest events, and the item vectors that it
 * scores. */
#ifndef DPT_RETRIEVERS_SEQUENCE_STORED_H
#define DPT_RETRIEVERS_SEQUENCE_STORED_H

#include "format/vector_index.h"

/* [SEQUENCE_*] the inner products of the item's vector with eight queries. */
#define SEQUENCE_GROUPS(GROUP) GROUP(sequence_scores, "sequence_scores", ABOUT_ITEM)

#define SEQUENCE_VECTORS_ARRAY "sequence.vectors"

/* The features 0 to 3 are the encoder's queries for each PREDICT_*. That of the basket needs one.
 */
enum {
    SEQUENCE_NEXT_IN_SESSION =
        4,              /* PREDICT_NEXT_EVENT, which fades after the user's newest event */
    SEQUENCE_FIRST_MEAN /* the encoder's last three means */
};

/* All members are zero in a model without an encoder. */
typedef struct {
    const float *parameters; /* as in get_encoder_layout */
    VectorIndex index;       /* of unit vectors, without users */
} SequenceModel;

#endif
