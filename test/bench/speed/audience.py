"""dpt_audience, beside asking dpt_recommend about the item for every user."""

from collections.abc import Iterator
from statistics import mean

from results import Row, speedup
from shop import Shop
from speed import database

MANY_USERS = Shop(users=1_000_000, items=100_000, events=20_000_000)
AUDIENCE = 1000
SPEED_GOAL = 20
WANTED_RECALL = 0.95
SALES_RANKS = [1, 100, 3000]

SEARCH = "SELECT user_id FROM dpt_audience(%s::bigint, %s::integer, 'many_users') WHERE rank <= %s"
EVERY_USER = """SELECT max(score)
                FROM everybody, dpt_recommend(user_id, 1, 'many_users', ARRAY[%s::bigint])"""


def recall(item: int, users: int) -> float:
    """An audience of all users is exact."""
    found, exact = (set(database.fetch(SEARCH, item, k, AUDIENCE)) for k in (AUDIENCE, users))
    return len(found & exact) / len(exact)


def many_users(scale: float) -> Iterator[Row]:
    shop = MANY_USERS.scaled(scale)
    database.load_generated("many_users", shop)
    database.train("many_users", {"preset": "fast"})
    database.run("""
        DROP TABLE IF EXISTS everybody;
        CREATE TABLE everybody AS SELECT DISTINCT user_id FROM many_users;
        SET max_parallel_workers_per_gather = 0""")
    by_sales = database.fetch("""SELECT item_id FROM many_users WHERE behavior = 'buy'
                                 GROUP BY 1 ORDER BY count(*) DESC, 1""")
    items = [by_sales[min(rank, len(by_sales)) - 1][0] for rank in SALES_RANKS]
    worst = min(recall(item, shop.users) for item in items)
    ours = mean(database.run(SEARCH, item, AUDIENCE, AUDIENCE) for item in items)
    theirs = mean(database.run(EVERY_USER, item) for item in items)
    database.reconnect()

    work = f"`dpt_audience` of {AUDIENCE:,}, {shop}"
    yield speedup(work, ours, "one `dpt_recommend` per user", theirs, SPEED_GOAL, "ms")
    work = f"Its share of the exact top {AUDIENCE:,}, for the worst of {len(items)} items"
    yield Row(work, f"{worst:.1%}", goal=f"≥ {WANTED_RECALL:.0%}", met=worst >= WANTED_RECALL)
