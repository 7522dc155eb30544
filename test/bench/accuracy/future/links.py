"""The peers' item-to-item graphs."""

from typing import NamedTuple

import numba
import numpy as np
import pandas as pd

NEIGHBORS = 100
WINDOW = 80  # how many of a user's items on either side are linked
SAMPLED_USERS = 600  # of a popular item

# Two items are linked by shared users, by closeness in a history, by which came next, or by shared
# buyers.
SHARED, NEAR, NEXT, BOUGHT = range(4)


class Links(NamedTuple):
    """Both are [graphs × items × NEIGHBORS]."""

    neighbors: np.ndarray
    strengths: np.ndarray


class UserItems(NamedTuple):
    """Each user's distinct items, in order of user and of the last event."""

    user: np.ndarray
    item: np.ndarray
    time: np.ndarray
    weight: np.ndarray
    user_start: np.ndarray
    by_item: np.ndarray
    item_start: np.ndarray


@numba.njit(cache=True)
def add_links(
    pairs: UserItems, item: int, graph: int, gap: float, sums: np.ndarray, met: np.ndarray
) -> int:
    """Adds to `sums`, notes the linked items in `met`, and returns their number."""
    count = 0
    entries = pairs.by_item[pairs.item_start[item] : pairs.item_start[item + 1]]
    step = max(1, len(entries) // SAMPLED_USERS)
    for entry in entries[::step]:
        begin, end = pairs.user_start[pairs.user[entry]], pairs.user_start[pairs.user[entry] + 1]
        for other in range(max(begin, entry - WINDOW), min(end, entry + WINDOW + 1)):
            delay = pairs.time[other] - pairs.time[entry]
            if other == entry or (graph == NEXT and delay < 0):
                continue
            worth = pairs.weight[entry] * step / (end - begin) ** 0.4
            places, gaps = 1 + abs(other - entry), 1 + abs(delay) / gap
            if graph == NEAR:
                worth /= (places * gaps) ** 0.5
            elif graph == NEXT:
                worth /= places * gaps**0.3
            if sums[pairs.item[other]] == 0:
                met[count] = pairs.item[other]
                count += 1
            sums[pairs.item[other]] += worth + 1e-12
    return count


@numba.njit(cache=True)
def fill_graph(links: Links, graph: int, pairs: UserItems, gap: float) -> None:
    reach = np.diff(pairs.item_start).astype(np.float32) + 2
    sums, met = np.zeros(len(reach), np.float32), np.empty(len(reach), np.int32)
    for item in range(len(reach)):
        others = met[: add_links(pairs, item, graph, gap, sums, met)]
        scores = sums[others] / (reach[item] ** 0.6 * reach[others] ** 0.4)
        sums[others] = 0
        best = np.argsort(-scores)[:NEIGHBORS]
        links.neighbors[graph, item, : len(best)] = others[best]
        links.strengths[graph, item, : len(best)] = scores[best]


def index_pairs(pairs: pd.DataFrame, users: int, items: int) -> UserItems:
    user, item, time, weight = (
        pairs[name].to_numpy(copy=True) for name in ("user", "item", "time", "weight")
    )
    by_item = np.argsort(item, kind="stable")
    user_start = np.searchsorted(user, np.arange(users + 1))
    item_start = np.searchsorted(item[by_item], np.arange(items + 1))
    return UserItems(user, item, time, weight, user_start, by_item, item_start)


def link_items(touched: UserItems, bought: UserItems, gap: float) -> Links:
    sources = {SHARED: touched, NEAR: touched, NEXT: touched, BOUGHT: bought}
    shape = (len(sources), len(touched.item_start) - 1, NEIGHBORS)
    links = Links(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
    for graph, pairs in sources.items():
        fill_graph(links, graph, pairs, gap)
    return links
