"""A public log in order of user and time, cut at one moment for all users."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from dataset import TARGET, data_file

DAY = 86400
PURCHASE = 0
KINDS = 4  # purchases, the two most frequent other behaviors, and the rest
TAG_COLUMN, TITLE_COLUMN, PRICE_COLUMN = "tags", "title", "price"
MOST_CATEGORIES = 5


class Attributes(NamedTuple):
    """A row per item."""

    categories: np.ndarray  # numbered values, and -1 for none
    log_price: np.ndarray
    words: sparse.csr_matrix  # TF-IDF of all words and categories


def unix_seconds(dates: pd.Series) -> pd.Series:
    return (pd.to_datetime(dates) - pd.Timestamp(0)) // pd.Timedelta("1s")


def read_tables(name: str) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The events, as user_id, item_id, behavior and ts, and the catalog if there is one."""

    def read(path: str, **settings: object) -> pd.DataFrame:
        return pd.read_csv(data_file(f"{path}.csv.gz"), low_memory=False, **settings)

    # Two of the files name no year, and only the distances between their dates matter.
    if name == "tmall":
        return read("tmall/train"), None
    if name == "ijcai":
        # The one sale day of November would otherwise be the whole test.
        events = read("ijcai/train").query("ts < 1101")
        return events.assign(ts=unix_seconds((events.ts + 20140000).astype(str))), None
    if name == "tmall_brands":
        events = read(f"raw/{name}", header=0, names=["user_id", "item_id", "behavior", "ts"])
        behavior = events.behavior.map({0: "click", 1: TARGET, 2: "fav", 3: "cart"})
        return events.assign(behavior=behavior, ts=unix_seconds("2013-" + events.ts)), None
    return read(f"shops/{name}/events"), read(f"shops/{name}/items")


def attributes_of(catalog: pd.DataFrame | None, items: int) -> Attributes:
    categories, log_price = np.zeros((items, 0), np.int64), np.full(items, np.nan)
    if catalog is None:
        return Attributes(categories, log_price, sparse.csr_matrix((items, 1), dtype=np.float32))
    text = pd.Series("", index=range(items))
    for name, column in catalog.items():
        if name == PRICE_COLUMN:
            log_price = np.log(column.clip(lower=0.01).to_numpy())
        elif name in (TITLE_COLUMN, TAG_COLUMN):
            text += " " + column.fillna("").astype(str)
        else:
            values = pd.factorize(column)[0]
            categories = np.column_stack([categories, values])
            text += f" {categories.shape[1]}x" + pd.Series(values).astype(str)
    words = TfidfVectorizer(min_df=2, max_df=0.5, dtype=np.float32).fit_transform(text)
    return Attributes(categories[:, :MOST_CATEGORIES], log_price, words.tocsr())


class Timeline:
    """Users and items are numbered from zero. The test is the `period` that follows `cut`."""

    def __init__(self, name: str, validation: bool) -> None:
        self.name = name
        events, catalog = read_tables(name)
        events = events.drop_duplicates(["user_id", "item_id", "behavior", "ts"])
        user, user_ids = pd.factorize(events.user_id, sort=True)
        item, item_ids = pd.factorize(events.item_id, sort=True)
        others = events.behavior[events.behavior != TARGET].value_counts().index
        self.behavior_names = np.array([TARGET, *others])
        behavior = pd.Index(self.behavior_names).get_indexer(events.behavior)
        time = events.ts.to_numpy(float)

        order = np.lexsort((-behavior, time, user))
        self.user, self.item, self.time = user[order], item[order], time[order]
        self.behavior = behavior[order]
        self.kind = np.minimum(self.behavior, KINDS - 1)
        self.users, self.items = len(user_ids), len(item_ids)
        self.user_start = np.searchsorted(self.user, np.arange(self.users + 1))
        self.first_seen = pd.Series(self.time).groupby(self.item).min().to_numpy()

        if catalog is not None:
            catalog = catalog.set_index("item_id").reindex(item_ids).reset_index(drop=True)
        self.catalog = catalog
        self.attributes = attributes_of(catalog, self.items)
        self.cut, self.period = self.last_period()
        if validation:
            self.cut -= self.period

    def last_period(self) -> tuple[float, float]:
        """A tenth of the purchases follows the cut, and a period is at most a tenth of the past."""
        end = self.time.max()
        purchases = self.time[self.kind == PURCHASE]
        cut = min(np.quantile(purchases, 0.9, method="lower"), self.time[self.time < end].max())
        return cut, min(end - cut, max((cut - np.quantile(self.time, 0.02)) / 10, DAY))

    def purchases_after(self, cut: float) -> np.ndarray:
        """The indexes of one period's purchases."""
        within = (self.time > cut) & (self.time <= cut + self.period)
        return np.flatnonzero(within & (self.kind == PURCHASE))

    def listed(self, cut: float) -> np.ndarray:
        """The catalog at the cut: the items that have an event by the end of the next period."""
        return self.first_seen <= cut + self.period
