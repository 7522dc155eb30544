"""Each user's next item, by the leave-last-out protocol of the papers on sequence models.

Both sides train on all but each user's last two events. The second-to-last event is the
validation target, and the last is the test target, for which the history includes the former.
The whole catalog is ranked, without the items of the history.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import psycopg

from accuracy.future.cases import Case, K, mean_ndcg
from accuracy.future.served import ServedModel
from accuracy.future.timeline import Timeline
from accuracy.sequence.sasrec import (
    SASREC,
    QuerySet,
    create_next_item_case,
    run_sasrec,
    sample_validation_events,
)
from results import Row, amount, speedup, times_as_good
from server import get_server_cpu_seconds
from trainer import Options

MIN_USER_EVENTS = 3
NDCG_GOAL, CPU_TIME_GOAL = 1.1, 10

RECOMMEND_BATCH = f"""
    SELECT ARRAY(SELECT item_id
                 FROM dpt_recommend(q.user_id, {K}, exclude_behaviors => '{{*}}',
                                    at => to_timestamp(q.seconds))
                 ORDER BY rank)
    FROM unnest(%s::bigint[], %s::float8[]) WITH ORDINALITY q (user_id, seconds, query_index)
    ORDER BY query_index"""


def select_targets(log: Timeline, offset: int) -> np.ndarray:
    """The index of each user's event that is `offset` from the end, where 1 is the last."""
    return (log.user_start[1:] - offset)[np.diff(log.user_start) >= MIN_USER_EVENTS]


def compute_metrics(lists: Sequence[Sequence[int]], cases: list[Case]) -> dict[str, float]:
    hits = [case.bought[0] in top for top, case in zip(lists, cases, strict=True)]
    return {f"NDCG@{K}": mean_ndcg(lists, cases), f"HR@{K}": float(np.mean(hits))}


def measure_next_item(
    database: psycopg.Connection,
    name: str,
    options: Options,
    validation: bool,
    sasrec_seconds: float,
) -> Iterator[Row]:
    log = Timeline(name, validation=False)
    log.cut = log.time.max()
    validation_targets, test_targets = select_targets(log, 2), select_targets(log, 1)
    is_training = np.ones(len(log.time), bool)
    is_training[validation_targets] = is_training[test_targets] = False
    targets = validation_targets if validation else test_targets
    cases = [create_next_item_case(log, event) for event in targets]

    model = ServedModel(database, log, options, log.catalog is not None, is_training)
    if not validation:
        model.add_events(validation_targets)

    def score_dpt(times: Sequence[float | None]) -> dict[str, float]:
        users = log.user[targets].tolist()
        return compute_metrics(model.column(RECOMMEND_BATCH, [users, list(times)]), cases)

    # SASRec does not know when the next event happens, so this call does not either.
    started = get_server_cpu_seconds()
    ours = score_dpt(log.time[targets - 1].tolist())
    list_seconds = get_server_cpu_seconds() - started
    work = f"{name}, next item of {len(cases):,} users"
    if sasrec_seconds:
        sample = [
            create_next_item_case(log, e) for e in sample_validation_events(validation_targets)
        ]
        query_sets = [QuerySet(cases, exclude_seen=True)]
        peer = run_sasrec(log, is_training, QuerySet(sample, True), query_sets, sasrec_seconds)
        for metric, theirs in compute_metrics(peer.lists[0], cases).items():
            peer_text = f"{SASREC}: {theirs:.4f}"
            yield times_as_good(f"{work}, {metric}", ours[metric], peer_text, theirs, NDCG_GOAL)
        yield speedup(
            "CPU time of the training",
            model.training_cost.cpu_seconds,
            peer.describe_convergence(),
            peer.get_convergence_seconds(),
            CPU_TIME_GOAL,
        )
    else:
        yield from (Row(f"{work}, {metric}", f"{value:.4f}") for metric, value in ours.items())
        yield Row("CPU time of the training", amount(model.training_cost.cpu_seconds, "s"))
    yield Row("CPU time of the lists", amount(list_seconds, "s"))
    for variant, times in (
        ("`at` the time of the next item", log.time[targets].tolist()),
        ("no `at`", [None] * len(targets)),
    ):
        yield Row(f"NDCG@{K} with {variant}", f"{score_dpt(times)[f'NDCG@{K}']:.4f}")
