"""The throwaway server that the benchmarks run against."""

import gzip
import json
import subprocess
import time
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import psycopg

from dataset import data_file
from server import THREADS, connect
from shop import Shop
from trainer import Options


@cache
def connection() -> psycopg.Connection:
    opened = connect()
    opened.execute("CREATE EXTENSION IF NOT EXISTS vector")
    opened.execute(f"SET max_parallel_maintenance_workers = {THREADS - 1}")
    return opened


def reconnect() -> None:
    """A new backend holds no cached model and no freed memory."""
    old = connection()
    backend = Path(f"/proc/{old.info.backend_pid}")
    old.close()
    while backend.exists():
        time.sleep(0.01)
    connection.cache_clear()
    connection()


def run(statement: str, *parameters: object) -> float:
    """Returns the seconds that it took."""
    database = connection()
    started = time.perf_counter()
    database.execute(statement, parameters or None)
    return time.perf_counter() - started


def fetch(statement: str, *parameters: object) -> list[tuple[Any, ...]]:
    return connection().execute(statement, parameters or None).fetchall()


def load(table: str, columns: str, source: BinaryIO, header: bool) -> None:
    run(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns})")
    with (
        connection().cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER {header})") as copy
    ):
        while block := source.read(1 << 20):
            copy.write(block)
    run(f"VACUUM ANALYZE {table}")
    run("CHECKPOINT")


def load_events(table: str, source: BinaryIO, header: bool) -> None:
    run("SELECT dpt_drop(model) FROM dpt_models WHERE model = %s", table)
    load(table, "user_id bigint, item_id bigint, behavior text, ts bigint", source, header)


def load_shared(name: str) -> None:
    """Makes the tables NAME and NAME_test."""
    with gzip.open(data_file(f"{name}/train.csv.gz")) as source:
        load_events(name, source, header=True)
    with gzip.open(data_file(f"{name}/test.csv.gz")) as source:
        load(f"{name}_test", "user_id bigint, item_id bigint", source, header=True)


def load_generated(table: str, shop: Shop) -> None:
    with subprocess.Popen(shop.command("csv"), stdout=subprocess.PIPE) as generator:
        load_events(table, generator.stdout, header=False)
    if generator.returncode != 0:
        raise subprocess.CalledProcessError(generator.returncode, generator.args)


def as_json(options: Options) -> str:
    return json.dumps({"threads": THREADS, "device": "cpu", **options})


def train(model: str, options: Options) -> float:
    return run("SELECT dpt_train(%s, %s::jsonb)", model, as_json(options))
