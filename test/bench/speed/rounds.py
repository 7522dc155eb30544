"""Measures dpt and a peer in turn, since a shared machine's speed drifts within a minute."""

import os
from collections.abc import Callable
from typing import TypeVar

ROUND_COUNT = int(os.environ.get("ROUNDS") or 5)

Result = TypeVar("Result")


def measure_median_round(
    measure_round: Callable[[], Result], get_speedup: Callable[[Result], float]
) -> Result:
    """Returns the round with the median speedup. Of two middle rounds, it is the lower."""
    rounds = sorted((measure_round() for _ in range(ROUND_COUNT)), key=get_speedup)
    return rounds[(ROUND_COUNT - 1) // 2]
