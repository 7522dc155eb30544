/* Lists the items that are worth scoring. Each is blocked in the filter, so none comes twice. */
#ifndef DPT_RANKER_CANDIDATES_H
#define DPT_RANKER_CANDIDATES_H

#include "retrievers/retriever.h"

/* The capacity that a list needs for the candidates of a top k: at most one more than pass. */
uint32_t get_candidate_capacity(const Ranker *ranker, uint32_t k);

/* Whether so few items pass that all are candidates. */
bool candidates_cover_all(const Ranker *ranker, uint32_t k);

/* `history_count` is the number of the user's items that pass the filter. */
QueryClass classify_query(const Ranker *ranker, uint32_t history_count);

typedef struct {
    float fractions[RETRIEVER_COUNT]; /* of each retriever's full search */
} SearchPlan;

/* `history` is the result of gather_history_items. */
SearchPlan plan_search(const Ranker *ranker, const CandidateList *history, SearchWidth width);

/* Adds the candidates of one retriever. A `search_fraction` near 0 skips it. */
void run_retriever(Ranker *ranker, RetrieverId id, float search_fraction, CandidateList *list);

/* Starts a list in `items` with the user's history. */
CandidateList gather_history_items(Ranker *ranker, uint32_t k, Scored *items);

/* Adds the candidates of the other retrievers. It leaves at least k items, or all that pass. */
void gather_remaining_items(Ranker *ranker, const SearchPlan *plan, CandidateList *list);

/* Does both with the full search, or lists every item that passes if those are few. Returns the
 * count. */
uint32_t gather_candidates(Ranker *ranker, uint32_t k, Scored *items);

#endif
