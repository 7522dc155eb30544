"""Logs with random clicks added, and how well denoising finds those."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from accuracy.paper.tasks import Task
from events import Log

PLANTED_SHARE = 0.1
CLICKS_PER_PURCHASE = 20


def click_of(log: Log) -> int:
    return int(np.bincount(log.behavior).argmax())


def with_clicks(log: Log, click: int, user: np.ndarray, item: np.ndarray, time: np.ndarray) -> Log:
    return replace(
        log,
        user=np.append(log.user, user),
        item=np.append(log.item, item),
        behavior=np.append(log.behavior, np.full(len(user), click)),
        time=np.append(log.time, time),
    )


def plant(task: Task) -> Task:
    """Adds clicks that take their user from one real click and their item from another."""
    log = task.train
    clicks = log.select(log.behavior == click_of(log))
    left, right = np.random.default_rng(0).integers(
        len(clicks), size=(2, int(PLANTED_SHARE * len(clicks)))
    )
    planted = (clicks.user[left], clicks.item[right], clicks.time[left])
    return replace(task, train=with_clicks(log, click_of(log), *planted))


def purchases_alone(task: Task) -> Task:
    log = task.train
    return replace(task, train=log.select(log.behavior == log.target), left_out="bought")


def bury(task: Task) -> Task:
    """The purchases, each among clicks of its user and time on any items."""
    bare = purchases_alone(task)
    log = bare.train
    user, time = (np.repeat(column, CLICKS_PER_PURCHASE) for column in (log.user, log.time))
    item = np.random.default_rng(0).integers(log.items, size=len(user))
    return replace(bare, train=with_clicks(log, click_of(task.train), user, item, time))


def detection(real_log: Log, edges: list[tuple[int, int, float, bool]]) -> list[float]:
    """The AUC, and the dropped shares of the planted and of the real clicks."""
    user, item, probability, dropped = map(np.array, zip(*edges, strict=True))
    real = real_log.matrix(click_of(real_log))[user, item].A1 > 0
    real_count, planted_count = np.count_nonzero(real), np.count_nonzero(~real)
    auc = (rankdata(probability)[real].mean() - (real_count + 1) / 2) / planted_count
    return [auc, dropped[~real].mean(), dropped[real].mean()]
