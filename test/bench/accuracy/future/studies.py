"""What each part of dpt adds, and what junk takes away, on logs that are cut by time."""

from collections.abc import Iterator
from statistics import geometric_mean

import psycopg

from accuracy.future import junk
from accuracy.future.cases import draw_cases
from accuracy.future.report import PLACEMENTS, UNTOUCHED, USUAL
from accuracy.future.served import ServedModel
from accuracy.future.timeline import Timeline
from accuracy.training import train
from results import Row, times_as_good
from trainer import Options

WITHOUT: dict[str, Options] = {
    "the ranker": {"similarity": "inner_product"},
    "the relation graphs": {"neighbors": 0},
    "the relation graphs, but with the links": {"neighbors": 0, "links": 128},
    "denoising": {"delta": 0.5},
    "the prompt": {"prompt": "none"},
    "the sequence encoder": {"sequence_dim": 0},
    "any training of the vectors": {"steps": 0, "tune_steps": 0, "sequence_steps": 0},
    "all that `fast` leaves out": {"preset": "fast"},
    "its seed, for a measure of chance": {"seed": 2},
}
GOALS = {("the relation graphs", "untouched"): 1.1}
JUNK_LOG, JUNK_GOAL = "tmall", 0.95


def parts(database: psycopg.Connection, options: Options, validation: bool) -> Iterator[Row]:
    """The default's NDCG over that without a part, as a geometric mean over the tasks."""
    gains: dict[tuple[str, str], list[float]] = {}
    for name, placements in PLACEMENTS.items():
        log = Timeline(name, validation)
        cases = {p: draw_cases(log, p, log.cut) for p in placements if p in USUAL}
        if not cases:
            continue
        model = ServedModel(database, log, options, log.catalog is not None)
        whole = {p: model.ndcg(p, cases[p]) for p in cases}
        for part, changes in WITHOUT.items():
            train(database, {**options, **changes})
            for p in cases:
                gains.setdefault((part, p.items), []).append(whole[p] / model.ndcg(p, cases[p]))
    for (part, items), ratios in gains.items():
        gain, goal = geometric_mean(ratios), GOALS.get((part, items))
        row = Row(f"The default over itself without {part}, `{items}`", "", "", f"{gain:.2f}×")
        yield row._replace(goal=f"≥ {goal}×", met=gain >= goal) if goal else row


def under_junk(database: psycopg.Connection, options: Options, validation: bool) -> Iterator[Row]:
    log = Timeline(JUNK_LOG, validation)
    cases = {p: draw_cases(log, p, log.cut) for p in UNTOUCHED}
    model = ServedModel(database, log, options, with_catalog=False)
    clean = {p: model.ndcg(p, cases[p]) for p in cases}
    for kind, generate in junk.KINDS.items():
        with database.transaction(force_rollback=True):
            model.copy_events(*generate(junk.Draw(log)))
            train(database, options)
            for p in cases:
                work, peer = f"{JUNK_LOG}, {p}, with {kind}", f"clean: {clean[p]:.4f}"
                yield times_as_good(work, model.ndcg(p, cases[p]), peer, clean[p], JUNK_GOAL)
