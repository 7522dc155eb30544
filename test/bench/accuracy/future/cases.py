"""The lists that a shop asks for after the cut, and how an answer is scored."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from accuracy.future.timeline import Timeline

K = 10
GAINS = 1 / np.log2(np.arange(K) + 2)
TEST_CASES = 6000
LARGEST_BASKET = 5


class Placement(NamedTuple):
    # "ahead" is at the cut, for the whole period. "live" is just before one order.
    when: Literal["ahead", "live"]
    # Which purchases count: all, those of items that the user had never touched, those of items
    # without an event at the cut, or the rest of an anonymous visitor's order.
    items: Literal["any", "untouched", "launched", "basket"]

    def __str__(self) -> str:
        return f"{self.when} {self.items}"


class Case(NamedTuple):
    user: int
    seen: slice  # the user's events that a method may read
    now: float
    bought: np.ndarray
    basket: np.ndarray | None = None


def eligible_items(log: Timeline, placement: Placement, cut: float) -> np.ndarray:
    known = log.first_seen <= cut
    return log.listed(cut) & ~known if placement.items == "launched" else known


def orders_after(log: Timeline, cut: float) -> Iterator[tuple[int, dict[float, np.ndarray]]]:
    """Each buyer of the period, with the items that they bought at each time."""
    purchases = log.purchases_after(cut)
    users, starts = np.unique(log.user[purchases], return_index=True)
    for user, events in zip(users, np.split(purchases, starts)[1:], strict=True):
        times, items = log.time[events], log.item[events]
        yield user, {time: np.unique(items[times == time]) for time in np.unique(times)}


def narrow(log: Timeline, case: Case, items: str, cut: float, random: np.random.Generator) -> Case:
    """Keeps the purchases that count."""
    if items == "basket":
        order = random.permutation(case.bought)
        size = min(random.integers(1, LARGEST_BASKET + 1), len(order) - 1)
        return case._replace(basket=order[:size], bought=order[size:])
    if items == "untouched":
        return case._replace(bought=np.setdiff1d(case.bought, log.item[case.seen]))
    if items == "launched":
        return case._replace(bought=case.bought[log.first_seen[case.bought] > cut])
    return case


def draw_cases(
    log: Timeline, placement: Placement, cut: float, most: int = TEST_CASES, per_user: int = 1
) -> list[Case]:
    random, cases = np.random.default_rng(0), []
    for user, orders in orders_after(log, cut):
        first = log.user_start[user]
        times = log.time[first : log.user_start[user + 1]]
        if placement.when == "ahead":
            asked = [(cut, "right", np.unique(np.concatenate(list(orders.values()))))]
        else:
            moments = random.permutation(list(orders))[:per_user]
            asked = [(now, "left", orders[now]) for now in moments]
        for now, side, bought in asked:
            seen = slice(first, first + np.searchsorted(times, now, side))
            case = narrow(log, Case(user, seen, now, bought), placement.items, cut, random)
            known = log.item[seen] if case.basket is None else case.basket
            if len(case.bought) and len(known):
                cases.append(case)
    return [cases[n] for n in np.sort(random.permutation(len(cases))[:most])]


def best_first(items: np.ndarray, scores: np.ndarray, count: int = K) -> np.ndarray:
    return items[np.argsort(-scores, kind="stable")[:count]]


def mean_ndcg(lists: Sequence[Sequence[int]], cases: list[Case]) -> float:
    def ndcg(top: Sequence[int], case: Case) -> float:
        return GAINS[: len(top)][np.isin(top, case.bought)].sum() / GAINS[: len(case.bought)].sum()

    return float(np.mean([ndcg(top, case) for top, case in zip(lists, cases, strict=True)]))
