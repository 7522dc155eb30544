"""The second stage of the strongest peer: LightGBM's LambdaRank on the candidates' features."""

import lightgbm
import numpy as np

from accuracy.future.candidates import gather
from accuracy.future.cases import Placement, draw_cases
from accuracy.future.snapshot import Snapshot

TREES = 200
KEPT_NEGATIVES = 0.3
SETTINGS = {
    "objective": "lambdarank",
    "lambdarank_truncation_level": 15,
    "learning_rate": 0.05,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.5,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 30,
    "max_bin": 63,
    "num_threads": 1,
    "seed": 0,
    "verbose": -1,
}


def fit_ranker(snapshots: list[Snapshot], placement: Placement) -> lightgbm.Booster:
    """Learns from the period after each snapshot."""
    random, groups, labels = np.random.default_rng(0), [], []
    for snapshot in snapshots:
        cases = draw_cases(snapshot.log, placement, snapshot.cut, most=4000, per_user=4)
        for case, candidates in zip(cases, gather(snapshot, placement, cases), strict=True):
            bought = np.isin(candidates.items, case.bought)
            if bought.any():
                kept = bought | (random.random(len(bought)) < KEPT_NEGATIVES)
                groups.append(candidates.features()[kept])
                labels.append(bought[kept])
    sizes = [len(group) for group in groups]
    examples = lightgbm.Dataset(np.concatenate(groups), np.concatenate(labels), group=sizes)
    leaves = 31 if len(groups) > 3000 else 10
    return lightgbm.train(SETTINGS | {"num_leaves": leaves}, examples, TREES)
