#include "retrievers/tokens/serve.h"

#include <string.h>

#include "retrievers/row_features.h"

/* A search reads the items of this many tokens. More find little that these miss. */
constexpr uint32_t SEARCHED_TOKENS = 48;
/* More finds closer matches among the items of common tokens, and takes longer. */
constexpr double POSTINGS_PER_CANDIDATE = 32;

/* The tokens of each index have about 2.8 times as many items as those of the index before. */
static uint8_t get_rarity_index(uint32_t item_count)
{
    int doubling_count = 31 - __builtin_clz(item_count | 2);

    return (uint8_t)MIN((doubling_count - 1) * 2 / 3, SIMD_WIDTH - 1);
}

SIMD_INLINE void collect_tokens_simd(const Profile *profile, const TokenIndex *index,
                                     uint16_t *slots, TokenState *state)
{
    const Csr *rows = &index->of_item;
    uint32_t count = 0;
    uint32_t read_count = 0;
    Float8 squares = {};

    for (const HistoryItem *item = profile->items; item < profile->items + profile->count; item++)
        for (uint32_t n = rows->start[item->item];
             n < rows->start[item->item + 1] && read_count < MAX_QUERY_TOKENS; n++, read_count++) {
            uint32_t token = rows->column[n];

            if (slots[token] == 0) {
                state->tokens[count] =
                    (QueryToken){.token = token,
                                 .rarity_index = get_rarity_index(csr_degree(&index->items, token)),
                                 .column_index = index->column[token] % SIMD_WIDTH};
                slots[token] = (uint16_t)++count;
            }
            state->tokens[slots[token] - 1].weights += item->weights * rows->weight[n];
        }
    for (uint32_t n = 0; n < count; n++) {
        squares += state->tokens[n].weights * state->tokens[n].weights;
        slots[state->tokens[n].token] = 0;
    }
    apply_inverse_sqrt(&squares);
    for (uint32_t n = 0; n < count; n++)
        state->tokens[n].weights *= squares;
    state->token_count = count;
}

SIMD_DISPATCH(collect_tokens,
              (const Profile *profile, const TokenIndex *index, uint16_t *slots, TokenState *state),
              (profile, index, slots, state))

static void prepare_query(Ranker *ranker, const UserContext *)
{
    TokenState *state = get_token_state(ranker);

    state->token_count = 0;
    if (ranker->model.tokens.column)
        collect_tokens(&ranker->profile, &ranker->model.tokens, ranker->token_slots, state);
}

static uint32_t get_max_candidates(const Ranker *ranker, uint32_t k)
{
    return get_token_state(ranker)->token_count > 0 ? 60 + 2 * k : 0;
}

/* Sums the scores of about `scan_budget` items of the heaviest tokens, and returns their count. */
static uint32_t scan_postings(Ranker *ranker, uint32_t scan_budget, Scored *sums)
{
    const TokenState *state = get_token_state(ranker);
    const Csr *items = &ranker->model.tokens.items;
    uint16_t *slots = ranker->slots;
    Scored tokens[MAX_QUERY_TOKENS];
    uint32_t count = 0;

    for (uint32_t n = 0; n < state->token_count; n++)
        tokens[n] = (Scored){state->tokens[n].token, state->tokens[n].weights[WEIGH_BY_COUNT] +
                                                         state->tokens[n].weights[WEIGH_BY_RANK]};

    uint32_t token_count = top_sort(tokens, state->token_count, SEARCHED_TOKENS);

    /* No token gets more than a quarter of the remaining budget, so a common one cannot use it up.
     */
    for (const Scored *token = tokens; token < tokens + token_count; token++) {
        uint32_t first = items->start[token->item];
        uint32_t length = MIN(csr_degree(items, token->item), scan_budget / 4);

        for (uint32_t n = first; n < first + length; n++) {
            uint32_t item = items->column[n];

            if (!item_filter_passes(&ranker->filter, item))
                continue;
            if (slots[item] == 0) {
                sums[count].item = item;
                slots[item] = (uint16_t)++count;
            }
            sums[slots[item] - 1].score += token->score * items->weight[n];
        }
        scan_budget -= length;
    }
    for (uint32_t n = 0; n < count; n++)
        slots[sums[n].item] = 0;
    return count;
}

static void retrieve_candidates(Ranker *ranker, CandidateList *list)
{
    uint32_t max_count = scale_to_search(list, get_max_candidates(ranker, list->k));

    if (max_count == 0)
        return;

    uint32_t scan_budget = (uint32_t)fmin(
        POSTINGS_PER_CANDIDATE * max_count * sqrt(get_filter_ratio(&ranker->filter)), UINT16_MAX);
    Scored *sums = NEW(Scored, scan_budget);
    uint32_t count = top_select(sums, scan_postings(ranker, scan_budget, sums), max_count);

    memcpy(list->items + list->count, sums, count * sizeof *sums);
    accept_candidates(list, &ranker->filter, count);
    host_free(sums);
}

