"""The speed benchmarks, which `make bench` starts with a server; see doc/development.md."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

from dataset import NAMES
from results import Row, markdown, run_sections
from speed import (
    audience,
    catalog,
    database,
    experiments,
    functions,
    graphs,
    growth,
    overlay,
    refresh,
    serving,
    training,
    users,
    versions,
)
from speed.steps import compare_step, epoch_rows, product_rows

DATASETS = os.environ.get("DATASETS", "").split() or list(NAMES)
SCALE = float(os.environ.get("SCALE") or 1)
OUTPUT = Path(os.environ["BENCH_OUTPUT"])


def step() -> Iterator[Row]:
    for preset, goal in (("default", 5), ("paper", 3)):
        row, timings = compare_step("ijcai", preset, "cpu", database.THREADS, goal)
        yield row
        yield from product_rows(timings, f"`{preset}`, ijcai", share=1 / 1.5)
        yield from epoch_rows(timings, f"`{preset}`, ijcai")


def conditions() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    [(server, vector)] = database.fetch(
        "SELECT current_setting('server_version'), extversion FROM pg_extension "
        "WHERE extname = 'vector'"
    )
    text = f"{database.THREADS} threads of {processor[1] if processor else os.uname().machine}; "
    text += f"PostgreSQL {server}, pgvector {vector}."
    return text + (" tmall lacks the paper's page views." if "tmall" in DATASETS else "")


def main() -> int:
    sections = {
        "step": step,
        "memory": growth.memory,
        "training": lambda: training.against_als(DATASETS),
        "graphs": lambda: graphs.uncut(DATASETS),
        "serving": lambda: serving.shared_sets(DATASETS),
        "functions": lambda: functions.small_and_large(SCALE),
        "growth": lambda: growth.tenfold(SCALE),
        "items": lambda: serving.many_items(SCALE),
        "audience": lambda: audience.many_users(SCALE),
        "filters": lambda: catalog.filtered_lists(SCALE),
        "catalog": lambda: catalog.training_cost(SCALE),
        "users": lambda: users.measure_costs(SCALE),
        "models": lambda: versions.many_models(SCALE),
        "forget": lambda: versions.forget_one(SCALE),
        "refresh": refresh.small,
        "overlay": lambda: overlay.measure_small_refresh(SCALE),
        "refresh-large": lambda: refresh.large(SCALE),
        "intervals": experiments.measure_intervals,
        "experiments": lambda: experiments.measure_costs(SCALE),
        "gate": versions.false_alarms,
        "large": lambda: growth.large(SCALE),
    }
    chosen = sys.argv[1:]
    OUTPUT.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(database.THREADS):
        rows, succeeded = run_sections(sections, chosen)
    report = f"{conditions()}\n\n{markdown(rows)}"
    path = OUTPUT / f"{'-'.join(['speed', *chosen])}.md"
    path.write_text(report)
    print(f"\n{report}\nThis table is in {path}.")
    return not succeeded


if __name__ == "__main__":
    sys.exit(main())
