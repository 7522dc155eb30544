"""The methods that dpt is compared with on leave-one-out splits, each tuned on validation data."""

import json
import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from implicit import nearest_neighbours
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.utils import ParameterWarning
from scipy import sparse
from threadpoolctl import threadpool_limits

from accuracy.paper.tasks import Scorer, Task, measure, validation_of
from events import Log
from server import THREADS

Settings = Mapping[str, Any]


class Factors(NamedTuple):
    users: np.ndarray
    items: np.ndarray

    def __call__(self, users: np.ndarray) -> np.ndarray:
        return self.users[users] @ self.items.T


class Peer(NamedTuple):
    fit: Callable[..., Scorer]  # takes the log and the settings
    grid: Mapping[str, list[Any]]  # the search starts from the first value of each


def interactions(log: Log, strong: float, half_life: float | None = None) -> sparse.csr_matrix:
    """Sums the events. All but the most common behavior count `strong` times.

    With a half-life, as a share of the log's span, an event fades before its user's last one.
    """
    weight = np.where(log.behavior == np.bincount(log.behavior).argmax(), 1.0, strong)
    if half_life and np.isfinite(log.time).all():
        last = np.full(log.users, -np.inf)
        np.maximum.at(last, log.user, log.time)
        weight *= 0.5 ** ((last[log.user] - log.time) / (half_life * np.ptp(log.time)))
    shape = (log.users, log.items)
    return sparse.csr_matrix((weight.astype(np.float32), (log.user, log.item)), shape)


def fit_popular(log: Log, purchases_only: bool, last_share: float) -> Scorer:
    counted = log.time >= np.sort(log.time)[int((1 - last_share) * len(log))]
    if purchases_only:
        counted &= log.behavior == log.target
    counts = np.bincount(log.item[counted], minlength=log.items).astype(np.float32)
    return lambda users: np.tile(counts, (len(users), 1))


def popular_among_ties(log: Log, scores: Callable[[np.ndarray], sparse.csr_matrix]) -> Scorer:
    """Sparse scores leave most items at zero, and best sellers are the better guess there."""
    purchases = np.bincount(log.item[log.behavior == log.target], minlength=log.items)
    nudge = 1e-9 * purchases / purchases.max()
    return lambda users: scores(users).toarray() + nudge


def fit_own_history(log: Log, strong: float, half_life: float | None) -> Scorer:
    history = interactions(log, strong, half_life)
    return popular_among_ties(log, lambda users: history[users])


def fit_item_knn(
    log: Log, kind: str, neighbors: int, strong: float, half_life: float | None
) -> Scorer:
    model = getattr(nearest_neighbours, f"{kind}Recommender")(K=neighbors, num_threads=THREADS)
    with warnings.catch_warnings(action="ignore", category=ParameterWarning):
        model.fit(interactions(log, strong).astype(np.float64), show_progress=False)
    history = interactions(log, strong, half_life)
    return popular_among_ties(log, lambda users: history[users] @ model.similarity)


def fit_factors(model_class: type, matrix: sparse.csr_matrix, **settings: float) -> Factors:
    with threadpool_limits(1, "blas"):
        model = model_class(num_threads=THREADS, random_state=0, **settings)
        model.fit(matrix, show_progress=False)
    return Factors(model.user_factors, model.item_factors)


def fit_als(log: Log, strong: float, **settings: float) -> Factors:
    return fit_factors(AlternatingLeastSquares, interactions(log, strong), **settings)


def fit_bpr(log: Log, **settings: float) -> Factors:
    return fit_factors(BayesianPersonalizedRanking, interactions(log, 1).sign(), **settings)


HALF_LIVES = [None, 0.3, 0.1, 0.02]
PEERS = {
    "popular": Peer(fit_popular, {"purchases_only": [True, False], "last_share": [1, 0.3, 0.1]}),
    "own history": Peer(fit_own_history, {"strong": [1, 3, 10], "half_life": HALF_LIVES}),
    "item kNN": Peer(
        fit_item_knn,
        {
            "kind": ["Cosine", "TFIDF", "BM25"],
            "neighbors": [100, 20, 500],
            "strong": [1, 3],
            "half_life": HALF_LIVES,
        },
    ),
    "ALS": Peer(
        fit_als,
        {
            "alpha": [30, 8, 100],
            "regularization": [30, 1, 150],
            "strong": [1, 3],
            "factors": [128, 64, 256],
        },
    ),
    "BPR": Peer(
        fit_bpr,
        {
            "learning_rate": [0.05, 0.015, 0.15],
            "regularization": [0.01, 0.002, 0.03],
            "factors": [128, 256],
        },
    ),
}


def tune(peer: Peer, task: Task) -> Settings:
    """Tries the values of one setting after the other, and keeps the best by full NDCG."""
    validation = validation_of(task)

    def ndcg(settings: Settings) -> float:
        return measure(validation, peer.fit(validation.train, **settings)).ndcg

    best = {name: values[0] for name, values in peer.grid.items()}
    best_ndcg = ndcg(best)
    for name, values in peer.grid.items():
        for value in values[1:]:
            if (tried := ndcg({**best, name: value})) > best_ndcg:
                best[name], best_ndcg = value, tried
    return best


def tuned_settings(name: str, task: Task) -> Settings:
    """The search takes minutes, so its result stays in the build folder until the grid changes."""
    peer = PEERS[name]
    path = Path(os.environ.get("BUILD", "build"), "peers", f"{task.name} {name}.json")
    if not path.exists() or json.loads(path.read_text())["grid"] != peer.grid:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"grid": peer.grid, "settings": tune(peer, task)}))
    return json.loads(path.read_text())["settings"]
