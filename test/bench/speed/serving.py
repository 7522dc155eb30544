"""dpt_recommend through pgbench, beside pgvector on the same vectors."""

import json
from collections.abc import Iterator

from results import Row, amount, overhead, speedup
from shop import Shop
from speed import database, pgvector
from speed.pgbench import Latency, latency
from speed.rounds import measure_median_round

MANY_ITEMS = Shop(users=200_000, items=1_000_000, events=20_000_000)
WANTED_RECALL = 0.99
SHELF = "(SELECT ids FROM shelf)::bigint[]"

BASKET = "basket => ARRAY[:i, :j, :k]::bigint[]"
SEARCH_RESULTS = range(1, 1000, 5)
UNIX_TIME = 10**9  # smaller times in the logs are no calendar times, which `at` needs


class Served:
    """A trained model, with its vectors copied into pgvector."""

    def __init__(self, model: str, preset: str) -> None:
        self.model = model
        database.train(model, {"preset": preset})
        pgvector.copy_embeddings(model)
        [(users, items, self.end)] = database.fetch(
            f"SELECT max(user_id), max(item_id), coalesce(max(ts), 0) FROM {model}"
        )
        bounds = {"u": users, "i": items, "j": items, "k": items}
        self.variables = "".join(f"\\set {name} random(1, {n})\n" for name, n in bounds.items())

    def time(self, query: str, settings: str = "") -> Latency:
        return latency(self.variables + query, settings)

    def time_call(self, function: str, arguments: str) -> Latency:
        return self.time(f"SELECT * FROM {function}({arguments}, model => '{self.model}')")

    def time_recommend(self, more: str = "") -> Latency:
        return self.time_call("dpt_recommend", f":u::bigint, 10{more}")

    def time_rerank(self, more: str = "") -> Latency:
        items = ",".join(map(str, SEARCH_RESULTS))
        return self.time_call("dpt_rerank", f":u::bigint, '{{{items}}}'::bigint[]{more}")

    def format_events_argument(self) -> str:
        events = [{"item_id": item, "behavior": "buy", "time": self.end} for item in range(1, 21)]
        return f"events => '{json.dumps(events)}'"

    def format_visitor_arguments(self) -> str:
        return f"""{self.format_events_argument()}, pin => '{{"3": 70}}'"""

    def is_live(self) -> bool:
        return database.fetch("SELECT live FROM dpt_models WHERE model = %s", self.model)[0][0]


def against(work: str, ours: Latency, peer: str, theirs: Latency, goal: float) -> Row:
    return speedup(work, ours.mean, f"pgvector, {peer}", theirs.mean, goal, "µs")


def tail(work: str, ours: Latency) -> Row:
    ratio = ours.p99 / ours.median
    both = f"{amount(ours.p99, 'µs')} / {amount(ours.median, 'µs')}"
    return Row(f"{work}: p99 / median", both, "", f"{ratio:.1f}×", "≤ 3×", ratio <= 3)


def filtered(served: Served, label: str) -> Row:
    database.run("""
        DROP TABLE IF EXISTS shelf;
        CREATE TABLE shelf (ids bigint[]);
        ALTER TABLE shelf ALTER ids SET STORAGE EXTERNAL;
        INSERT INTO shelf SELECT array_agg(id) FROM item_vectors WHERE id % 10 = 0""")
    ours = served.time_recommend(f", among => {SHELF}")
    theirs = served.time(pgvector.nearest(":u", f"id = ANY ({SHELF})"))
    return against(f"`among` of 10% of the catalog, {label}", ours, "exact scan", theirs, 5)


def other_calls(served: Served, label: str, plain: Latency) -> Iterator[Row]:
    similar = served.time_call("dpt_similar", ":i::bigint, 10")
    yield Row(f"`dpt_similar`, {label}", amount(similar.mean, "µs"))
    explained = served.time_call("dpt_explain", ":u::bigint, :i::bigint")
    yield overhead(f"`dpt_explain`, {label}", explained.mean, plain.mean, 3, "µs")

    # The items that a site explains have more to do with the user than random ones.
    both = served.time(
        f"""SELECT * FROM dpt_recommend(:u::bigint, 10, '{served.model}') listed,
            dpt_explain(:u::bigint, listed.item_id, '{served.model}')"""
    )
    each = (both.mean - plain.mean) / 10
    yield overhead(f"`dpt_explain` of each listed item, {label}", each, plain.mean, 3, "µs")

    basket = served.time_recommend(f", {BASKET}").mean
    yield overhead(f"A `basket` of three items, {label}", basket, plain.mean, 1.5, "µs")
    personal = served.time_call("dpt_similar", ":i::bigint, 10, user_id => :u::bigint").mean
    yield overhead(f"`dpt_similar` with `user_id`, {label}", personal, similar.mean, None, "µs")
    arguments = [
        "among_behaviors => '{*}'",
        "exclude_behaviors => '{*}'",
        "skip => 10",
        "explore => 0.2",
    ]
    if served.end > UNIX_TIME:
        arguments.append(f"at => to_timestamp({served.end})")
    for argument in arguments:
        seconds = served.time_recommend(f", {argument}").mean
        yield overhead(f"`{argument}`, {label}", seconds, plain.mean, None, "µs")


