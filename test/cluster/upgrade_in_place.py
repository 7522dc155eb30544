"""A server that runs an earlier release gets this one. `make test-upgrade` builds the releases."""

import os
import subprocess
from pathlib import Path

from cluster import HOME, PROJECT, SHOP, ClusterTest, Session

RELEASES = PROJECT / os.environ["BUILD"] / "releases"
PRODUCTS = (PROJECT / "test/fixtures/products.sql").read_text()

SETUP = """
    CREATE EXTENSION dpt;
    CREATE ROLE analyst LOGIN; CREATE ROLE web LOGIN; CREATE ROLE outsider LOGIN;
    CREATE INDEX ON shop (user_id, ts);
    -- Release 0.2.0 listed items outside the catalog in versions that were older than the catalog.
    INSERT INTO products (id, in_stock) VALUES (84, true);
    CREATE VIEW named AS SELECT 'user ' || user_id AS user_id, item_id, behavior FROM shop;
    CREATE VIEW broken AS SELECT user_id, behavior::bigint AS item_id FROM shop;
    GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA public TO analyst;
    GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO analyst WITH GRANT OPTION;
    REVOKE EXECUTE ON FUNCTION dpt_similar(uuid, {similar_arguments}) FROM PUBLIC"""
SIMILAR_ARGUMENTS = {
    "0.1.0": "integer, text, uuid[], uuid[], integer",
    "0.2.0": "integer, text, uuid[], uuid[], integer, jsonb, jsonb, jsonb, integer",
}
TRAINING = [
    "SELECT dpt_train('shop', quick())",
    "SELECT dpt_train('shop', quick('{\"seed\": 2}'))",
    "SELECT dpt_train('named', quick('{\"preset\": \"paper\"}'))",
    "SELECT dpt_grant('shop', 'web'), dpt_grant('named', 'public')",
]
TRAINING_SINCE_0_2_0 = [
    "SELECT dpt_pin('shop', 1), dpt_catalog('shop', 'products')",
    "SELECT dpt_train('shop', quick())",
    "INSERT INTO shop SELECT 1000 + n, 7, 'buy', '2024-01-15' FROM generate_series(1, 9) n",
    "SELECT dpt_refresh('shop')",
]

# Each row's last column is its score.
LISTS = """
    SELECT model, version, n, r.rank, r.item_id, r.reason, r.score
    FROM dpt_versions, generate_series(0, 40) n,
         dpt_recommend(CASE model WHEN 'named' THEN 'user ' ELSE '' END || n, 10, model,
                       version => version) r
    WHERE state = 'ready' ORDER BY 1, 2, 3, 4"""
ACTIVE_LIST = "SELECT item_id, score FROM dpt_recommend(1, 10, 'shop')"
METADATA = [
    """SELECT model, version, state, active, users, items, events, bytes, options, started_at, error
       FROM dpt_versions ORDER BY 1, 2""",
    "SELECT model, owner::text, source::text, active_version FROM dpt_models ORDER BY 1",
    "SELECT model, version, method, ndcg FROM dpt_metrics WHERE stage = 3 ORDER BY 1, 2, 3",
    """SELECT relname, relowner, relacl::text FROM pg_class
       WHERE relnamespace = 'dpt_private'::regnamespace AND relkind = 'm' ORDER BY 1""",
]
# A function keeps its name and its first argument's type when it gains arguments.
FUNCTION_PRIVILEGES = """
    SELECT proname, proargtypes[0], rolname, has_function_privilege(r.oid, p.oid, privilege)
    FROM pg_proc p, pg_roles r, unnest('{EXECUTE,EXECUTE WITH GRANT OPTION}'::text[]) privilege
    WHERE pronamespace = 'public'::regnamespace AND rolname IN ('analyst', 'web', 'outsider')
      AND proname NOT IN ('dpt_forget', 'dpt_drop')"""


def install(source_directory: Path) -> None:
    """Replaces the files of the private PostgreSQL tree, as a package upgrade does."""
    command = ["make", "--silent", "-C", source_directory, "install", f"DESTDIR={HOME / 'tree'}"]
    environment = os.environ | {"MAKEFLAGS": ""}
    if source_directory != PROJECT:
        environment["BUILD"] = "build"
    subprocess.run(command, env=environment, check=True)


class UpgradeInPlace(ClusterTest):
    def setUp(self) -> None:
        self.addCleanup(install, PROJECT)
        self.server = self.new_server()
        self.server.start()

    def train_models(self, release: str) -> None:
        install(RELEASES / release)
        self.sql = self.server.connect()
        self.sql.rows(SHOP + PRODUCTS + SETUP.format(similar_arguments=SIMILAR_ARGUMENTS[release]))
        self.assertEqual(self.get_installed_version(), release)
        owner = self.server.connect(user="analyst")
        for statement in TRAINING + ([] if release == "0.1.0" else TRAINING_SINCE_0_2_0):
            owner.rows(statement)
        version = owner.value("SELECT dpt_train('broken', wait => false)")
        self.assertIn("invalid input syntax", owner.outcome("broken", version)[1])

    def get_installed_version(self) -> str:
        return self.sql.value("SELECT extversion FROM pg_extension WHERE extname = 'dpt'")

    def assert_same_lists(self, session: Session, query: str, expected: list[tuple]) -> None:
        rows = session.rows(query)
        self.assertTrue(rows)
        self.assertEqual([row[:-1] for row in rows], [row[:-1] for row in expected])
        for row, expected_row in zip(rows, expected, strict=True):
            self.assertAlmostEqual(row[-1], expected_row[-1], delta=5e-5)

    def check_upgrade(self, release: str) -> None:
        self.train_models(release)
        old_connection = self.server.connect(user="web")
        lists, active_list = old_connection.rows(LISTS), old_connection.rows(ACTIVE_LIST)
        metadata = [self.sql.rows(query) for query in METADATA]
        privileges = set(self.sql.rows(FUNCTION_PRIVILEGES))

        install(PROJECT)
        self.assert_same_lists(old_connection, ACTIVE_LIST, active_list)
        self.sql = self.server.connect()
        old_snapshot = self.server.connect()
        old_snapshot.rows("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        self.sql.rows("ALTER EXTENSION dpt UPDATE")
        # A rewritten table would be empty for it.
        self.assertTrue(old_snapshot.rows("SELECT model FROM dpt_private.models"))
        old_snapshot.rows("COMMIT")
        self.assertNotEqual(self.get_installed_version(), release)

        self.assert_same_lists(old_connection, ACTIVE_LIST, active_list)
        self.assertEqual(old_connection.value("SELECT min(target) FROM dpt_versions"), "buy")
        self.assert_same_lists(self.server.connect(user="web"), LISTS, lists)
        self.assertEqual([self.sql.rows(query) for query in METADATA], metadata)
        self.assertEqual(privileges - set(self.sql.rows(FUNCTION_PRIVILEGES)), set())
        self.assert_fails(self.server.connect(user="outsider").begin(ACTIVE_LIST), None, "shop")
        self.restart()
        self.assert_same_lists(self.server.connect(user="web"), LISTS, lists)

        version = self.server.connect(user="analyst").train(activate=True)
        self.assertEqual(self.sql.state("shop", version), ("ready", None))
        self.assertEqual(len(self.server.connect(user="web").rows(ACTIVE_LIST)), 10)

    def test_from_0_1_0(self) -> None:
        self.check_upgrade("0.1.0")

    def test_from_0_2_0(self) -> None:
        self.check_upgrade("0.2.0")
