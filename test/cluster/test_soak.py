"""Faults at random moments while pgbench asks for recommendations.

DPT_SOAK_FAULTS sets the length for trainings, DPT_SOAK_REFRESHES that for refreshes, and
DPT_SOAK_SEED the seed.
"""

import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import psycopg

from cluster import (
    LISTS,
    ORDERS,
    PATIENCE_SECONDS,
    REFRESH,
    TRAIN,
    ClusterTest,
    parent_of,
    trainers,
    wait_for,
)

FAULTS = int(os.environ.get("DPT_SOAK_FAULTS", "30"))
REFRESHES = int(os.environ.get("DPT_SOAK_REFRESHES", "16"))
SEED = int(os.environ.get("DPT_SOAK_SEED", "1"))
VARIANTS = 1, 2, 3
STORED_BYTES = "SELECT sum(length(data)) FROM dpt_private.blocks"
MEMORY_SLACK_BYTES = 1 << 20
INJECTED = {"57014", "57P01", "38000"}


class Soak(ClusterTest):
    """Each run makes one of a few variants of the model, whose lists are known."""

    VARIANT: str  # tells it from a row of dpt_versions
    MOST_VERSIONS: int

    def start_load(self) -> None:
        """Each client fails when five users' lists are not all those of one version."""
        legal = ", ".join(f"'{lists}'" for lists in self.lists_of.values())
        script = self.server.data / "load.sql"
        script.write_text(f"SELECT 1 / (({LISTS}) IN ({legal}))::int;\n")
        self.load = subprocess.Popen(
            ["pgbench", "-n", "-c2", "-R400", "-T86400", "-p", str(self.server.port), "-f", script],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        clients = "SELECT count(*) = 2 FROM pg_stat_activity WHERE application_name = 'pgbench'"
        wait_for(lambda: self.sql.value(clients), "pgbench")
        self.caller = self.server.connect()
        self.memory_of: dict[int, int] = {}

    def stop_load(self) -> None:
        self.load.terminate()
        self.assertNotIn("ERROR", self.load.communicate()[1])

    def with_next_trainer(self, act: Callable[[int], None]) -> bool:
        while self.sql.rows("TABLE dpt_progress"):
            with suppress(IndexError, OSError):
                act(trainers()[0])
                return True
        return False

    def kill_trainer(self) -> bool:
        return self.with_next_trainer(lambda pid: os.kill(pid, signal.SIGKILL))

    def terminate_worker(self) -> bool:
        return self.with_next_trainer(lambda pid: os.kill(parent_of(pid), signal.SIGTERM))

    def terminate_caller(self) -> bool:
        return self.sql.value("SELECT pg_terminate_backend(pid, 60000) FROM dpt_progress")

    def cancel(self) -> bool:
        return self.sql.value("SELECT dpt_cancel('shop')")

    def stop_immediately(self) -> bool:
        running = self.sql.value("SELECT true FROM dpt_progress")
        self.restart("immediate")
        self.stop_load()
        self.start_load()
        return running

    def check_memory(self) -> None:
        for session in self.sql, self.caller:
            memory = session.memory()
            # The first rounds of a connection fill its catalog caches.
            self.rounds_of[session.pid] += 1
            if self.rounds_of[session.pid] >= 5:
                first = self.memory_of.setdefault(session.pid, memory)
                self.assertLess(memory, first + MEMORY_SLACK_BYTES)

    def prepare(self, variant: int, wait: bool) -> tuple:
        """Returns the statement and the parameters of a run that ends in the variant's lists."""
        raise NotImplementedError

    def check_versions(self, reported: int | None) -> None:
        sql = f"""SELECT version, {self.VARIANT} FROM dpt_versions
                  WHERE model = 'shop' AND active AND state = 'ready'"""
        [(active, self.variant)] = self.sql.rows(sql)
        self.assertGreaterEqual(active, self.active)
        self.assertEqual(self.sql.value(LISTS), self.lists_of[self.variant])
        if reported:
            self.assertEqual(active, reported)
        self.activations += active > self.active
        self.active = active
        self.assertFalse(self.sql.rows("SELECT version FROM dpt_versions WHERE state = 'running'"))
        self.assertLessEqual(len(self.server.cache_files()), 3 * self.MOST_VERSIONS)
        self.assertLessEqual(self.sql.value(STORED_BYTES), self.most_bytes)

    def run_with(self, fault: str, wait: bool, variant: int, delay: float) -> bool:
        """Returns whether the fault met a run."""
        caller = self.caller
        call = caller.begin(*self.prepare(variant, wait))
        time.sleep(delay)
        met = getattr(self, fault)()
        error = call.exception(PATIENCE_SECONDS)
        if error and not caller.connection.closed:
            self.assertIn(error.sqlstate, INJECTED, error)
        self.assert_nothing_left()
        self.check_versions(call.result() if wait and not error else None)
        try:
            self.caller.value("SELECT 1")
        except psycopg.OperationalError:
            self.caller = self.server.connect()
        self.check_memory()
        return bool(met)

    def soak(self, faults: int, activations: int, latest_fault: float) -> None:
        """Faults come up to `latest_fault` times a run's duration after its start."""
        self.lists_of = {}
        for self.variant in VARIANTS:
            began = time.monotonic()
            self.active = self.sql.value(*self.prepare(self.variant, True))
            duration = time.monotonic() - began
            self.lists_of[self.variant] = self.sql.value(LISTS)
        self.assertEqual(len(set(self.lists_of.values())), len(VARIANTS))
        self.most_bytes = 1.5 * self.sql.value(STORED_BYTES)
        self.rounds_of, self.activations = Counter(), 0
        self.start_load()
        self.addCleanup(self.stop_load)

        chance = random.Random(SEED)
        kinds = ["kill_trainer", "terminate_worker", "terminate_caller", "cancel"] * 3
        met = Counter()
        while met.total() < faults or self.activations < activations:
            fault, wait = chance.choice([*kinds, "stop_immediately"]), chance.random() < 0.5
            variant = chance.choice([other for other in VARIANTS if other != self.variant])
            delay = chance.uniform(0, latest_fault * duration)
            met[fault] += self.run_with(fault, wait, variant, delay)
            self.assertIsNone(self.load.poll(), "pgbench has ended")
        self.check_versions(self.sql.value(*self.prepare(1, True)))
        print(f"\nfaults that met a run: {dict(met)}; versions activated: {self.activations}")


class Training(Soak):
    VARIANT = "(options ->> 'seed')::int"
    MOST_VERSIONS = 3

    def prepare(self, variant: int, wait: bool) -> tuple:
        return TRAIN, json.dumps({"seed": variant}), wait

    def test_soak(self) -> None:
        self.soak(FAULTS, activations=0, latest_fault=1.3)


class Refreshing(Soak):
    VARIANT = "(users - 200) / 20"
    MOST_VERSIONS = 4

    def prepare(self, variant: int, wait: bool) -> tuple:
        self.sql.rows(ORDERS, 20 * variant)
        return REFRESH, wait

    def test_soak(self) -> None:
        self.soak(REFRESHES // 2, activations=REFRESHES, latest_fault=3)
