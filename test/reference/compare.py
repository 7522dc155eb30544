"""Checks the forward values and every gradient that dump.c wrote against PyTorch's. Prints TAP.

The opening comment of dump.c lists the arrays. PyTorch computes in double precision.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from archive import Archive
from events import read_history
from reference.graphs import Edges, RelationGraphs
from reference.model import PRESETS, Decoding, Model, Prompt, Ranking
from reference.sequence import SequenceCase
from trainer import program

TOLERANCE = 1e-4

# The settings that switch off a field of a preset.
SWITCHES = {
    "degrees=per_behavior": "shared_degrees",
    "readout=relu": "unit_readout",
    "loss=bpr": "softmax_loss",
    "decoder=rank_one": "diagonal_decoder",
}


class Case:
    """One archive, and the model that it describes."""

    def __init__(self, path: Path) -> None:
        self.archive = Archive(path)
        self.stage = int(self.archive.array("stage", np.int32)[0])
        self.title = self.archive.array("settings", np.uint8).tobytes().decode()
        self.description = f"stage {self.stage}, {self.title}"
        self.settings = dict(word.split("=") for word in self.title.split())
        self.log = log = read_history(self.archive)
        # Not from the arrays' sizes: the speed baseline relies on its presets being the trainer's.
        sizes = {name: int(self.settings[name]) for name in {"dim", "layers"} & set(self.settings)}
        off = {SWITCHES[word]: False for word in self.title.split() if word in SWITCHES}
        preset = replace(PRESETS[self.settings.get("preset", "default")], **sizes, **off)
        self.model = Model(preset, log.users, log.items, log.behaviors).double()
        self.prompt = Prompt(
            self.settings.get("prompt", "add"),
            self.settings.get("prompt_depth", "deep") == "deep",
            log.target,
            torch.zeros(preset.dim),
        ).double()
        self.load_parameters()

    def floats(self, name: str) -> Tensor:
        return torch.from_numpy(self.archive.array(name, np.float32)).double()

    def numbers(self, name: str) -> Tensor:
        return torch.from_numpy(self.archive.array(name, np.uint32).astype(np.int64))

    def items(self, name: str) -> Tensor:
        return self.numbers(name) - self.log.users

    def parameters(self, gradients: bool) -> Iterator[tuple[str, set[int], list[Tensor]]]:
        """Each array's name, the stages that train it, and its pieces in order."""

        def of(parameter: Tensor) -> Tensor:
            if not gradients:
                return parameter.data
            return torch.zeros_like(parameter) if parameter.grad is None else parameter.grad

        model = self.model
        yield "embeddings", {1}, [of(model.users), of(model.items)]
        yield "behaviors", {1}, [of(model.behaviors)]
        yield "prompt", {3}, [of(self.prompt.vector)]
        yield (
            "concat",
            {3} if self.prompt.kind == "concat" else set(),
            [of(self.prompt.convolution)],
        )
        for depth, layer in enumerate(model.layers):
            rows = zip(of(layer.incoming_attention), of(layer.outgoing_attention), strict=True)
            yield f"attention.{depth}", {1}, [half for row in rows for half in row]
            sides = (
                (layer.user_gate, layer.user_convolution, model.user_readout),
                (layer.item_gate, layer.item_convolution, model.item_readout),
            )
            for side, (gate, convolution, readout) in enumerate(sides):
                yield f"gate.{depth}.{side}", {1}, [of(gate.weight)]
                yield f"scalars.{depth}.{side}", {1}, [of(gate.bias), of(convolution)]
                yield (
                    f"readout.{side}.{depth}",
                    {1, 2},
                    [of(readout).split(model.preset.dim)[depth]],
                )

    def load_parameters(self) -> None:
        for name, _, pieces in self.parameters(gradients=False):
            values = self.floats(name).split([piece.numel() for piece in pieces])
            for piece, value in zip(pieces, values, strict=True):
                piece.copy_(value.view_as(piece))

    def dropout(self, rows: Tensor, layer: int, side: int) -> Tensor:
        log, preset = self.log, self.model.preset
        factors = self.floats("dropout").view(preset.layers, -1, log.behaviors, preset.dim)
        return rows * factors[layer].split([log.users, log.items])[side].transpose(0, 1)

    def decoding(self) -> Decoding:
        behavior, user = self.numbers("decoder.behavior"), self.numbers("decoder.user")
        item, other = self.items("decoder.item"), self.items("decoder.negative")
        edges = torch.from_numpy(
            np.stack([self.log.matrix(b).toarray() for b in range(self.log.behaviors)])
        )
        if not edges[behavior, user, item].all():
            raise ValueError("the decoder's sample holds a pair that is no edge")
        return Decoding.of_negatives(behavior, user, item, other, edges[behavior, user, other] > 0)

    def differentiate(self) -> dict[str, Tensor]:
        """The arrays that the archive should hold, flattened."""
        model, like = self.model, self.model.users.detach()
        edges = Edges(self.log, model.preset.recency, model.preset.shared_degrees, like)
        hidden = torch.from_numpy(self.archive.array("hidden", bool)).view(edges.users, edges.items)
        users, items = model.encode(
            edges.without(hidden[edges.user, edges.item].nonzero().flatten()),
            RelationGraphs.read(self.archive, self.log, like) if self.stage == 1 else None,
            self.dropout,
            self.prompt if self.stage == 3 else None,
        )
        h = model.represent(users, items)
        batch = Ranking.of_pairs(
            self.numbers("positive.user"), self.items("positive.item"), self.items("negative")
        )
        loss = model.ranking_loss(h, batch)
        if self.stage == 1:
            loss = loss + model.decoder_loss(users, items, self.decoding())
        loss.backward()
        expected = {"h": torch.cat(h).flatten(), "loss": loss.view(1)}
        for name, stages, pieces in self.parameters(gradients=True):
            if self.stage in stages:
                expected[f"{name}.gradient"] = torch.cat([piece.flatten() for piece in pieces])
        return expected

    def errors(self) -> dict[str, float]:
        """Of each array, the largest difference over the largest expected magnitude."""
        expected = self.differentiate()
        unchecked = {name for name in self.archive if name.endswith(".gradient")} - set(expected)
        if unchecked:
            raise ValueError(f"this stage should not train {unchecked}")
        return {
            name: ((self.floats(name) - value).abs().max() / value.abs().max().clamp(1e-30)).item()
            for name, value in expected.items()
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=("cpu", "cuda"), nargs="?", default="cpu")
    on_gpu = ["cuda"] if parser.parse_args().device == "cuda" else []
    torch.set_num_threads(1)
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([program("dump"), folder, *on_gpu], check=True)
        paths = sorted(Path(folder).iterdir())
        print(f"1..{len(paths)}")
        for number, path in enumerate(paths, 1):
            case = SequenceCase(path) if path.name.startswith("sequence") else Case(path)
            errors = case.errors()
            wrong = {name: error for name, error in errors.items() if not error <= TOLERANCE}
            failures += bool(wrong)
            summary = f"{len(errors)} arrays within {max(errors.values()):.1e}"
            print(f"{'not ' * bool(wrong)}ok {number} - {case.description}: {summary}")
            for name, error in wrong.items():
                print(f"# {name} differs by {error:.1e}")
    return failures > 0 or not paths


if __name__ == "__main__":
    sys.exit(main())
