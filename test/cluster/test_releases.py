"""Models of every release still open, after a restore and after ALTER EXTENSION UPDATE."""

import gzip
import itertools
import re
from pathlib import Path

from cluster import TRAIN, ClusterTest, Session, run

RELEASES = Path(__file__).parent.parent / "releases"
CATALOG_KINDS = 9
USER_KINDS = 5
IS_STORED = "SELECT bool_or(position(%s IN data) > 0) FROM dpt_private.blocks"
RETRAIN = """SELECT dpt_train('events', quick('{"cases": 100, "sequence_dim": 16}'))"""
USER_VECTORS = "SELECT FROM dpt_embeddings WHERE (model, kind, id) = ('events', 'user', %s)"

# Processors round scores differently, by about 3e-6, which can also swap two items in a metric.
DIFFERENCES = """SELECT * FROM expected e FULL JOIN answers n USING (kind, a, b)
                 WHERE (abs(e.value - n.value) < CASE kind WHEN 'evaluate' THEN 1e-3 ELSE 5e-5 END)
                       IS NOT TRUE"""


class Releases(ClusterTest):
    def restore(self, release: str, suffix: str, update: bool) -> Session:
        database = f"{release}{suffix}-{update}"
        self.sql.rows(f'CREATE DATABASE "{database}"')
        dump = gzip.decompress((RELEASES / f"{release}{suffix}.sql.gz").read_bytes()).decode()
        before = f"CREATE EXTENSION dpt VERSION '{release}';" if update else ""
        psql = ["psql", "-X", "-p", self.server.port, "-v", "ON_ERROR_STOP=1", database]
        grant = "SELECT public.dpt_grant('events', 'pg_monitor');"
        run(*psql, stdin=before + dump + "ALTER EXTENSION dpt UPDATE;" + grant)
        return self.server.connect(database)

    def check_dumps(self, suffix: str, kinds: int, user: str) -> None:
        dumped = [path.name.removesuffix(".sql.gz") for path in RELEASES.glob("*[0-9].sql.gz")]
        self.assertLessEqual({"0.1.0", "0.2.0", "0.3.0"}, set(dumped))
        current = self.sql.value("SELECT extversion FROM pg_extension WHERE extname = 'dpt'")
        for release, update in itertools.product(dumped, [False, True]):
            if update and release == current:
                continue
            with self.subTest(release=release, update=update):
                session = self.restore(release, suffix, update)
                session.rows((RELEASES / f"answers{suffix}.sql").read_text())
                more_kinds = 0
                if session.value("SELECT to_regclass('products')"):
                    session.rows((RELEASES / "answers-catalog.sql").read_text())
                    more_kinds = CATALOG_KINDS
                    for array in b"network.bias", b"ordered.links", b"token.column":
                        self.assertTrue(session.value(IS_STORED, array), array)
                if session.value("SELECT to_regclass('customers')"):
                    session.rows((RELEASES / "answers-users.sql").read_text())
                    more_kinds += USER_KINDS
                    for array in b"segments.counts", b"item.vectors@rows", b"sequence.parameters":
                        self.assertTrue(session.value(IS_STORED, array), array)
                found = session.value("SELECT count(DISTINCT kind) FROM expected")
                self.assertEqual(found, kinds + more_kinds)
                self.assertEqual(session.rows(DIFFERENCES)[:5], [])
                session.rows("SET ROLE pg_monitor")
                self.assertTrue(session.rows("SELECT dpt_recommend(%s, 1, 'events')", user))
                session.rows("RESET ROLE")
                versions = session.value("SELECT count(*) FROM dpt_versions WHERE model = 'events'")
                self.assertEqual(session.value("SELECT dpt_forget('events', %s)", user), versions)
                old_bytes = "SELECT part FROM dpt_private.chunks WHERE model = 'events'"
                self.assertEqual(session.rows(old_bytes), [])
                if release == "0.1.0":
                    refresh = session.begin("SELECT dpt_refresh('events')")
                    self.assert_fails(refresh, "55000", "dpt_train")
                else:
                    session.rows(
                        "SELECT dpt_activate('events', max(version)) FROM dpt_versions"
                        " WHERE model = 'events' AND state = 'ready'"
                    )
                    session.rows("SELECT dpt_refresh('events')")
                    self.assertEqual(session.rows(USER_VECTORS, user), [])
                self.assertGreater(session.value(RETRAIN), versions)

    def test_every_part_of_a_small_model(self) -> None:
        self.check_dumps("", kinds=6, user="user 1")

    def test_damage_to_a_model_of_the_first_release(self) -> None:
        session = self.restore("0.1.0", "", update=False)
        for damage in "data = set_byte(data, 200, get_byte(data, 200) # 1)", "part_bytes = 1e15":
            session.rows(f"BEGIN; UPDATE dpt_private.chunks SET {damage} WHERE part = 'stage3'")
            self.assert_fails(session.begin("SELECT dpt_recommend('user 1')"), "XX001")
            session.rows("ROLLBACK")

    def test_the_lists_of_a_fitted_ranker(self) -> None:
        self.check_dumps("-fitted", kinds=17, user="1")

    def test_the_audiences_of_a_model_without_a_calibration(self) -> None:
        # Random users would give about two of these later events.
        reached = self.restore("0.1.0", "-fitted", update=False).value(
            """SELECT count(DISTINCT (user_id, item_id))
               FROM (SELECT item_id FROM events WHERE behavior = 'buy'
                     GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 50) best_sellers
               CROSS JOIN dpt_audience(item_id, 20, 'events') JOIN later USING (user_id, item_id)"""
        )
        self.assertGreater(reached, 30)

    def test_an_update_keeps_grants_and_so_does_a_later_dump(self) -> None:
        self.sql.rows("CREATE DATABASE granted")
        session = self.server.connect("granted")
        session.rows(
            """CREATE EXTENSION dpt VERSION '0.1.0';
               REVOKE ALL ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC;
               GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO pg_monitor WITH GRANT OPTION"""
        )
        grants = """SELECT proname, proacl::text FROM pg_proc
                    WHERE proname IN ('dpt_recommend', 'dpt_similar') ORDER BY 1"""
        before = session.rows(grants)
        session.rows("ALTER EXTENSION dpt UPDATE")
        self.assertEqual(session.rows(grants), before)
        dump = run("pg_dump", "-p", self.server.port, "granted")
        self.assertEqual(len(re.findall(r"GRANT .*dpt_(recommend|similar).*pg_monitor", dump)), 6)

    def test_another_release_is_installed_under_a_connection(self) -> None:
        folder = self.sql.value("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'")
        library = Path(folder, "dpt.so")
        original = library.rename(library.with_suffix(".original"))
        self.addCleanup(original.replace, library)
        library.write_bytes(re.sub(rb"(?<=dpt wire )\d", b"x", original.read_bytes()))
        library.chmod(0o755)
        self.assert_fails(self.sql.begin(TRAIN, "{}", True), "55000", "Reconnect")
        self.assert_fails(self.sql.begin(TRAIN, "{}", False), None, "reconnect")
        # This connection agrees with its workers, but not with the trainer.
        self.assert_fails(self.server.connect().begin(TRAIN, "{}", True), "55000", "Reconnect")
        self.assert_unharmed()
