"""Each JSON argument, mutated at random, gives a valid result or an error about the input.

DPT_FUZZ_SEED sets the seed. With DPT_FUZZ_SECONDS, the calls go on for that long.
"""

import json
import math
import os
import random
import time
from collections import Counter

import psycopg
from json_mutator import JsonMutator

from cluster import LISTS, PATIENCE_SECONDS, PROJECT, ClusterTest

SEED = int(os.environ.get("DPT_FUZZ_SEED", "1"))
SECONDS = float(os.environ.get("DPT_FUZZ_SECONDS", "0"))
MIN_CALL_COUNT = 1200
MAX_MEMORY_GROWTH_BYTES = 4 << 20

# Data exception, feature not supported, syntax or access rule, limit exceeded, prerequisite state.
INPUT_ERROR_CLASSES = {"22", "0A", "42", "54", "55"}

SETUP = """
    ALTER TABLE products ADD sku uuid DEFAULT '00000000-0000-0000-0000-000000000001',
        ADD margin real DEFAULT 0.25, ADD sizes integer[] DEFAULT '{1,2}',
        ADD updated_at timestamptz DEFAULT '2024-01-01';
    CREATE TABLE customers AS
    SELECT id, (ARRAY['NO', 'IT'])[1 + id % 2] AS country, 18 + id / 2 % 50 AS age,
           id * 1.5 AS income, ARRAY['i' || id % 2, 'i' || id % 5] AS interests,
           date '2020-01-01' + id AS created_at, id % 3 = 0 AS is_member
    FROM generate_series(1, 300) id;
    SELECT dpt_catalog('shop', 'products'), dpt_users('shop', 'customers');
    -- The other types of ids and of times.
    CREATE VIEW named AS
    SELECT md5(user_id::text)::uuid AS user_id, item_id::text, behavior,
           extract(epoch FROM ts)::bigint AS ts FROM shop;
    SELECT dpt_train('named', quick()),
           dpt_train('shop', quick('{"activate": true, "sequence_dim": 16}'))"""

VALID_ARGUMENTS = {
    "filter": [
        {"brand": ["acme", "Bolt", None], "price": {"min": 10, "max": 80}},
        {"tags": {"all": ["t1", "t2"]}, "category": {"not": "camping"}, "in_stock": True},
        {"released": {"min": "2023-02-01", "not": ["2023-02-03"]}, "sizes": 1},
        {"parent_id": {"not": {"max": 3}}, "margin": 0.25, "updated_at": {"max": "2025-01-01"}},
        {"sku": "00000000-0000-0000-0000-000000000001"},
    ],
    "max_per": [{"parent_id": 1, "brand": 4}, {"category": 2, "price": 1}],
    "boost": [
        {"brand": {"acme": 2, "Bolt": 0.5}, "tags": {"t1": 3}},
        {"price": {"min": 5, "max": 20, "factor": 2}, "margin": {"power": 1}},
        {"released": {"min": "2023-02-01", "factor": 0.5}, "parent_id": {"3": 2}},
    ],
    "events": [
        [{"item_id": 7, "behavior": "view"}, {"item_id": "8", "behavior": "buy"}],
        [{"item_id": 7, "behavior": "cart", "time": "2024-01-14 09:00+00"}],
        [{"item_id": 9, "behavior": "buy", "time": 1705222800}, {"item_id": 9, "behavior": "view"}],
    ],
    "context": [
        {"country": "NO", "age": 30, "income": 99.5},
        {"interests": ["i0", "i3"], "created_at": "2020-03-01", "is_member": True, "age": None},
    ],
    "pin": [{"1": 70, "3": "5"}, {"2": 7, "40": 90}],
    "arms": [
        {"control": {"version": "popular", "share": 0.25}, "b": {"version": 1, "share": 0.75}},
        {"control": {"version": 2, "share": 0.5}, "b": {"version": "active", "share": 0.5}},
    ],
    "options": [
        {"preset": "fast", "window": "180 days", "behaviors": ["buy", "view"], "live": True},
        {"rejections": ["cart"], "no_interest": ["view"], "tenant_settings": ["app.tenant"]},
        {"preset": "paper", "window": 864000, "activate": "auto", "neighbors": None},
    ],
}

# Each function that returns a list: its leading arguments, and its JSON arguments.
LIST_CALLS = [
    ("dpt_recommend(42, 10, 'shop'", ["filter", "max_per", "boost", "events", "context", "pin"]),
    (
        "dpt_recommend(NULL::text, 10, 'shop', explore => 0.2",
        ["filter", "events", "context", "pin"],
    ),
    ("dpt_recommend(md5('1'), 10, 'named'", ["events", "pin"]),
    ("dpt_similar(7, 10, 'shop', user_id => 42", ["filter", "max_per", "boost"]),
    ("dpt_rerank(42, '{1,2,41,90,999}'::bigint[], 'shop'", ["events", "context", "boost"]),
]


