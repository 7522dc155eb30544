"""Loads a public data set from DPT_DATA. As a command, writes the trainer's input from it."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from events import NO_TIME, Log, write_events

NAMES = ("ijcai", "tmall", "taobao")
TARGET = "buy"
UNKNOWN = -1

HOW_TO_GET = """\
Set DPT_DATA to a folder that holds, for each of ijcai, tmall and taobao:
  NAME/train.csv.gz   user_id,item_id,behavior,ts   with a header; the target behavior is "buy"
  NAME/test.csv.gz    user_id,item_id               with a header; one held-out purchase per user
ijcai and tmall are the splits in github.com/zc-97/DPT; taobao is in github.com/LokHsu/HSCD.
doc/development.md lists the further logs that `make bench-accuracy` reads."""


@dataclass(frozen=True)
class Dataset:
    name: str
    train: Log
    test_user: np.ndarray  # numbered as in train; UNKNOWN where train lacks the id
    test_item: np.ndarray
    user_ids: np.ndarray  # the id of each number
    item_ids: np.ndarray
    behavior_names: list[str]


def data_file(relative: str) -> Path:
    folder = os.environ.get("DPT_DATA")
    if not folder:
        raise SystemExit(f"DPT_DATA is not set.\n{HOW_TO_GET}")
    path = Path(folder, relative)
    if not path.is_file():
        raise SystemExit(f"{path} is missing.\n{HOW_TO_GET}")
    return path


def numbers_of(ids: np.ndarray, known: np.ndarray) -> np.ndarray:
    place = np.searchsorted(known, ids).clip(max=len(known) - 1)
    return np.where(known[place] == ids, place, UNKNOWN)


def load_dataset(name: str) -> Dataset:
    def read(part: str, columns: list[tuple[str, str]]) -> np.ndarray:
        return np.loadtxt(data_file(f"{name}/{part}.csv.gz"), columns, delimiter=",", skiprows=1)

    pair = [("user", "i8"), ("item", "i8")]
    train = read("train", [*pair, ("behavior", "S16"), ("time", "S20")])
    test = read("test", pair)
    user_ids, user = np.unique(train["user"], return_inverse=True)
    item_ids, item = np.unique(train["item"], return_inverse=True)
    labels, behavior = np.unique(train["behavior"], return_inverse=True)
    names = [label.decode() for label in labels]
    time = np.full(len(train), NO_TIME)
    timed = train["time"] != b""
    time[timed] = train["time"][timed].astype(np.float64)
    shape = (len(user_ids), len(item_ids), len(names), names.index(TARGET))
    return Dataset(
        name,
        Log(*shape, user, item, behavior, time),
        numbers_of(test["user"], user_ids),
        numbers_of(test["item"], item_ids),
        user_ids,
        item_ids,
        names,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("directory", type=Path, help="receives the file `events`")
    arguments = parser.parse_args()
    write_events(load_dataset(arguments.name).train, arguments.directory)
