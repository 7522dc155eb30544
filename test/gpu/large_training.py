"""A whole dpt_train on a large generated log, with the time of each of its steps."""

import json
import re
import shlex
import subprocess
import time
from collections.abc import Iterator

from results import Row, amount, at_most, speedup, times_as_good
from shop import Shop
from trainer import Options

PSQL = ("psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1")
GOAL_SECONDS = 30
ACCURATE_SPEEDUP_GOAL = 5
MIN_NDCG_RATIO = 0.95
TIMEOUT_SECONDS = 240
STEP_END = re.compile(r"NOTICE: +(?:(read) \d+ events|(.*?): done in)")


def start_loading(table: str, shop: Shop) -> subprocess.Popen:
    """Fills `table` in the background. FREEZE spares the first scan the hint bits."""
    statements = (
        f"CREATE UNLOGGED TABLE {table} (user_id bigint, item_id bigint, behavior text, ts bigint)",
        f"\\copy {table} FROM PROGRAM '{shlex.join(shop.command('csv'))}' (FORMAT csv, FREEZE)",
        f"ANALYZE {table}",
    )
    commands = [f"--command={statement}" for statement in statements]
    return subprocess.Popen([*PSQL, "--single-transaction", *commands])


def run_query(statement: str) -> list[str]:
    output = subprocess.check_output([*PSQL, f"--command={statement}"], text=True)
    return output.strip().split("|")


def time_training(model: str, options: Options) -> dict[str, float]:
    """Returns the seconds of each step, measured between the NOTICEs that end the steps."""
    statements = (
        f"SET statement_timeout = '{TIMEOUT_SECONDS}s'",
        f"SET dpt.max_threads = {options['threads']}",
        f"SELECT dpt_train('{model}', '{json.dumps(options)}')",
    )
    command = [*PSQL, *(f"--command={statement}" for statement in statements)]
    end_times = {}
    start_time = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as psql:
        for line in psql.stderr:
            print(f"{time.perf_counter() - start_time:6.1f} s  {line}", end="")
            if match := STEP_END.match(line):
                end_times[match[1] or match[2]] = time.perf_counter()
    if psql.returncode != 0:
        raise RuntimeError("dpt_train failed")
    end_times["store"] = time.perf_counter()
    start_times = [start_time, *end_times.values()]
    return {
        step: end - start
        for (step, end), start in zip(end_times.items(), start_times, strict=False)
    }


def get_newest_ndcg(model: str, method: str) -> float:
    [ndcg] = (
        run_query(f"""SELECT ndcg FROM dpt_metrics WHERE (model, method) = ('{model}', '{method}')
                           ORDER BY version DESC LIMIT 1""")
    )
    return float(ndcg)


def compare_accurate(shop: Shop, device: str, threads: int) -> Iterator[Row]:
    """Trains the preset `accurate` on the table `medium`, first on `device` and then on the CPU."""
    runs, ndcgs = [], []
    for name in device, "cpu":
        options = {"preset": "accurate", "device": name, "threads": threads}
        runs.append(time_training("medium", options))
        ndcgs.append(get_newest_ndcg("medium", "dpt"))
    ours, on_cpu = runs
    for step, seconds in ours.items():
        yield Row(f"`accurate`: {step}", amount(seconds, "s"), f"CPU: {amount(on_cpu[step], 's')}")
    work, peer = f"`dpt_train`, `accurate`, {shop}", f"{threads} cores"
    yield speedup(work, sum(ours.values()), peer, sum(on_cpu.values()), ACCURATE_SPEEDUP_GOAL)
    peer = f"CPU: {ndcgs[1]:.4f}"
    yield times_as_good("Its validation NDCG@10", ndcgs[0], peer, ndcgs[1], MIN_NDCG_RATIO)


def measure_training(shop: Shop, device: str, threads: int) -> Iterator[Row]:
    seconds = time_training("large", {"device": device, "threads": threads})
    for step, duration in seconds.items():
        yield Row(f"Large `dpt_train`: {step}", amount(duration, "s"))
    yield at_most(f"`dpt_train`, {shop}", sum(seconds.values()), GOAL_SECONDS, "s")
    ours, popular = (get_newest_ndcg("large", method) for method in ("dpt", "popular"))
    yield Row(
        "Its validation NDCG@10", f"{ours:.4f}", f"popular: {popular:.4f}", met=ours > popular
    )
