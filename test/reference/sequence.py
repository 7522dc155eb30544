"""The sequence encoder in PyTorch, for an archive that dump.c wrote."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from archive import Archive

WINDOW_EVENTS, DIFFERENTIATED_EVENTS = 48, 8
MEAN_COUNT, INPUT_COUNT, INPUT_STRIDE, PREDICTION_COUNT = 4, 6, 8, 4
GROUP_ROWS, ATTENTION_GAIN, SCORE_SCALE = 256, 4, 8

WINDOW = np.dtype(
    [
        ("inputs", np.float32, (INPUT_COUNT, WINDOW_EVENTS)),
        ("items", np.uint32, WINDOW_EVENTS),
        ("count", np.int32),
        ("padding", np.uint32, 3),
    ]
)


def to_indexes(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array.astype(np.int64))


class SequenceCase:
    def __init__(self, path: Path) -> None:
        self.archive = Archive(path)
        self.windows = self.archive.array("windows", WINDOW)
        self.width = width = len(self.read_floats("queries")) // len(self.windows)
        self.description = f"the sequence encoder, {width} wide"
        self.shapes = {
            "attention": (MEAN_COUNT, INPUT_STRIDE),
            "mix": (PREDICTION_COUNT, MEAN_COUNT),
            "prompts": (PREDICTION_COUNT, width),
            "hidden_weights": (MEAN_COUNT * width, width),
            "output_weights": (width, width),
        }

    def read_floats(self, name: str) -> Tensor:
        return torch.from_numpy(self.archive.array(name, np.float32)).double()

    def read_tensors(self, suffix: str) -> dict[str, Tensor]:
        """The parameters and the items' vectors, or their gradients."""
        sizes = [rows * columns for rows, columns in self.shapes.values()]
        pieces = self.read_floats("parameters" + suffix).split(sizes)
        tensors = {
            name: piece.reshape(shape).clone()
            for (name, shape), piece in zip(self.shapes.items(), pieces, strict=True)
        }
        return tensors | {"vectors": self.read_floats("vectors" + suffix).reshape(-1, self.width)}

    def compute_queries(self, tensors: dict[str, Tensor]) -> Tensor:
        inputs = torch.from_numpy(self.windows["inputs"].copy()).double()
        is_event = torch.arange(WINDOW_EVENTS) < to_indexes(self.windows["count"])[:, None]
        logits = ATTENTION_GAIN * tensors["attention"][:, :INPUT_COUNT] @ inputs
        events = tensors["vectors"][to_indexes(self.windows["items"])]
        events = torch.cat(
            [events[:, :DIFFERENTIATED_EVENTS], events[:, DIFFERENTIATED_EVENTS:].detach()], 1
        )
        means = functional.normalize((logits.exp() * is_event[:, None]) @ events, dim=2)
        predictions = to_indexes(self.archive.array("predictions", np.uint32))
        hidden = means.flatten(1) @ tensors["hidden_weights"] + tensors["prompts"][predictions]
        mixed = (tensors["mix"][predictions][:, :, None] * means).sum(1)
        return mixed + hidden.relu() @ tensors["output_weights"]

    def errors(self) -> dict[str, float]:
        """Of each array, the largest difference over the largest expected magnitude."""
        tensors = {name: value.requires_grad_() for name, value in self.read_tensors("").items()}
        queries = self.compute_queries(tensors)
        targets = tensors["vectors"][to_indexes(self.archive.array("targets", np.uint32))]
        groups = (-1, GROUP_ROWS, self.width)
        scores = SCORE_SCALE * queries.reshape(groups) @ targets.reshape(groups).mT
        loss = -scores.log_softmax(2).diagonal(dim1=1, dim2=2).sum()
        expected = dict(
            zip(tensors, torch.autograd.grad(loss, list(tensors.values())), strict=True)
        ) | {"queries": queries.flatten(), "loss": loss}
        actual = self.read_tensors(".gradient") | {
            name: self.read_floats(name) for name in ("queries", "loss")
        }
        return {
            name: ((actual[name] - value).abs().max() / value.abs().max()).item()
            for name, value in expected.items()
        }
