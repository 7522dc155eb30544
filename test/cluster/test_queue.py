"""Many runs at once share the server's workers and its memory."""

import re
import shutil
from pathlib import Path

from cluster import ENDLESS, HOME, TRAIN, ClusterTest, run, wait_for

STATES = "SELECT state, count(*) FROM dpt_versions WHERE model LIKE 'tenant%' GROUP BY 1"
UNSTARTED = "SELECT model FROM dpt_progress WHERE pid IS NULL ORDER BY 1"


class Queue(ClusterTest):
    def restart_with_one_runner(self) -> None:
        self.server.configure("max_worker_processes = 2\nmax_logical_replication_workers = 0")
        self.restart()

    def test_more_runs_than_workers(self) -> None:
        self.sql.rows("""SELECT dpt_define('tenant' || n, 'slow', options => quick())
                         FROM generate_series(1, 10) n""")
        self.sql.rows("CREATE DATABASE other TEMPLATE postgres")
        sessions = self.sql, self.server.connect("other")
        for session in sessions:
            session.rows("""SELECT dpt_train(model, wait => false) FROM dpt_models
                            WHERE model LIKE 'tenant%'""")
        for session in sessions:
            wait_for(lambda session=session: not session.rows("TABLE dpt_progress"), "the runs")
            self.assertEqual(session.rows(STATES), [("ready", 10)])

    def test_queue_outlives_its_runner(self) -> None:
        self.restart_with_one_runner()
        self.sql.value(ENDLESS, False)
        self.wait_for_steps()
        self.sql.rows("BEGIN; SELECT dpt_train('shop', wait => false); ROLLBACK")
        self.assertEqual(self.sql.rows(UNSTARTED), [])

        cancelled = self.sql.train(wait=False)
        self.assertEqual(self.sql.rows(UNSTARTED), [("shop",)])
        self.assert_fails(self.sql.begin(TRAIN, "{}", False), "55006")
        self.assertTrue(self.sql.value("SELECT dpt_cancel('shop')"))
        self.assertRegex(str(self.sql.state("shop", cancelled)), "failed.*cancelled")

        version = self.sql.train(wait=False)
        self.sql.rows("SELECT pg_terminate_backend(pid) FROM dpt_progress WHERE model = 'slow'")
        self.assertEqual(self.sql.outcome("shop", version), ("ready", None))

    def test_runs_that_cannot_connect_leave_together(self) -> None:
        self.restart_with_one_runner()
        self.sql.rows("CREATE DATABASE doomed TEMPLATE postgres")
        self.sql.value(ENDLESS, False)
        self.wait_for_steps()
        self.server.connect("doomed").rows("""
            SELECT dpt_define('tenant' || n, 'slow'), dpt_train('tenant' || n, wait => false)
            FROM generate_series(1, 20) n""")
        version = self.sql.train(wait=False)
        self.sql.rows("DROP DATABASE doomed WITH (FORCE)")
        self.sql.rows("SELECT dpt_cancel('slow')")
        self.assertEqual(self.sql.outcome("shop", version), ("ready", None))
        log = self.server.log.read_text()
        self.assertIn("dropping 20 queued runs", log)
        self.assertEqual(len(re.findall(r"FATAL: +database \S+ does not exist", log)), 1)

    def test_run_waits_for_an_erasure(self) -> None:
        eraser = self.server.connect()
        blocked = "SELECT true FROM pg_locks WHERE NOT granted"
        for user, wait in (1, False), (2, True):
            eraser.rows(f"BEGIN; SELECT dpt_forget('shop', {user})")
            call = self.server.connect().begin(TRAIN, "{}", wait)
            wait_for(lambda call=call: call.done() or self.sql.value(blocked), "the run to wait")
            eraser.rows("COMMIT")
            self.assertEqual(self.sql.outcome("shop", call.result()), ("ready", None))

    def test_open_transaction_holds_up_no_other_run(self) -> None:
        self.restart_with_one_runner()
        self.server.connect().rows("BEGIN; SELECT dpt_train('slow', wait => false)")
        self.assertEqual(self.sql.outcome("shop", self.sql.train(wait=False)), ("ready", None))

    def test_runs_share_one_memory_limit(self) -> None:
        # Each of these runs needs between 100 and 200 MB.
        self.sql.rows("SET dpt.memory_limit = '200MB'")
        self.sql.value(ENDLESS, False)
        self.wait_for_steps()
        caller = self.server.connect()
        caller.rows("SET dpt.memory_limit = '200MB'")
        call = caller.begin(TRAIN, "{}", True)
        wait_for(lambda: "waiting for" in "".join(caller.notices), "the second run to wait")
        phase = "SELECT phase = 'queued' FROM dpt_progress WHERE model = 'shop'"
        wait_for(lambda: self.sql.value(phase), "the second run to queue")
        self.assertFalse(call.done())

        reader = self.server.connect()
        reader.rows("CREATE TABLE third AS TABLE slow; SET dpt.memory_limit = '100MB'")
        reading = reader.begin("SELECT dpt_train('third', quick())")
        wait_for(lambda: "waiting for" in "".join(reader.notices), "the third run to wait")
        wait_for(lambda: self.sql.value(phase.replace("shop", "third")), "the third run to queue")
        self.sql.rows("BEGIN; LOCK third NOWAIT; COMMIT")
        self.sql.rows("SELECT dpt_cancel('slow')")
        self.assertEqual(call.result(), 2)
        self.assertEqual(reading.result(), 1)
        self.assert_unharmed()

    def test_no_spare_shared_memory(self) -> None:
        self.restart()
        overflow = "SELECT count(pg_advisory_xact_lock(n)) FROM generate_series(1, 200000) n"
        self.assert_fails(self.sql.begin(overflow), "53200")
        self.assertEqual(self.sql.train(), 2)
        self.assertEqual(self.sql.outcome("shop", self.sql.train(wait=False)), ("ready", None))

    def test_temp_file_limit(self) -> None:
        # One is too small for the events, and one only for what the trainer writes.
        for limit in "16kB", "256kB":
            self.sql.rows(f"SET temp_file_limit = '{limit}'")
            self.assert_fails(self.sql.begin(TRAIN, "{}", True), "53400", "temp_file_limit")
        outcome = self.sql.outcome("shop", self.sql.train(wait=False))
        self.assertRegex(str(outcome), "failed.*temp_file_limit is 256 kB")
        self.sql.rows("SET temp_file_limit = '16kB'")
        self.assert_fails(self.sql.begin("SELECT dpt_noise('shop')"), "53400")
        self.sql.rows("SET temp_file_limit = '10MB'")
        self.sql.train()
        self.assert_unharmed()

    def test_library_outside_the_servers_directory(self) -> None:
        usual = Path(self.sql.value("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'"))
        other = HOME / "elsewhere"
        run("mkdir", other)
        for name in "dpt.so", "dpt_heap.so", "dpt-trainer":
            shutil.move(usual / name, other / name)
            self.addCleanup(shutil.move, other / name, usual / name)
        self.sql.rows("UPDATE pg_proc SET probin = substr(probin, 9) WHERE probin ^@ '$libdir/dpt'")
        self.sql = self.server.connect()
        self.sql.rows(f"SET dynamic_library_path = '{other}:$libdir'")
        self.assertEqual(self.sql.train(), 2)
        self.assertEqual(self.sql.outcome("shop", self.sql.train(wait=False)), ("ready", None))
