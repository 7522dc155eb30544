"""What a catalog costs: filtered lists with live stock, and training with titled items."""

import subprocess
from collections.abc import Iterator

from results import Row, overhead
from shop import Shop
from speed import database, pgvector
from speed.memory import with_peak
from speed.pgbench import Latency
from speed.serving import SEARCH_RESULTS, Served, against

FILTERED = Shop(users=50_000, items=200_000, events=4_000_000)
TITLED = Shop(users=200_000, items=1_000_000, events=20_000_000)
WANTED_RECALL = 0.95
SHARES = {"few": 0.001, "tenth": 0.1, "most": 0.9}
# With pgvector's own limit on the rows that it scans, a narrow filter would miss the recall.
ITERATIVE = {"iterative_scan": "relaxed_order", "max_scan_tuples": 10**7, "scan_mem_multiplier": 64}

# Each of the columns in SHARES is a category that so many items are in. A tenth is sold out.
PRODUCTS = """
    SELECT setseed(0);
    DROP TABLE IF EXISTS products;
    CREATE TABLE products AS
    SELECT id, 'category ' || category AS category, 'brand ' || hashint8(id) % 500 AS brand,
           id / 4 AS parent_id, round((5 + 200 * random())::numeric, 2) AS price,
           (SELECT string_agg(translate(left(md5(word::text), 6), '0123456789', 'ghiklmnopr'), ' ')
            FROM (SELECT CASE WHEN n <= 2 THEN -2 * category - n
                              ELSE floor(100000 ^ random()) END AS word
                  FROM generate_series(1, 8) n) words) AS title,
           ARRAY['tag ' || id % 3, 'tag ' || id % 7] AS tags,
           random() >= 0.1 AS in_stock, {shelves}
    FROM categories;
    ALTER TABLE products ADD PRIMARY KEY (id)"""


def load_shop(model: str, shop: Shop) -> None:
    database.load_generated(model, shop)
    with subprocess.Popen(shop.command("catalog"), stdout=subprocess.PIPE) as generator:
        database.load("categories", "id bigint, category integer", generator.stdout, header=False)
    shelves = [f"(random() < {share})::integer AS {name}" for name, share in SHARES.items()]
    database.run(PRODUCTS.format(shelves=", ".join(shelves)))
    database.run("VACUUM ANALYZE products")
    database.run("SELECT dpt_define(%s, %s)", model, model)


def attach(model: str) -> None:
    database.run("SELECT dpt_catalog(%s, 'products')", model)


def copy_columns_to_vectors() -> None:
    """The peer gets them in its own table, which spares it a join."""
    database.run(f"""
        CREATE TABLE joined AS SELECT id, embedding, in_stock, {", ".join(SHARES)}
        FROM item_vectors JOIN products USING (id);
        DROP TABLE item_vectors;
        ALTER TABLE joined RENAME TO item_vectors;
        ANALYZE item_vectors""")


def against_hnsw(served: Served, times: dict[str, tuple[str, Latency]]) -> Iterator[Row]:
    copy_columns_to_vectors()
    conditions = {name: f"in_stock AND {name} = 1" for name in times}
    exact = {name: pgvector.top_lists(condition) for name, condition in conditions.items()}
    pgvector.build_hnsw()
    for setting, value in ITERATIVE.items():
        database.run(f"SET hnsw.{setting} = {value}")
    for name, (work, ours) in times.items():
        width, recall = pgvector.tune_search(exact[name], WANTED_RECALL, conditions[name])
        settings = {**ITERATIVE, "ef_search": width}
        options = " ".join(f"-c hnsw.{setting}={value}" for setting, value in settings.items())
        query = pgvector.nearest(":u", conditions[name])
        theirs = served.time(query, f"{options} -c enable_seqscan=off")
        peer = f"iterative HNSW, ef_search {width}, recall {recall:.3f}"
        yield against(work, ours, peer, theirs, 3)
    database.reconnect()


def measure_reranking(served: Served, plain_seconds: float) -> Iterator[Row]:
    relevance = ",".join(f"{1 / rank:.4f}" for rank in range(1, len(SEARCH_RESULTS) + 1))
    for argument in (
        f"relevance => '{{{relevance}}}'",
        """boost => '{"tenth": {"1": 2}}'""",
    ):
        work = f"`dpt_rerank` with live stock and `{argument.split()[0]}`"
        yield overhead(work, served.time_rerank(f", {argument}").mean, plain_seconds, None, "µs")


def measure_variants(served: Served, plain_seconds: float) -> Row:
    database.run("SELECT dpt_catalog(%s, 'products', variant_column => 'parent_id')", served.model)
    database.train(served.model, {"preset": "fast", "activate": True})
    seconds = served.time_recommend().mean
    return overhead("Live stock and a `variant_column`", seconds, plain_seconds, 2, "µs")


def filtered_lists(scale: float) -> Iterator[Row]:
    shop = FILTERED.scaled(scale)
    load_shop("filtered", shop)
    attach("filtered")
    served = Served("filtered", "fast")
    database.run("SELECT dpt_catalog('filtered', 'products', available => '')")
    plain = served.time_recommend().mean
    attach("filtered")
    times = {}
    for name, share in SHARES.items():
        work = f"Live stock and a filter that passes {share:.1%} of {shop.items:,} items"
        ours = served.time_recommend(f""", filter => '{{"{name}": 1}}'""")
        times[name] = work, ours
        yield overhead(work, ours.mean, plain, 2, "µs")
    for argument in (
        """filter => '{"price": {"min": 50, "max": 150}}'""",
        """max_per => '{"parent_id": 1, "brand": 3}'""",
        """boost => '{"tenth": {"1": 2}}'""",
        """filter => '{"brand": {"not": "brand 7"}}'""",
        """filter => '{"tags": {"all": ["tag 1", "tag 2"]}}'""",
        """boost => '{"price": {"max": 20, "factor": 2}}'""",
        """boost => '{"price": {"power": 1}}'""",
        "skip => 10",
        "explore => 0.2",
    ):
        seconds = served.time_recommend(f", {argument}").mean
        yield overhead(f"Live stock and `{argument}`", seconds, plain, 2, "µs")
    yield from measure_reranking(served, plain)
    yield from against_hnsw(served, times)
    yield measure_variants(served, plain)


def training_cost(scale: float) -> Iterator[Row]:
    shop = TITLED.scaled(scale)
    load_shop("titled", shop)
    plain_seconds, plain_peak = with_peak(lambda: database.train("titled", {}))
    attach("titled")
    seconds, peak = with_peak(lambda: database.train("titled", {}))
    work = f"`dpt_train` with a catalog of titled items, {shop}"
    yield overhead(work, seconds, plain_seconds, 1.5, "s")
    yield overhead("Its peak memory", peak, plain_peak, 1.5, "GB")
