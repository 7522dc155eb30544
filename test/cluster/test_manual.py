"""Every SQL example of the README and the manual runs, in its order, on the generated shop."""

import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from cluster import HOME, ORDERS, PROJECT, SHOP, ClusterTest, run

# What a reader has before the first example, for the pages that follow on from each other.
SETTINGS = {
    ("README.md",): SHOP,
    ("doc/ranking.md",): SHOP,
    ("doc/tutorial.md",): "",
    ("doc/sql.md", "doc/operations.md"): SHOP,
    ("doc/recipes.md",): SHOP + "CREATE EXTENSION dpt; SELECT dpt_train('shop', quick());",
}
STOREFRONT = "doc/storefront.md"
OPTIONAL = re.compile(r"CREATE EXTENSION (pg_cron|vector)")


def examples(*pages: str | Path, language: str = "sql") -> list[str]:
    text = "".join((PROJECT / page).read_text() for page in pages)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


class ManualExamples:
    """The tests of a ClusterTest that hold for the manual of any release."""

    root = PROJECT

    def read_examples(self, *pages: str | Path, language: str = "sql") -> list[str]:
        return examples(*(self.root / page for page in pages), language=language)

    def follow(self, database: str, script: str) -> None:
        """As a reader would, in an empty database and from the top of the checkout."""
        shutil.copytree(self.root / "doc", HOME / "doc", dirs_exist_ok=True)
        self.sql.rows(f"CREATE DATABASE {database}")
        run("psql", "-X", "-p", self.server.port, "-v", "ON_ERROR_STOP=1", database, stdin=script)

    def optional_example(self, page: str, extension: str) -> str:
        if not self.sql.rows("SELECT name FROM pg_available_extensions WHERE name = %s", extension):
            self.skipTest(f"{extension} is not installed")
        [example] = [
            text for text in self.read_examples(page) if f"CREATE EXTENSION {extension}" in text
        ]
        return example

    def open_storefront(self, setup: list[str]) -> SimpleNamespace:
        """Runs `setup` in the database "store", and returns the names of the Python example."""
        self.follow("store", "".join(setup))
        names = {}
        with mock.patch.dict(os.environ, PGPORT=str(self.server.port), PGDATABASE="store"):
            exec("".join(self.read_examples(STOREFRONT, language="python")), names)
        self.addCleanup(names["site"].close)
        return SimpleNamespace(**names)

    def test_examples(self) -> None:
        listed = {self.root / page for pages in [*SETTINGS, [STOREFRONT]] for page in pages}
        others = [(page,) for page in self.root.glob("doc/*.md") if page not in listed]
        for number, pages in enumerate([*SETTINGS, *others]):
            script = "".join(
                text for text in self.read_examples(*pages) if not OPTIONAL.search(text)
            )
            self.assertTrue(script or pages in others, pages)
            if script:
                self.follow(f"page{number}", SETTINGS.get(pages, SHOP) + script)

    def test_the_schedule(self) -> None:
        example = self.optional_example("doc/operations.md", "pg_cron")
        self.server.configure("shared_preload_libraries = pg_cron")
        self.restart()
        self.sql.rows(example)
        jobs = self.sql.rows("SELECT command FROM cron.job ORDER BY jobid")
        self.assertEqual(len(jobs), 2)
        for number, (command,) in enumerate(jobs):
            self.sql.rows(ORDERS, 10 + number)
            self.assertEqual(self.sql.outcome("shop", self.sql.value(command)), ("ready", None))
            self.assert_nothing_left()

    def test_pgvector(self) -> None:
        self.sql.rows(self.optional_example("doc/recipes.md", "vector"))
        self.assertEqual(self.sql.value("SELECT count(*) FROM item_vectors"), 84)


class Manual(ManualExamples, ClusterTest):
    def test_the_storefront_gives_what_its_page_says(self) -> None:
        *setup, arrival, login = examples(STOREFRONT)
        page = self.open_storefront(setup)
        owner = self.server.connect("store")

        def categories(items: list[int]) -> set[str]:
            return set(
                owner.value("SELECT array_agg(category) FROM products WHERE id = ANY (%s)", items)
            )

        def touched(behaviors: str) -> set[int]:
            sql = "SELECT product_id FROM events WHERE user_id = 42 AND behavior ~ %s"
            return {item for (item,) in owner.rows(sql, behaviors)}

        self.assertEqual(categories(page.for_you(42)[:9]) - {"sleeping bags"}, {"tents"})
        self.assertEqual(categories(page.for_you(None, [125, 127])[:5]) - {"filters"}, {"coffee"})
        italian = page.for_you(None, context={"country": "IT"})
        self.assertEqual(categories(italian[:5]) - {"filters"}, {"coffee"})
        self.assertEqual(categories(page.for_you(603)[:5]) - {"sleeping bags"}, {"tents"})
        self.assertEqual(page.for_you(42, pins={"2": 1})[1], 1)
        self.assertEqual(len({(item + 1) // 2 for item in page.for_you(None)}), 10)
        self.assertEqual(len(set(page.new_to_you(42)) - touched(".")), 10)
        self.assertTrue(touched("buy"))
        self.assertEqual(set(page.buy_it_again(42)), touched("buy") - touched("return"))
        bought_parents = {(item + 1) // 2 for item in touched("buy")}
        complements = {item for item in (31, 91) if (item + 1) // 2 not in bought_parents}
        self.assertTrue(complements)
        self.assertLessEqual(complements, set(page.complete_your_basket(42, [1, 61])))
        self.assertEqual(len(page.complete_your_basket(None, [])), 4)
        self.assertEqual(page.often_bought_together(1)[0], 31)
        self.assertEqual(categories(page.alternatives(1)), {"phones"})
        self.assertEqual(categories(page.category_page(None, "tents", 1)), {"tents"})
        pages = page.category_page(42, "tents", 1) + page.category_page(42, "tents", 2)
        self.assertEqual(sorted((item + 1) // 2 for item in pages), list(range(31, 46)))
        found = [1, 61, 121]
        self.assertEqual(sorted(page.order_search_results(42, found)), found)
        self.assertEqual(page.order_search_results(42, []), [])

        mailed = {customer for (customer,) in owner.rows("SELECT customer_id FROM mailing")}
        buyers = owner.rows("SELECT user_id FROM events WHERE (product_id, behavior) = (61, 'buy')")
        self.assertEqual(len(mailed - {buyer for (buyer,) in buyers}), 50)
        self.assertGreaterEqual(sum(customer % 3 == 42 % 3 for customer in mailed), 45)

        owner.rows(arrival)
        self.assertEqual(categories(page.for_you(-9000)[:5]) - {"filters"}, {"coffee"})
        before = page.for_you(43)
        owner.rows(login)
        self.assertEqual(page.for_you(-9000)[:9], page.for_you(None)[:9])
        self.assertNotEqual(page.for_you(43), before)
        self.assertNotIn(125, page.category_page(43, "coffee", 1))
