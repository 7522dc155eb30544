"""Stage 1 as a PyTorch user would train it: the speed baseline. Prints the seconds of a step."""

import argparse
import ctypes
import math
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from archive import Archive
from events import read_history
from reference.graphs import Edges, RelationGraphs
from reference.model import PRESETS, Decoding, Model, Ranking

TILE_USERS = 128
WARM_UP_STEPS = 2
TIMED_STEPS = 7


class BatchSizes(NamedTuple):
    positives: int
    negatives: int  # of each tile; BPR draws one per positive
    decoder_samples: int


def keep_freed_memory() -> None:
    """By default glibc maps every large tensor anew, and the page faults triple a step's time."""
    trim_threshold, mmap_max = -1, -4
    library = ctypes.CDLL(None)
    library.mallopt(mmap_max, 0)
    library.mallopt(trim_threshold, -1)


class StageOne:
    """Trains on the history and the graphs that `dpt-trainer graphs` left in a directory."""

    def __init__(self, directory: Path, preset: str, sizes: BatchSizes, device: str) -> None:
        log = read_history(Archive(directory / "history"))
        self.sizes, self.device = sizes, device
        self.model = Model(PRESETS[preset], log.users, log.items, log.behaviors).to(device)
        like = self.model.users.detach()
        self.edges = Edges(log, PRESETS[preset].recency, PRESETS[preset].shared_degrees, like)
        self.relations = RelationGraphs.read(Archive(directory / "graphs"), log, like)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-3, fused=True)

    def draw(self, bound: int, count: int) -> Tensor:
        return torch.randint(bound, (count,), device=self.device)

    def draw_ranking(self, user: Tensor, item: Tensor) -> Ranking:
        if not self.model.preset.softmax_loss:
            return Ranking.of_pairs(user, item, self.draw(self.edges.items, len(user)))
        distinct, place = user.unique(return_inverse=True)
        tiles = functional.pad(distinct, (0, -len(distinct) % TILE_USERS)).view(-1, TILE_USERS)
        negatives = self.draw(self.edges.items, len(tiles) * self.sizes.negatives)
        return Ranking(tiles, negatives.view(len(tiles), -1), place, item)

    def draw_decoding(self) -> Decoding:
        """Unlike the trainer, it does not check that a negative is no edge, which saves it time."""
        edges = self.edges
        chosen = self.draw(len(edges), self.sizes.decoder_samples)
        other = self.draw(edges.items, self.sizes.decoder_samples)
        sample = edges.behavior[chosen], edges.user[chosen], edges.item[chosen]
        return Decoding.of_negatives(*sample, other, torch.zeros_like(other, dtype=torch.bool))

    def step(self) -> float:
        edges, model, preset = self.edges, self.model, self.model.preset
        chosen = self.draw(len(edges), self.sizes.positives)
        interactions = edges.without(chosen) if preset.hide_positives else edges.all
        users, items = model.encode(interactions, self.relations)
        ranking = self.draw_ranking(edges.user[chosen], edges.item[chosen])
        loss = model.ranking_loss(model.represent(users, items), ranking)
        loss = loss + model.decoder_loss(users, items, self.draw_decoding())
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()  # waits for the device, as step_time.c does

    def timed_step(self) -> float:
        started = time.perf_counter()
        if not math.isfinite(self.step()):
            raise ArithmeticError("the reference diverged")
        return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("device", choices=("cpu", "cuda"))
    parser.add_argument("preset", choices=PRESETS)
    parser.add_argument("threads", type=int)
    parser.add_argument("sizes", type=int, nargs=3, help=", ".join(BatchSizes._fields))
    arguments = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(arguments.threads)
    stage = StageOne(
        arguments.directory, arguments.preset, BatchSizes(*arguments.sizes), arguments.device
    )
    seconds = [stage.timed_step() for _ in range(WARM_UP_STEPS + TIMED_STEPS)]
    print(statistics.median(seconds[WARM_UP_STEPS:]))
