"""The ALS of the library implicit, on events that fade."""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from accuracy.future.cases import Case, K, Placement
from accuracy.future.snapshot import Snapshot

FACTORS = 128
ALPHAS_AND_REGULARIZATIONS = ((10, 30), (60, 100), (200, 300))


def confidences(
    snapshot: Snapshot, rows: np.ndarray, events: np.ndarray, count: int
) -> sparse.csr_matrix:
    """The most frequent behavior beside purchases counts half."""
    log = snapshot.log
    weights = np.where(log.kind[events] == 1, 1, 2) * snapshot.fade(log.time[events], 1 / 2)
    entries = (weights.astype(np.float32), (rows, log.item[events]))
    return sparse.csr_matrix(entries, (count, log.items)).log1p()


def fit_setting(
    snapshot: Snapshot, alpha: float, regularization: float, thread_count: int = 1
) -> AlternatingLeastSquares:
    past = snapshot.past
    model = AlternatingLeastSquares(
        FACTORS, regularization, alpha, iterations=10, random_state=0, num_threads=thread_count
    )
    model.fit(confidences(snapshot, past.user, past.index, snapshot.log.users), show_progress=False)
    return model


def fit_settings(snapshot: Snapshot) -> list[AlternatingLeastSquares]:
    return [fit_setting(snapshot, *setting) for setting in ALPHAS_AND_REGULARIZATIONS]


def als_lists(
    model: AlternatingLeastSquares, snapshot: Snapshot, placement: Placement, cases: list[Case]
) -> np.ndarray:
    """Each user's vector is solved again from the events that the case may read."""
    events = [np.arange(case.seen.start, case.seen.stop) for case in cases]
    users = np.arange(len(cases))
    rows = np.repeat(users, [len(own) for own in events])
    seen = confidences(snapshot, rows, np.concatenate(events), len(cases))
    untouched = placement.items == "untouched"
    return model.recommend(users, seen, K, untouched, recalculate_user=True)[0]
