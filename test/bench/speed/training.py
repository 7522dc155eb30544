"""Training from the SQL call, beside the pipeline that it replaces: export, ALS, pgvector."""

import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from accuracy.paper.peers import Factors, Settings, fit_als, tuned_settings
from accuracy.paper.tasks import Task, load_task, measure
from events import NO_TIME, Log
from results import Row, overhead, speedup, times_as_good
from speed import batch, database, pgvector
from speed.rounds import measure_median_round

ALS_ITERATIONS = 15  # implicit's default, with which the other settings were tuned
FAST_PEER_FACTORS = 128


class Point(NamedTuple):
    label: str
    seconds: float
    ndcg: float


class Fitted(NamedTuple):
    point: Point
    factors: Factors


def export(task: Task) -> Log:
    """By binary COPY through psql, the fastest way out, and with the ids numbered."""
    behavior = f"array_position(ARRAY{task.behavior_names}, behavior) - 1"
    query = f"COPY (SELECT user_id, item_id, {behavior} FROM {task.name}) TO STDOUT BINARY"
    output = subprocess.run(["psql", "-Xc", query], stdout=subprocess.PIPE, check=True).stdout
    layout = {"user": (">i8", 6), "item": (">i8", 18), "behavior": (">i4", 30)}
    body = memoryview(output)[len(pgvector.COPY_HEADER) : -len(pgvector.COPY_TRAILER)]
    rows = np.frombuffer(body, np.dtype(layout))
    user, item = (
        np.unique(rows[ids].astype(np.int64), return_inverse=True)[1] for ids in ("user", "item")
    )
    shape = (task.train.users, task.train.items, task.train.behaviors, task.train.target)
    return Log(*shape, user, item, rows["behavior"].astype(np.int64), np.full(len(rows), NO_TIME))


def run_als(task: Task, tuned: Settings) -> Fitted:
    started = time.perf_counter()
    factors = fit_als(export(task), **tuned, iterations=ALS_ITERATIONS)
    seconds = time.perf_counter() - started
    return Fitted(Point("ALS", seconds, measure(task, factors).ndcg), factors)


def run_dpt(task: Task, preset: str) -> Point:
    seconds = database.train(task.name, {"preset": preset, "activate": True})
    left_out = [task.behavior_names[behavior] for behavior in task.left_out_behaviors()]
    [(ndcg,)] = database.fetch(
        "SELECT ndcg FROM dpt_evaluate(%s, %s::regclass, exclude_behaviors => %s::text[]) "
        "WHERE method = 'dpt'",
        *(task.name, f"{task.name}_test", left_out),
    )
    return Point(preset, seconds, ndcg)


def seconds_to_serve(factors: Factors) -> float:
    started = time.perf_counter()
    pgvector.load_vectors("user", factors.users)
    pgvector.load_vectors("item", factors.items)
    pgvector.build_hnsw()
    return time.perf_counter() - started


def accuracy_row(name: str, ours: Point, als: Point) -> Row:
    work = f"Full NDCG@10, `{ours.label}`, {name}"
    return times_as_good(work, ours.ndcg, f"ALS: {als.ndcg:.4f}", als.ndcg, 1)


def run_als_pipeline(task: Task, tuned: Settings) -> Fitted:
    point, factors = run_als(task, tuned)
    return Fitted(point._replace(seconds=point.seconds + seconds_to_serve(factors)), factors)


def compare_preset(task: Task, preset: str, run_peer: Callable[[], Fitted]) -> tuple[Point, Fitted]:
    return measure_median_round(
        lambda: (run_dpt(task, preset), run_peer()),
        lambda pair: pair[1].point.seconds / pair[0].seconds,
    )


def against_als(names: list[str]) -> Iterator[Row]:
    for name in names:
        task = load_task(name)
        database.load_shared(name)
        tuned = tuned_settings("ALS", task)
        narrow_settings = tuned | {"factors": FAST_PEER_FACTORS}
        fast, (narrow, _) = compare_preset(task, "fast", partial(run_als, task, narrow_settings))
        accurate = run_dpt(task, "accurate")
        # The default runs last, since the batch uses the active version.
        default, (als, factors) = compare_preset(
            task, "default", partial(run_als_pipeline, task, tuned)
        )
        peer = f"export and ALS, {FAST_PEER_FACTORS} wide"
        yield speedup(f"`dpt_train`, `fast`, {name}", fast.seconds, peer, narrow.seconds, 3)
        yield accuracy_row(name, fast, als)
        peer = f"export and ALS, {tuned['factors']} wide, load, HNSW"
        yield speedup(f"`dpt_train`, `default`, {name}", default.seconds, peer, als.seconds, 2.5)
        yield accuracy_row(name, default, als)
        work = f"`dpt_train`, `accurate`, {name}"
        yield overhead(work, accurate.seconds, default.seconds, None, "s")
        yield accuracy_row(name, accurate, als)
        yield batch.all_users(task, factors)
