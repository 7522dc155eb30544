"""Runs with wait => false, and runs beside other sessions."""

import os
import re

from cluster import ENDLESS, LISTS, TRAIN, ClusterTest, wait_for

OWNER = """
CREATE ROLE owner NOLOGIN; CREATE ROLE engineer LOGIN IN ROLE owner; CREATE ROLE web LOGIN;
GRANT SELECT ON shop, slow TO owner; GRANT EXECUTE ON FUNCTION dpt_define, dpt_train TO owner"""


class Background(ClusterTest):
    def test_starts_at_commit(self) -> None:
        caller = self.server.connect()
        caller.rows("BEGIN")
        version = caller.train(wait=False)
        caller.rows("INSERT INTO shop VALUES (999, 1, 'buy', now())")
        self.assertEqual(self.sql.rows("SELECT phase FROM dpt_progress"), [("queued",)])
        caller.rows("COMMIT")
        self.assertEqual(self.sql.outcome("shop", version), ("ready", None))
        self.assertEqual(self.sql.value("SELECT users FROM dpt_versions WHERE active"), 201)
        self.assertEqual(self.sql.train(), version + 1)

    def test_gives_the_model_of_a_waiting_call(self) -> None:
        self.assertEqual(self.sql.outcome("shop", self.sql.train(wait=False)), ("ready", None))
        self.assert_unharmed()

    def test_notices_reach_the_log(self) -> None:
        self.sql.rows("INSERT INTO shop VALUES (NULL)")
        self.sql.outcome("shop", self.sql.train(wait=False))
        self.assertIn("rows skipped", self.server.log.read_text())

    def test_waits_for_the_slot_of_another_run(self) -> None:
        self.server.configure("max_worker_processes = 2\nmax_logical_replication_workers = 0")
        self.restart()
        self.server.connect().begin(ENDLESS, True)
        self.wait_for_steps()
        version = self.sql.train(wait=False)
        queued = "SELECT phase = 'queued' FROM dpt_progress WHERE model = 'shop'"
        wait_for(lambda: len(self.server.workspaces()) == 2, "the second run to read")
        wait_for(lambda: self.sql.value(queued), "the second run to queue")
        self.assertTrue(self.sql.value("SELECT dpt_cancel('slow')"))
        self.assertEqual(self.sql.outcome("shop", version), ("ready", None))

    def test_rollback_withdraws_it(self) -> None:
        self.sql.rows("BEGIN")
        self.sql.train(wait=False, seed=2)
        self.sql.rows("ROLLBACK")
        self.assertEqual(self.sql.train(), 2)
        self.assert_unharmed()

    def test_cancel_and_failure_are_recorded(self) -> None:
        self.sql.value(ENDLESS, False)
        self.wait_for_steps()
        self.assertTrue(self.sql.value("SELECT dpt_cancel('slow')"))
        self.assertRegex(str(self.sql.state("slow", 1)), "failed.*cancel")
        self.sql.value(ENDLESS, False)
        os.kill(self.wait_for_steps(), 9)
        self.assertRegex(str(self.sql.outcome("slow", 2)), "failed.*signal 9")
        self.sql.rows("SET dpt.memory_limit = 1")
        version = self.sql.train(wait=False, dim=256)
        self.assertRegex(str(self.sql.outcome("shop", version)), r"failed.*\d+ MB")
        self.assert_unharmed()

    def test_progress_and_no_snapshot(self) -> None:
        self.sql.value(ENDLESS, False)
        self.wait_for_steps()
        sql = """SELECT model, version, phase, steps, loss IS NOT NULL, time_left > '0',
                        backend_xmin
                 FROM dpt_progress JOIN pg_stat_activity USING (pid)"""
        self.assertEqual(self.sql.rows(sql), [("slow", 1, "training", 1000000, True, True, None)])

    def test_notices_tell_progress_and_the_indexes(self) -> None:
        self.sql.rows("""
            CREATE TABLE copy AS TABLE shop;
            CREATE TABLE "Clicks" AS SELECT item_id, user_id::varchar "Who" FROM shop;
            CREATE TABLE sales AS SELECT user_id::varchar, item_id FROM shop;
            CREATE VIEW united AS SELECT *, 'buy' behavior FROM sales
                UNION ALL SELECT "Who", item_id, 'click' FROM "Clicks";""")
        for source in "copy", "united":
            self.sql.notices.clear()
            self.sql.rows("SELECT dpt_train(%s, quick())", source)
            notices = "\n".join(self.sql.notices)
            self.assertRegex(notices, r"stage 1: step \d+ of 6, loss [\d.]+, about \d+ s left")
            self.sql.rows("\n".join(line for line in notices.split("\n") if "CREATE INDEX" in line))
            self.assertTrue(self.sql.value("SELECT live FROM dpt_models WHERE model = %s", source))

    def test_hints_keep_the_definition(self) -> None:
        def follow_hint() -> None:
            self.sql.rows("SELECT " + re.search(r"dpt_define\(.*\)", self.sql.notices[-1])[0])
            self.assertEqual(self.sql.rows(definition), before)

        definition = "SELECT * FROM dpt_models WHERE model = 'shop'"
        self.sql.rows("""SELECT dpt_define('shop', 'shop', 'it''s', time_column => '',
                                           options => '{"dim": 8}')""")
        before = self.sql.rows(definition)
        self.sql.rows("ALTER TABLE shop RENAME TO old; CREATE TABLE shop (LIKE old INCLUDING ALL)")
        self.sql.value(LISTS)
        follow_hint()
        self.sql.rows("SELECT dpt_define('shop', 'shop')")
        self.assertIn("drops its target and its options", self.sql.notices[-1])
        follow_hint()

    def test_one_run_per_model(self) -> None:
        self.sql.value("SELECT dpt_train('slow', quick())")
        self.sql.value("SELECT dpt_train('slow', quick())")
        for wait in True, False:
            self.server.connect().begin(ENDLESS, wait)
            self.wait_for_steps()
            for call in "dpt_train('slow')", "dpt_train('slow', wait => false)", "dpt_drop('slow')":
                self.assert_fails(
                    self.sql.begin("SELECT " + call), "55006", "already being trained"
                )
            self.sql.rows("SET lock_timeout = '10s'")
            self.sql.rows("SELECT dpt_activate('slow', 1), dpt_grant('slow', 'public')")
            self.assertTrue(self.sql.rows("SELECT dpt_recommend(NULL, 1, 'slow')"))
            self.sql.train()
            self.sql.rows("ALTER TABLE slow ALTER ts SET STATISTICS 5, ALTER ts SET NOT NULL")
            self.assertTrue(self.sql.value("SELECT dpt_cancel('slow')"))
            self.assert_unharmed()

    def test_uncommitted_training_blocks_no_serving(self) -> None:
        caller = self.server.connect()
        caller.rows("BEGIN")
        caller.train(seed=2)
        caller.rows("SELECT dpt_forget('shop', 1)")
        self.sql.rows("SET lock_timeout = '10s'")
        self.assertEqual(self.sql.value(LISTS), self.lists)
        self.assert_fails(self.sql.begin(TRAIN, "{}", True), "55006")
        caller.rows("COMMIT")
        self.assertNotEqual(self.sql.value(LISTS), self.lists)

    def test_forget_waits_for_the_run(self) -> None:
        caller = self.server.connect()
        caller.rows("BEGIN")
        caller.train()
        forgetting = self.server.connect().begin("SELECT dpt_forget('shop', 1)")
        wait_for(lambda: self.sql.value("SELECT true FROM pg_locks WHERE NOT granted"), "the wait")
        caller.rows("COMMIT")
        self.assertEqual(forgetting.result(), 2)

    def test_source_is_swapped_while_training_waits_for_it(self) -> None:
        self.sql.rows("""BEGIN; ALTER TABLE shop RENAME TO old;
                         CREATE TABLE shop AS SELECT * FROM old WHERE user_id = 1""")
        call = self.server.connect().begin(TRAIN, "{}", True)
        wait_for(lambda: self.sql.value("SELECT true FROM pg_locks WHERE NOT granted"), "the wait")
        self.sql.rows("COMMIT")
        call.result()
        self.assertEqual(self.sql.value("SELECT users FROM dpt_versions WHERE active"), 200)

    def test_source_is_reloaded_while_others_wait_for_it(self) -> None:
        self.sql.rows("""CREATE TABLE spare AS TABLE shop;
                         CREATE VIEW viewed AS TABLE shop""")
        reader = self.server.connect()
        waiting = "SELECT count(*) = 2 FROM pg_locks WHERE NOT granted"
        for source in "shop", "viewed":
            self.sql.rows("SELECT dpt_define('shop', %s)", source)
            reader.value(LISTS)
            self.sql.rows("BEGIN; TRUNCATE shop; INSERT INTO shop TABLE spare")
            lists, training = reader.begin(LISTS), self.server.connect().begin(TRAIN, "{}", True)
            wait_for(lambda: self.sql.value(waiting), "the wait")
            self.sql.rows("COMMIT")
            with self.subTest(source):
                self.assertEqual(lists.result(), self.lists)
            training.result()
            self.assert_unharmed()

    def test_owner_without_login(self) -> None:
        self.sql.rows(OWNER)
        engineer, web = self.server.connect(user="engineer"), self.server.connect(user="web")
        engineer.rows("SET ROLE owner; SELECT dpt_define('theirs', 'shop')")
        engineer.value("SELECT dpt_train('theirs', quick(), false)")
        self.assertEqual(engineer.outcome("theirs", 1), ("ready", None))

        engineer.rows("SELECT dpt_grant('theirs', 'web')")
        engineer.rows("BEGIN; SELECT dpt_train('theirs', quick(), false)")
        self.sql.rows("REVOKE SELECT ON shop FROM owner")
        engineer.rows("COMMIT")
        self.assertRegex(str(engineer.outcome("theirs", 2)), "failed.*permission denied")
        self.assertEqual(web.state("theirs", 2), ("failed", None))
        self.assertEqual(len(web.rows("SELECT dpt_recommend(1)")), 10)
        self.assertIn("permission denied", web.notices[0])

    def test_strangers_cannot_see_or_stop_a_run(self) -> None:
        self.sql.rows(OWNER)
        self.sql.value(ENDLESS, False)
        self.wait_for_steps()
        web = self.server.connect(user="web")
        self.assertEqual(web.rows("TABLE dpt_progress"), [])
        self.assert_fails(web.begin("SELECT dpt_cancel('slow')"), "42704")
        self.sql.rows("SELECT dpt_grant('slow', 'web')")
        self.assertEqual(len(web.rows("TABLE dpt_progress")), 1)
        self.assert_fails(web.begin("SELECT dpt_cancel('slow')"), "42501")
        self.assertEqual(self.sql.state("slow", 1), ("running", None))

    def test_temporary_source_is_refused(self) -> None:
        self.sql.rows("CREATE TEMPORARY TABLE mine AS TABLE shop")
        self.assert_fails(self.sql.begin("SELECT dpt_train('mine', wait => false)"), "0A000")
