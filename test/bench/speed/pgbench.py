"""The latency of one query, over one connection, through pgbench."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from server import get_postmaster_pid

SECONDS = int(os.environ.get("LATENCY_SECONDS") or 5)


class Latency(NamedTuple):
    """In seconds."""

    mean: float
    median: float
    p99: float


def latency(script: str, settings: str = "") -> Latency:
    """Client and backend share one core: where they land otherwise changes the result twofold."""
    server = get_postmaster_pid()
    cores = os.sched_getaffinity(server)
    core = max(cores)
    with tempfile.TemporaryDirectory() as folder:
        command = ["taskset", "--cpu-list", str(core), "pgbench", "--no-vacuum", "--file=-"]
        command += ["--protocol=prepared", f"--time={SECONDS}", "--random-seed=1", "--log"]
        environment = {
            **os.environ,
            "PGOPTIONS": f"-c max_parallel_workers_per_gather=0 {settings}",
        }
        os.sched_setaffinity(server, {core})
        try:
            done = subprocess.run(
                command, input=script, text=True, cwd=folder, env=environment, capture_output=True
            )
        finally:
            os.sched_setaffinity(server, cores)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        seconds = np.loadtxt(next(Path(folder).iterdir()), usecols=2, ndmin=1) / 1e6
    warm = seconds[len(seconds) // 10 :]
    return Latency(warm.mean(), *np.percentile(warm, [50, 99]))
