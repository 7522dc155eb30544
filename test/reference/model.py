"""The model of doc/model.md in PyTorch, written from that description and not from the C code.

Shapes: B behaviors, n users or items, width d, L layers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from reference.graphs import Interactions, RelationGraphs

LEAKY_SLOPE = 0.01
TEMPERATURE = 0.2
DECODER_SCALE = 5
SHORTEST_ROW = 1e-9


@dataclass(frozen=True)
class Preset:
    dim: int
    layers: int
    recency: float
    shared_degrees: bool
    unit_readout: bool
    softmax_loss: bool
    diagonal_decoder: bool
    hide_positives: bool
    decoder_weight: float
    dropout: float


PRESETS = {
    "default": Preset(32, 2, 0.5, True, True, True, True, True, decoder_weight=0.2, dropout=0),
    "paper": Preset(32, 3, 0, True, True, True, False, False, decoder_weight=0.5, dropout=0.2),
}


class Sides(NamedTuple):
    users: Tensor
    items: Tensor


class Ranking(NamedTuple):
    """The users of a tile share its negatives. With BPR, a tile is one user and one negative."""

    tile_users: Tensor  # [tiles, users]
    negatives: Tensor  # [tiles, negatives]
    place: Tensor  # of each positive's user, in tile_users flattened
    item: Tensor  # of each positive

    @classmethod
    def of_pairs(cls, user: Tensor, item: Tensor, negatives: Tensor) -> Self:
        """Each positive has negatives of its own."""
        place = torch.arange(len(user), device=user.device)
        return cls(user.unsqueeze(1), negatives.view(len(user), -1), place, item)


class Decoding(NamedTuple):
    behavior: Tensor
    user: Tensor
    item: Tensor
    is_edge: Tensor
    counts: Tensor

    @classmethod
    def of_negatives(
        cls, behavior: Tensor, user: Tensor, item: Tensor, other: Tensor, other_is_edge: Tensor
    ) -> Self:
        """Each edge, then a random item in its place, which counts only if it is no edge."""
        yes = torch.ones_like(other_is_edge)
        is_edge, counts = torch.cat([yes, ~yes]), torch.cat([yes, ~other_is_edge])
        return cls(behavior.repeat(2), user.repeat(2), torch.cat([item, other]), is_edge, counts)


# Dropout of the relation rows [B, n, d], given the layer and the side: 0 for users, 1 for items.
Dropout = Callable[[Tensor, int, int], Tensor]


def xavier(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape)))


class Gate(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.weight = xavier(2, dim)
        self.bias = nn.Parameter(torch.ones(1))

    def forward(self, x: Tensor, r: Tensor) -> Tensor:
        beta = torch.sigmoid(x @ self.weight[0] + r @ self.weight[1] + self.bias)
        return torch.lerp(r, x, beta.unsqueeze(-1))


class Layer(nn.Module):
    """Steps 1, 2 and 4 of stage 1. The behaviors share the parameters."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.user_convolution = nn.Parameter(torch.full((2,), 0.5))
        self.item_convolution = nn.Parameter(torch.full((2,), 0.5))
        self.incoming_attention = xavier(dim, dim)
        self.outgoing_attention = xavier(dim, dim)
        self.user_gate = Gate(dim)
        self.item_gate = Gate(dim)

    def user_relations(self, graphs: RelationGraphs, u: Tensor) -> Tensor:
        c = self.user_convolution
        return graphs.users @ (c[0] * u) + c[1] * u

    def item_relations(self, graphs: RelationGraphs, v: Tensor) -> Tensor:
        def score(attention: Tensor, neighbors: Tensor) -> Tensor:
            product = torch.linalg.vecdot(v @ attention, neighbors)
            return functional.leaky_relu(product, LEAKY_SLOPE) / math.sqrt(v.shape[1])

        n_in, n_out = graphs.incoming @ v, graphs.outgoing @ v
        scores = score(self.incoming_attention, n_in), score(self.outgoing_attention, n_out)
        alpha_in = torch.sigmoid(scores[0] - scores[1])  # the softmax of two
        c = self.item_convolution
        return torch.addcmul(c[1] * v, c[0], torch.lerp(n_out, n_in, alpha_in.unsqueeze(-1)))


class Prompt(nn.Module):
    def __init__(self, kind: str, deep: bool, target: int, start: Tensor) -> None:
        super().__init__()
        self.kind, self.deep, self.target = kind, deep, target
        self.vector = nn.Parameter(start.clone())
        self.convolution = nn.Parameter(torch.ones(2))

    def forward(self, rows: Tensor, layer: int) -> Tensor:
        if layer > 0 and not self.deep:
            return rows
        x, e, a = rows[self.target], self.vector, self.convolution
        match self.kind:
            case "add":
                prompted = x + e
            case "concat":
                prompted = a[0] * x + a[1] * e
            case "projection":
                prompted = torch.outer(x @ e / (e @ e), e)
            case _:
                raise ValueError(f"unknown prompt {self.kind}")
        return rows.select_scatter(prompted, 0, self.target)


