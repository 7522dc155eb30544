"""The serving peer: the tables user_vectors and item_vectors, searched by inner product."""

import numpy as np

from speed import database

COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
COPY_TRAILER = b"\xff\xff"
GRAPH_BYTES_PER_ITEM = 1200
RECALL_USERS = 200
SEARCH_WIDTHS = (10, 20, 40, 60, 100, 150, 200, 300, 500, 700, 1000)  # pgvector allows no more


def create_table(kind: str, dim: int) -> None:
    database.run(f"""
        DROP TABLE IF EXISTS {kind}_vectors;
        CREATE TABLE {kind}_vectors (id bigint, embedding vector({dim}));
        ALTER TABLE {kind}_vectors ALTER embedding SET STORAGE PLAIN""")


def finish_table(kind: str) -> None:
    database.run(f"ALTER TABLE {kind}_vectors ADD PRIMARY KEY (id)")
    database.run(f"VACUUM ANALYZE {kind}_vectors")


def copy_embeddings(model: str) -> None:
    newest = f"""
        FROM dpt_embeddings WHERE model = '{model}'
        AND version = (SELECT max(version) FROM dpt_versions WHERE model = '{model}')"""
    [(dim,)] = database.fetch(f"SELECT cardinality(dpt_unpack(embedding)) {newest} LIMIT 1")
    for kind in ("user", "item"):
        create_table(kind, dim)
        database.run(f"""
            INSERT INTO {kind}_vectors
            SELECT id::bigint, dpt_unpack(embedding)::vector {newest} AND kind = '{kind}'""")
        finish_table(kind)


def copy_binary(table: str, rows: np.ndarray) -> None:
    """This is the fastest way in."""
    with database.connection().cursor().copy(f"COPY {table} FROM STDIN BINARY") as copy:
        copy.write(COPY_HEADER + rows.tobytes() + COPY_TRAILER)


def load_vectors(kind: str, vectors: np.ndarray) -> None:
    count, dim = vectors.shape
    head = [("fields", ">i2"), ("id_size", ">i4"), ("id", ">i8"), ("vector_size", ">i4")]
    rows = np.zeros(count, [*head, ("dim", ">i2"), ("unused", ">i2"), ("vector", ">f4", dim)])
    rows["fields"], rows["id_size"], rows["vector_size"], rows["dim"] = 2, 8, 4 + 4 * dim, dim
    rows["id"], rows["vector"] = np.arange(count), vectors
    create_table(kind, dim)
    copy_binary(f"{kind}_vectors", rows)
    finish_table(kind)


def build_hnsw() -> None:
    """A parallel build first claims all the memory that it may, so it gets only what it needs."""
    [(needed,)] = database.fetch(
        f"SELECT sum(pg_column_size(embedding) + {GRAPH_BYTES_PER_ITEM}) FROM item_vectors"
    )
    database.run(f"SET maintenance_work_mem = '{needed // 1024 + 16384}kB'")
    database.run("CREATE INDEX ON item_vectors USING hnsw (embedding vector_ip_ops)")


def nearest(user: str, condition: str = "true") -> str:
    return f"""
        SELECT id FROM item_vectors WHERE {condition}
        ORDER BY embedding <#> (SELECT embedding FROM user_vectors WHERE id = {user}) LIMIT 10"""


def top_lists(condition: str = "true") -> list[set[int]]:
    """Of a fixed sample of users. They are exact until build_hnsw."""
    users = database.fetch(
        f"SELECT id FROM user_vectors ORDER BY md5(id::text) LIMIT {RECALL_USERS}"
    )
    return [{item for (item,) in database.fetch(nearest(user, condition))} for (user,) in users]


def recall(exact: list[set[int]], condition: str = "true") -> float:
    lists = top_lists(condition)
    found = sum(len(wanted & got) for wanted, got in zip(exact, lists, strict=True))
    return found / sum(map(len, exact))


def tune_search(exact: list[set[int]], wanted: float, condition: str = "true") -> tuple[int, float]:
    """The narrowest search with that recall, else the widest, and the recall that it has."""
    for width in SEARCH_WIDTHS:
        with database.connection().transaction():
            database.run(f"SET LOCAL hnsw.ef_search = {width}; SET LOCAL enable_seqscan = off")
            reached = recall(exact, condition)
        if reached >= wanted:
            break
    return width, reached
