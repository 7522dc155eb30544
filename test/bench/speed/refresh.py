"""A refresh with 1% new events, beside the training that it follows."""

from collections.abc import Iterator

from results import Row, amount
from shop import Shop
from speed import database

SHOPS = (
    Shop(users=60_000, items=60_000, events=3_000_000),
    Shop(users=1_000_000, items=1_000_000, events=50_000_000),
)
NEW_SHARE = 0.01
GOALS = {"s": 1 / 10, "GB": 1 / 5}


def cost(statement: str, *parameters: object) -> dict[str, float]:
    """Its time and its WAL, by their units."""
    database.run("CHECKPOINT")
    [(before,)] = database.fetch("SELECT pg_current_wal_insert_lsn()")
    seconds = database.run(statement, *parameters)
    [(wal,)] = database.fetch("SELECT (pg_current_wal_insert_lsn() - %s)::bigint", before)
    return {"s": seconds, "GB": wal}


def load_past(shop: Shop) -> None:
    """Leaves the newest events in the table `news`."""
    database.load_generated("shop", shop)
    [(cut,)] = database.fetch(
        "SELECT percentile_disc(%s) WITHIN GROUP (ORDER BY ts) FROM shop", 1 / (1 + NEW_SHARE)
    )
    database.run(f"""DROP TABLE IF EXISTS news;
                     CREATE TABLE news AS SELECT * FROM shop WHERE ts > {cut};
                     DELETE FROM shop WHERE ts > {cut};
                     CREATE INDEX ON shop (ts)""")
    database.run("VACUUM ANALYZE shop")


def beside_training(shop: Shop) -> Iterator[Row]:
    load_past(shop)
    training = cost("SELECT dpt_train('shop', %s::jsonb)", database.as_json({}))
    database.run("INSERT INTO shop TABLE news")
    refresh = cost("SELECT dpt_refresh('shop')")
    if not database.fetch("SELECT FROM dpt_refreshes JOIN dpt_versions USING (model, version)"):
        raise RuntimeError("the refresh made no version")
    for unit, work in ("s", f"`dpt_refresh`, 1% new, {shop}"), ("GB", "its WAL"):
        share, goal = refresh[unit] / training[unit], GOALS[unit]
        ours, peer = amount(refresh[unit], unit), f"`dpt_train`: {amount(training[unit], unit)}"
        yield Row(work, ours, peer, f"{share:.1%}", f"≤ {goal:.0%}", share <= goal)


def small() -> Iterator[Row]:
    return beside_training(SHOPS[0])


def large(scale: float) -> Iterator[Row]:
    return beside_training(SHOPS[1].scaled(scale))