SIMD_INLINE void sum_rows_simd(const ItemBatch *batch, const Csr *rows, const uint16_t *slots,
                               TokenState *state)
{
    const Scored *list = batch->list;

    for (uint32_t row = 0, count = batch->count; row < count; row++) {
        uint32_t item = list[row].item;
        TokenSums *sums = &state->sums[row];

        if (row + 8 < count) {
            __builtin_prefetch(rows->column + rows->start[list[row + 8].item]);
            __builtin_prefetch(rows->weight + rows->start[list[row + 8].item]);
        }
        for (uint32_t n = rows->start[item]; n < rows->start[item + 1]; n++) {
            if (slots[rows->column[n]] == 0)
                continue;

            const QueryToken *token = &state->tokens[slots[rows->column[n]] - 1];
            Float8 product = token->weights * rows->weight[n];

            sums->cosine += product;
            ((float *)&sums->by_rarity)[token->rarity_index] += product[WEIGH_BY_COUNT];
            ((float *)&sums->by_column)[token->column_index] += product[WEIGH_BY_COUNT];
        }
    }
}

SIMD_DISPATCH(sum_rows,
              (const ItemBatch *batch, const Csr *rows, const uint16_t *slots, TokenState *state),
              (batch, rows, slots, state))

static GroupSet open_batch(Ranker *ranker)
{
    TokenState *state = get_token_state(ranker);

    if (state->token_count == 0)
        return GROUP_BIT(GROUP_token_cosine) | GROUP_BIT(GROUP_token_by_rarity) |
               GROUP_BIT(GROUP_token_by_column);
    memset(state->sums, 0, ranker->batch.count * sizeof *state->sums);
    for (uint32_t n = 0; n < state->token_count; n++)
        ranker->token_slots[state->tokens[n].token] = (uint16_t)(n + 1);
    sum_rows(&ranker->batch, &ranker->model.tokens.of_item, ranker->token_slots, state);
    for (uint32_t n = 0; n < state->token_count; n++)
        ranker->token_slots[state->tokens[n].token] = 0;
    return 0;
}

SIMD_INLINE bool set_cosines(const TokenSums *sums, const Float8 *cosines, Float8 *values)
{
    Float8 scaled = *cosines * COSINE_GAIN;

    return set_logarithms(values, &scaled) & (sums->cosine[WEIGH_EVENLY] != 0);
}

FEATURES(token_cosine)
{
    const TokenSums *sums = &get_token_state(ranker)->sums[row];

    return set_cosines(sums, &sums->cosine, values);
}

FEATURES(token_by_rarity)
{
    const TokenSums *sums = &get_token_state(ranker)->sums[row];

    return set_cosines(sums, &sums->by_rarity, values);
}

FEATURES(token_by_column)
{
    const TokenSums *sums = &get_token_state(ranker)->sums[row];

    return set_cosines(sums, &sums->by_column, values);
}

DEFINE_COMPUTE_FEATURES(compute_features, TOKEN_GROUPS)

static void estimate_influence(Ranker *ranker, uint32_t item, Influence *influences)
{
    constexpr float TYPICAL_WEIGHT = 0.5f;
    const Profile *profile = &ranker->profile;
    const Csr *rows = &ranker->model.tokens.of_item;
    uint16_t *slots = ranker->token_slots;
    float cosines[MAX_PROFILE_EVENTS];

    if (get_token_state(ranker)->token_count == 0)
        return;

    const float *weights = rows->weight + rows->start[item];

    for (uint32_t n = 0; n < csr_degree(rows, item); n++)
        slots[rows->column[rows->start[item] + n]] = (uint16_t)(n + 1);
    for (uint32_t n = 0; n < profile->count; n++) {
        uint32_t other = profile->items[n].item;

        cosines[n] = 0;
        for (uint32_t edge = rows->start[other]; edge < rows->start[other + 1]; edge++)
            if (slots[rows->column[edge]])
                cosines[n] += rows->weight[edge] * weights[slots[rows->column[edge]] - 1];
    }
    for (uint32_t edge = rows->start[item]; edge < rows->start[item + 1]; edge++)
        slots[rows->column[edge]] = 0;
    add_influence(profile, cosines, TYPICAL_WEIGHT, NEGLIGIBLE_SUM, influences);
}

static void measure_similarities(const RankerModel *model, uint32_t item, Float8 *similarities)
{
    const Csr *rows = &model->tokens.of_item;
    const Csr *items = &model->tokens.items;

    if (!model->tokens.column)
        return;
    for (uint32_t edge = rows->start[item]; edge < rows->start[item + 1]; edge++) {
        uint32_t token = rows->column[edge];

        host_allow_cancel();
        for (uint32_t n = items->start[token]; n < items->start[token + 1]; n++)
            similarities[items->column[n]][PAIR_TOKENS] += rows->weight[edge] * items->weight[n];
    }
}

const Retriever tokens_retriever = {
    .state_bytes = sizeof(TokenState),
    .is_personal = true,
    .search_cost = 1,
    .prepare_query = prepare_query,
    .get_max_candidates = get_max_candidates,
    .retrieve = retrieve_candidates,
    .open_batch = open_batch,
    .compute_features = compute_features,
    .estimate_influence = estimate_influence,
    .measure_similarities = measure_similarities,
};
