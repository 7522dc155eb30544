"""The simple peers, which order the two-stage peer's candidates by one formula."""

from collections.abc import Callable
from functools import partial

import numpy as np

from accuracy.future import history, snapshot
from accuracy.future.candidates import Candidates

Formula = Callable[[Candidates], np.ndarray]


def trend(candidates: Candidates) -> np.ndarray:
    return candidates.item[:, snapshot.FAST] + 0.3 * candidates.item[:, snapshot.SLOW]


def sales(column: int, candidates: Candidates) -> np.ndarray:
    return candidates.item[:, column]


def own_history(first: int, weights: list[int], candidates: Candidates) -> np.ndarray:
    counts = candidates.own[:, first : first + len(weights)]
    return np.nan_to_num(counts @ weights) + 1e-6 * trend(candidates)


def item_knn(column: int | None, power: float, candidates: Candidates) -> np.ndarray:
    links = candidates.blend if column is None else candidates.links[:, column]
    return links * (trend(candidates) + 0.01) ** power


def shared_words(column: int, candidates: Candidates) -> np.ndarray:
    return candidates.words[:, column]


# The settings of each peer, of which the period before the cut chooses one.
OF_EVENTS: dict[str, list[Formula]] = {
    "trend": [trend, partial(sales, snapshot.ALL_TIME), partial(sales, snapshot.FASTEST)],
    "own history": [
        partial(own_history, history.COUNT_BY_VISITS, [1]),
        partial(own_history, history.COUNT_FADED, [3, 1, 2, 2]),
        partial(own_history, history.COUNT_THIS_VISIT, [1, 1, 3, 3]),
        partial(own_history, history.COUNT_FADED, [0, 1, 2, 2]),
    ],
    "item kNN": [
        partial(item_knn, column, power)
        for column in (history.SHARED_BY_COUNT, history.NEAR_BY_RANK, None)
        for power in (0, 0.3)
    ],
}
OF_CATALOG: dict[str, list[Formula]] = {
    "TF-IDF": [partial(shared_words, column) for column in range(2)]
}
