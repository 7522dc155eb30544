/*
 * Candidates and features from a VectorIndex. `queries` holds eight query vectors side by side: it
 * has one Float8 for each column of the items' vectors.
 */
#ifndef DPT_RETRIEVERS_EMBEDDINGS_VECTOR_SEARCH_H
#define DPT_RETRIEVERS_EMBEDDINGS_VECTOR_SEARCH_H

#include "retrievers/retriever.h"

uint32_t get_max_vector_candidates(const Ranker *ranker, uint32_t k);

/* Adds the items with the highest inner products with the weighted sum of the queries. */
void retrieve_nearest_items(Ranker *ranker, const VectorIndex *index, const Float8 *queries,
                            const Float8 *query_weights, CandidateList *list);

/* For a retriever's open_batch. compute_inner_products prefetches the later rows itself. */
void prefetch_first_vectors(const Ranker *ranker, const Vectors *vectors);

/* Sets products[n] to the eight inner products of the batch's row `first + n`. */
void compute_inner_products(const Ranker *ranker, const Vectors *vectors, const Float8 *queries,
                            uint32_t first, uint32_t count, Float8 *products);

/* The inner product of two items. */
float compute_affinity(const Vectors *vectors, uint32_t first, uint32_t second);

/* For a retriever's estimate_influence. */
void estimate_vector_influence(const Ranker *ranker, const Vectors *vectors, uint32_t item,
                               Influence *influences);

#endif
