"""Who should be told about a best seller, and how many of them then buy it."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from accuracy.future.cases import best_first
from accuracy.future.snapshot import Snapshot
from accuracy.future.timeline import Timeline

BEST_SELLERS = 200
AUDIENCE = 100

# Maps an item to a score for each user.
UserScorer = Callable[[int], np.ndarray]


def buyers_after(log: Timeline, cut: float) -> pd.DataFrame:
    events = log.purchases_after(cut)
    return pd.DataFrame({"user": log.user[events], "item": log.item[events]}).drop_duplicates()


def best_sellers(log: Timeline, cut: float) -> np.ndarray:
    """By their buyers in the period that ends at the cut, which is all that a shop knows."""
    items, buyers = np.unique(buyers_after(log, cut - log.period).item, return_counts=True)
    return best_first(items, buyers, BEST_SELLERS)


def buyers_reached(log: Timeline, cut: float, audience: Callable[[int], Sequence[int]]) -> float:
    """The mean over the best sellers."""
    buyers = buyers_after(log, cut)
    reached = [
        buyers.user[buyers.item == item].isin(audience(item)).sum()
        for item in best_sellers(log, cut).tolist()
    ]
    return float(np.mean(reached))


def touched_lately(snapshot: Snapshot) -> UserScorer:
    """Those who never touched the item follow, by their newest event of all."""
    log, touched = snapshot.log, snapshot.touched
    newest = touched.groupby("user").time.max().reindex(range(log.users), fill_value=-np.inf)
    others = newest.to_numpy() - np.ptp(log.time) - 1

    def score(item: int) -> np.ndarray:
        scores, fans = others.copy(), touched[touched.item == item]
        scores[fans.user] = fans.time
        return scores

    return score


def peer_reach(snapshot: Snapshot, scorer: UserScorer, past_buyers: bool) -> float:
    known, bought = np.unique(snapshot.touched.user), snapshot.bought

    def audience(item: int) -> np.ndarray:
        users = known if past_buyers else np.setdiff1d(known, bought.user[bought.item == item])
        return best_first(users, scorer(item)[users], AUDIENCE)

    return buyers_reached(snapshot.log, snapshot.cut, audience)
