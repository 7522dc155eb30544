/* The embedding retriever: the vectors of the paper's stages, and an index for searching them. */
#ifndef DPT_RETRIEVERS_EMBEDDINGS_STORED_H
#define DPT_RETRIEVERS_EMBEDDINGS_STORED_H

#include "format/vector_index.h"

/* [WEIGH_*] the inner product of the item's vector and a weighted mean of the history's vectors. */
#define EMBEDDING_GROUPS(GROUP) GROUP(affinity, "affinity", ABOUT_ITEM)

#endif
