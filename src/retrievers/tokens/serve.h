/* The state of the token retriever, which dpt_similar reads too. */
#ifndef DPT_RETRIEVERS_TOKENS_SERVE_H
#define DPT_RETRIEVERS_TOKENS_SERVE_H

#include "retrievers/retriever.h"

/* A query reads so many tokens of the newest items. It decides the scores of stored models. */
constexpr uint32_t MAX_QUERY_TOKENS = 2048;

/* Scales a typical cosine to where the logarithm starts to bend. */
constexpr float COSINE_GAIN = 16;

/* A token of the user's items. */
typedef struct {
    Float8 weights; /* [WEIGH_*] over all tokens, each index forms a vector of unit length */
    uint32_t token;
    uint8_t rarity_index;
    uint8_t column_index;
} QueryToken;

typedef struct {
    Float8 cosine;    /* [WEIGH_*] */
    Float8 by_rarity; /* the cosine under WEIGH_BY_COUNT, split by how many items have the token */
    Float8 by_column; /* the same, split by the token's column */
} TokenSums;

typedef struct {
    TokenSums sums[SCORE_BATCH]; /* by row; set only if the query has tokens */
    QueryToken tokens[MAX_QUERY_TOKENS];
    uint32_t token_count;
} TokenState;

static inline TokenState *get_token_state(const Ranker *ranker)
{
    return ranker->states[RETRIEVER_tokens];
}

#endif
