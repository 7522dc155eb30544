"""What the peers make of one user's events."""

from typing import NamedTuple

import numba
import numpy as np

from accuracy.future.links import BOUGHT, NEAR, NEIGHBORS, NEXT, SHARED, Links
from accuracy.future.timeline import KINDS, PURCHASE

NEWEST_EVENTS = 2000

# The columns that describe a user's own item. Each of the first three groups has one per kind.
COUNT, COUNT_FADED, COUNT_THIS_VISIT = range(0, 3 * KINDS, KINDS)
(
    AGE,
    RANK,
    LAST_PURCHASE_AGE,
    FIRST_PURCHASE_AGE,
    VISITS_SINCE_PURCHASE,
    LAST_KIND,
    COUNT_BY_VISITS,
    OWN_COLUMNS,
) = range(3 * KINDS, 3 * KINDS + 8)

# Ways to weigh a user's own items.
BY_COUNT, BY_RANK, BY_VISIT = range(3)

# The sums over the links from those items, each named by its graph and its weights.
(
    SHARED_BY_COUNT,
    NEAR_BY_COUNT,
    NEAR_BY_RANK,
    NEXT_BY_VISIT,
    NEAR_STRONGEST,
    BOUGHT_BY_COUNT,
    NEAR_BY_INTENT,
    SHARED_BY_RANK,
    LINK_SUMS,
) = range(9)


class Scales(NamedTuple):
    gap: float  # between a user's visits
    span: float  # of the log


@numba.njit(cache=True)
def own_items(
    item: np.ndarray, kind: np.ndarray, time: np.ndarray, now: float, items: int, scales: Scales
) -> tuple[np.ndarray, np.ndarray, int]:
    """The user's items, newest first, with a row for each, and the number of visits."""
    events = min(len(item), NEWEST_EVENTS)
    slot, found = np.full(items, -1, np.int32), np.empty(events, np.int64)
    rows = np.zeros((events, OWN_COLUMNS), np.float32)
    count = visits = rank = 0
    for newer in range(events):
        n = len(item) - 1 - newer
        age = now - time[n]
        if newer and time[n] != time[n + 1]:
            visits, rank = visits + 1, newer
        if slot[item[n]] < 0:
            slot[item[n]], found[count] = count, item[n]
            row = rows[count]
            row[AGE], row[RANK], row[LAST_PURCHASE_AGE], row[LAST_KIND] = age, rank, np.nan, kind[n]
            count += 1
        row = rows[slot[item[n]]]
        row[COUNT + kind[n]] += 1
        row[COUNT_FADED + kind[n]] += 0.5 ** (8 * age / scales.span)
        row[COUNT_THIS_VISIT + kind[n]] += 1 / (1 + (time[-1] - time[n]) / scales.gap / 4)
        row[COUNT_BY_VISITS] += 0.85**visits
        if kind[n] == PURCHASE:
            if np.isnan(row[LAST_PURCHASE_AGE]):
                row[LAST_PURCHASE_AGE], row[VISITS_SINCE_PURCHASE] = age, visits
            row[FIRST_PURCHASE_AGE] = age
    return found[:count], rows[:count], visits


def weigh(rows: np.ndarray, idle: float, scales: Scales) -> np.ndarray:
    """[ways × own items]. The most frequent behavior counts half as much as the others."""
    age = rows[:, AGE].astype(float)
    by_count = (rows[:, COUNT : COUNT + KINDS] @ [2, 1, 2, 2]) ** 0.4 * 0.5 ** (
        2 * age / scales.span
    )
    by_rank = 1 / (1 + rows[:, RANK].astype(float))
    return np.stack([by_count, by_rank, by_rank**0.3 / (1 + (age - idle) / scales.gap / 4)])


@numba.njit(cache=True)
def sum_links(links: Links, items: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[LINK_SUMS × all items]"""
    sums = np.zeros((LINK_SUMS, links.neighbors.shape[1]), np.float32)
    for place, item in enumerate(items):
        by_count, by_rank, by_visit = weights[:, place]
        bought = rows[place, COUNT + PURCHASE] > 0
        wanted = rows[place, COUNT + 2] + rows[place, COUNT + 3] > 0  # the rarer behaviors
        for out, graph, weight in (
            (SHARED_BY_COUNT, SHARED, by_count),
            (NEAR_BY_COUNT, NEAR, by_count),
            (NEAR_BY_RANK, NEAR, by_rank),
            (NEXT_BY_VISIT, NEXT, by_visit),
            (NEAR_STRONGEST, NEAR, by_visit),
            (BOUGHT_BY_COUNT, BOUGHT, by_count * bought),
            (NEAR_BY_INTENT, NEAR, by_visit * wanted),
            (SHARED_BY_RANK, SHARED, by_rank),
        ):
            for n in range(NEIGHBORS):
                other = links.neighbors[graph, item, n]
                worth = weight * links.strengths[graph, item, n]
                so_far = sums[out, other]
                sums[out, other] = max(so_far, worth) if out == NEAR_STRONGEST else so_far + worth
    return sums
