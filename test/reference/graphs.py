"""The sparse matrices, in CSR, with the behaviors stacked so that one product serves all."""

import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from archive import Archive
from events import Log

OLDEST = 1023

warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")


class Product(torch.autograd.Function):
    """Sparse × dense. PyTorch's own backward would transpose the matrix in every step."""

    @staticmethod
    def forward(context: torch.autograd.Function, dense: Tensor, matrix: "Stack") -> Tensor:
        context.transposed = matrix.transposed
        return matrix.plain @ dense

    @staticmethod
    def backward(context: torch.autograd.Function, gradient: Tensor) -> tuple[Tensor, None]:
        return context.transposed @ gradient.contiguous(), None


@dataclass(frozen=True)
class Stack:
    """One matrix per behavior, on top of each other. Stack @ [n, d] gives [B, rows, d]."""

    behaviors: int
    plain: Tensor
    transposed: Tensor
    edges: Tensor  # for each stored value of plain, the caller's number for it
    transposed_edges: Tensor

    @classmethod
    def of_edges(
        cls,
        shape: tuple[int, int, int],
        behavior: np.ndarray,
        row: np.ndarray,
        column: np.ndarray,
        weight: Tensor,
    ) -> Self:
        behaviors, rows, columns = shape
        numbers = np.arange(len(row))
        stacked_row = behavior.astype(np.int64) * rows + row
        pattern = sparse.csr_matrix((numbers, (stacked_row, column)), (behaviors * rows, columns))

        def convert(matrix: sparse.csr_matrix) -> tuple[Tensor, Tensor]:
            # 32-bit indexes are what MKL and cuSPARSE take without converting.
            start, index, edges = (
                torch.as_tensor(array, dtype=torch.int32, device=weight.device)
                for array in (matrix.indptr, matrix.indices, matrix.data)
            )
            return torch.sparse_csr_tensor(start, index, weight[edges], matrix.shape), edges

        (plain, edges), (transposed, transposed_edges) = (
            convert(pattern),
            convert(pattern.T.tocsr()),
        )
        return cls(behaviors, plain, transposed, edges, transposed_edges)

    @classmethod
    def of_rows_summing_to_one(cls, matrices: list[sparse.csr_matrix], like: Tensor) -> Self:
        stacked = sparse.vstack(matrices).tocoo()
        sums = np.bincount(stacked.row, stacked.data)
        weight = torch.as_tensor(stacked.data / sums[stacked.row]).to(like)
        rows, columns = matrices[0].shape
        behavior, row = np.divmod(stacked.row, rows)
        return cls.of_edges((len(matrices), rows, columns), behavior, row, stacked.col, weight)

    def reweighted(self, weight: Tensor) -> Self:
        def refill(matrix: Tensor, edges: Tensor) -> Tensor:
            start, index = matrix.crow_indices(), matrix.col_indices()
            return torch.sparse_csr_tensor(
                start, index, weight.index_select(0, edges), matrix.shape
            )

        plain = refill(self.plain, self.edges)
        return replace(self, plain=plain, transposed=refill(self.transposed, self.transposed_edges))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return Product.apply(dense, self).view(self.behaviors, -1, dense.shape[1])


class RelationGraphs(NamedTuple):
    users: Stack
    incoming: Stack
    outgoing: Stack

    @classmethod
    def read(cls, archive: Archive, log: Log, like: Tensor) -> Self:
        """From the arrays of relations_put, with the type and device of `like`."""

        def stack(name: str, nodes: int) -> Stack:
            matrices = [archive.csr(f"{name}.{b}", nodes) for b in range(log.behaviors)]
            return Stack.of_rows_summing_to_one(matrices, like)

        return cls(
            stack("users", log.users), stack("incoming", log.items), stack("outgoing", log.items)
        )


class Interactions(NamedTuple):
    """R̂_b and its transpose."""

    to_users: Stack
    to_items: Stack


def aged_edges(log: Log) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The behavior, user, item and age of each distinct edge, whose time is its first event's.

    The age is the number of the user's edges of that behavior that are strictly newer.
    """
    row = log.behavior.astype(np.int64) * log.users + log.user
    oldest_first = np.argsort(log.time, kind="stable")
    _, first = np.unique((row * log.items + log.item)[oldest_first], return_index=True)
    event = oldest_first[first]
    times, moment = np.unique(log.time[event], return_inverse=True)
    key = row[event] * len(times) + moment
    ordered = np.sort(key)
    row_end = np.searchsorted(ordered, (row[event] + 1) * len(times))
    age = row_end - np.searchsorted(ordered, key, side="right")
    return log.behavior[event], log.user[event], log.item[event], age


class Edges:
    """The distinct (behavior, user, item) triples, with their weights in R̂_b."""

    def __init__(self, log: Log, recency: float, shared_degrees: bool, like: Tensor) -> None:
        self.behaviors, self.users, self.items = log.behaviors, log.users, log.items
        behavior, user, item, age = (array.astype(np.int64) for array in aged_edges(log))
        strength = (1 + np.minimum(age, OLDEST) / 4) ** -recency

        def degree(node: np.ndarray, nodes: int) -> np.ndarray:
            group = node if shared_degrees else behavior * nodes + node
            return np.bincount(group, strength)[group]

        scale = self.behaviors if shared_degrees else 1
        weight = scale * strength / np.sqrt(degree(user, self.users) * degree(item, self.items))
        self.weight = torch.as_tensor(weight).to(like)
        self.behavior, self.user, self.item = (
            torch.as_tensor(array, dtype=torch.int64, device=like.device)
            for array in (behavior, user, item)
        )
        shape = (self.behaviors, self.users, self.items)
        self.all = Interactions(
            Stack.of_edges(shape, behavior, user, item, self.weight),
            Stack.of_edges((shape[0], shape[2], shape[1]), behavior, item, user, self.weight),
        )

    def __len__(self) -> int:
        return len(self.weight)

    def without(self, hidden: Tensor) -> Interactions:
        """Hiding an edge leaves the degrees as they were."""
        weight = self.weight.index_fill(0, hidden, 0)
        return Interactions(*(stack.reweighted(weight) for stack in self.all))
