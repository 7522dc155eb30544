"""The error rates of experiments' intervals, and what experiments and the report cost."""

import json
import subprocess
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from results import Row, amount, overhead
from shop import Shop
from speed import database
from speed.pgbench import latency
from trainer import program

RUN_COUNT = 1000
MAX_FALSE_POSITIVE_RATE = 0.06
MIN_COVERAGE = 0.93
MIN_POWER = 0.8

# The number of users, the control's share, and the flags of simulate_experiments.
SCENARIOS = {
    "purchases, equal arms": (20_000, 0.5, ""),
    "revenue, a control of 10%": (20_000, 0.1, "value"),
    "revenue, a control of 10%, few users": (1_000, 0.1, "value"),
    "purchases, all users there from the start": (20_000, 0.5, "fixed"),
    "revenue, a log of orders only": (20_000, 0.5, "value orders"),
    "purchases, equal arms, many users": (200_000, 0.5, ""),
}

SHOP = Shop(users=500_000, items=50_000, events=10_000_000)
START = "SELECT dpt_experiment_start('trial', %s, %s::jsonb)"
CALL = "\\set u random(1, {})\nSELECT * FROM dpt_recommend(:u::bigint, 10, 'trial');"
AGGREGATE_SCAN = """SELECT count(*), sum(purchases), sum(revenue) FROM (
    SELECT count(*) FILTER (WHERE behavior = 'buy') AS purchases,
           sum(revenue) FILTER (WHERE behavior = 'buy') AS revenue
    FROM trial GROUP BY user_id) users"""
FLAT_SCAN = "SELECT behavior, count(*), sum(revenue) FROM trial GROUP BY behavior"


class Summary(NamedTuple):
    always_covered: float
    detected: float
    mismatched: float
    buyer_fraction: float


def simulate(run_count: int, user_count: int, share: float, lift: float, flags: str) -> Summary:
    arguments = [*map(str, (run_count, user_count, share, lift)), *flags.split()]
    output = subprocess.check_output([program("simulate_experiments"), *arguments])
    return Summary(*map(float, output.split()))


def find_detection_size(share: float, flags: str) -> Row:
    for user_count in (round(50_000 * 2 ** (step / 2), -4) for step in range(12)):
        summary = simulate(100, int(user_count), share, 0.1, flags)
        if summary.detected >= MIN_POWER:
            break
    return Row(
        f"Users to detect a lift of 10% in {'revenue' if flags else 'purchases'}, equal arms",
        f"{user_count:,.0f} users, of whom {summary.buyer_fraction:.1%} buy",
        outcome=f"detected in {summary.detected:.0%} of 100 runs",
    )


def measure_intervals() -> Iterator[Row]:
    for name, (user_count, share, flags) in SCENARIOS.items():
        work = f"{RUN_COUNT:,} tests of {user_count:,} users, each read 20 times: {name}"
        rate = 1 - simulate(RUN_COUNT, user_count, share, 0, flags).always_covered
        yield Row(
            f"{work}; no effect",
            f"{rate:.1%} ever exclude zero",
            goal=f"≤ {MAX_FALSE_POSITIVE_RATE:.0%}",
            met=rate <= MAX_FALSE_POSITIVE_RATE,
        )
        coverage = simulate(RUN_COUNT, user_count, share, 0.1, flags).always_covered
        yield Row(
            f"{work}; a lift of 10%",
            f"{coverage:.1%} always contain it",
            goal=f"≥ {MIN_COVERAGE:.0%}",
            met=coverage >= MIN_COVERAGE,
        )
    yield find_detection_size(0.5, "")
    yield find_detection_size(0.5, "value")


def build_arms(version: int) -> dict[str, dict[str, object]]:
    return {
        "control": {"version": "active", "share": 0.5},
        "new": {"version": version, "share": 0.5},
    }


def measure_calls(shop: Shop, version: int, work: str) -> Row:
    plain, during = [], []
    for index in range(3):
        name = f"version {version}, round {index}"
        plain.append(latency(CALL.format(shop.users)).median)
        database.run(START, name, json.dumps(build_arms(version)))
        during.append(latency(CALL.format(shop.users)).median)
        database.run("SELECT dpt_experiment_stop('trial', %s)", name)
    return overhead(work, median(during), median(plain), 1.05, "µs")


def measure_management(shop: Shop) -> Iterator[Row]:
    seconds = database.run(START, "management", json.dumps(build_arms(2)))
    yield Row("`dpt_experiment_start`", amount(seconds, "ms"))
    seconds = time_query(f"""SELECT count(dpt_experiment_arm(user_id, 'trial'))
                             FROM generate_series(1, {shop.users}::bigint) user_id""")
    yield Row("`dpt_experiment_arm`, for each user of a batch", amount(seconds / shop.users, "µs"))
    seconds = database.run("SELECT dpt_experiment_stop('trial', 'management', 'control')")
    yield Row("`dpt_experiment_stop`", amount(seconds, "ms"))


def time_query(query: str) -> float:
    return min(database.run(query) for _ in range(3))


def measure_costs(scale: float) -> Iterator[Row]:
    shop = SHOP.scaled(scale)
    database.load_generated("trial", shop)
    database.run("ALTER TABLE trial ADD revenue numeric DEFAULT 19.99")
    database.run("CREATE INDEX ON trial (user_id, ts)")
    database.train("trial", {"preset": "fast"})
    database.train("trial", {"preset": "fast", "seed": 2, "activate": False})
    yield measure_calls(shop, 1, "A call during an experiment whose arms share one version")
    yield measure_calls(shop, 2, "A call during an experiment with two versions")
    yield from measure_management(shop)

    # The worst case is an experiment that covers the whole log.
    database.run("DELETE FROM dpt_private.experiments WHERE model = 'trial'")
    database.run(START, "all", json.dumps(build_arms(2)))
    database.run("UPDATE dpt_private.experiments SET started_at = 'epoch' WHERE model = 'trial'")
    scans = {"by user": time_query(AGGREGATE_SCAN), "by behavior": time_query(FLAT_SCAN)}
    for call in "dpt_experiment_results('trial', 'all', 'revenue')", "dpt_report('trial')":
        seconds = time_query(f"SELECT * FROM {call}")
        for name, scan_seconds in scans.items():
            yield Row(
                f"`{call.partition('(')[0]}`, {shop}",
                amount(seconds, "s"),
                f"an aggregate scan {name}: {amount(scan_seconds, 's')}",
                f"{seconds / scan_seconds:.2f}×",
                "≤ 2× + 1 s",
                seconds <= 2 * scan_seconds + 1,
            )
