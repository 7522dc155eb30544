"""Servers for the tests that need several connections, restarts or faults.

Run under test/server.sh: each server uses its private tree and its private socket directory.
"""

import functools
import itertools
import json
import os
import pwd
import shutil
import subprocess
import time
import unittest
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg

SOCKETS = Path(os.environ["PGHOST"])
HOME = SOCKETS.parent
ACCOUNT = pwd.getpwnam(os.environ["DPT_SERVER_USER"])
AS_SERVER = (
    ["setpriv", f"--reuid={ACCOUNT.pw_uid}", f"--regid={ACCOUNT.pw_gid}", "--clear-groups"]
    if os.geteuid() == 0
    else []
)
PROJECT = Path(__file__).parent.parent.parent
SHOP = "".join((PROJECT / path).read_text() for path in ("doc/shop.sql", "test/fixtures/quick.sql"))

# Far above what anything takes, so that a busy machine fails no test.
PATIENCE_SECONDS = 60

TRAIN = "SELECT dpt_train('shop', quick(%s::jsonb), %s)"
REFRESH = "SELECT dpt_refresh('shop', %s)"
# Leaves so many new users in the shop, who all ordered one item after its last event.
ORDERS = """WITH gone AS (DELETE FROM shop WHERE user_id > 1000)
            INSERT INTO shop SELECT 1000 + n, 7, 'buy', '2024-01-15'
            FROM generate_series(1, %s::integer) n"""
# Three rows leave nothing to validate on, so this never stops early.
ENDLESS = "SELECT dpt_train('slow', quick('{\"steps\": 1000000, \"dim\": 256}'), %s)"
LISTS = """SELECT md5(string_agg(r::text, ' ' ORDER BY u, rank))
           FROM generate_series(1, 5) u, dpt_recommend(u, 10, 'shop') r"""

ports = itertools.count(6000)


def run(*command: object, stdin: str | None = None, check: bool = True) -> str:
    """Runs a program as the server's account, and returns what it printed."""
    result = subprocess.run(
        [*AS_SERVER, *map(str, command)], input=stdin, cwd=HOME, text=True, capture_output=True
    )
    if check and result.returncode != 0:
        raise AssertionError(f"{command} failed:\n{result.stdout}{result.stderr}")
    return result.stdout if result.returncode == 0 else result.stderr


def wait_for(condition: Callable[[], Any], what: str) -> Any:  # noqa: ANN401
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.005)
    return result


