"""What the peers know of the items at one moment, from the events until then."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from accuracy.future.links import Links, index_pairs, link_items
from accuracy.future.timeline import PURCHASE, Timeline

DIMENSIONS = 64

# The first item features are shares of the purchases, and then of the other events, that fade with
# these half-lives, as parts of the log's span.
HALF_LIVES = (10, 1 / 8, 1 / 40, 1 / 200)
ALL_TIME, SLOW, FAST, FASTEST = range(4)
PURCHASE_GAP = -2  # the item feature that holds the usual time between a user's purchases of it


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return (rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)).astype(np.float32)


def last_of_each_pair(events: pd.DataFrame) -> pd.DataFrame:
    return events.drop_duplicates(["user", "item"], keep="last")


class Snapshot:
    def __init__(self, log: Timeline, cut: float) -> None:
        self.log, self.cut = log, cut
        columns = {"user": log.user, "item": log.item, "kind": log.kind, "time": log.time}
        past = pd.DataFrame(columns)[log.time <= cut]
        self.span = max(cut - past.time.quantile(0.02), 1)
        self.past = past.assign(weight=self.fade(past.time, 1))
        self.purchases = self.past[past.kind == PURCHASE]
        gaps = past.time.diff()[past.user.diff() == 0]
        self.gap = gaps[gaps > 0].median()  # between a user's visits

        self.touched, self.bought = last_of_each_pair(self.past), last_of_each_pair(self.purchases)
        self.reach = self.count(self.touched).astype(np.float32)
        self.item_features, self.trend = self.describe_items()

    @cached_property
    def links(self) -> Links:
        log = self.log
        indexed = (index_pairs(p, log.users, log.items) for p in (self.touched, self.bought))
        return link_items(*indexed, self.gap)

    @cached_property
    def categories(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [self.describe_category(v + 1) for v in self.log.attributes.categories.T]

    def fade(self, time: np.ndarray, half_life: float) -> np.ndarray:
        return 0.5 ** (np.maximum(self.cut - time, 0) / (self.span * half_life))

    def count(self, events: pd.DataFrame, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(events.item, weights, self.log.items)

    def faded_shares(self, events: pd.DataFrame) -> list[np.ndarray]:
        counts = [self.count(events, self.fade(events.time, half_life)) for half_life in HALF_LIVES]
        return [count / (count.sum() + 1e-9) for count in counts]

    def describe_items(self) -> tuple[np.ndarray, np.ndarray]:
        """A row of features for each item, and one number for its trend."""
        items, past = range(self.log.items), self.past
        purchases = self.purchases.sort_values(["user", "item", "time"])
        sales = self.faded_shares(purchases)
        interest = self.faded_shares(past[past.kind != PURCHASE]) if past.kind.any() else sales
        buyers = self.count(self.bought).astype(np.float32)
        sold = self.count(purchases, self.fade(purchases.time, HALF_LIVES[ALL_TIME]))
        again = (purchases.user.diff() == 0) & (purchases.item.diff() == 0)
        gaps = purchases.time.diff()[again].groupby(purchases.item[again])
        times = past.groupby("item").time
        features = [
            *(share * 1e3 for share in sales + interest),
            self.reach,
            (buyers + 0.1) / (self.reach + 3),  # conversion
            (sold - 0.93 * buyers + 0.1) / (buyers + 3),  # repeat rate
            *((shares[FAST] + 1e-5) / (shares[ALL_TIME] + 1e-5) for shares in (sales, interest)),
            self.cut - times.min().reindex(items),
            self.cut - times.max().reindex(items),
            gaps.median().reindex(items),
            self.log.attributes.log_price,
        ]
        trend = sales[FAST] + 0.3 * sales[SLOW] + 0.5 * interest[FAST]
        return np.stack(features, 1).astype(np.float32), trend

    @cached_property
    def vectors(self) -> np.ndarray:
        """By a truncated SVD, less its first direction, which is popularity."""
        pairs, shape = self.touched, (self.log.users, self.log.items)
        ones = np.ones(len(pairs), np.float32)
        matrix = sparse.csr_matrix((ones, (pairs.user, pairs.item)), shape)
        by_user, by_item = (sparse.diags((n + 2) ** -0.5) for n in (matrix.getnnz(1), self.reach))
        scaled = (by_user @ matrix @ by_item).astype(np.float32)
        _, values, vectors = randomized_svd(scaled, DIMENSIONS + 1, n_iter=5, random_state=0)
        return np.ascontiguousarray(unit_rows(vectors[1:].T * values[1:] ** 2))

    def describe_category(self, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per item: its category's mean trend and its share in it, and the category's vector."""
        trend = np.bincount(value, self.trend)[value]
        trends = [trend / np.bincount(value)[value] * 1e3, self.trend / (trend + 1e-9)]
        members = sparse.csr_matrix((self.reach**0.5, (value, np.arange(self.log.items))))
        return np.stack(trends, 1).astype(np.float32), unit_rows(members @ self.vectors)[value]
