"""The table and the model `events`, which each accuracy benchmark fills and trains."""

import json
import time
from typing import NamedTuple

import psycopg

from server import THREADS, get_server_cpu_seconds
from trainer import Options


class TrainingCost(NamedTuple):
    seconds: float
    cpu_seconds: float


def replace_events(database: psycopg.Connection, time_type: str) -> None:
    database.execute(f"""
        SELECT dpt_drop(model) FROM dpt_models;
        DROP TABLE IF EXISTS events;
        CREATE TABLE events (user_id bigint, item_id bigint, behavior text, ts {time_type})""")


def train(database: psycopg.Connection, options: Options) -> TrainingCost:
    """The new version serves even if it is worse than the last, as ablations are meant to be."""
    settings = json.dumps({"threads": THREADS, "device": "cpu", "activate": True, **options})
    cpu_started, started = get_server_cpu_seconds(), time.perf_counter()
    database.execute("SELECT dpt_train('events', %s::jsonb)", (settings,))
    return TrainingCost(time.perf_counter() - started, get_server_cpu_seconds() - cpu_started)
