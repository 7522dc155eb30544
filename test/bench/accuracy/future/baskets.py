"""The peers that complete a basket, from how often two items were in one order."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from accuracy.future.cases import Case, best_first
from accuracy.future.snapshot import Snapshot

EASE_ITEMS = 4000  # the best sellers; its time grows with the cube of their number

Completer = Callable[[Snapshot, list[Case]], list[np.ndarray]]


def order_counts(snapshot: Snapshot, half_life: float) -> sparse.csr_matrix:
    bought = snapshot.purchases
    # The product below squares the weights.
    weights = snapshot.fade(bought.time, 2 * half_life).astype(np.float32)
    order = bought.groupby(["user", "time"]).ngroup()
    shape = (order.max() + 1, snapshot.log.items)
    orders = sparse.csr_matrix((weights, (order, bought.item)), shape)
    return (orders.T @ orders).tocsr()


def co_purchases(
    damping: float, half_life: float, snapshot: Snapshot, cases: list[Case]
) -> list[np.ndarray]:
    together = order_counts(snapshot, half_life)
    sales, items = together.diagonal() + 1, np.arange(snapshot.log.items)

    def complete(basket: np.ndarray) -> np.ndarray:
        scores = (1 / sales[basket]) @ together[basket] / sales**damping + 1e-9 * sales
        return best_first(items, scores * ~np.isin(items, basket))

    return [complete(case.basket) for case in cases]


def ease(
    regularization: float, half_life: float, snapshot: Snapshot, cases: list[Case]
) -> list[np.ndarray]:
    """Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", WWW 2019."""
    together = order_counts(snapshot, half_life)
    items = np.argsort(-together.diagonal())[:EASE_ITEMS]
    ridge = regularization * np.eye(len(items), dtype=np.float32)
    inverse = np.linalg.inv(together[items][:, items].toarray() + ridge)
    weights = -inverse / inverse.diagonal()
    baskets = (np.isin(items, case.basket) for case in cases)
    return [best_first(items, np.where(held, -np.inf, weights[held].sum(0))) for held in baskets]


COMPLETERS: dict[str, list[Completer]] = {
    "co-purchases": [
        partial(co_purchases, damping, half_life)
        for damping in (0, 0.3, 0.6)
        for half_life in (1 / 2, 1 / 16)
    ],
    "EASE": [
        partial(ease, regularization, half_life)
        for regularization in (100, 1000)
        for half_life in (1 / 2, 1 / 8)
    ],
}
