"""What a shop could run instead of dpt. The period before the cut chooses each one's setting."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import product
from typing import TypeVar

from implicit.cpu.als import AlternatingLeastSquares

from accuracy.future import als, formulas
from accuracy.future.audiences import peer_reach, touched_lately
from accuracy.future.baskets import COMPLETERS, Completer
from accuracy.future.candidates import gather
from accuracy.future.cases import Case, Placement, best_first, draw_cases, mean_ndcg
from accuracy.future.snapshot import Snapshot
from accuracy.future.timeline import Timeline
from accuracy.future.two_stage import fit_ranker

TWO_STAGE, ALS = "two-stage", "ALS"
EARLIER_PERIODS = 3  # on which the two-stage peer is fitted
TUNING_CASES = 2500
TEST, TUNING = range(2)  # how many periods before the cut each one starts
ALS_SETTINGS = range(len(als.ALPHAS_AND_REGULARIZATIONS))

Setting = TypeVar("Setting")


def tuned_score(score: Callable[[int, Setting], float], settings: Iterable[Setting]) -> float:
    return score(TEST, max(settings, key=partial(score, TUNING)))


class Peers:
    def __init__(self, log: Timeline) -> None:
        self.log = log
        cuts = [log.cut - back * log.period for back in range(EARLIER_PERIODS + 1)]
        self.snapshots = [Snapshot(log, cut) for cut in cuts]

    @cached_property
    def als_models(self) -> list[list[AlternatingLeastSquares]]:
        return [als.fit_settings(self.snapshots[period]) for period in (TEST, TUNING)]

    def ndcgs(self, placement: Placement, test_cases: list[Case]) -> dict[str, float]:
        tuning_cases = draw_cases(self.log, placement, self.snapshots[TUNING].cut, TUNING_CASES)
        cases = [test_cases, tuning_cases]
        if placement.items == "basket":
            return self.of_baskets(cases)
        scores = self.of_candidates(placement, cases)
        if placement.items != "launched":
            scores[ALS] = self.of_als(placement, cases)
        return scores

    def of_baskets(self, cases: list[list[Case]]) -> dict[str, float]:
        def score(period: int, complete: Completer) -> float:
            return mean_ndcg(complete(self.snapshots[period], cases[period]), cases[period])

        return {name: tuned_score(score, settings) for name, settings in COMPLETERS.items()}

    def of_candidates(self, placement: Placement, cases: list[list[Case]]) -> dict[str, float]:
        ranker = fit_ranker(self.snapshots[TUNING:], placement)
        candidates = [list(gather(self.snapshots[p], placement, cases[p])) for p in (TEST, TUNING)]

        def score(period: int, formula: formulas.Formula) -> float:
            lists = [best_first(found.items, formula(found)) for found in candidates[period]]
            return mean_ndcg(lists, cases[period])

        simple = {} if placement.items == "launched" else formulas.OF_EVENTS
        if self.log.catalog is not None:
            simple = simple | formulas.OF_CATALOG
        return {name: tuned_score(score, settings) for name, settings in simple.items()} | {
            TWO_STAGE: score(TEST, lambda found: ranker.predict(found.features(), num_threads=1))
        }

    def of_als(self, placement: Placement, cases: list[list[Case]]) -> float:
        def score(period: int, setting: int) -> float:
            model, snapshot = self.als_models[period][setting], self.snapshots[period]
            lists = als.als_lists(model, snapshot, placement, cases[period])
            return mean_ndcg(lists, cases[period])

        return tuned_score(score, ALS_SETTINGS)

    def buyers_reached(self) -> dict[str, float]:
        """Each peer may keep or leave out those who have already bought the item."""

        def by_als(period: int, setting: tuple[int, bool]) -> float:
            number, past_buyers = setting
            model = self.als_models[period][number]
            users, items = model.user_factors, model.item_factors
            return peer_reach(self.snapshots[period], lambda item: users @ items[item], past_buyers)

        def by_touch(period: int, past_buyers: bool) -> float:
            snapshot = self.snapshots[period]
            return peer_reach(snapshot, touched_lately(snapshot), past_buyers)

        return {
            ALS: tuned_score(by_als, product(ALS_SETTINGS, (True, False))),
            "touched it lately": tuned_score(by_touch, (True, False)),
        }
