/*
 * The table of retrievers. A retriever is one source of evidence, and has one directory:
 *
 *   stored.h   its feature groups and its part of the model; stored.c defines NAME_format
 *   serve.c    defines NAME_retriever, the serving half (retrievers/retriever.h)
 *   train/     defines NAME_trainer, the training half (train/ranker/retriever_trainer.h)
 */
#ifndef DPT_RETRIEVERS_TABLE_H
#define DPT_RETRIEVERS_TABLE_H

#include "retrievers/embeddings/stored.h"
#include "retrievers/history/stored.h"
#include "retrievers/links/stored.h"
#include "retrievers/neighbors/stored.h"
#include "retrievers/popularity/stored.h"
#include "retrievers/segments/stored.h"
#include "retrievers/sequence/stored.h"
#include "retrievers/tokens/stored.h"

/*
 * Each row has the name, the type of the member `name` of RankerModel, and the feature groups.
 * Candidates are retrieved from the first row to the last. Training runs from the last row to the
 * first, so a retriever may read the parts of later rows.
 */
#define RETRIEVERS(ROW, ...)                                                                       \
    ROW(history, HistoryModel, HISTORY_GROUPS, __VA_ARGS__)                                        \
    ROW(links, LinkModel, LINK_GROUPS, __VA_ARGS__)                                                \
    ROW(neighbors, NeighborGraph, NEIGHBOR_GROUPS, __VA_ARGS__)                                    \
    ROW(embeddings, VectorIndex, EMBEDDING_GROUPS, __VA_ARGS__)                                    \
    ROW(sequence, SequenceModel, SEQUENCE_GROUPS, __VA_ARGS__)                                     \
    ROW(tokens, TokenIndex, TOKEN_GROUPS, __VA_ARGS__)                                             \
    ROW(popularity, PopularityModel, POPULARITY_GROUPS, __VA_ARGS__)                               \
    ROW(segments, SegmentModel, SEGMENT_GROUPS, __VA_ARGS__)

#define RETRIEVER_ID(name, ...) RETRIEVER_##name,

typedef enum {
    RETRIEVERS(RETRIEVER_ID) RETRIEVER_COUNT
} RetrieverId;

/* Defines `array`, with a pointer to each retriever's object NAME_SUFFIX of the given type. */
#define DEFINE_RETRIEVER_ARRAY(Type, array, suffix)                                                \
    RETRIEVERS(DECLARE_RETRIEVER_OBJECT, Type, suffix)                                             \
    const Type *const array[RETRIEVER_COUNT] = {RETRIEVERS(RETRIEVER_OBJECT_ADDRESS, suffix)}
#define DECLARE_RETRIEVER_OBJECT(name, Model, GROUPS, Type, suffix)                                \
    extern const Type name##_##suffix;
#define RETRIEVER_OBJECT_ADDRESS(name, Model, GROUPS, suffix) &name##_##suffix,

#endif
