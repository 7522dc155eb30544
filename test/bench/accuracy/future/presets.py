"""The NDCG of each preset against its training time, on logs that are cut by time."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import psycopg
from threadpoolctl import threadpool_limits

from accuracy.chart import Point, draw_chart
from accuracy.future import als
from accuracy.future.cases import Case, Placement, draw_cases, mean_ndcg
from accuracy.future.report import UNTOUCHED
from accuracy.future.served import ServedModel
from accuracy.future.snapshot import Snapshot
from accuracy.future.timeline import Timeline
from accuracy.training import train
from results import Row, amount
from server import THREADS
from trainer import Options

LOGS = ("tmall", "amazon_beauty")
PRESETS = ("fast", "default", "accurate")

CasesByPlacement = dict[Placement, list[Case]]


def measure_dpt(
    database: psycopg.Connection, log: Timeline, cases: CasesByPlacement, options: Options
) -> Iterator[tuple[Point, float]]:
    """Yields each preset's point and its CPU seconds."""
    model = ServedModel(database, log, options | {"preset": PRESETS[0]}, log.catalog is not None)
    cost = model.training_cost
    for preset in PRESETS:
        if preset != PRESETS[0]:
            cost = train(database, options | {"preset": preset})
        ndcg = fmean(model.ndcg(placement, cases[placement]) for placement in cases)
        yield Point(preset, cost.seconds, ndcg), cost.cpu_seconds


def measure_als(log: Timeline, cases: CasesByPlacement) -> Point:
    """The best setting on the scored cases, timed without the export. Both favor the peer."""
    snapshot, points = Snapshot(log, log.cut), []
    for setting in als.ALPHAS_AND_REGULARIZATIONS:
        started = time.perf_counter()
        model = als.fit_setting(snapshot, *setting, THREADS)
        seconds = time.perf_counter() - started
        ndcg = fmean(
            mean_ndcg(als.als_lists(model, snapshot, p, cases[p]), cases[p]) for p in cases
        )
        points.append(Point(f"{als.FACTORS} factors", seconds, ndcg))
    return max(points, key=lambda point: point.ndcg)


def compare_presets(
    database: psycopg.Connection, options: Options, validation: bool, chart_path: Path
) -> Iterator[Row]:
    """The NDCG is the mean over the two `untouched` tasks."""
    panels = {}
    for name in LOGS:
        log = Timeline(name, validation)
        cases = {placement: draw_cases(log, placement, log.cut) for placement in UNTOUCHED}
        with threadpool_limits(1, "blas"):
            peer, points = measure_als(log, cases), []
        for point, cpu_seconds in measure_dpt(database, log, cases, options):
            points.append(point)
            cost = f"{amount(point.seconds, 's')} ({amount(cpu_seconds, 's')} of CPU time)"
            yield Row(
                f"{name}, `{point.label}`",
                f"{point.ndcg:.4f} in {cost}",
                f"ALS: {peer.ndcg:.4f} in {amount(peer.seconds, 's')}",
                f"{point.ndcg / peer.ndcg:.2f}×",
            )
        panels[name] = {"dpt": points, "implicit ALS": [peer]}
    draw_chart(panels, chart_path)
