"""How much of a retraining's gain a model recovers by refreshing through one period."""

from collections.abc import Iterator

import psycopg

from accuracy.future.cases import draw_cases
from accuracy.future.report import PLACEMENTS, USUAL
from accuracy.future.served import ServedModel
from accuracy.future.timeline import Timeline
from accuracy.training import train
from results import Row
from trainer import Options

GOAL = 0.9


def on_log(
    database: psycopg.Connection, name: str, options: Options, validation: bool
) -> Iterator[tuple[str, float, float, float]]:
    """Each placement's NDCG after the cut: stale by one period, refreshed, and retrained."""
    log = Timeline(name, validation)
    cut, with_catalog = log.cut, log.catalog is not None
    cases = {p: draw_cases(log, p, cut) for p in PLACEMENTS[name] if p in USUAL}
    if not cases:
        return
    log.cut = trained_until = cut - log.period
    model = ServedModel(database, log, options, with_catalog)
    log.cut = cut
    model.add_events((log.time > trained_until) & (log.time <= cut))
    if with_catalog:
        model.attach_catalog()

    def ndcgs() -> list[float]:
        return [model.ndcg(placement, cases[placement]) for placement in cases]

    stale = ndcgs()
    # A refresh starts from the training, so one gives the same as many on the way.
    database.execute("SELECT dpt_activate('events', dpt_refresh('events'))")
    refreshed = ndcgs()
    train(database, options)
    yield from zip((f"{name}, {p}" for p in cases), stale, refreshed, ndcgs(), strict=True)


def share_of_gain(
    database: psycopg.Connection, options: Options, validation: bool
) -> Iterator[Row]:
    """A single task gains too little to divide by, so the goal holds for the sum."""
    by_refreshing = by_retraining = 0.0
    for name in PLACEMENTS:
        for work, stale, refreshed, retrained in on_log(database, name, options, validation):
            by_refreshing += (refreshed - stale) / retrained
            by_retraining += (retrained - stale) / retrained
            peers = f"stale: {stale:.4f}, retrained: {retrained:.4f}"
            yield Row(work, f"{refreshed:.4f}", peers, f"{refreshed / retrained:.2f}×")
    share = by_refreshing / by_retraining
    work = "The way from stale to retrained, summed over these tasks"
    yield Row(work, "", "", f"{share:.0%}", f"≥ {GOAL:.0%}", share >= GOAL)
