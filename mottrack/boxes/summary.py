"""What a box tracker has learned about each class, and what it has left out, as plain values."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mottrack.boxes.kernels.learning import foot_trust
from mottrack.boxes.kernels.model import ACCELERATION, NOISE, WANDER, WIDTH
from mottrack.boxes.kernels.scene import RUN_LABEL, RUN_S, RUN_SCORE, RUN_X, RUN_Y


class Learned(NamedTuple):
    """The estimates for one class. Each is the root mean square of x and y, in the units of docs/method.md."""

    usual_score: float
    step_s: float  # between the boxes of one object
    noise: float  # sizes
    wander: float  # sizes/√s
    acceleration: float  # sizes/s/√s
    first_speed: float  # sizes/s
    foot_trust: float  # how far the foot line counts, from 0 to 1


class MissedClass(NamedTuple):
    """A class that no confirmed track has taken a box of. too_weak: how many of its boxes scored under the floor."""

    label: int
    boxes: int
    too_weak: int
    best_score: float


class MissedRun(NamedTuple):
    """Boxes that recurred for a long time and got no id. x, y, score: of the last one's centre."""

    label: int
    x: float
    y: float
    score: float
    duration_s: float


class LeftOut(NamedTuple):
    """boxes: all that were given. untracked: those in no confirmed track. runs: the longest few of `run_count`."""

    boxes: int
    untracked: int
    classes: list[MissedClass]
    run_count: int
    runs: list[MissedRun]


def learned_by_class(scenes: np.ndarray) -> dict[int, Learned]:
    learned = {}
    for scene in scenes[scenes["usual_count"] > 0]:
        spreads, pace = np.sqrt(scene["variances"][:WIDTH].mean(axis=0)), scene["pace"]
        values = (
            scene["usual"],
            scene["step_s"],
            spreads[NOISE],
            spreads[WANDER] * pace**0.5,
            spreads[ACCELERATION] * pace**1.5,
            np.sqrt(scene["speed_variances"].mean()) * pace,
            foot_trust(scene["foot_error"]),
        )
        learned[int(scene["label"])] = Learned(*map(float, values))
    return learned


def left_out(memory: np.void, scenes: np.ndarray) -> LeftOut:
    boxes = int(scenes["boxes"].sum() + memory["unusable"] + memory["filtered"])
    missed = scenes[(scenes["boxes"] > 0) & (scenes["tracked"] == 0)]
    classes = [
        MissedClass(int(scene["label"]), int(scene["boxes"]), int(scene["too_weak"]), float(scene["best_score"]))
        for scene in missed[np.argsort(-missed["boxes"], kind="stable")]
    ]
    listed = sorted(memory["runs"].tolist(), key=lambda run: -run[RUN_S])
    runs = [
        MissedRun(int(run[RUN_LABEL]), run[RUN_X], run[RUN_Y], run[RUN_SCORE], run[RUN_S])
        for run in listed
        if run[RUN_S]
    ]
    return LeftOut(boxes, boxes - int(scenes["tracked"].sum()), classes, int(memory["run_count"]), runs)
