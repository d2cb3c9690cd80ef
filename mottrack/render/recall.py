"""MOTA and its recall-scaled form against recall. The areas under them are AMOTA and sAMOTA."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure


def plot_recall(path: Path, curves: Mapping[str, Sequence[Mapping[str, float]]], scaled: str) -> None:
    """Each curve is a list of points with target_recall, MOTA and the figure named by `scaled`, in percent."""
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), ("MOTA", scaled), strict=True):
        lines = [
            axes.plot([point["target_recall"] for point in curve], [point[name] for point in curve], marker=".")[0]
            for curve in curves.values()
        ]
        axes.set(xlabel="recall, %", ylabel=f"{name}, %", xlim=(0, 101), ylim=(0, 102))
        axes.grid(alpha=0.3)
    labels = [label.replace("$", r"\$") for label in curves]
    figure.legend(lines, labels, loc="outside upper center", ncols=min(len(curves), 3), frameon=False)
    figure.savefig(path, dpi=100)
