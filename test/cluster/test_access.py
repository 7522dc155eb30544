"""Row security and dpt_heap, erasures under a publication, and a library on an older schema."""

from contextlib import suppress

from psycopg.errors import InsufficientPrivilege

from cluster import LISTS, SOCKETS, ClusterTest, run, wait_for


class Access(ClusterTest):
    def test_dump_by_a_role_that_row_security_restricts(self) -> None:
        self.sql.rows("""CREATE ROLE backup LOGIN IN ROLE pg_read_all_data;
                         CREATE TABLE salaries (amount integer);
                         ALTER TABLE salaries ENABLE ROW LEVEL SECURITY""")
        dump = ["pg_dump", "-p", self.server.port, "-U", "backup", "--enable-row-security"]
        self.assertIn("COPY dpt_private.blocks", run(*dump))

        self.sql.rows("ALTER TABLE shop ENABLE ROW LEVEL SECURITY")
        self.assertIn('stored data of model "shop"', run(*dump, check=False))
        self.assertIn("COPY public.slow", run(*dump, "--exclude-table-data=dpt_private.*"))
        # Nothing but the TOAST table itself makes this connection load the library.
        toast_table = self.sql.value("""SELECT reltoastrelid::regclass::text FROM pg_class
                                        WHERE oid = 'dpt_private.blocks'::regclass""")
        self.assert_fails(self.server.connect(user="backup").begin(f"TABLE {toast_table}"), "42501")

        self.sql.rows("ALTER ROLE backup BYPASSRLS")
        self.assertIn("COPY dpt_private.blocks", run(*dump))

    def test_row_security_hides_the_error_of_a_failed_run(self) -> None:
        self.run_failing_training()
        self.assert_hidden_from_reporting("classified")
        self.sql.rows("DROP TABLE notes CASCADE")
        self.assert_hidden_from_reporting("classified")
        self.sql.rows("SELECT dpt_define('orders', 'shop')")
        self.assert_hidden_from_reporting("classified")

    def test_error_of_an_earlier_release_is_hidden_after_a_new_definition(self) -> None:
        self.run_failing_training()
        # The update from 0.2.0 leaves this column NULL.
        self.sql.rows("""UPDATE dpt_private.models SET has_row_security = NULL;
                         SELECT dpt_define('orders', 'shop')""")
        self.assert_hidden_from_reporting("classified")
        self.sql.rows("SELECT dpt_build_graphs('orders')")
        self.assert_hidden_from_reporting("classified")

    def run_failing_training(self) -> None:
        """The error of the model "orders" then quotes a value that row security hides."""
        self.sql.rows("""CREATE ROLE reporting LOGIN IN ROLE pg_read_all_data;
                         CREATE TABLE notes AS SELECT 1 AS user_id, 'classified' AS item_id;
                         ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
                         CREATE VIEW orders AS SELECT user_id, item_id::bigint FROM notes""")
        version = self.sql.value("SELECT dpt_train('orders', wait => false)")
        self.assertIn("classified", self.sql.outcome("orders", version)[1])

    def assert_hidden_from_reporting(self, value: str) -> None:
        self.sql.rows("ANALYZE dpt_private.versions")
        reader = self.server.connect(user="reporting")
        relations = reader.rows("""SELECT oid::regclass::text FROM pg_class
                                   WHERE relnamespace = 'dpt_private'::regnamespace
                                     AND relkind = 'r' OR relname = 'dpt_versions'""")
        visible_rows = reader.rows("SELECT s::text FROM pg_stats s WHERE schemaname ~ 'dpt'")
        for (relation,) in relations:
            with suppress(InsufficientPrivilege):
                visible_rows += reader.rows(f"SELECT r::text FROM {relation} r")
        self.assertIn("failed", str(visible_rows))
        self.assertNotIn(value, str(visible_rows))

    def test_autovacuum_processes_dpt_heap(self) -> None:
        self.sql.rows("SELECT dpt_drop('shop', %s)", self.sql.train(activate=False, seed=2))
        self.server.configure("""autovacuum_naptime = 1s
                                 autovacuum_vacuum_threshold = 0
                                 autovacuum_vacuum_scale_factor = 0
                                 autovacuum_analyze_threshold = 0""")
        # A backend reports its statistics when it exits.
        self.restart()
        is_vacuumed = """SELECT bool_and(s.autovacuum_count > 0 AND s.n_dead_tup = 0)
                                AND bool_or(s.autoanalyze_count > 0)
                         FROM pg_class c JOIN pg_stat_all_tables s ON relid IN (oid, reltoastrelid)
                         WHERE oid = 'dpt_private.blocks'::regclass"""
        wait_for(lambda: self.sql.value(is_vacuumed), "autovacuum")
        self.assertNotIn("ERROR", self.server.log.read_text())
        self.assert_unharmed()

    def test_erasure_stops_no_subscriber_that_lacks_dpt(self) -> None:
        self.server.configure("wal_level = logical")
        self.restart()
        self.sql.rows("CREATE TABLE notes (body text); CREATE PUBLICATION changes FOR TABLE notes")
        subscriber = self.new_server()
        subscriber.configure("wal_retrieve_retry_interval = 50ms")
        subscriber.start()
        replica = subscriber.connect()
        replica.rows("CREATE TABLE notes (body text)")
        publisher = f"host={SOCKETS} port={self.server.port} user=postgres"
        replica.rows(f"""CREATE SUBSCRIPTION replica CONNECTION '{publisher}' PUBLICATION changes
                         WITH (copy_data = false)""")
        self.sql.rows("DROP PUBLICATION changes; CREATE PUBLICATION changes FOR ALL TABLES")

        self.sql.rows("SELECT dpt_grant('shop', 'pg_monitor'), dpt_revoke('shop', 'pg_monitor')")
        self.sql.rows("BEGIN; INSERT INTO notes VALUES ('before')")
        self.sql.rows("SAVEPOINT undone; SELECT dpt_forget('shop', 2); ROLLBACK TO undone")
        self.assertEqual(self.sql.value("SELECT dpt_forget('shop', 1)"), 1)
        concurrent = self.server.connect().begin("SELECT dpt_forget('slow', 1)")
        self.sql.rows("INSERT INTO notes VALUES ('after'); COMMIT")
        self.assertEqual(concurrent.result(), 0)
        self.sql.rows("INSERT INTO notes VALUES ('later')")

        wait_for(lambda: replica.value("SELECT count(*) = 3 FROM notes"), "the replicated rows")
        self.assertIn("does not send this erasure", "".join(self.sql.notices))
        self.assertEqual(self.sql.rows("SELECT FROM pg_class WHERE relrewrite <> 0"), [])
        is_known = "SELECT bool_or(id = %s) FROM dpt_embeddings WHERE kind = 'user'"
        self.assertEqual([self.sql.value(is_known, user) for user in "12"], [False, True])

    def test_older_schema_asks_for_the_update(self) -> None:
        older_versions = self.sql.rows("""SELECT version FROM pg_available_extension_versions
                                          WHERE name = 'dpt' AND NOT installed""")
        self.assertGreaterEqual(len(older_versions), 2)
        for (version,) in older_versions:
            self.sql.rows(f"DROP EXTENSION dpt; CREATE EXTENSION dpt VERSION '{version}'")
            for statement in LISTS, "SELECT dpt_train('shop')", "SELECT dpt_forget('shop', 1)":
                self.assert_fails(self.sql.begin(statement), "55000", "ALTER EXTENSION dpt UPDATE")
        self.sql.rows("ALTER EXTENSION dpt UPDATE")
        self.assertEqual(self.sql.train(), 1)
