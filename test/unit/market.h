/* A generated shop of aisles, and models published from it without training any embeddings. */
#ifndef DPT_TEST_MARKET_H
#define DPT_TEST_MARKET_H

#include "ranker/scoring.h"
#include "toy.h"
#include "train/ranker/publish.h"

#define AISLE_ITEMS 50u

enum {
    VIEW,
    CART,
    BUY,
    MARKET_BEHAVIORS
};

#define BOUGHT (1u << BUY)

static inline uint32_t aisle_of(uint32_t item)
{
    return item / AISLE_ITEMS;
}

/* Each user pays a few visits to two aisles, views some items there and buys some of those. */
History market_history(uint32_t users, uint32_t aisles);

typedef struct {
    uint32_t user;
    Event event;
} Row;

/* From rows in the order of their users. */
History history_of_rows(uint32_t users, uint32_t items, const Row *rows, size_t count);

typedef struct {
    ToyPart part;
    Ranker *ranker;
    Backtests backtests;
} Published;

/* What a model is published with, beside its history. All zero is the default. */
typedef struct {
    const char *settings; /* as for toy_options */
    uint32_t noisy;
    NegativeBehaviors negative;
    const ItemAttributes *catalog;
} MarketSetup;

/* An item's vector lies near its aisle's, and a user's is the sum over the user's items. */
void market_publish(Published *published, const History *history, MarketSetup setup);

/* The row must exist. */
Backtest backtest_of(const Published *published, const char *task, const char *method);

void published_free(Published *published);

#endif
