"""A new version does not stall serving: refreshes stay small, and a load outlives its caller."""

from psycopg.errors import QueryCanceled

from cluster import ClusterTest, Server, wait_for

LISTS = """SELECT md5(string_agg(r::text, ' ' ORDER BY u, rank))
           FROM unnest('{1, 2, 9001, NULL}'::bigint[]) u, dpt_recommend(u, 10, 'wide') r"""
# 30 new users order an old and a new item.
ORDERS = """INSERT INTO wide SELECT user_id, item_id, 'buy', '2024-02-01'
            FROM generate_series(9001, 9030) user_id, unnest('{7, 70000}'::int[]) item_id"""


def interrupt_load(server: Server, function: str) -> BaseException | None:
    """Signals a call once it waits for a lock, and returns its error."""
    caller, observer = server.connect(), server.connect()
    call = caller.begin(LISTS)
    signal = f"SELECT {function}(pid) FROM pg_locks WHERE pid = %s AND NOT granted"
    wait_for(lambda: observer.value(signal, caller.pid), "the load to wait")
    return call.exception()


class Overlay(ClusterTest):
    def setUp(self) -> None:
        super().setUp()
        self.sql.rows("""
            CREATE TABLE wide AS
            SELECT n % 2000 AS user_id, n % 50 * 120 + abs(hashint4(n)) % 120 AS item_id,
                   CASE WHEN n % 7 < 2 THEN 'buy' ELSE 'view' END AS behavior,
                   timestamptz '2024-02-01' - n * interval '1 minute' AS ts
            FROM generate_series(1, 30000) n;
            SELECT dpt_train('wide', quick('{"cases": 100, "sequence_steps": 4}'))""")

    def test_a_refresh_follows_its_events(self) -> None:
        standby = self.new_server(self.server)
        standby.start()
        reader = self.catch_up(standby)
        trained_lists = reader.value(LISTS)
        trained_files = set(standby.cache_files())
        trained_bytes = sum(path.stat().st_size for path in trained_files)

        self.sql.rows(ORDERS)
        # With data checksums, setting the source's hint bits would write all its pages to the WAL.
        self.sql.rows("VACUUM FREEZE")
        position = self.sql.value("SELECT pg_current_wal_insert_lsn()")
        self.sql.rows("SELECT dpt_refresh('wide')")
        wal_bytes = self.sql.value("SELECT pg_current_wal_insert_lsn() - %s", position)
        self.catch_up(standby)
        self.assertEqual(reader.value(LISTS), self.sql.value(LISTS))
        self.assertNotEqual(reader.value(LISTS), trained_lists)
        new_files = set(standby.cache_files()) - trained_files
        self.assertLess(sum(path.stat().st_size for path in new_files), trained_bytes / 100)
        self.assertLess(wal_bytes, trained_bytes / 10)

        best_sellers = reader.rows("SELECT item_id FROM dpt_recommend(NULL::bigint, 2, 'wide')")
        self.assertEqual(sorted(best_sellers), [(7,), (70000,)])
        self.assertEqual(reader.value("SELECT item_id FROM dpt_similar(70000, 1, 'wide')"), 7)

    def test_a_load_outlives_an_interrupted_caller(self) -> None:
        lists = self.sql.value(LISTS)
        standby = self.new_server(self.server)
        standby.start()
        self.restart()
        # The lock stops a load at its first block, and the standby replays it.
        self.sql.rows("BEGIN; LOCK TABLE dpt_private.blocks")
        self.server.connect().rows("SELECT pg_switch_wal()")
        self.catch_up(standby)
        interrupt_load(self.server, "pg_terminate_backend")
        self.assertIsInstance(interrupt_load(standby, "pg_cancel_backend"), QueryCanceled)
        self.sql.rows("COMMIT")
        for server in self.server, standby:
            wait_for(
                lambda s=server: any(path.suffix == ".stage3" for path in s.cache_files()),
                "the worker to write the files",
            )
            self.assertEqual(server.connect().value(LISTS), lists)
