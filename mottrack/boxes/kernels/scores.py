"""What a detector's scores mean, for one class: its usual score, and how often a box of each kind is an object's."""

from __future__ import annotations

import math

from mottrack.boxes.kernels.scene import STRENGTH_BINS
from mottrack.compiled import kernel
from mottrack.core.records import Record
from mottrack.results import BELOW_LOWEST, MAX_STRENGTH

_BEST_ABOVE_USUAL = 0.1  # a share of the score; a frame's best box is a little better than the usual one
_USUAL_PRIOR, _USUAL_MEMORY = 5, 1000  # boxes
_KIND_PRIOR, _KIND_MEMORY = 20, 500  # boxes
_LEAST_CHANCE, _ALWAYS_NEW = 0.05, 0.1  # bound the odds: a box of any kind may be an object's, or a newcomer's


@kernel
def are_probabilities(scene: Record) -> bool:
    """Only scores that recur count, so one wild row changes nothing."""
    return scene.lowest >= 0 and scene.highest <= 1


@kernel
def guess_usual_score(scene: Record, score: float, frame: float) -> None:
    """Until a confirmed track has shown the usual score, go by each frame's best."""
    guess = score - _BEST_ABOVE_USUAL * abs(score)
    if scene.usual_count == 0 and (scene.guessed_frame != frame or guess > scene.usual):
        scene.usual = guess
        scene.guessed_frame = frame


@kernel
def strength_of(scene: Record, score: float) -> float:
    """A score as a share of the usual one. A probability is never weaker than it says, whatever others score."""
    zero = BELOW_LOWEST * scene.lowest
    if scene.usual <= zero:
        return 1.0
    usual = min(scene.usual, 1.0) if are_probabilities(scene) else scene.usual
    return min(max((score - zero) / (usual - zero), 0.0), MAX_STRENGTH)


@kernel
def learn_score(scene: Record, score: float, is_confirmed: bool) -> None:
    """From a box that continued a track."""
    scene.lowest = min(scene.lowest, score)
    scene.highest = max(scene.highest, score)
    if is_confirmed:
        if scene.usual_count == 0:  # the guess may be a wild row's
            scene.usual = min(scene.usual, score + abs(score))
        scene.usual_count = min(scene.usual_count + 1, _USUAL_MEMORY)
        scene.usual += (score - scene.usual) / (scene.usual_count + _USUAL_PRIOR)


@kernel
def kind_of(strength: float, is_clear: bool) -> int:
    return 2 * min(int(strength * (STRENGTH_BINS - 1)), STRENGTH_BINS - 1) + is_clear


@kernel
def log_odds(scene: Record, kind: int, frame: float) -> float:
    """That a box of this kind belongs to a confirmed track. Until such boxes are seen, the chance is their strength.

    It is worked out once a frame for each kind.
    """
    if scene.odds_frames[kind] != frame:
        middle = min((kind // 2 + 0.5) / (STRENGTH_BINS - 1), 1.0)
        chance = (scene.kinds_tracked[kind] + _KIND_PRIOR * middle) / (scene.kinds_seen[kind] + _KIND_PRIOR)
        chance = max(chance, _LEAST_CHANCE)
        scene.odds[kind] = math.log(chance / (1 - chance + _ALWAYS_NEW))
        scene.odds_frames[kind] = frame
    return scene.odds[kind]


@kernel
def learn_kind(scene: Record, kind: int, is_tracked: bool) -> None:
    keep = 1 - 1 / _KIND_MEMORY
    scene.kinds_seen[kind] = keep * scene.kinds_seen[kind] + 1
    scene.kinds_tracked[kind] = keep * scene.kinds_tracked[kind] + is_tracked
