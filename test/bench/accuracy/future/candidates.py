"""The first stage of the two-stage peer: a few hundred items for each case, with their features."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from accuracy.future import history
from accuracy.future.cases import Case, Placement, eligible_items
from accuracy.future.history import BY_COUNT, BY_RANK, BY_VISIT, COUNT
from accuracy.future.snapshot import PURCHASE_GAP, Snapshot, unit_rows

LINKED_ITEMS = 300  # the newest of a user's own, whose links are followed
MAIN_SUMS = [history.SHARED_BY_COUNT, history.NEAR_BY_RANK, history.NEXT_BY_VISIT]
BLEND = dict.fromkeys(MAIN_SUMS, 1) | {history.BOUGHT_BY_COUNT: 0.5}


class Candidates(NamedTuple):
    """Each field has a row per candidate."""

    items: np.ndarray
    own: np.ndarray  # the columns of history.py; NaN for an untouched item
    due: np.ndarray  # the last purchase's age over the usual gap, for the item and for the user
    links: np.ndarray  # each sum over its largest value for this user
    words: np.ndarray  # the TF-IDF cosine with the history, by count and by visit
    main_sums: np.ndarray
    blend: np.ndarray
    affinities: np.ndarray
    item: np.ndarray
    user: np.ndarray
    catalog: np.ndarray

    def features(self) -> np.ndarray:
        return np.column_stack(self[1:]).astype(np.float32)


class Visitor:
    """One case's history, and what it says about every item."""

    def __init__(self, snapshot: Snapshot, case: Case) -> None:
        log, scales = snapshot.log, history.Scales(snapshot.gap, snapshot.span)
        events = (log.item[case.seen], log.kind[case.seen], log.time[case.seen])
        self.items, self.rows, visits = history.own_items(*events, case.now, log.items, scales)
        idle = case.now - log.time[case.seen][-1]
        self.summary = [len(events[0]), len(self.items), visits, idle, self.rows[:, COUNT].mean()]

        self.newest, rows = self.items[:LINKED_ITEMS], self.rows[:LINKED_ITEMS]
        weights = history.weigh(rows, idle, scales)
        self.sums = history.sum_links(snapshot.links, self.newest, rows, weights)
        self.largest = self.sums.max(1) + 1e-9
        shares = np.float32([*BLEND.values()]) / self.largest[[*BLEND]]
        self.blend = shares @ self.sums[[*BLEND]]
        self.weights = weights.astype(np.float32)
        self.vectors = unit_rows(self.weights @ snapshot.vectors[self.newest])
        self.taste = self.vectors[BY_COUNT] + self.vectors[BY_RANK]
        words = log.attributes.words
        queries = unit_rows(self.weights[[BY_COUNT, BY_VISIT]] @ words[self.newest])
        self.words = words @ queries.T


def take(left: np.ndarray, items: np.ndarray, scores: np.ndarray, most: int) -> np.ndarray:
    """The best of the items that are left, which then no longer are."""
    items, scores = items[left[items]], scores[left[items]]
    best = items[np.argpartition(-scores, most)[:most]] if len(items) > most else items
    left[best] = False
    return best


def catalog_features(snapshot: Snapshot, visitor: Visitor, items: np.ndarray) -> np.ndarray:
    attributes, own, columns = snapshot.log.attributes, visitor.newest, []
    by_count, by_rank, by_visit = visitor.weights
    bought = visitor.rows[: len(own), COUNT] > 0
    weights = np.stack([by_count / by_count.sum(), by_visit / by_visit.sum(), by_rank * bought], 1)
    for value, (trends, vectors) in zip(attributes.categories.T, snapshot.categories, strict=True):
        category = value[items, None]
        same = (category == value[own]) & (items[:, None] != own) & (category >= 0)
        columns += [same @ weights, trends[items], vectors[items] @ visitor.taste]
    price = attributes.log_price
    usual_prices = [np.average(price[own], weights=by_count + 1e-9), price[own[0]]]
    return np.column_stack([*columns, price[items, None] - usual_prices]).astype(np.float32)


def describe(snapshot: Snapshot, visitor: Visitor, items: np.ndarray) -> Candidates:
    place = pd.Index(visitor.items).get_indexer(items)
    own = np.where(place[:, None] >= 0, visitor.rows[place], np.nan)
    item = snapshot.item_features[items]
    age = own[:, history.LAST_PURCHASE_AGE]
    repeats = np.where(own[:, COUNT] > 1, own[:, COUNT] - 1, np.nan)
    gaps = [item[:, PURCHASE_GAP], (own[:, history.FIRST_PURCHASE_AGE] - age) / repeats]
    sums = visitor.sums[:, items].T
    return Candidates(
        items,
        own,
        np.stack([age / (gap + 1) for gap in gaps], 1),
        sums / visitor.largest,
        visitor.words[items],
        sums[:, MAIN_SUMS],
        visitor.blend[items],
        snapshot.vectors[items] @ visitor.vectors.T,
        item,
        np.broadcast_to(visitor.summary, (len(items), len(visitor.summary))),
        catalog_features(snapshot, visitor, items),
    )


def gather(snapshot: Snapshot, placement: Placement, cases: list[Case]) -> Iterator[Candidates]:
    """From the user's own items, their links, near vectors, shared words and the trend."""
    log, eligible = snapshot.log, eligible_items(snapshot.log, placement, snapshot.cut)
    everything = np.arange(log.items)
    trending = np.argsort(-(snapshot.trend + 1e-12) * eligible)[:400]
    boost = np.log(snapshot.trend + 1e-6).astype(np.float32)
    for case in cases:
        visitor, left = Visitor(snapshot, case), eligible.copy()
        if placement.items != "any":
            left[log.item[case.seen]] = False
        linked = np.flatnonzero(visitor.blend)
        sources = [
            (visitor.items, visitor.rows[:, history.COUNT_BY_VISITS], 150),
            (linked, np.log(visitor.blend[linked]) + 0.3 * boost[linked], 120),
            (everything, snapshot.vectors @ visitor.taste + 0.15 * boost, 40),
            (everything, visitor.words.sum(1) + 0.08 * boost, 0 if log.catalog is None else 50),
            (trending, -np.arange(len(trending)), 50),
        ]
        items = np.concatenate([take(left, *source) for source in sources])
        yield describe(snapshot, visitor, items)
