"""dpt beside its peers on logs that are cut by time, and the goals for that."""

from collections.abc import Iterator
from statistics import geometric_mean
from typing import NamedTuple

import psycopg
from threadpoolctl import threadpool_limits

from accuracy.future.audiences import buyers_reached
from accuracy.future.cases import Case, Placement, draw_cases, mean_ndcg
from accuracy.future.peers import ALS, TWO_STAGE, Peers
from accuracy.future.served import ServedModel
from accuracy.future.timeline import Timeline
from accuracy.sequence.sasrec import SASREC, QuerySet, run_sasrec_until_cut
from results import Row, amount, times_as_good
from trainer import Options

AHEAD_ANY, LIVE_ANY = Placement("ahead", "any"), Placement("live", "any")
UNTOUCHED = [Placement("ahead", "untouched"), Placement("live", "untouched")]
USUAL = [AHEAD_ANY, LIVE_ANY, *UNTOUCHED]
LAUNCHED, BASKET = Placement("ahead", "launched"), Placement("live", "basket")

# The placements for which each log has enough purchases to tell the methods apart.
PLACEMENTS = {
    "online_retail": [*USUAL, BASKET],
    "tmall": USUAL,
    "ijcai": USUAL,
    "amazon_beauty": [*UNTOUCHED, LAUNCHED],
    "tmall_brands": [AHEAD_ANY, LIVE_ANY],
    "hm_sample": [LAUNCHED],
    "ta_feng": [*USUAL, BASKET],
}

GOALS_OVER_BEST_PEER = dict.fromkeys(USUAL, 0.95) | {LAUNCHED: 1.15, BASKET: 1.15}
MEAN_GOALS = {TWO_STAGE: 1.06, ALS: 2.2}
AUDIENCE_GOAL = 1.2
METRICS_TOLERANCE = 1.5


class Outcome(NamedTuple):
    placement: Placement
    ours: float
    peers: dict[str, float]


def against_best(work: str, ours: float, peers: dict[str, float], goal: float) -> Row:
    ranked = sorted(peers, key=peers.get, reverse=True)
    figures = ", ".join(f"{name}: {peers[name]:.4f}" for name in ranked)
    return times_as_good(work, ours, figures, peers[ranked[0]], goal)


def metrics_row(name: str, model: ServedModel) -> Row:
    claimed = model.claimed_ndcg()
    real = model.default_ndcg(draw_cases(model.log, AHEAD_ANY, model.log.cut))
    return Row(
        f"{name}, the NDCG in `dpt_metrics`",
        f"{claimed:.4f}",
        f"the next period: {real:.4f}",
        f"{claimed / real:.2f}×" if real else "",
        f"within {METRICS_TOLERANCE}×",
        real / METRICS_TOLERANCE <= claimed <= real * METRICS_TOLERANCE,
    )


class Comparison:
    def __init__(
        self,
        database: psycopg.Connection,
        options: Options,
        validation: bool,
        sasrec_seconds: float,
    ) -> None:
        self.sasrec_seconds = sasrec_seconds
        self.database, self.options, self.validation = database, options, validation
        self.outcomes: list[Outcome] = []
        self.catalog_gains: list[float] = []

    def score_sasrec(
        self, model: ServedModel, cases: dict[Placement, list[Case]]
    ) -> tuple[dict[Placement, float], list[Row]]:
        """Returns the NDCG of each placement that SASRec can serve, and the CPU times."""
        placements = [placement for placement in cases if placement in USUAL]
        if not self.sasrec_seconds or not placements:
            return {}, []
        query_sets = [QuerySet(cases[p], exclude_seen=p in UNTOUCHED) for p in placements]
        result = run_sasrec_until_cut(model.log, query_sets, self.sasrec_seconds)
        ndcgs = {
            p: mean_ndcg(top, cases[p]) for p, top in zip(placements, result.lists, strict=True)
        }
        ours = amount(model.training_cost.cpu_seconds, "s")
        work = f"{model.log.name}, CPU time of the training"
        theirs = amount(result.get_convergence_seconds(), "s")
        return ndcgs, [Row(work, ours, f"{result.describe_convergence()}: {theirs}")]

    def on_log(self, name: str) -> Iterator[Row]:
        log = Timeline(name, self.validation)
        cases = {placement: draw_cases(log, placement, log.cut) for placement in PLACEMENTS[name]}
        model = ServedModel(self.database, log, self.options, log.catalog is not None)
        ours = {placement: model.ndcg(placement, cases[placement]) for placement in cases}
        sasrec_ndcgs, cost_rows = self.score_sasrec(model, cases)
        yield from cost_rows
        # The peers' products are small, and their figures should not depend on the cores.
        with threadpool_limits(1):
            peers = Peers(log)
            for placement in cases:
                theirs = peers.ndcgs(placement, cases[placement])
                if placement in sasrec_ndcgs:
                    theirs[SASREC] = sasrec_ndcgs[placement]
                self.outcomes.append(Outcome(placement, ours[placement], theirs))
                work = f"{name}, {placement}, {len(cases[placement]):,} cases"
                yield against_best(work, ours[placement], theirs, GOALS_OVER_BEST_PEER[placement])
            yield metrics_row(name, model)
            if AHEAD_ANY in cases:
                reached = buyers_reached(log, log.cut, model.audience)
                work = f"{name}, buyers in an audience of 100"
                yield against_best(work, reached, peers.buyers_reached(), AUDIENCE_GOAL)

        of_known_items = [placement for placement in cases if placement != LAUNCHED]
        if log.catalog is not None and of_known_items:
            bare = ServedModel(self.database, log, self.options, with_catalog=False)
            self.catalog_gains += [ours[p] / bare.ndcg(p, cases[p]) for p in of_known_items]

    def summary(self) -> Iterator[Row]:
        """The means are geometric."""

        def row(work: str, ratio: float, goal: float) -> Row:
            return Row(work, "", "", f"{ratio:.2f}×", f"≥ {goal:g}×", ratio >= goal)

        if usual := [outcome for outcome in self.outcomes if outcome.placement in USUAL]:
            for peer, goal in MEAN_GOALS.items():
                mean = geometric_mean(outcome.ours / outcome.peers[peer] for outcome in usual)
                yield row(
                    f"Mean of {len(usual)} `any` and `untouched` tasks, over {peer}", mean, goal
                )
        if self.outcomes:
            worst = min(outcome.ours / max(outcome.peers.values()) for outcome in self.outcomes)
            yield row(
                "The worst task, over its best peer", worst, min(GOALS_OVER_BEST_PEER.values())
            )
        if self.catalog_gains:
            yield row("Mean with the catalog, over without", geometric_mean(self.catalog_gains), 1)
