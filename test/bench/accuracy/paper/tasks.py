"""The paper's leave-one-out protocol: what it asks of every method, and how an answer is scored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from dataset import UNKNOWN, Dataset, load_dataset
from events import Log

K = 10
NEGATIVES = 99
VALIDATION_USERS = 5000
USER_BLOCK = 500

# Maps users to a row of scores over all items for each.
Scorer = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Task:
    name: str
    train: Log
    behavior_names: list[str]
    test_user: np.ndarray  # one entry per distinct held-out purchase
    test_item: np.ndarray  # may be UNKNOWN, which is a miss
    left_out: Literal["touched", "bought"]

    def left_out_behaviors(self) -> list[int]:
        everything = list(range(self.train.behaviors))
        return everything if self.left_out == "touched" else [self.train.target]

    def left_out_names(self) -> list[str]:
        return [self.behavior_names[behavior] for behavior in self.left_out_behaviors()]


class Quality(NamedTuple):
    hit_rate: float
    ndcg: float


def task_of(dataset: Dataset) -> Task:
    """The test items of ijcai and tmall were erased from their users' events."""
    if np.any(dataset.test_user == UNKNOWN):
        raise ValueError(f"a test user of {dataset.name} has no training events")
    left_out = "bought" if dataset.name == "taobao" else "touched"
    test = (dataset.test_user, dataset.test_item)
    return Task(dataset.name, dataset.train, dataset.behavior_names, *test, left_out)


def load_task(name: str) -> Task:
    return task_of(load_dataset(name))


def validation_of(task: Task) -> Task:
    """The same kind of task, cut from the training events alone."""
    log = task.train
    random = np.random.default_rng(0)
    purchases = random.permutation(np.flatnonzero(log.behavior == log.target))
    newest_first = purchases[np.argsort(-log.time[purchases], kind="stable")]
    _, first, counts = np.unique(log.user[newest_first], return_index=True, return_counts=True)
    held = random.permutation(newest_first[first[counts > 1]])[:VALIDATION_USERS]
    pair = log.user.astype(np.int64) * log.items + log.item
    hidden = np.isin(pair, pair[held]) & np.isin(log.behavior, task.left_out_behaviors())
    return replace(
        task, train=log.select(~hidden), test_user=log.user[held], test_item=log.item[held]
    )


def touched_with(log: Log, behaviors: list[int]) -> sparse.csr_matrix:
    return sum(map(log.matrix, behaviors), sparse.csr_matrix((log.users, log.items)))


def expected_gains(scores: np.ndarray, score: float) -> np.ndarray:
    """The hit and the discounted gain of one of the scores, as the mean over its tied ranks."""
    above = np.count_nonzero(scores > score)
    if above >= K:
        return np.zeros(2)
    tied = np.count_nonzero(scores == score)
    ranks = np.arange(above, min(above + tied, K))
    return np.array([len(ranks), np.sum(1 / np.log2(ranks + 2))]) / tied


def full_gains(scores: np.ndarray, rankable: list[int], held_out: int) -> np.ndarray:
    reachable = min(held_out, K)
    ideal = [reachable, np.sum(1 / np.log2(np.arange(reachable) + 2))]
    return sum((expected_gains(scores, scores[item]) for item in rankable), np.zeros(2)) / ideal


def sampled_gains(
    scores: np.ndarray, rankable: list[int], held_out: int, random: np.random.Generator
) -> np.ndarray:
    others = np.flatnonzero(scores > -np.inf)
    others = others[~np.isin(others, rankable)]
    gains = np.zeros(2)
    for item in rankable:
        rivals = random.choice(others, NEGATIVES, replace=False)
        gains += expected_gains(scores[[item, *rivals]], scores[item])
    return gains / held_out


def measure(task: Task, scorer: Scorer, sampled: bool = False) -> Quality:
    """The metrics of dpt_evaluate. The sampled protocol leaves out only what was bought."""
    left_out = [task.train.target] if sampled else task.left_out_behaviors()
    blocked = touched_with(task.train, left_out)
    random = np.random.default_rng(0)
    users = np.unique(task.test_user)
    total = np.zeros(2)
    for block in np.split(users, range(USER_BLOCK, len(users), USER_BLOCK)):
        rows = scorer(block)
        rows[blocked[block].nonzero()] = -np.inf
        for user, scores in zip(block, rows, strict=True):
            items = task.test_item[task.test_user == user]
            rankable = [item for item in items if item != UNKNOWN and scores[item] > -np.inf]
            if sampled:
                total += sampled_gains(scores, rankable, len(items), random)
            else:
                total += full_gains(scores, rankable, len(items))
    return Quality(*(total / len(users)).tolist())
