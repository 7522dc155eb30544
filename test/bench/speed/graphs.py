"""Building the uncut relation graphs, beside SciPy computing the same weights and directions."""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from archive import Archive
from dataset import load_dataset
from events import Log, write_events
from results import Row, speedup
from speed import database
from trainer import run_step

PEER = "SciPy"
GOAL, SQL_GOAL = 2, 1

# In a virtual machine, the first touch of much memory can cost more than all the arithmetic.
TRIES = 3


def product(pool: Executor, left: sparse.csr_matrix, right: sparse.csr_matrix) -> sparse.csr_matrix:
    """SciPy's product runs on one core, but releases the interpreter's lock."""
    cuts = np.linspace(0, left.shape[0], database.THREADS + 1).astype(int)
    parts = pool.map(lambda rows: left[slice(*rows)] @ right, pairwise(cuts))
    return sparse.vstack(list(parts), "csr")


def rows_of(matrix: sparse.csr_matrix) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def user_graph(pool: Executor, edges: sparse.csr_matrix) -> sparse.csr_matrix:
    """Jaccard similarities, with zeros on the diagonal."""
    graph = product(pool, edges, edges.T.tocsr())
    degree = np.diff(edges.indptr).astype(np.float32)
    row = rows_of(graph)
    graph.data /= degree[row] + degree[graph.indices] - graph.data
    graph.data[row == graph.indices] = 0
    return graph


def ordered_counts(pool: Executor, log: Log) -> sparse.csr_matrix:
    """Cnt(i→j) is Pᵀ E, where a row of E is one moment of a user, and P sums the earlier ones."""
    log = log.select(np.lexsort((log.time, log.user)))
    _, first = np.unique(log.user.astype(np.int64) * log.items + log.item, return_index=True)
    log = log.select(np.sort(first))
    begins = np.r_[True, (log.user[1:] != log.user[:-1]) | (log.time[1:] != log.time[:-1])]
    moment = np.cumsum(begins) - 1
    ones = np.ones(len(log), np.float32)
    at = sparse.csr_matrix((ones, (moment, log.item)), (moment[-1] + 1, log.items))
    later = moment[np.searchsorted(log.user, log.user, "right") - 1] - moment
    column = np.repeat(moment + 1 - (np.cumsum(later) - later), later) + np.arange(later.sum())
    entries = (np.repeat(ones, later), (np.repeat(log.item, later), column))
    return product(pool, sparse.csr_matrix(entries, at.shape[::-1]), at)


def item_graph(pool: Executor, log: Log, edges: sparse.csr_matrix) -> list[sparse.csr_matrix]:
    """The outgoing and the incoming weights."""
    if not np.isfinite(log.time).any():
        graph = product(pool, edges.T.tocsr(), edges)
        graph.data = np.where(rows_of(graph) == graph.indices, np.float32(0), np.float32(0.5))
        return [graph, graph]
    counts = ordered_counts(pool, log)
    outgoing = counts.multiply((counts + counts.T).power(-1.0)).tocsr()
    return [outgoing, outgoing.T.tocsr()]


def scipy_graphs(log: Log) -> tuple[float, int]:
    """The seconds, and the edges of the user and outgoing graphs. It sorts and stores nothing."""
    seconds = total = 0
    with ThreadPoolExecutor(database.THREADS) as pool:
        for behavior in range(log.behaviors):
            started = time.perf_counter()
            edges = log.matrix(behavior)
            graphs = item_graph(pool, log.select(log.behavior == behavior), edges)
            graphs.append(user_graph(pool, edges))
            seconds += time.perf_counter() - started
            total += sum(np.count_nonzero(graph.data) for graph in (graphs[0], graphs[-1]))
    return seconds, total


def count_edges(graphs: Archive) -> int:
    names = (name for name in graphs if name.startswith("edge_count."))
    return sum(int(graphs.array(name, np.uint64)[0]) for name in names)


def uncut(names: list[str]) -> Iterator[Row]:
    options = {"neighbors": None, "threads": database.THREADS}
    for name in names:
        log = load_dataset(name).train
        theirs, total = min(scipy_graphs(log) for _ in range(TRIES))
        with tempfile.TemporaryDirectory() as folder:
            write_events(log, Path(folder))
            alone = min(run_step("graphs", Path(folder), options).seconds for _ in range(TRIES))
            if count_edges(Archive(Path(folder, "graphs"))) != total:
                raise ArithmeticError(f"SciPy's graphs of {name} are not the trainer's")
        yield speedup(f"Uncut graphs, {name}, the trainer alone", alone, PEER, theirs, GOAL)
        database.load_shared(name)
        stored = database.run(
            "SELECT dpt_build_graphs(%s, %s::jsonb)", name, database.as_json(options)
        )
        work = f"Uncut graphs, {name}, `dpt_build_graphs` with reading and storing"
        yield speedup(work, stored, PEER, theirs, SQL_GOAL)