class JsonFuzz(ClusterTest):
    def setUp(self) -> None:
        super().setUp()
        self.sql.rows((PROJECT / "test/fixtures/products.sql").read_text() + SETUP)
        self.sql.rows(f"SET statement_timeout = '{PATIENCE_SECONDS} s'")
        self.sql.rows("SET client_min_messages = error")
        self.generator = random.Random(SEED)
        # A version records all of its options, so a new option needs no entry above.
        recorded = self.sql.value("SELECT options FROM dpt_versions WHERE model = 'named'")
        option_samples = [{name: value} for name, value in recorded.items()]
        samples = VALID_ARGUMENTS | {"options": 5 * VALID_ARGUMENTS["options"] + option_samples}
        self.mutators = {name: JsonMutator(self.generator, samples[name]) for name in samples}
        self.outcomes = Counter()

    def draw_argument(self, name: str) -> str:
        return self.mutators[name].draw_text(self.generator.choice([0, 1, 1, 1, 2, 4]))

    def check_list(self, rows: list[tuple]) -> None:
        ranks, items, scores, _ = map(list, zip(*rows, strict=True)) if rows else [[]] * 4
        self.assertLessEqual(len(rows), 10)
        self.assertEqual(ranks, list(range(1, len(rows) + 1)))
        self.assertEqual(len(set(items)), len(items))
        scores = [score for score in scores if score is not None]
        self.assertTrue(all(map(math.isfinite, scores)), scores)
        self.assertEqual(scores, sorted(scores, reverse=True))

    def call_list_function(self) -> None:
        call, names = self.generator.choice(LIST_CALLS)
        self.argument, *others = self.generator.sample(names, self.generator.randint(1, 2))
        texts = {name: self.mutators[name].draw_text(0) for name in others}
        texts[self.argument] = self.draw_argument(self.argument)
        arguments = "".join(f", {name} => %s::jsonb" for name in texts)
        self.check_list(self.execute(f"SELECT * FROM {call}{arguments})", *texts.values()))

    def start_experiment(self) -> None:
        self.argument = "arms"
        self.execute("SELECT dpt_experiment_start('shop', 'x', %s)", self.draw_argument("arms"))
        self.check_list(self.sql.rows("SELECT * FROM dpt_recommend(42, 10, 'shop')"))
        [arms] = self.sql.rows("SELECT arms FROM dpt_experiments")[0]
        self.assertIn(self.sql.value("SELECT dpt_experiment_arm(42, 'shop')"), arms)

    def define_model(self) -> None:
        self.argument = "options"
        options = self.draw_argument("options")
        self.execute("SELECT dpt_define('other', 'shop', options => %s::jsonb)", options)

    def train_model(self) -> None:
        self.argument = "options"
        self.sql.rows("SET LOCAL statement_timeout = '3 s'")
        try:
            options = self.draw_argument("options")
            version = self.execute("SELECT dpt_train('shop', quick(%s::jsonb))", options)[0][0]
        except psycopg.errors.QueryCanceled:  # valid options can ask for a million steps
            return
        query = "SELECT * FROM dpt_recommend(42, 10, 'shop', version => %s::integer)"
        self.check_list(self.sql.rows(query, version))

    def execute(self, statement: str, *texts: str) -> list[tuple]:
        self.last_call = f"seed {SEED}: {statement} with {[text[:400] for text in texts]}"
        return self.sql.rows(statement, *texts)

    def run_one_call(self) -> None:
        actions = [self.call_list_function, self.start_experiment, self.define_model]
        [action] = self.generator.choices([*actions, self.train_model], [200, 20, 30, 2])
        try:
            with self.sql.connection.transaction(force_rollback=True):
                action()
            self.outcomes[self.argument, "accepted"] += 1
        except psycopg.Error as error:
            if (error.sqlstate or "")[:2] not in INPUT_ERROR_CLASSES:
                self.fail(f"{error.sqlstate} {error}\n{self.last_call}")
            self.outcomes[self.argument, "refused"] += 1
        except AssertionError as error:
            self.fail(f"{error}\n{self.last_call}")

    def test_mutated_arguments(self) -> None:
        lists, deadline = self.sql.value(LISTS), time.monotonic() + SECONDS
        for _ in range(MIN_CALL_COUNT):
            self.run_one_call()
        memory_bytes = self.sql.memory()
        while time.monotonic() < deadline:
            self.run_one_call()
        print(f"\nseed {SEED}: {json.dumps({' '.join(k): n for k, n in self.outcomes.items()})}")
        self.assertEqual(len(self.outcomes), 2 * len(VALID_ARGUMENTS), "accepted and refused")
        self.assertLess(self.sql.memory(), memory_bytes + MAX_MEMORY_GROWTH_BYTES)
        self.assertEqual(self.sql.value(LISTS), lists)
        self.assert_nothing_left()
