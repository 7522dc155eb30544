"""Every example of release 0.2.0's manual runs on this release. See `make test-upgrade`."""

import json

from test_manual import STOREFRONT, ManualExamples
from upgrade_in_place import RELEASES

from cluster import ClusterTest


class Manual020(ManualExamples, ClusterTest):
    root = RELEASES / "0.2.0"

    def test_storefront(self) -> None:
        *setup, arrival, login = self.read_examples(STOREFRONT)
        page = self.open_storefront(setup)
        owner = self.server.connect("store")
        self.assertEqual(len(page.for_you(42)), 10)
        self.assertEqual(len({(item + 1) // 2 for item in page.for_you(None)}), 10)
        self.assertEqual(len(page.new_to_you(42)), 10)
        self.assertTrue(page.buy_it_again(42))
        self.assertEqual(len(page.complete_your_basket(42, [1, 61])), 4)
        self.assertEqual(page.often_bought_together(1)[0], 31)
        self.assertEqual(len(page.alternatives(1)), 4)
        pages = page.category_page(None, "tents", 1) + page.category_page(None, "tents", 2)
        self.assertEqual(sorted(pages), list(range(61, 91)))
        self.assertEqual(sorted(page.order_search_results(None, [1, 61, 121])), [1, 61, 121])
        self.assertEqual(owner.value("SELECT count(*) FROM mailing"), 50)
        owner.rows(arrival)
        self.assertNotEqual(page.for_you(-9000), page.for_you(None))
        owner.rows(login)
        self.assertEqual(page.for_you(-9000), page.for_you(None))

    def test_options_of_the_paper(self) -> None:
        [example] = self.read_examples("doc/model.md", language="json")
        version = self.sql.train(**json.loads(example) | {"steps": 6, "tune_steps": 2})
        self.assertEqual(self.sql.state("shop", version)[0], "ready")
