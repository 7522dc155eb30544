"""dpt_refresh in the background, beside other sessions, and on a standby."""

from cluster import LISTS, ORDERS, REFRESH, ClusterTest, Session, run, wait_for

ACTIVE = "SELECT version, users FROM dpt_versions WHERE active"


class Refresh(ClusterTest):
    def setUp(self) -> None:
        super().setUp()
        self.sql.rows(ORDERS, 100)

    def hold_source(self) -> Session:
        """A refresh then stops at its reading, until the session commits."""
        holder = self.server.connect()
        holder.rows("BEGIN; LOCK TABLE shop")
        return holder

    def wait_until_held(self) -> None:
        sql = "SELECT true FROM pg_locks WHERE relation = 'shop'::regclass AND NOT granted"
        wait_for(lambda: self.sql.value(sql), "the refresh to wait for the source")

    def test_the_background_gives_the_version_of_a_waiting_call(self) -> None:
        self.sql.rows("BEGIN")
        self.sql.value(REFRESH, True)
        lists = self.sql.value(LISTS)
        self.assertNotEqual(lists, self.lists)
        self.sql.rows("ROLLBACK")
        self.assert_unharmed()

        self.assertEqual(self.sql.outcome("shop", self.sql.value(REFRESH, False)), ("ready", None))
        self.assertEqual(self.sql.value(LISTS), lists)
        self.assert_nothing_left()

        self.assertEqual(self.sql.value(REFRESH, False), 3)
        self.assert_nothing_left()
        self.assertEqual(self.sql.value("SELECT max(version) FROM dpt_versions"), 2)
        self.assertIn("is up to date", self.server.log.read_text())

    def test_cancel(self) -> None:
        for wait in True, False:
            holder = self.hold_source()
            call = self.server.connect().begin(REFRESH, wait)
            self.wait_until_held()
            self.assert_fails(self.server.connect().begin(REFRESH, True), "55006")
            self.assertTrue(self.sql.value("SELECT dpt_cancel('shop')"))
            if wait:
                self.assert_fails(call, "57014")
            else:
                self.assertRegex(str(self.sql.outcome("shop", call.result())), "failed.*cancel")
            holder.rows("COMMIT")
            self.assert_unharmed()

    def test_does_not_undo_an_activation(self) -> None:
        self.sql.train()
        self.sql.rows(ORDERS, 150)
        holder = self.hold_source()
        version = self.sql.value(REFRESH, False)
        self.wait_until_held()
        self.sql.rows("SELECT dpt_activate('shop', 1)")
        holder.rows("COMMIT")
        self.assertRegex(str(self.sql.outcome("shop", version)), "ready.*version 1 was activated")
        self.assert_unharmed()

    def test_an_erasure_overtakes_it(self) -> None:
        late = self.server.connect()
        late.rows("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM shop")
        self.sql.rows("BEGIN")
        version = self.sql.value(REFRESH, False)
        self.sql.rows("SELECT dpt_forget('shop', 1); COMMIT")
        self.assertEqual(self.sql.outcome("shop", version), ("ready", None))
        known = "SELECT version FROM dpt_embeddings WHERE (kind, id) = ('user', '1')"
        self.assertEqual(self.sql.rows(known), [])
        self.assertEqual(self.sql.rows(ACTIVE), [(2, 299)])
        self.assert_nothing_left()
        self.assert_fails(late.begin(REFRESH, True), "40001")

    def test_standby_restart_and_dump(self) -> None:
        standby = self.new_server(self.server)
        standby.start()
        reader = self.catch_up(standby)
        self.assert_fails(reader.begin(REFRESH, True), "25006", "standby")
        self.sql.value(REFRESH, True)
        lists = self.sql.value(LISTS)
        self.catch_up(standby)
        self.assertEqual(reader.rows(ACTIVE), [(2, 300)])
        self.assertEqual(reader.value(LISTS), lists)

        # Neither of these has the trained version's cache files.
        self.restart()
        self.sql.rows("CREATE DATABASE restored")
        dump = run("pg_dump", "-p", self.server.port)
        run("psql", "-X", "-p", self.server.port, "-v", "ON_ERROR_STOP=1", "restored", stdin=dump)
        sessions = self.sql, self.server.connect("restored")
        for session in sessions:
            self.assertEqual(session.value(LISTS), lists)
            session.rows(ORDERS, 150)
            self.assertEqual(session.value(REFRESH, True), 3)
        self.assertEqual(sessions[0].value(LISTS), sessions[1].value(LISTS))
