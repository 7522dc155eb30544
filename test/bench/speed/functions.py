"""Each SQL function that is not served per page, on a small and a large generated shop."""

from collections.abc import Iterator

from results import Row, amount
from shop import Shop
from speed import database

SMALL = Shop(users=2_000, items=2_000, events=100_000)
LARGER_BY = 100

STATEMENTS = {
    "`dpt_build_graphs`": "SELECT dpt_build_graphs('shop')",
    "`dpt_train_stage` 1": "SELECT dpt_train_stage('shop', 1)",
    "`dpt_train_stage` 2": "SELECT dpt_train_stage('shop', 2)",
    "`dpt_train_stage` 3": "SELECT dpt_train_stage('shop', 3)",
    "`dpt_user_graph`": "SELECT count(*) FROM dpt_user_graph('shop', 'buy')",
    "`dpt_item_graph`": "SELECT count(*) FROM dpt_item_graph('shop', 'buy')",
    "`dpt_noise`": "SELECT count(*) FROM dpt_noise('shop')",
    "`dpt_embeddings`, unpacked": """
        SELECT count(dpt_unpack(embedding)) FROM dpt_embeddings WHERE model = 'shop' AND active""",
    "`dpt_evaluate`, 1,000 users": "SELECT * FROM dpt_evaluate('shop', 'shop_test')",
    "`dpt_recommend`, 1,000 users": """
        SELECT count(*) FROM shop_test, dpt_recommend(user_id, 10, 'shop')""",
    "`dpt_evaluate` with `among`, 1,000 users": """
        SELECT * FROM dpt_evaluate('shop', 'shop_test',
                                   among => ARRAY(SELECT item_id FROM shop_test))""",
    "`dpt_audience` of 100": """
        SELECT count(*) FROM dpt_audience((SELECT min(item_id) FROM shop_test), 100, 'shop')""",
    "`dpt_pin`": "SELECT dpt_pin('shop', active_version) FROM dpt_models WHERE model = 'shop'",
    "`dpt_forget`, 1,000 users": "SELECT dpt_forget('shop', array_agg(user_id)) FROM shop_test",
    "`dpt_drop`": "SELECT dpt_drop('shop')",
}


def time_each(shop: Shop) -> Iterator[Row]:
    database.load_generated("shop", shop)
    database.run("""
        DROP TABLE IF EXISTS shop_test;
        CREATE TABLE shop_test AS
        SELECT user_id, min(item_id) AS item_id FROM shop GROUP BY 1 ORDER BY 1 LIMIT 1000""")
    database.run("SELECT dpt_define('shop', 'shop', options => %s::jsonb)", database.as_json({}))
    for work, statement in STATEMENTS.items():
        yield Row(f"{work}, {shop}", amount(database.run(statement), "s"))


def small_and_large(scale: float) -> Iterator[Row]:
    yield from time_each(SMALL)
    yield from time_each(SMALL.scaled(LARGER_BY * scale))
