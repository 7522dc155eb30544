"""What training says about the data that it reads, and lookups that need other sessions."""

from cluster import LISTS, SHOP, ClusterTest


class Sources(ClusterTest):
    def said(self, sql: str) -> str:
        self.sql.notices.clear()
        self.sql.rows(sql)
        return "\n".join(self.sql.notices)

    def graphs_of(self, name: str, query: str) -> str:
        return self.said(f"CREATE VIEW {name} AS {query}; SELECT dpt_build_graphs('{name}')")

    def test_parallel_scan(self) -> None:
        scanned_by_caller = "SELECT pg_stat_get_xact_tuples_returned('shop'::regclass)"
        session = self.server.connect()
        session.rows("""SET parallel_setup_cost = 0; SET parallel_leader_participation = off;
                        SET dpt.max_threads = 3;
                        ALTER TABLE shop SET (parallel_workers = 2); BEGIN""")
        session.train()
        self.assertEqual(session.value(scanned_by_caller), 0)
        self.assertEqual(session.value(LISTS), self.lists)

        session.rows("SET dpt.max_threads = 1; SELECT dpt_build_graphs('shop')")
        self.assertGreaterEqual(
            session.value(scanned_by_caller), self.sql.value("SELECT count(*) FROM shop")
        )

    def test_notices(self) -> None:
        clean = self.said("SELECT dpt_build_graphs('shop')")
        self.assertNotRegex(clean, "stray|rejections|no_interest|budget_events")
        said = self.said("""SELECT dpt_build_graphs('shop', '{"budget_events": 1}')""")
        self.assertIn("exceeds budget_events, so training uses neighbors 1, steps 1,", said)

        said = self.graphs_of(
            "odd",
            """TABLE shop UNION ALL VALUES (1, 1, 'Dislike', '2099-01-01'::timestamptz),
               (1, 2, 'remove-from-cart', '0001-01-01'), (1, 3, 'rare', '2024-01-05')""",
        )
        self.assertIn('stray times in column "ts": 2', said)
        self.assertIn('taking "dislike" as rejections', said)
        self.assertIn('taking "remove-from-cart" as no_interest', said)

        self.sql.rows("CREATE ROLE web")
        self.assertEqual(self.said("SELECT dpt_grant('shop', 'web')"), "")
        self.sql.rows("ALTER TABLE shop ENABLE ROW LEVEL SECURITY")
        said = self.said("SELECT dpt_grant('shop', 'web')")
        self.assertIn("whatever its row security says", said)

        said = self.graphs_of("again", "SELECT user_id, item_id % 2 item_id FROM shop")
        self.assertIn("merged 3800 of 4200 purchases", said)
        said = self.said("""CREATE VIEW clicks AS
                            SELECT user_id, item_id, 1 click_timestamp FROM shop;
                            SELECT dpt_define('clicks', 'clicks', behavior_column => '')""")
        self.assertIn('If "click_timestamp" is when', said)

        self.sql.rows("""CREATE VIEW late AS SELECT * FROM shop WHERE ts > '2024-01-12';
                         CREATE VIEW bare AS SELECT user_id, item_id, behavior FROM late;
                         CREATE VIEW repeated AS
                         SELECT user_id, item_id, behavior, ts + interval '30 days' ts FROM late""")
        for test, overlaps in ("late", True), ("bare", True), ("repeated", False):
            said = self.said(f"SELECT dpt_evaluate('shop', '{test}')")
            self.assertEqual("were in training" in said, overlaps, test)

    def test_advised_indexes_make_a_view_live(self) -> None:
        self.sql.rows("""
            CREATE TABLE views (LIKE shop) PARTITION BY HASH (item_id);
            CREATE TABLE views_0 PARTITION OF views FOR VALUES WITH (MODULUS 2, REMAINDER 0);
            CREATE TABLE views_1 PARTITION OF views FOR VALUES WITH (MODULUS 2, REMAINDER 1);
            CREATE TABLE orders AS SELECT row_number() OVER () id, user_id buyer, ts FROM shop;
            CREATE TABLE lines AS SELECT id order_id, id % 50 variant FROM orders;
            CREATE TABLE variants AS SELECT n id, n / 2 product FROM generate_series(0, 49) n;
            CREATE INDEX ON lines (variant);
            CREATE TABLE documents (doc jsonb)""")
        said = self.graphs_of(
            "activity",
            """TABLE shop UNION ALL TABLE views
               UNION ALL SELECT buyer, product::bigint, 'buy', ts
               FROM orders o JOIN lines ON order_id = o.id JOIN variants v ON v.id = variant
               UNION ALL SELECT (doc ->> 'user')::bigint, item, 'view', at
               FROM documents, jsonb_to_recordset(doc -> 'log') e (item bigint, at timestamptz)""",
        )
        statements = [line for line in said.splitlines() if line.startswith("CREATE INDEX")]
        self.assertCountEqual(
            [statement.split()[3] for statement in statements],
            [f"public.{table}" for table in ("views", "orders", "lines", "variants", "documents")],
        )
        self.sql.rows("".join(statements))
        self.assertTrue(self.sql.value("SELECT live FROM dpt_models WHERE model = 'activity'"))

        said = self.graphs_of("newest", "SELECT * FROM shop ORDER BY ts DESC LIMIT 2000")
        self.assertIn("reaches its tables", said)

    def test_a_lock_timeout_is_an_error(self) -> None:
        self.sql.rows("CREATE VIEW viewed AS TABLE shop; SELECT dpt_define('shop', 'viewed')")
        self.sql.rows("BEGIN; LOCK shop")
        reader = self.server.connect()
        reader.rows("SET lock_timeout = '10ms'")
        self.assert_fails(reader.begin(LISTS), "55P03")
        self.sql.rows("COMMIT")
        self.assertEqual(reader.value(LISTS), self.lists)

    def test_a_lookup_sees_a_reload_that_its_snapshot_cannot(self) -> None:
        reader = self.server.connect()
        reader.rows("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        item = self.sql.value("SELECT item_id FROM dpt_recommend(1, 1, 'shop')")
        self.sql.rows(f"""CREATE TABLE spare AS TABLE shop; TRUNCATE shop;
                          INSERT INTO shop TABLE spare;
                          INSERT INTO shop VALUES (1, {item}, 'dislike', '2024-01-15')""")
        expected = self.sql.value(LISTS)
        self.assertNotEqual(expected, self.lists)
        self.assertEqual(reader.value(LISTS), expected)

    def test_only_unsafe_batches_run_without_workers(self) -> None:
        self.sql.rows("""
            CREATE FUNCTION public.check_item(item bigint) RETURNS bigint STABLE LANGUAGE plpgsql
            AS $$ BEGIN RETURN item; EXCEPTION WHEN OTHERS THEN RETURN NULL; END $$;
            CREATE VIEW unsafe AS SELECT * FROM shop WHERE public.check_item(item_id) > 0;
            CREATE VIEW safe AS SELECT * FROM shop WHERE item_id > (SELECT 0);
            CREATE VIEW products AS SELECT public.check_item(n) id, true in_stock
            FROM generate_series(1, 84) n;
            CREATE TABLE customers WITH (parallel_workers = 2) AS
            SELECT n id, 'shop' model FROM generate_series(1, 20) n;
            ANALYZE customers;
            SELECT dpt_define('slow', 'unsafe'), dpt_define('shop', 'safe')""")
        session = self.server.connect()
        session.rows("""SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET jit = off;
                        SET min_parallel_table_scan_size = 0;
                        SET parallel_leader_participation = off""")
        batch = "SELECT sum(hashtext(r::text)) FROM customers, %s r"
        calls = [
            "dpt_explain(id, 7, 'shop')",
            "dpt_recommend(id, 3, 'shop')",
            "dpt_recommend(id, 3, model)",
            "(SELECT dpt_recommend(id, 3, 'shop') FROM customers)",
        ]
        expected = [self.sql.value(batch % call) for call in calls]
        for call in calls:
            self.assertIn("Gather", str(session.rows("EXPLAIN " + batch % call)))
        session.rows("PREPARE batch AS " + batch % calls[1])
        self.assertRegex(str(session.rows("EXPLAIN ANALYZE EXECUTE batch")), "Launched: [1-9]")

        self.sql.rows("SELECT dpt_define('shop', 'unsafe')")
        self.assertEqual(session.value("EXECUTE batch"), expected[1])
        self.assertEqual([session.value(batch % call) for call in calls], expected)

        self.sql.rows("SELECT dpt_define('shop', 'shop'), dpt_catalog('shop', 'products')")
        self.sql.train(activate=True)
        self.assertEqual(session.value("EXECUTE batch"), self.sql.value(batch % calls[1]))

    def test_behaviors_in_a_turkish_database(self) -> None:
        if not self.sql.value("SELECT true FROM pg_collation WHERE collname = 'tr-x-icu'"):
            self.skipTest("this PostgreSQL lacks ICU")
        self.sql.rows("""CREATE DATABASE turkish TEMPLATE template0
                         LOCALE_PROVIDER icu ICU_LOCALE 'tr-TR'""")
        session = self.server.connect("turkish")
        session.rows("CREATE EXTENSION dpt;" + SHOP)
        session.rows("""CREATE INDEX ON shop (user_id, ts);
                        UPDATE shop SET behavior = 'VIEW' WHERE behavior = 'view' AND user_id < 99;
                        INSERT INTO shop VALUES (900, 7, 'DISLIKE', '2024-01-02'),
                                                (900, 8, 'HIDE', '2024-01-02')""")
        session.train(behaviors=["view", "buy", "Dislike"])
        behaviors = session.value("SELECT behaviors FROM dpt_versions")
        self.assertEqual(behaviors, ["buy", "dislike", "view"])
        session.rows("""INSERT INTO shop
                        SELECT 900, 1, 'VIEW', '2024-01-03'::date + n * interval '1 s'
                        FROM generate_series(1, 2000) n""")
        listed = {row[0] for row in session.rows("SELECT item_id FROM dpt_recommend(900, 100)")}
        self.assertEqual(listed & {1, 7, 8}, {1})
