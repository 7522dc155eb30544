"""The chart of accuracy against training time."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

CAVEATS = {"tmall": " (without the paper's page views)"}


class Point(NamedTuple):
    label: str
    seconds: float
    ndcg: float


def draw_chart(panels: Mapping[str, Mapping[str, list[Point]]], path: Path) -> None:
    """One panel per data set, and in it one line per method."""
    figure = Figure(figsize=(4.2 * len(panels), 3.6), layout="constrained")
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (name, methods) in zip(row, panels.items(), strict=True):
        for (method, points), lift in zip(methods.items(), (6, -12), strict=True):
            _, seconds, ndcg = zip(*points, strict=True)
            [line] = axes.plot(seconds, ndcg, marker="o", label=method)
            for label, *position in points:
                style = {"fontsize": 8, "color": line.get_color(), "ha": "center"}
                axes.annotate(label, position, (0, lift), textcoords="offset points", **style)
        axes.margins(0.15)
        axes.set(title=name + CAVEATS.get(name, ""), xlabel="seconds of training")
        axes.set(xlim=(0, None), ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel("NDCG@10, untouched items")
    row[0].legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)
