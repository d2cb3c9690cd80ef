"""What a box tracker learns as it runs, about its detector and its scene, so that one default serves them all."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.model import HEIGHT, WIDTH, X, Y
from mottrack.compiled import kernel
from mottrack.core.axis_filter import RATE, RATE_VARIANCE
from mottrack.core.records import Record, as_record
from mottrack.geometry import Box

_MAX_STRENGTH = 1.15
_MEMORY_S = 20.0
_TRIAL_HITS, _TRIALS_REMEMBERED = 4, 100


def new_memory() -> np.ndarray:
    scores = {"usual": 0, "scatter": 0.1, "learned_s": 0, "lowest": math.inf, "highest": -math.inf}
    extent = {"left": math.inf, "right": -math.inf}
    # lag: the correlation of a track's residuals from one hit to the next, which is high when the filter trails.
    motion = {"lag": 0, "lag_sum": 0, "lag_power": 0, "y_share": 1, "x_travel": 0, "y_travel": 0}
    births = {"frames": 0, "trials": 0, "trials_passed": 0}
    looks = {"knows_returns": 0, "same": 0.9, "same_variance": 0.05**2, "other": 0.5, "other_variance": 0.15**2}
    counts = {"same_count": 0, "other_count": 0, "unusable": 0, "too_weak": 0, "filtered": 0}
    this_frame = {"followed": 0, "widest": 0, "tallest": 0}
    return as_record(scores | extent | motion | births | looks | counts | this_frame)


@kernel
def _zero_score(memory: Record) -> float:
    """The score that counts as no strength: 0, or somewhat below the lowest one for a detector that goes negative."""
    return 1.5 * min(memory.lowest, 0.0)


@kernel
def guess_usual_score(memory: Record, best: float) -> None:
    """Until tracks have shown it, go by the frame's best score. The first boxes may be junk, so a better one counts."""
    span = best - _zero_score(memory)
    if memory.learned_s == 0:
        memory.usual = best - 0.1 * span
    elif memory.learned_s < 0.5:
        memory.usual = max(memory.usual, best - 0.3 * span)


@kernel
def strength_of(model: Record, memory: Record, score: float) -> float:
    """A score relative to the detector's usual one.

    Weak boxes count for more if the detector has already cut off its weakest, and real objects' scores scatter widely.
    """
    zero = _zero_score(memory)
    span = memory.usual - zero
    if span <= 0:
        return 1.0
    weakness, threshold = (memory.usual - score) / span, (max(memory.lowest, model.min_score) - zero) / span
    if weakness > 0:
        weakness /= 1 + model.threshold_trust * min(threshold, 0.6) * 10 * memory.scatter
    return min(1 - weakness, _MAX_STRENGTH)


@kernel
def begin_trial(model: Record, memory: Record, state: Record) -> float:
    """Note a birth, and return the evidence that it gets from the share of earlier births that lasted."""
    state.axes[X, RATE_VARIANCE] /= max(1.0, memory.y_share)
    state.axes[Y, RATE_VARIANCE] *= min(1.0, memory.y_share)
    if memory.frames <= 1:  # what is there at the start says nothing about what comes later
        return 0.0
    evidence = model.birth_trust * max(0.0, memory.trials_passed / (memory.trials + 2) - 0.15)
    state.on_trial, keep = 1.0, 1 - 1 / _TRIALS_REMEMBERED
    memory.trials, memory.trials_passed = keep * memory.trials + 1, keep * memory.trials_passed
    return evidence


@kernel
def observe_hit(memory: Record, track: Record, state: Record, last_surprise: Box, dt_s: float) -> None:
    if state.on_trial and (track.misses or track.hits + 1 == _TRIAL_HITS):
        memory.trials_passed, state.on_trial = memory.trials_passed + (track.misses == 0), 0.0
    if track.hits > 1:
        for axis in range(4):
            memory.lag_sum += state.surprise[axis] * last_surprise[axis]
            memory.lag_power += (state.surprise[axis] ** 2 + last_surprise[axis] ** 2) / 2
    if track.id:
        deviation = abs(track.score - memory.usual) / (memory.usual - _zero_score(memory) + 1e-9)
        memory.scatter += (min(deviation, 1.0) - memory.scatter) * min(dt_s, 0.2) / _MEMORY_S
        per_size = dt_s / math.sqrt(state.seen[WIDTH] * state.seen[HEIGHT])
        memory.x_travel += abs(state.axes[X, RATE]) * per_size
        memory.y_travel += abs(state.axes[Y, RATE]) * per_size


@kernel
def learn_from_frame(model: Record, memory: Record, summed_scores: float, matches: int, dt_s: float) -> None:
    """summed_scores, matches: of the boxes that confirmed tracks took."""
    memory.frames += 1
    if not matches:
        return
    memory.learned_s += dt_s
    rate = min(1.0, dt_s * (0.2 + 1 / (memory.learned_s + 0.5))) * matches / (matches + 2)  # quick at first
    memory.usual += rate * (summed_scores / matches - memory.usual)
    memory.lag = memory.lag_sum / (memory.lag_power + 10)
    memory.y_share = ((memory.y_travel + 0.2) / (memory.x_travel + 0.2)) ** model.axis_bias
    memory.y_share = min(max(memory.y_share, 0.01), 100.0)
    keep = _MEMORY_S / (_MEMORY_S + dt_s)
    memory.lag_sum, memory.lag_power = keep * memory.lag_sum, keep * memory.lag_power
    memory.x_travel, memory.y_travel = keep * memory.x_travel, keep * memory.y_travel
