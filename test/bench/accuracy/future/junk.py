"""Kinds of junk for a log. Each adds a third to the events before the cut."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from accuracy.future.timeline import PURCHASE, Timeline

SHARE = 1 / 3
SCRIPTS = 300
RELOADS = 100


class Junk(NamedTuple):
    user: np.ndarray
    item: np.ndarray
    behavior: np.ndarray
    time: np.ndarray


class Draw:
    def __init__(self, log: Timeline) -> None:
        self.log, self.random = log, np.random.default_rng(0)
        self.past = np.flatnonzero(log.time <= log.cut)
        self.count = int(SHARE * len(self.past))
        # The most frequent behavior that is no purchase.
        self.browsing = np.full(self.count, PURCHASE + 1)

    def events(self, count: int | None = None) -> np.ndarray:
        return self.random.choice(self.past, count or self.count)

    def later(self, times: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return np.minimum(times + seconds, self.log.cut)


def scripts(draw: Draw) -> Junk:
    """New accounts, each of which walks a stretch of the catalog."""
    log = draw.log
    step, script = np.divmod(np.arange(draw.count), SCRIPTS)
    item = (draw.random.integers(log.items, size=SCRIPTS)[script] + step) % log.items
    time = draw.later(log.time[draw.events(SCRIPTS)][script], 2 * step)
    return Junk(log.users + script, item, draw.browsing, time)


def reloads(draw: Draw) -> Junk:
    """Real users, whose browser loads one page again and again."""
    log = draw.log
    browsed = draw.past[log.behavior[draw.past] == draw.browsing[0]]
    loop, step = np.divmod(np.arange(draw.count), RELOADS)
    event = draw.random.choice(browsed, loop[-1] + 1)[loop]
    time = draw.later(log.time[event], 1 + step)
    return Junk(log.user[event], log.item[event], draw.browsing, time)


def guest(draw: Draw) -> Junk:
    """One account for all anonymous visitors, who behave like everyone else."""
    log, event = draw.log, draw.events()
    user = np.full(draw.count, log.users)
    return Junk(user, log.item[event], log.behavior[event], log.time[event])


def random_clicks(draw: Draw) -> Junk:
    """Real users, who click on any item in the minutes after one of their events."""
    log, event = draw.log, draw.events()
    time = draw.later(log.time[event], draw.random.integers(1, 600, draw.count))
    item = draw.random.integers(log.items, size=draw.count)
    return Junk(log.user[event], item, draw.browsing, time)


KINDS: dict[str, Callable[[Draw], Junk]] = {
    "300 scripts that walk the catalog": scripts,
    "reload loops": reloads,
    "one shared guest account": guest,
    "random clicks by real users": random_clicks,
}
