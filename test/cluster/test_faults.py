"""A run is killed, cancelled or starved, and nobody else notices."""

import os
import signal
import subprocess
from pathlib import Path

from cluster import (
    ENDLESS,
    LISTS,
    TRAIN,
    ClusterTest,
    parent_of,
    trainers,
    wait_for,
)


class Faults(ClusterTest):
    def test_trainer_dies(self) -> None:
        for number in signal.SIGKILL, signal.SIGSEGV:
            caller = self.server.connect()
            call = caller.begin(ENDLESS, True)
            os.kill(self.wait_for_steps(), number)
            self.assert_fails(call, "38000", f"terminated by signal {number.value}")
            self.assertEqual(caller.value(LISTS), self.lists)
            self.assert_unharmed()

    def test_worker_is_terminated(self) -> None:
        call = self.server.connect().begin(ENDLESS, True)
        os.kill(parent_of(self.wait_for_steps()), signal.SIGTERM)
        self.assert_fails(call, "38000", "worker stopped")
        self.assert_unharmed()

    def test_caller_is_stopped(self) -> None:
        for stop, sqlstate in [
            ("pg_cancel_backend({})", "57014"),
            ("dpt_cancel('slow')", "57014"),
            ("pg_terminate_backend({})", "57P01"),
        ]:
            caller = self.server.connect()
            call = caller.begin(ENDLESS, True)
            # A trainer that cannot answer must be stopped all the same.
            os.kill(self.wait_for_steps(), signal.SIGSTOP)
            self.assertTrue(self.sql.value("SELECT " + stop.format(caller.pid)))
            self.assert_fails(call, sqlstate)
            self.assert_unharmed()

    def test_statement_timeout(self) -> None:
        caller = self.server.connect()
        caller.rows("SET statement_timeout = '500ms'")
        self.assert_fails(caller.begin(ENDLESS, True), "57014", "timeout")
        self.assert_unharmed()

    def test_fast_shutdown(self) -> None:
        for wait in True, False:
            self.server.connect().begin(ENDLESS, wait)
            self.wait_for_steps()
            self.server.stop()
            self.assertEqual((trainers(), self.server.workspaces()), ([], []))
            self.server.start()
            self.sql = self.server.connect()
            self.assert_unharmed()

    def test_drop_database(self) -> None:
        for wait, how in (False, ""), (False, "WITH (FORCE)"), (True, "WITH (FORCE)"):
            self.sql.rows("CREATE DATABASE doomed TEMPLATE postgres")
            caller, watcher = self.server.connect("doomed"), self.server.connect("doomed")
            caller.begin(ENDLESS, wait)
            self.wait_for_steps(watcher)
            watcher.connection.close()
            if not wait:
                caller.connection.close()
            self.sql.rows(f"DROP DATABASE doomed {how}")
            self.assert_unharmed()

    def test_immediate_shutdown_in_each_phase(self) -> None:
        def in_phase(phase: str) -> None:
            sql = "SELECT true FROM dpt_progress WHERE phase = %s"
            wait_for(lambda: self.sql.value(sql, phase), phase)

        for phase, obstacle in ("reading", "shop"), ("storing", "dpt_private.blocks"):
            caller = self.server.connect()
            caller.rows("BEGIN")
            version = caller.train(wait=False, seed=2)
            in_phase("queued")
            blocked = self.server.connect().begin(f"BEGIN; LOCK {obstacle}")
            blocked.result()
            caller.rows("COMMIT")
            in_phase(phase)
            self.restart("immediate")
            self.assertRegex(str(self.sql.state("shop", version)), "failed.*interrupted")
            self.assert_unharmed()

        self.sql.value(ENDLESS, False)
        self.wait_for_steps()
        self.restart("immediate")
        self.assertRegex(str(self.sql.state("slow", 1)), "failed.*interrupted")
        self.assert_unharmed()
        self.assertEqual(self.sql.train(), 4)
        self.assertRegex(str(self.sql.state("shop", 3)), "failed.*interrupted")

    def test_no_free_worker(self) -> None:
        self.server.configure("max_worker_processes = 0")
        self.restart()
        for wait in True, False:
            self.assert_fails(self.sql.begin(TRAIN, "{}", wait), "53400", "max_worker_processes")
        self.assertEqual(self.sql.value("SELECT count(*) FROM dpt_versions"), 1)
        self.assert_unharmed()

    def test_small_disks(self) -> None:
        if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
            self.skipTest("mounting a small disk needs privileges")
        # One is too small for the events, and one only for what the trainer writes.
        for size in "16k", "256k":
            self.server.stop()
            disks = {Path("/dev/shm"): "64m", self.server.temporary: size}
            self.server.start_with_small_disks(disks)
            self.sql = self.server.connect()
            self.assert_fails(self.sql.begin(TRAIN, "{}", True), "53100", "No space left")
            self.assertEqual(self.sql.value(LISTS), self.lists)
            self.assertEqual(
                self.sql.rows(
                    "SELECT * FROM pg_ls_dir('base/pgsql_tmp') name WHERE name LIKE '%.dpt'"
                ),
                [],
            )
        self.server.stop()
        self.server.start_with_small_disks({Path("/dev/shm"): "64m"})
        self.sql = self.server.connect()
        self.assertEqual(self.sql.train(), 2)
        self.assert_unharmed()

    def test_serving_without_cache_files(self) -> None:
        self.restart()
        (self.server.temporary / "pgsql_tmp.dpt_cache").touch()
        self.assertEqual(self.sql.value(LISTS), self.lists)
        self.assertIn("keeps a copy of the model to itself", self.server.log.read_text())

    def test_trainer_yields_to_the_server(self) -> None:
        self.sql.rows("SET dpt.max_threads = 1")
        self.sql.value("SELECT dpt_train('slow', '{\"steps\": 1000000, \"threads\": 8}', false)")
        process = Path(f"/proc/{self.wait_for_steps()}")
        self.assertGreaterEqual(os.getpriority(os.PRIO_PROCESS, int(process.name)), 10)
        self.assertEqual((process / "oom_score_adj").read_text(), "1000\n")
        self.assertEqual(len(list((process / "task").iterdir())), 1)