class Encoding(NamedTuple):
    """One side's rows in each layer."""

    by_behavior: list[Tensor]  # L × [B, n, d]
    mean: list[Tensor]  # L × [n, d]


class Model(nn.Module):
    def __init__(self, preset: Preset, users: int, items: int, behaviors: int) -> None:
        super().__init__()
        self.preset = preset
        dim = preset.dim
        self.users = xavier(users, dim)
        self.items = xavier(items, dim)
        self.layers = nn.ModuleList(Layer(dim) for _ in range(preset.layers))
        self.user_readout = self.fresh_readout()
        self.item_readout = self.fresh_readout()
        ones = nn.Parameter(torch.ones(behaviors, dim))
        self.behaviors = ones if preset.diagonal_decoder else xavier(behaviors, dim)

    def fresh_readout(self) -> nn.Parameter:
        dim, layers = self.preset.dim, self.preset.layers
        if self.preset.unit_readout:
            return nn.Parameter(torch.eye(dim).repeat(layers, 1) / layers)
        return xavier(layers * dim, dim)

    def random_dropout(self, rows: Tensor, _layer: int, _side: int) -> Tensor:
        return functional.dropout(rows, self.preset.dropout, self.training)

    def encode(
        self,
        interactions: Interactions,
        relations: RelationGraphs | None = None,
        dropout: Dropout | None = None,
        prompt: Prompt | None = None,
    ) -> tuple[Encoding, Encoding]:
        """Stage 1 passes the relation graphs, stage 2 nothing more, and stage 3 the prompt."""
        dropout = dropout or self.random_dropout
        encodings = Encoding([], []), Encoding([], [])
        u, v = self.users, self.items
        for depth, layer in enumerate(self.layers):
            rows = Sides(interactions.to_users @ v, interactions.to_items @ u)
            if relations:
                user_r = dropout(layer.user_relations(relations, u), depth, 0)
                item_r = dropout(layer.item_relations(relations, v), depth, 1)
                rows = Sides(
                    layer.user_gate(rows.users, user_r), layer.item_gate(rows.items, item_r)
                )
            if prompt:
                rows = Sides(*(prompt(side, depth) for side in rows))
            u, v = (side.mean(0) for side in rows)
            for encoding, side, mean in zip(encodings, rows, (u, v), strict=True):
                encoding.by_behavior.append(side)
                encoding.mean.append(mean)
        return encodings

    def read_out(self, layers: list[Tensor], weight: Tensor) -> Tensor:
        h = torch.cat(layers, -1) @ weight
        if not self.preset.unit_readout:
            return h.relu()
        length = torch.linalg.vector_norm(h, dim=-1, keepdim=True)
        return h * ((length >= SHORTEST_ROW) / length.clamp(min=SHORTEST_ROW))

    def represent(self, users: Encoding, items: Encoding) -> Sides:
        """h for every user and item."""
        return Sides(
            self.read_out(users.mean, self.user_readout),
            self.read_out(items.mean, self.item_readout),
        )

    def ranking_loss(self, h: Sides, batch: Ranking) -> Tensor:
        users = functional.embedding(batch.tile_users, h.users)
        negatives = functional.embedding(batch.negatives, h.items)
        items = h.items.index_select(0, batch.item)
        if not self.preset.softmax_loss:
            margin = torch.linalg.vecdot(users.squeeze(1), items - negatives.squeeze(1))
            return -functional.logsigmoid(margin).mean()
        users = users / TEMPERATURE
        others = torch.logsumexp(users @ negatives.mT, -1).flatten().index_select(0, batch.place)
        positive = torch.linalg.vecdot(users.flatten(0, 1).index_select(0, batch.place), items)
        return functional.softplus(others - positive).mean()

    def decode(self, users: Encoding, items: Encoding, batch: Decoding) -> Tensor:
        """The logit of p_b(u,i). Only the sampled rows are read out."""

        def h_b(encoding: Encoding, node: Tensor, weight: Tensor) -> Tensor:
            row = batch.behavior * encoding.mean[0].shape[0] + node
            layers = [rows.flatten(0, 1).index_select(0, row) for rows in encoding.by_behavior]
            return self.read_out(layers, weight)

        user = h_b(users, batch.user, self.user_readout)
        item = h_b(items, batch.item, self.item_readout)
        e = self.behaviors.index_select(0, batch.behavior)
        if self.preset.diagonal_decoder:
            return DECODER_SCALE * torch.linalg.vecdot(user * e, item)
        return torch.linalg.vecdot(user, e) * torch.linalg.vecdot(item, e)

    def decoder_loss(self, users: Encoding, items: Encoding, batch: Decoding) -> Tensor:
        logits = self.decode(users, items, batch)
        entropy = functional.binary_cross_entropy_with_logits(
            logits, batch.is_edge.to(logits), batch.counts.to(logits)
        )
        return self.preset.decoder_weight * entropy
