"""What attributes of users cost, on a shop where each user's region has a favorite item."""

from collections.abc import Iterator

from results import Row, amount, overhead
from shop import Shop
from speed import database
from speed.serving import Served

SHOP = Shop(users=50_000, items=200_000, events=4_000_000)

CUSTOMERS = """
    DROP TABLE IF EXISTS customers;
    CREATE TABLE customers AS
    SELECT user_id, 'region ' || abs(hashint8(favorite)) % 20 AS region,
           'city ' || abs(hashint8(favorite)) % 400 AS city, 18 + user_id % 60 AS age
    FROM (SELECT user_id, mode() WITHIN GROUP (ORDER BY item_id) FROM shop GROUP BY 1) u
         (user_id, favorite)"""
CONTEXT = """context => '{"region": "region 3", "city": "city 23", "age": 30}'"""


def measure_costs(scale: float) -> Iterator[Row]:
    shop = SHOP.scaled(scale)
    database.load_generated("shop", shop)
    database.run("CREATE INDEX ON shop (user_id, ts); SELECT dpt_define('shop', 'shop')")
    served = Served("shop", "default")
    plain_training = database.train("shop", {})
    plain_call = served.time_recommend().mean
    database.run(CUSTOMERS)
    attaching = database.run("SELECT dpt_users('shop', 'customers')")
    yield Row(f"`dpt_users`, {shop.users:,} users", amount(attaching, "s"))
    training = database.train("shop", {})
    yield overhead(f"Training with `dpt_users`, {shop}", training, plain_training, None, "s")
    for work, arguments in (
        ("stored attributes", ""),
        ("`context`", f", {CONTEXT}"),
        ("20 `events`, `context` and `pin`", f", {CONTEXT}, {served.format_visitor_arguments()}"),
    ):
        seconds = served.time_recommend(arguments).mean
        yield overhead(f"`dpt_recommend` with {work}, {shop}", seconds, plain_call, 1.3, "µs")
    seconds = served.time_rerank(f", {CONTEXT}, {served.format_events_argument()}").mean
    work = f"`dpt_rerank` with 20 `events` and `context`, {shop}"
    yield overhead(work, seconds, plain_call, None, "µs")