def trainers() -> list[int]:
    """The running trainers of the servers that we started, and of no others."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (path / "cmdline").read_bytes()
            if b"/dpt-trainer\0" in command and f"\0{HOME}/data".encode() in command:
                found.append(int(path.name))
    return found


def parent_of(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[1])


class Session:
    def __init__(self, port: int, database: str, user: str) -> None:
        self.connection = psycopg.connect(port=port, dbname=database, user=user, autocommit=True)
        self.pid = self.connection.info.backend_pid
        self.notices: list[str] = []
        self.connection.add_notice_handler(
            lambda notice: self.notices.append(f"{notice.message_primary}\n{notice.message_hint}")
        )

    def rows(self, sql: str, *parameters: object) -> list[tuple]:
        cursor = self.connection.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else []

    def value(self, sql: str, *parameters: object) -> Any:  # noqa: ANN401
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def begin(self, sql: str, *parameters: object) -> Future:
        """Runs the statement without waiting for it."""
        pool = ThreadPoolExecutor(1)
        future = pool.submit(self.value, sql, *parameters)
        pool.shutdown(wait=False)
        return future

    def train(self, wait: bool = True, **options: object) -> int:
        return self.value(TRAIN, json.dumps(options), wait)

    def state(self, model: str, version: int) -> tuple:
        sql = "SELECT state, error FROM dpt_versions WHERE model = %s AND version = %s"
        return self.rows(sql, model, version)[0]

    def outcome(self, model: str, version: int) -> tuple:
        wait_for(lambda: self.state(model, version)[0] != "running", "the run to end")
        return self.state(model, version)

    def memory(self) -> int:
        return self.value("SELECT sum(total_bytes)::bigint FROM pg_backend_memory_contexts")


@functools.cache
def empty_cluster() -> Path:
    """Copying it is much faster than initdb."""
    data = HOME / "empty"
    run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N", data)
    return data


class Server:
    def __init__(self, primary: "Server | None" = None, template: Path | None = None) -> None:
        """A standby of `primary`, or a copy of the data directory `template`, or an empty one."""
        self.port = next(ports)
        self.data = HOME / f"data{self.port}"
        self.log = HOME / f"server{self.port}.log"
        self.temporary = self.data / "base/pgsql_tmp"
        self.sessions: list[Session] = []
        if primary:
            run("pg_basebackup", "-p", primary.port, "-D", self.data, "-R", "-N", "-c", "fast")
        else:
            run("cp", "--archive", template or empty_cluster(), self.data)
        self.configure(
            f"listen_addresses = ''\nunix_socket_directories = '{SOCKETS}'\n"
            f"port = {self.port}\nfsync = off"
        )

    def configure(self, lines: str) -> None:
        with (self.data / "postgresql.conf").open("a") as file:
            file.write(lines + "\n")

    def start(self) -> None:
        run("pg_ctl", "start", "-D", self.data, "-l", self.log)

    def start_with_small_disks(self, sizes: dict[Path, str]) -> None:
        """Mounts memory file systems that only this server sees. Needs the right to mount."""
        mounts = "".join(
            f"mount -t tmpfs -o size={n} tmpfs {path} && " for path, n in sizes.items()
        )
        start = [*AS_SERVER, "pg_ctl", "start", "-s", "-D", self.data, "-l", self.log]
        subprocess.run(
            ["unshare", "--mount", "sh", "-c", mounts + 'exec "$@"', "sh", *start],
            cwd=HOME,
            check=True,
        )

    def stop(self, mode: str = "fast") -> None:
        run("pg_ctl", "stop", "-D", self.data, "-m", mode, "-t", PATIENCE_SECONDS)

    def connect(self, database: str = "postgres", user: str = "postgres") -> Session:
        self.sessions.append(Session(self.port, database, user))
        return self.sessions[-1]

    def workspaces(self) -> list[Path]:
        return list(self.temporary.glob("*.dpt"))

    def cache_files(self) -> list[Path]:
        return list(self.temporary.glob("*.dpt_cache/*"))

    def crashed(self) -> bool:
        return "terminating any other active server processes" in self.log.read_text()

    def remove(self) -> None:
        if (self.data / "postmaster.pid").exists():
            self.stop("immediate")
        for session in self.sessions:
            session.connection.close()
        shutil.rmtree(self.data)


@functools.cache
def create_shop_template() -> Path:
    """A data directory with the trained model "shop", and the definition "slow" for ENDLESS."""
    server = Server()
    server.start()
    session = server.connect()
    session.rows("CREATE EXTENSION dpt")
    session.rows(SHOP)
    session.rows("CREATE INDEX ON shop (user_id, ts)")
    session.rows("CREATE TABLE slow AS SELECT * FROM shop WHERE behavior = 'buy' LIMIT 3")
    session.rows("SELECT dpt_define('slow', 'slow')")
    session.train()
    session.connection.close()
    server.stop()
    return server.data


class ClusterTest(unittest.TestCase):
    """Each test gets a server of its own with a trained shop, which must not crash."""

    def new_server(self, primary: Server | None = None, template: Path | None = None) -> Server:
        server = Server(primary, template)
        self.addCleanup(server.remove)
        self.addCleanup(lambda: self.assertFalse(server.log.exists() and server.crashed()))
        return server

    def setUp(self) -> None:
        self.server = self.new_server(template=create_shop_template())
        self.server.start()
        self.sql = self.server.connect()
        self.lists = self.sql.value(LISTS)

    def restart(self, mode: str = "fast") -> None:
        self.server.stop(mode)
        self.server.start()
        self.sql = self.server.connect()

    def catch_up(self, standby: Server) -> Session:
        session = standby.connect()
        position = self.sql.value("SELECT pg_current_wal_flush_lsn()")
        wait_for(lambda: session.value("SELECT pg_last_wal_replay_lsn() >= %s", position), "replay")
        return session

    def wait_for_steps(self, session: Session | None = None) -> int:
        """Waits until stage 1 has reported a step, and returns the trainer's pid."""
        sql = "SELECT true FROM dpt_progress WHERE stage = 1 AND step > 0"
        wait_for(lambda: (session or self.sql).value(sql), "stage 1")
        return trainers()[0]

    def assert_fails(self, future: Future, sqlstate: str | None, pattern: str = ".") -> None:
        error = future.exception(PATIENCE_SECONDS)
        self.assertIsInstance(error, psycopg.Error)
        if sqlstate:
            self.assertEqual(error.sqlstate, sqlstate, error)
        self.assertRegex(str(error), pattern)

    def assert_nothing_left(self) -> None:
        wait_for(lambda: not trainers(), "the trainer to end")
        wait_for(lambda: not self.sql.rows("TABLE dpt_progress"), "the run to end")
        wait_for(lambda: not self.server.workspaces(), "the run's files to go")

    def assert_unharmed(self) -> None:
        self.assert_nothing_left()
        self.assertEqual(self.sql.value(LISTS), self.lists)
