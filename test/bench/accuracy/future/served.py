"""dpt, trained on the events until the cut and asked through SQL."""

import numpy as np
import pandas as pd
import psycopg

from accuracy.future.audiences import AUDIENCE
from accuracy.future.cases import Case, K, Placement, eligible_items, mean_ndcg
from accuracy.future.timeline import PRICE_COLUMN, TAG_COLUMN, Timeline
from accuracy.training import replace_events, train
from trainer import Options

RECOMMEND = f"""SELECT item_id FROM dpt_recommend(
                    %(user)s::bigint, {K}, among => %(among)s::bigint[],
                    exclude_behaviors => %(left_out)s::text[], basket => %(basket)s::bigint[],
                    at => to_timestamp(%(now)s)) ORDER BY rank"""


class ServedModel:
    def __init__(
        self,
        database: psycopg.Connection,
        log: Timeline,
        options: Options,
        with_catalog: bool,
        is_training: np.ndarray | None = None,
    ) -> None:
        """The mask `is_training` replaces the events until the cut."""
        self.database, self.log = database, log
        replace_events(database, "timestamptz")
        self.add_events(log.time <= log.cut if is_training is None else is_training)
        database.execute("""CREATE INDEX ON events (user_id, ts); ANALYZE events;
                            SELECT dpt_define('events', 'events')""")
        if with_catalog:
            self.attach_catalog()
        self.training_cost = train(database, options)

    def column(self, query: str, parameters: dict | list | None = None) -> list:
        return [value for (value,) in self.database.execute(query, parameters)]

    def copy(self, table: str, rows: pd.DataFrame) -> None:
        with self.database.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
            copy.write(rows.to_csv(index=False, header=False))

    def add_events(self, chosen: np.ndarray) -> None:
        log = self.log
        self.copy_events(log.user[chosen], log.item[chosen], log.behavior[chosen], log.time[chosen])

    def copy_events(
        self, user: np.ndarray, item: np.ndarray, behavior: np.ndarray, time: np.ndarray
    ) -> None:
        columns = {
            "user": user,
            "item": item,
            "behavior": self.log.behavior_names[behavior],
            "time": pd.to_datetime(time, unit="s", utc=True),
        }
        self.copy("events", pd.DataFrame(columns))

    def attach_catalog(self) -> None:
        catalog = self.log.catalog[self.log.listed(self.log.cut)].copy()
        if TAG_COLUMN in catalog:
            catalog[TAG_COLUMN] = "{" + catalog[TAG_COLUMN].fillna("").str.replace("|", ",") + "}"
        types = {TAG_COLUMN: "text[]", PRICE_COLUMN: "numeric"}
        columns = ", ".join(f"{name} {types.get(name, 'text')}" for name in catalog)
        self.database.execute(f"""DROP TABLE IF EXISTS items;
                                  CREATE TABLE items (item_id bigint PRIMARY KEY, {columns})""")
        self.copy("items", catalog.reset_index())
        self.database.execute("SELECT dpt_catalog('events', 'items')")

    def ndcg(self, placement: Placement, cases: list[Case]) -> float:
        log, anonymous = self.log, placement.items == "basket"
        shared = {"left_out": ["*"] if placement.items == "untouched" else [], "among": None}
        if placement.items == "launched":
            shared["among"] = np.flatnonzero(eligible_items(log, placement, log.cut)).tolist()

        def ask(case: Case) -> list[int]:
            user, basket = (None, case.basket.tolist()) if anonymous else (int(case.user), None)
            own = {"user": user, "basket": basket, "now": float(case.now)}
            return self.column(RECOMMEND, shared | own)

        # There is one case per user, so no call sees an event that follows its moment.
        seen = np.zeros(len(log.time), bool)
        for case in [] if anonymous else cases:
            seen[case.seen] = True
        with self.database.transaction(force_rollback=True):
            self.add_events(seen & (log.time > log.cut))
            return mean_ndcg([ask(case) for case in cases], cases)

    def default_ndcg(self, cases: list[Case]) -> float:
        query = f"SELECT item_id FROM dpt_recommend(%s::bigint, {K}) ORDER BY rank"
        return mean_ndcg([self.column(query, [int(case.user)]) for case in cases], cases)

    def claimed_ndcg(self) -> float:
        [ndcg] = self.column("SELECT ndcg FROM dpt_metrics WHERE stage = 3 AND method = 'dpt'")
        return ndcg

    def audience(self, item: int) -> list[int]:
        query = (
            "SELECT user_id FROM dpt_audience(%s::bigint, %s::integer, exclude_behaviors => '{}')"
        )
        return self.column(query, [item, AUDIENCE])
