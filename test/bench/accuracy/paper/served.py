"""dpt, trained on a leave-one-out split and scored through SQL."""

from collections.abc import Iterable

import numpy as np
import psycopg

from accuracy.paper.tasks import NEGATIVES, Quality, Task, measure
from accuracy.training import replace_events, train
from trainer import Options

# Published results use the sampled protocol on these.
SAMPLED = ("ijcai", "tmall")
CAVEATS = {"tmall": " (lacks the paper's page views)"}
AGREEMENT_USERS = 200
# Among so few items, dpt scores every one.
SHELF = 250


def copy_rows(database: psycopg.Connection, table: str, rows: Iterable[tuple]) -> None:
    with database.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def load(database: psycopg.Connection, task: Task) -> None:
    log = task.train
    replace_events(database, "bigint")
    database.execute("DROP TABLE IF EXISTS test; CREATE TABLE test (user_id int8, item_id int8)")
    behaviors = np.array(task.behavior_names)[log.behavior].tolist()
    times = [int(time) if time > -np.inf else None for time in log.time.tolist()]
    events = zip(log.user.tolist(), log.item.tolist(), behaviors, times, strict=True)
    copy_rows(database, "events", events)
    copy_rows(database, "test", zip(task.test_user.tolist(), task.test_item.tolist(), strict=True))


def evaluate(database: psycopg.Connection, negatives: int | None, left_out: list[str]) -> Quality:
    query = """SELECT hit_rate, ndcg
               FROM dpt_evaluate('events', 'test', negatives => %s::integer,
                                 exclude_behaviors => %s::text[])
               WHERE method = 'dpt'"""
    return Quality(*database.execute(query, (negatives, left_out)).fetchone())


def leave_out_by_hand(database: psycopg.Connection, task: Task, left_out: list[str]) -> Quality:
    """Full ranking by a model that lacks a behavior, and so cannot leave its items out itself."""
    query = """SELECT user_id, array(SELECT item_id FROM dpt_recommend(
                   user_id, 10, 'events', exclude => touched, exclude_behaviors => '{}'))
               FROM (SELECT user_id, array_agg(item_id) FILTER (WHERE behavior = ANY (%s::text[]))
                     FROM events WHERE user_id IN (SELECT user_id FROM test)
                     GROUP BY 1) users (user_id, touched)"""
    lists = dict(database.execute(query, (left_out,)).fetchall())

    def scorer(users: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(users), task.train.items), np.float32)
        for row, user in zip(scores, users.tolist(), strict=True):
            row[lists[user]] = np.arange(len(lists[user]), 0, -1)
        return scores

    return measure(task, scorer)


def run_dpt(database: psycopg.Connection, task: Task, options: Options, seed: int) -> list[float]:
    """The full hit rate and NDCG, and then the sampled ones where those are published."""
    train(database, {"seed": seed, **options})
    left_out = task.left_out_names()
    if "behaviors" in options:
        figures = [*leave_out_by_hand(database, task, left_out)]
    else:
        figures = [*evaluate(database, None, left_out)]
    if task.name in SAMPLED:
        figures += evaluate(database, NEGATIVES, [task.behavior_names[task.train.target]])
    return figures


def agreement(database: psycopg.Connection, task: Task) -> float:
    """The share of the top 10 of all items that the top 10 of the candidates holds."""
    query = """WITH shelves AS (SELECT array_agg(DISTINCT item_id) AS items
                                FROM events GROUP BY item_id / %(shelf)s)
               SELECT avg((SELECT count(*)
                           FROM dpt_recommend(user_id, 10,
                                              exclude_behaviors => %(left_out)s::text[])
                           JOIN (SELECT item_id
                                 FROM shelves, dpt_recommend(user_id, 10, among => items,
                                                      exclude_behaviors => %(left_out)s::text[])
                                 ORDER BY score DESC, item_id LIMIT 10) exact
                           USING (item_id)))::float8 / 10
               FROM (SELECT user_id FROM test GROUP BY 1
                     ORDER BY hashint8(user_id) LIMIT %(users)s) users"""
    parameters = {"left_out": task.left_out_names(), "users": AGREEMENT_USERS, "shelf": SHELF}
    return database.execute(query, parameters).fetchone()[0]
