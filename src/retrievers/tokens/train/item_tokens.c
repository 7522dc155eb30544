/*
 * An amount becomes the token of its quantile. An embedding becomes one token for each band of a
 * SimHash (Charikar, 2002), so that the nearer two are, the more tokens they share.
 */
#include "retrievers/tokens/train/item_tokens.h"

#include <cblas.h>

#include "util/host.h"
#include "util/random.h"
#include "util/top.h"

#define AMOUNT_BINS 8u
#define AMOUNT_SAMPLES 4096u

/* More bits tell more items apart, and make near ones share fewer bands. */
#define HASH_BANDS 16u
#define HASH_BITS 7u
#define HASH_PLANES ((size_t)HASH_BANDS * HASH_BITS)

/*
 * A token's weight falls to zero between these fractions of the items. A shop's main category still
 * tells its items from the others, but a word that nearly all titles have does not.
 */
#define COMMON_FRACTION 0.5
#define UNIVERSAL_FRACTION 0.9

#define NO_TOKEN UINT32_MAX

#define SORT_NAME sort_amounts
#define SORT_TYPE float
#include "util/sort.h"

static uint32_t count_below(const float *sorted, uint32_t count, float value)
{
    uint32_t low = 0;

    while (low < count) {
        uint32_t middle = (low + count) / 2;

        if (sorted[middle] < value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

float *amount_quantiles(const float *amounts, uint32_t items)
{
    float sample[AMOUNT_SAMPLES];
    float *quantiles = NEW(float, items);
    uint32_t known_count = 0;
    uint32_t count = 0;

    for (uint32_t item = 0; item < items; item++)
        known_count += !isnan(amounts[item]);
    for (uint32_t item = 0, known_index = 0; item < items; item++)
        if (!isnan(amounts[item]) && known_index++ % (known_count / AMOUNT_SAMPLES + 1) == 0)
            sample[count++] = amounts[item];
    sort_amounts(sample, count, 0);
#pragma omp parallel for
    for (uint32_t item = 0; item < items; item++)
        quantiles[item] = isnan(amounts[item]) ? NAN
                                               : (float)count_below(sample, count, amounts[item]) /
                                                     (float)(count + 1);
    return quantiles;
}

/* The tokens that the catalog does not list: `width` for each item, or NO_TOKEN. */
typedef struct {
    uint32_t *tokens;
    uint32_t width;
    uint32_t vocabulary; /* with the listed ones */
} DerivedTokens;

static void bin_amounts(const ItemAttributes *attributes, uint32_t amount, DerivedTokens *derived)
{
    float *quantiles = amount_quantiles(attributes->amounts + (size_t)amount * attributes->items,
                                        attributes->items);

    for (size_t item = 0; item < attributes->items; item++)
        derived->tokens[item * derived->width + amount] =
            isnan(quantiles[item])
                ? NO_TOKEN
                : derived->vocabulary + (uint32_t)(quantiles[item] * AMOUNT_BINS);
    derived->vocabulary += AMOUNT_BINS;
    host_free(quantiles);
}

/* The planes pass through the mean, since a language model's embeddings all point one way. */
static void hash_embeddings(const ItemAttributes *attributes, DerivedTokens *derived)
{
    size_t dim = attributes->embedding_dim;
    float *planes = NEW(float, HASH_PLANES *dim);
    float *projections = NEW(float, (size_t)attributes->items *HASH_PLANES);
    double means[HASH_PLANES] = {0};
    double known_count = 0;

    for (size_t n = 0; n < HASH_PLANES * dim; n++)
        planes[n] = random_unit(1, n) + random_unit(2, n) - 1;
#pragma omp parallel for schedule(dynamic)
    for (size_t first = 0; first < attributes->items; first += 256)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans,
                    (int)MIN(256, attributes->items - first), HASH_PLANES, (int)dim, 1,
                    attributes->embeddings + first * dim, (int)dim, planes, (int)dim, 0,
                    projections + first * HASH_PLANES, HASH_PLANES);
    for (size_t item = 0; item < attributes->items; item++) {
        known_count += projections[item * HASH_PLANES] != 0;
        for (size_t plane = 0; plane < HASH_PLANES; plane++)
            means[plane] += projections[item * HASH_PLANES + plane];
    }
    for (size_t item = 0; item < attributes->items; item++)
        for (uint32_t band = 0; band < HASH_BANDS; band++) {
            const float *item_projections = projections + item * HASH_PLANES;
            uint32_t hash = band;

            for (uint32_t plane = band * HASH_BITS; plane < (band + 1) * HASH_BITS; plane++)
                hash = 2 * hash + (item_projections[plane] * known_count > means[plane]);
            derived->tokens[(item + 1) * derived->width - HASH_BANDS + band] =
                item_projections[0] == 0 ? NO_TOKEN : derived->vocabulary + hash;
        }
    derived->vocabulary += HASH_BANDS << HASH_BITS;
    host_free(planes);
    host_free(projections);
}

static DerivedTokens derive_tokens(const ItemAttributes *attributes)
{
    uint32_t width = attributes->amount_count + (attributes->embeddings ? HASH_BANDS : 0);
    DerivedTokens derived = {NEW(uint32_t, (size_t)attributes->items *width), width,
                             attributes->tokens.columns};

    for (uint32_t amount = 0; amount < attributes->amount_count; amount++)
        bin_amounts(attributes, amount, &derived);
    if (attributes->embeddings)
        hash_embeddings(attributes, &derived);
    return derived;
}

/* Lists all of the item's tokens in `list`, and returns how many. */
static uint32_t list_tokens(const Csr *listed, const DerivedTokens *derived, size_t item,
                            Scored *list)
{
    uint32_t count = 0;

    for (uint32_t n = listed->start[item]; n < listed->start[item + 1]; n++)
        list[count++].item = listed->column[n];
    for (size_t n = item * derived->width; n < (item + 1) * derived->width; n++)
        if (derived->tokens[n] != NO_TOKEN)
            list[count++].item = derived->tokens[n];
    return count;
}

/* The inverse document frequency of each token, or zero for one that is of no use. */
static float *compute_token_weights(const ItemAttributes *attributes, const DerivedTokens *derived,
                                    Scored *list)
{
    uint32_t *counts = NEW(uint32_t, derived->vocabulary);
    float *weights = NEW(float, derived->vocabulary);
    double items = 0;

    for (uint32_t item = 0; item < attributes->items; item++) {
        items += attributes->listed[item];
        for (uint32_t n = list_tokens(&attributes->tokens, derived, item, list); n-- > 0;)
            counts[list[n].item]++;
    }
    for (uint32_t token = 0; token < derived->vocabulary; token++) {
        double fraction = (counts[token] - 1.0) / MAX(items, 1);
        double factor =
            fmin((UNIVERSAL_FRACTION - fraction) / (UNIVERSAL_FRACTION - COMMON_FRACTION), 1);

        if (counts[token] > 1 && factor > 0)
            weights[token] = (float)(factor * (1 + log((1 + items) / (1 + counts[token]))));
    }
    host_free(counts);
    return weights;
}

static uint32_t choose_tokens(Scored *list, uint32_t count, const float *weights)
{
    uint32_t weighted_count = 0;

    for (uint32_t n = 0; n < count; n++)
        if (weights[list[n].item] > 0)
            list[weighted_count++] = (Scored){list[n].item, weights[list[n].item]};
    return weighted_count > ITEM_TOKENS ? top_select(list, weighted_count, ITEM_TOKENS)
                                        : weighted_count;
}

static uint8_t *list_token_columns(const ItemAttributes *attributes, const DerivedTokens *derived)
{
    uint32_t listed = attributes->tokens.columns;
    uint32_t first_derived = listed > 0 ? attributes->token_column[listed - 1] + 1u : 0;
    uint8_t *columns = NEW(uint8_t, derived->vocabulary);

    for (uint32_t token = 0; token < derived->vocabulary; token++)
        columns[token] = token < listed
                             ? attributes->token_column[token]
                             : (uint8_t)(first_derived + MIN((token - listed) / AMOUNT_BINS,
                                                             attributes->amount_count));
    return columns;
}

TokenIndex item_tokens_build(const ItemAttributes *attributes)
{
    DerivedTokens derived = derive_tokens(attributes);
    Csr rows = csr_new(attributes->items, derived.vocabulary);
    uint32_t max_degree = 0;

    for (uint32_t item = 0; item < attributes->items; item++)
        max_degree = MAX(csr_degree(&attributes->tokens, item), max_degree);

    Scored *list = NEW(Scored, (size_t)max_degree + derived.width);
    float *weights = compute_token_weights(attributes, &derived, list);

    for (uint32_t item = 0; item < rows.rows; item++)
        rows.start[item + 1] =
            choose_tokens(list, list_tokens(&attributes->tokens, &derived, item, list), weights);
    csr_reserve(&rows);
    for (uint32_t item = 0; item < rows.rows; item++) {
        uint32_t count =
            choose_tokens(list, list_tokens(&attributes->tokens, &derived, item, list), weights);
        float squares = 0;

        for (uint32_t n = 0; n < count; n++)
            squares += list[n].score * list[n].score;
        for (uint32_t n = 0; n < count; n++) {
            rows.column[rows.start[item] + n] = list[n].item;
            rows.weight[rows.start[item] + n] = list[n].score / sqrtf(squares);
        }
    }

    TokenIndex tokens = {.of_item = rows, .column = list_token_columns(attributes, &derived)};

    host_free(list);
    host_free(weights);
    host_free(derived.tokens);
    return tokens;
}

void item_tokens_free(TokenIndex *tokens)
{
    csr_free(&tokens->of_item);
    host_free(tokens->column);
}

Csr item_tokens_transpose(const Csr *of_item, const uint32_t *ranking)
{
    Csr items = csr_new(of_item->columns, of_item->rows);
    uint32_t *item_counts = NEW(uint32_t, items.rows);

    for (uint32_t n = 0; n < csr_edges(of_item); n++)
        items.start[of_item->column[n] + 1]++;
    csr_reserve(&items);
    for (const uint32_t *item = ranking; item < ranking + of_item->rows; item++)
        for (uint32_t n = of_item->start[*item]; n < of_item->start[*item + 1]; n++) {
            uint32_t index = items.start[of_item->column[n]] + item_counts[of_item->column[n]]++;

            items.column[index] = *item;
            items.weight[index] = of_item->weight[n];
        }
    host_free(item_counts);
    return items;
}
