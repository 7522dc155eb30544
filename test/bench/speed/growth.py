"""How the time and memory of dpt_train grow with the log."""

from collections.abc import Iterator

from results import Row, amount, at_most, overhead
from shop import Shop
from speed import database
from speed.memory import with_peak

SMALL = Shop(users=20_000, items=20_000, events=1_000_000)
LARGE = Shop(users=1_000_000, items=1_000_000, events=50_000_000)
LARGE_SECONDS = 150
LARGE_MEMORY = 6e9


def measure(shop: Shop) -> tuple[float, int]:
    database.load_generated("growth", shop)
    return with_peak(lambda: database.train("growth", {}))


def memory() -> Iterator[Row]:
    database.load_shared("ijcai")
    _, peak = with_peak(lambda: database.train("ijcai", {}))
    yield at_most("Peak memory of `dpt_train`, ijcai", peak, 1e9, "GB")


def tenfold(scale: float) -> Iterator[Row]:
    shop = SMALL.scaled(scale)
    small, large = measure(shop), measure(shop.scaled(10))
    for what, unit, goal, before, after in zip(
        ("Time", "Memory"), ("s", "GB"), (12, 11), small, large, strict=True
    ):
        work = f"{what} of `dpt_train` on ten times this: {shop}"
        growth = after / before
        ours = f"{amount(before, unit)} → {amount(after, unit)}"
        yield Row(work, ours, "", f"{growth:.1f}×", f"≤ {goal}×", growth <= goal)
    seconds, peak = with_peak(lambda: database.train("growth", {"budget_events": None}))
    yield overhead("The larger log without `budget_events`", seconds, large[0], None, "s")
    yield overhead("Its peak memory", peak, large[1], None, "GB")


def large(scale: float) -> Iterator[Row]:
    shop = LARGE.scaled(scale)
    seconds, peak = measure(shop)
    yield at_most(f"`dpt_train`, {shop}", seconds, LARGE_SECONDS, "s")
    yield at_most("Its peak memory", peak, LARGE_MEMORY, "GB")
