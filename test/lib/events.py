"""An event log in numbered form, and the trainer's input file (src/format/history.h)."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from archive import Archive, write_archive

NO_TIME = -np.inf
ITEM_BITS = 27
EVENT = np.dtype([("time", "<f8"), ("item_and_behavior", "<u4")])


@dataclass(frozen=True)
class Log:
    """One entry per event in each array. Users, items and behaviors are numbered from zero."""

    users: int
    items: int
    behaviors: int
    target: int
    user: np.ndarray
    item: np.ndarray
    behavior: np.ndarray
    time: np.ndarray

    def __len__(self) -> int:
        return len(self.user)

    def select(self, chosen: np.ndarray) -> Self:
        """The events chosen by a mask or by indexes, under the same numbering."""
        columns = ("user", "item", "behavior", "time")
        return replace(self, **{name: getattr(self, name)[chosen] for name in columns})

    def matrix(self, behavior: int) -> sparse.csr_matrix:
        """R_b: 1 where the user touched the item with this behavior."""
        chosen = self.behavior == behavior
        ones = np.ones(np.count_nonzero(chosen), np.float32)
        edges = (self.user[chosen], self.item[chosen])
        return sparse.csr_matrix((ones, edges), shape=(self.users, self.items)).sign()


def write_events(log: Log, directory: Path) -> None:
    events = np.empty(len(log), EVENT)
    events["time"] = log.time
    events["item_and_behavior"] = (
        log.item.astype(np.uint32, copy=False) | log.behavior.astype(np.uint32) << ITEM_BITS
    )
    shape = [log.users, log.items, log.behaviors, log.target, np.isfinite(log.time).any()]
    directory.mkdir(parents=True, exist_ok=True)
    write_archive(
        directory / "events",
        {
            "shape": np.array(shape, np.uint32),
            "users": log.user.astype(np.uint32, copy=False),
            "events": events,
        },
    )


def read_history(archive: Archive) -> Log:
    """The events that history_put stored."""
    users, items, behaviors, target, _ = archive.array("shape", np.uint32).tolist()
    events = archive.array("event.history", EVENT)
    packed = events["item_and_behavior"]
    user = np.repeat(np.arange(users), np.diff(archive.array("history.start", np.uint32)))
    item = packed & (1 << ITEM_BITS) - 1
    return Log(users, items, behaviors, target, user, item, packed >> ITEM_BITS, events["time"])
