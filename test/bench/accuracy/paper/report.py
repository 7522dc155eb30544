"""dpt beside the best of its peers under the paper's protocol."""

from collections.abc import Iterator

import numpy as np
import psycopg

from accuracy.paper.peers import PEERS, tuned_settings
from accuracy.paper.served import CAVEATS, SAMPLED, agreement, load, run_dpt
from accuracy.paper.tasks import Task, load_task, measure, validation_of
from results import Row
from trainer import Options

FIGURES = ("full HR@10", "full NDCG@10", "sampled HR@10", "sampled NDCG@10")

# For the test data. The full ones are nine tenths of what release 0.1.0 reached.
FLOORS = {
    ("ijcai", "sampled HR@10"): 0.59,
    ("ijcai", "sampled NDCG@10"): 0.42,
    ("ijcai", "full NDCG@10"): 0.0534,
    ("tmall", "full NDCG@10"): 0.0345,
    ("taobao", "full NDCG@10"): 0.1887,
}


def run_peer(name: str, task: Task, whole: Task) -> list[float]:
    scorer = PEERS[name].fit(task.train, **tuned_settings(name, whole))
    sampled = measure(task, scorer, sampled=True) if task.name in SAMPLED else ()
    return [*measure(task, scorer), *sampled]


def against_peers(
    database: psycopg.Connection, names: list[str], options: Options, seeds: int, validation: bool
) -> Iterator[Row]:
    for whole in map(load_task, names):
        task = validation_of(whole) if validation else whole
        title = task.name + CAVEATS.get(task.name, "")
        load(database, task)
        runs = [run_dpt(database, task, options, seed) for seed in range(1, seeds + 1)]
        peers = {name: run_peer(name, task, whole) for name in PEERS}
        for place, ours in enumerate(np.mean(runs, axis=0).tolist()):
            theirs, best = max((figures[place], name) for name, figures in peers.items())
            work, peer = f"{title}, {FIGURES[place]}", f"{best}: {theirs:.4f}"
            row = Row(work, f"{ours:.4f}", peer, f"{ours / theirs:.2f}×")
            floor = None if validation else FLOORS.get((task.name, FIGURES[place]))
            yield row._replace(goal=f"≥ {floor}", met=ours >= floor) if floor else row
        yield Row(
            f"{title}, the true top 10 among the candidates", f"{agreement(database, task):.1%}"
        )