def measure_visitor_calls(served: Served, label: str, live: Latency) -> Iterator[Row]:
    visitor = served.time_recommend(f", {served.format_visitor_arguments()}").mean
    yield overhead(f"20 `events` and `pin`, {label}", visitor, live.mean, 1.3, "µs")
    reranked = served.time_rerank().mean
    work = f"`dpt_rerank` of {len(SEARCH_RESULTS)} items, {label}"
    yield overhead(work, reranked, live.mean, 1, "µs")


def guest(served: Served) -> Row:
    """All anonymous visitors share one account, and one of its events in ten is a purchase."""
    name = served.model
    database.run(rf"""
        CREATE INDEX by_behavior
        ON {name} (user_id, lower(btrim(behavior, E' \t\r\n')), item_id, ts);
        INSERT INTO {name} (user_id, item_id, behavior, ts)
        SELECT -1, 1 + n / 10 % 60, CASE n % 10 WHEN 0 THEN target ELSE other END, last - n
        FROM generate_series(1, 1000000) n, dpt_models,
             LATERAL (SELECT max(ts), min(behavior) FILTER (WHERE behavior <> target)
                      FROM {name}) log (last, other)
        WHERE model = '{name}';
        ANALYZE {name}""")
    mean = served.time_call("dpt_recommend", "-1, 10").mean
    database.run(f"DROP INDEX by_behavior; DELETE FROM {name} WHERE user_id = -1")
    work = f"`dpt_recommend`, an account with a million events, {name}"
    return Row(work, amount(mean, "µs"), "", "", "< 2 ms", mean < 0.002)


def compare_with_hnsw(served: Served) -> tuple[Latency, Latency]:
    return measure_median_round(
        lambda: (served.time_recommend(), served.time(pgvector.nearest(":u"))),
        lambda latencies: latencies[1].mean / latencies[0].mean,
    )


def shared_set(name: str) -> Iterator[Row]:
    database.load_shared(name)
    served = Served(name, "default")
    work = f"`dpt_recommend`, {name}"
    stored = served.time_recommend()
    yield against(work, stored, "exact scan", served.time(pgvector.nearest(":u")), 20)
    yield filtered(served, name)
    exact = pgvector.top_lists()
    pgvector.build_hnsw()
    stored, hnsw = compare_with_hnsw(served)
    peer = f"default HNSW, recall {pgvector.recall(exact):.3f}"
    yield against(work, stored, peer, hnsw, 3)
    yield tail(work, stored)
    yield from other_calls(served, name, stored)

    was_live = served.is_live()
    database.run(f"CREATE INDEX ON {name} (user_id, ts)")
    if was_live or not served.is_live():
        raise RuntimeError("live events should be used with an index, and only then")
    live, hnsw = compare_with_hnsw(served)
    yield against(f"{work}, live events", live, peer, hnsw, 2)
    yield tail(f"{work}, live events", live)
    yield from measure_visitor_calls(served, name, live)
    yield guest(served)


def shared_sets(names: list[str]) -> Iterator[Row]:
    for name in names:
        yield from shared_set(name)


def many_items(scale: float) -> Iterator[Row]:
    shop = MANY_ITEMS.scaled(scale)
    database.load_generated("many_items", shop)
    served = Served("many_items", "fast")
    ours = served.time_recommend()
    yield from other_calls(served, str(shop), ours)
    exact = pgvector.top_lists()
    pgvector.build_hnsw()
    width, recall = pgvector.tune_search(exact, WANTED_RECALL)
    theirs = served.time(pgvector.nearest(":u"), f"-c hnsw.ef_search={width} -c enable_seqscan=off")
    peer = f"HNSW, ef_search {width}, recall {recall:.3f}"
    yield against(f"`dpt_recommend`, {shop}", ours, peer, theirs, 1)
