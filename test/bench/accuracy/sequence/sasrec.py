"""The sequence peer, SASRec (Kang and McAuley, ICDM 2018) from RecTools, in a child process.

The child reads input.npz, which holds the training events, the catalog's tokens, the validation
targets, and the histories of each query set. It writes lists.npz and epochs.json.
"""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from accuracy.future.cases import Case
from accuracy.future.timeline import Timeline

SASREC = "SASRec"
MAX_VALIDATION_QUERIES = 4000
CONVERGENCE_TOLERANCE = 0.03  # below the sampling error of the validation NDCG
TEST_DIRECTORY = Path(__file__).parents[3]


class QuerySet(NamedTuple):
    cases: Sequence[Case]
    exclude_seen: bool


class Epoch(NamedTuple):
    cpu_seconds: float  # since the start of the fit
    ndcg: float  # on the validation queries


class SasrecResult(NamedTuple):
    lists: list[np.ndarray]  # [queries × K] for each query set
    epochs: list[Epoch]

    def get_convergence_seconds(self) -> float:
        """The CPU time of the first epoch whose NDCG is within the tolerance of the best."""
        threshold = (1 - CONVERGENCE_TOLERANCE) * max(epoch.ndcg for epoch in self.epochs)
        return next(epoch.cpu_seconds for epoch in self.epochs if epoch.ndcg >= threshold)

    def describe_convergence(self) -> str:
        return (
            f"{SASREC}, until within {CONVERGENCE_TOLERANCE:.0%} of the best of its "
            f"{len(self.epochs)} epochs in {self.epochs[-1].cpu_seconds:.0f} s"
        )


def create_next_item_case(log: Timeline, event: int) -> Case:
    """The query whose answer is the item of `event`."""
    user = log.user[event]
    return Case(user, slice(log.user_start[user], event), log.time[event], log.item[[event]])


def sample_validation_events(events: np.ndarray) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(events)[:MAX_VALIDATION_QUERIES])


def encode_query_set(log: Timeline, name: str, queries: QuerySet) -> dict[str, np.ndarray]:
    histories = [log.item[case.seen] for case in queries.cases]
    return {
        f"{name}_query": np.repeat(np.arange(len(histories)), list(map(len, histories))),
        f"{name}_item": np.concatenate(histories),
        f"{name}_exclude_seen": np.array(queries.exclude_seen),
    }


def run_child(arrays: dict[str, np.ndarray], names: list[str], cpu_seconds: float) -> SasrecResult:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHON"}
    environment["REQUIREMENTS"] = str(TEST_DIRECTORY / "bench/requirements-sasrec.txt")
    # glibc would unmap each batch's logits, and page faults would take a quarter of the time.
    environment |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}
    with TemporaryDirectory() as directory:
        np.savez(Path(directory, "input.npz"), **arrays)
        command = [TEST_DIRECTORY / "env/python.sh", "-m", "accuracy.sequence.fit_sasrec"]
        subprocess.run([*command, directory, str(cpu_seconds), *names], env=environment, check=True)
        lists = np.load(Path(directory, "lists.npz"))
        epochs = json.loads(Path(directory, "epochs.json").read_text())
        return SasrecResult([lists[name] for name in names], [Epoch(**epoch) for epoch in epochs])


def run_sasrec(
    log: Timeline,
    is_training: np.ndarray,
    validation: QuerySet,
    query_sets: list[QuerySet],
    cpu_seconds: float,
) -> SasrecResult:
    """Fits on the events of the mask `is_training`, and stops early by the NDCG of `validation`."""
    token_item, token = log.attributes.words.nonzero()
    arrays = {
        "train_user": log.user[is_training],
        "train_item": log.item[is_training],
        "token_item": token_item,
        "token": token,
        "validation_target": np.array([case.bought[0] for case in validation.cases]),
        **encode_query_set(log, "validation", validation),
    }
    names = [f"set{index}" for index in range(len(query_sets))]
    for name, queries in zip(names, query_sets, strict=True):
        arrays |= encode_query_set(log, name, queries)
    return run_child(arrays, names, cpu_seconds)


def run_sasrec_until_cut(
    log: Timeline, query_sets: list[QuerySet], cpu_seconds: float
) -> SasrecResult:
    """Holds out the last event before the cut of a sample of users, to choose the epoch."""
    is_training = log.time <= log.cut
    event_counts = np.bincount(log.user[is_training], minlength=log.users)
    last_events = (log.user_start[:-1] + event_counts - 1)[event_counts > 2]
    held_out = sample_validation_events(last_events)
    is_training[held_out] = False
    validation = QuerySet([create_next_item_case(log, event) for event in held_out], False)
    return run_sasrec(log, is_training, validation, query_sets, cpu_seconds)
