"""The state of an image track, and the record of numbers that a preset and the user's settings make."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mottrack.boxes.constants import CONSTANTS
from mottrack.boxes.settings import BoxSettings
from mottrack.compiled import kernel
from mottrack.core.axis_filter import VALUE
from mottrack.core.lifecycle import Rules
from mottrack.core.records import Record, as_record, float_record
from mottrack.geometry.boxes import Box

X, Y, WIDTH, HEIGHT = range(4)
NOISE, WANDER, ACCELERATION, UNCHANGED = range(4)  # the variances of an axis; as probes, the one that each changes
PROBES = 4  # for each axis

STATE = float_record(
    axes=(4, 5),  # the filter, for cx, cy, w, h
    seen=4,  # the last detection, with its cut sides made whole
    strength=1,  # smoothed
    group=1,
    scene=1,  # the row of its class among the scenes
    age_s=1,  # from the first hit to the last
    gap_s=1,  # between the last two hits
    step_s=1,  # the shorter of the last two gaps, after which the next box is due
    overdue=1,  # how many due boxes have not come
    unrest=1,  # scales this track's process noise
    # camera.py
    shift=2,
    shift_agreement=1,
    shift_power=1,
    # births.py
    birthplace=2,
    travel=1,
    streak=1,
    on_trial=1,
    probation=1,
    refused_label=1,  # plus 1, of a box in its place that it did not take
    listed=1,
    # cuts.py
    cut=2,
    gone=1,  # whether it has passed an edge, and so takes no box on this side of it
    occlusion=2,
    heading=2,
    barrier=2,
    stall_size=(2, 2),
    stall_speed=2,
    stall_s=2,
    # learning.py
    probed=1,
    probes=(4 * PROBES, 5),
)
POSITION_COLUMNS = (0, 5)

COSTS = ("combined", "iou", "mahalanobis", "gated_iou")
COMBINED, IOU, MAHALANOBIS, GATED_IOU = range(4)
MAHALANOBIS_GATE = 9.21  # chi-square, 99%, for the two coordinates of the centre


@kernel
def estimate(state: Record) -> Box:
    """cx, cy, w, h."""
    return state.axes[X, VALUE], state.axes[Y, VALUE], state.axes[WIDTH, VALUE], state.axes[HEIGHT, VALUE]


@kernel
def last_seen(state: Record) -> Box:
    return state.seen[X], state.seen[Y], state.seen[WIDTH], state.seen[HEIGHT]


class Options(NamedTuple):
    """What a preset or a setting decides, beside the constants. The defaults are those of the default preset."""

    textbook: bool = False  # the filter of `textbook.py`, with nothing learned and no box taken for cut
    fps: float = 30
    agility: float = 1
    jitter: float = 1
    cost: float = COMBINED
    iou_threshold: float = 0
    min_score: float = -math.inf
    counts_frames: bool = False  # a frame without a box is a miss, even if none was due
    coast_s: float = 0.5  # about one person passing behind another
    min_area: float = 0
    max_area: float = math.inf
    min_aspect: float = 0
    max_aspect: float = math.inf
    end_at_exit: bool = True


_TEXTBOOK_IOU = 0.3
_SORT = Options(textbook=True, cost=IOU, counts_frames=True, coast_s=0)
_SORT_CONSTANTS = dict.fromkeys(("probability_floor", "shift_share", "leap_sizes", "detection_share"), 0.0)
_SORT_RULES = Rules(min_hits=3, tentative_age_s=0, tentative_unseen_s=0, max_age=30)
_DEFAULT_RULES = Rules(
    tentative_age_s=1.0,  # so that an object that is detected once a second gets a second box
    max_age_s=2.2,  # after this, a prediction is too vague to tell neighbours apart
    least_misses=3,  # however slow the frames, one or two missed boxes end no track
)


def constants_of(settings: BoxSettings) -> dict[str, float]:
    return {name: constant.value for name, constant in CONSTANTS.items()} | dict(settings.constants)


def resolve(settings: BoxSettings, fps: float) -> tuple[np.ndarray, Rules]:
    """The record that the kernels call `model`, and the lifecycle's rules."""
    is_sort = settings.preset == "sort"
    options = _SORT if is_sort else Options()
    cost = options.cost if settings.cost is None else COSTS.index(settings.cost)
    numbers = constants_of(settings) | options._asdict()
    numbers |= {"fps": fps, "cost": cost, "iou_threshold": 0 if cost == COMBINED else _TEXTBOOK_IOU}
    if is_sort:
        numbers |= _SORT_CONSTANTS | {"birth_overlap": 1}
    if settings.min_score is not None:
        numbers["probability_floor"] = 0
    if settings.sure_score is not None:
        numbers |= {"sure_strength": settings.sure_score, "even_score": math.inf}
    if settings.lifecycle.max_age is not None:
        numbers["counts_frames"] = True
    chosen = {name: getattr(settings, name, None) for name in Options._fields if name != "cost"}
    numbers |= {name: value for name, value in chosen.items() if value is not None}
    rules = _SORT_RULES if is_sort else _DEFAULT_RULES._replace(confirm_evidence=numbers["confirm_evidence"])
    return as_record(numbers), rules.overridden(settings.lifecycle)
