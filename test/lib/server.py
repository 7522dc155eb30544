"""The throwaway server of test/server.sh, as the benchmarks use it."""

import os
from pathlib import Path

import psycopg

THREADS = int(os.environ.get("THREADS") or len(os.sched_getaffinity(0)))


def connect() -> psycopg.Connection:
    if "DPT_SERVER_LOG" not in os.environ:
        raise SystemExit("Run this under test/server.sh, since it drops tables and models.")
    database = psycopg.connect(autocommit=True)
    database.execute(f"CREATE EXTENSION IF NOT EXISTS dpt; SET dpt.max_threads = {THREADS}")
    return database


def get_postmaster_pid() -> int:
    return int(Path(os.environ["PGDATA"], "postmaster.pid").read_text().split()[0])


def count_cpu_ticks(pid: int) -> int:
    """User and system time of `pid` and its descendants, both running and reaped."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # the process has exited
        return 0
    return sum(map(int, fields[11:15])) + sum(count_cpu_ticks(int(child)) for child in children)


def get_server_cpu_seconds() -> float:
    """A process that is reaped during a traversal is missed, so this takes the larger of two."""
    ticks = max(count_cpu_ticks(get_postmaster_pid()) for _ in range(2))
    return ticks / os.sysconf("SC_CLK_TCK")
