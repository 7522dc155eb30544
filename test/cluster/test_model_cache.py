"""A connection that has cached a model's rows answers as a new connection does."""

from cluster import LISTS, ClusterTest, Session

PRODUCTS = """CREATE TABLE products AS SELECT DISTINCT item_id AS id, item_id % 2 = 0 AS in_stock
              FROM shop"""
ATTACH_CATALOG = "SELECT dpt_catalog('shop', 'products', available => 'in_stock')"
DETACH_CATALOG = "SELECT dpt_catalog('shop', NULL)"


class ModelCache(ClusterTest):
    def read_lists(self, session: Session) -> str:
        """Any relcache invalidation empties the cache, so the second call leaves it full."""
        lists = session.value(LISTS)
        self.assertEqual(session.value(LISTS), lists)
        return lists

    def test_changes_of_other_connections(self) -> None:
        self.sql.rows(PRODUCTS)
        self.sql.rows("DROP INDEX shop_user_id_ts_idx")
        self.sql.train(seed=2)
        standby = self.new_server(self.server)
        standby.start()
        readers = [self.server.connect(), self.catch_up(standby)]
        old_reader = self.server.connect()
        changes = [
            "SELECT dpt_activate('shop', 1)",
            ATTACH_CATALOG,
            DETACH_CATALOG,
            "SELECT dpt_forget('shop', 1)",
        ]

        for change in changes:
            before = [self.read_lists(reader) for reader in readers]
            old_reader.rows("BEGIN ISOLATION LEVEL REPEATABLE READ")
            self.read_lists(old_reader)
            self.sql.rows(change)
            expected = self.catch_up(standby).value(LISTS)
            self.assertNotIn(expected, before, change)
            self.assertEqual([reader.value(LISTS) for reader in readers], [expected] * 2, change)
            if "forget" not in change:  # An erasure edits the files that all snapshots map.
                self.assertEqual(old_reader.value(LISTS), before[0], change)
            old_reader.rows("COMMIT")
            self.assertEqual(old_reader.value(LISTS), expected, change)
        self.sql.rows("VACUUM FULL dpt_private.models, dpt_private.versions")
        self.sql.rows("SELECT dpt_drop('shop')")
        self.assert_fails(readers[0].begin(LISTS), "42704")

    def test_changes_of_the_same_transaction(self) -> None:
        self.sql.rows(PRODUCTS)
        self.sql.train(seed=2)

        for change in "SELECT dpt_activate('shop', 1)", ATTACH_CATALOG, DETACH_CATALOG:
            before = self.read_lists(self.sql)
            self.sql.rows(f"BEGIN; DECLARE earlier CURSOR FOR {LISTS}; {change}")
            after = self.sql.value(LISTS)
            self.assertNotEqual(after, before, change)
            self.assertEqual(self.sql.value("FETCH earlier"), before, change)
            self.assertEqual(self.sql.value(LISTS), after, change)
            self.sql.rows("ROLLBACK")
            self.assertEqual(self.sql.value(LISTS), before, change)
            self.sql.rows(change)

        self.sql.rows("CREATE ROLE site; SELECT dpt_grant('shop', 'site')")
        self.sql.rows("CREATE ROLE visitor; SET ROLE site")
        self.read_lists(self.sql)
        self.sql.rows("SET ROLE visitor")
        self.assert_fails(self.sql.begin(LISTS), "42704")
        self.sql.rows("SET ROLE site")
        self.read_lists(self.sql)
        self.server.connect().rows("SELECT dpt_revoke('shop', 'site')")
        self.assert_fails(self.sql.begin(LISTS), "42704")
