"""What a box tracker learns as it runs: a scene for each class, and one memory for what all classes share."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.kernels.model import PROBES
from mottrack.compiled import kernel
from mottrack.core.records import as_record, copy_fields

SCENES = 256  # classes whose numbers differ by a multiple of this share a scene
STRENGTH_BINS = 8
EDGE_VOTES = 3  # boxes that must be seen to be cut at one place, before it counts as the image's edge
MAX_VOTERS = 9  # tracks that vote on the common shift; more cost time and change little
SIZE_NOISE = 1.5  # times that of a centre. Independent noise on the two sides would make it 2
STEADY_FOOT = 0.03  # heights; a foot line that is predicted this well counts in full
_FIRST_GROWTH_CHANGE = 0.05  # sizes/s/√s; only what comes at the camera changes its rate of growth
RUN_SERIAL, RUN_LABEL, RUN_X, RUN_Y, RUN_SCORE, RUN_S, RUN_COLUMNS = range(7)
_LISTED_RUNS = 8
_COUNTS = {
    **{"unusable": 0, "too_weak": 0, "filtered": 0, "lowest": math.inf, "highest": -math.inf},
    **{"run_count": 0, "runs": np.zeros((_LISTED_RUNS, RUN_COLUMNS))},
}
_TALLY = {"boxes": 0, "too_weak": 0, "tracked": 0, "best_score": -math.inf}  # of a class's boxes so far


def new_scenes(model: np.ndarray) -> np.ndarray:
    """Each learns from its own class's boxes alone, so that no class sets the scores or the motion of another."""
    noise, wander, acceleration = (model[0][name] for name in ("noise", "wander", "acceleration"))
    centre, size = (noise, wander, acceleration), (SIZE_NOISE * noise, wander, _FIRST_GROWTH_CHANGE)
    scores = {
        "label": -1,
        "usual": 0,  # the mean score of confirmed tracks' boxes
        "usual_count": 0,
        "guessed_frame": 0,  # until there are any: the frame whose best box stands in for them
        "lowest": 0,  # of the scores that recurred, and 0
        "highest": 0,
        "odds": np.zeros(2 * STRENGTH_BINS),  # their logarithms
        "odds_frames": np.zeros(2 * STRENGTH_BINS),  # in which those were worked out
        "trials": 0,  # births from a sure box
        "trials_passed": 0,
        "kinds_seen": np.zeros(2 * STRENGTH_BINS),  # boxes by strength, clear or not
        "kinds_tracked": np.zeros(2 * STRENGTH_BINS),  # those of them that a confirmed track took
    }
    motion = {
        "variances": np.square([centre, centre, size, size]),  # for each axis: NOISE, WANDER, ACCELERATION
        "gradient": np.zeros((4, PROBES - 1)),  # of the log-likelihood by their logarithms, since the last fit
        "information": np.zeros((4, PROBES - 1)),
        "samples": 0,
        "probe_credit": 0,
        "stints": 0,
        "stint_frame": 0,  # in which the last began
        "speed_variances": np.full(2, model[0]["first_speed"] ** 2),  # of new tracks
        "speed_count": 0,
        "anchor": np.zeros(2),  # the steadiest point of a box, in sizes from its centre
        "anchor_sum": np.zeros(2),
        "anchor_weight": np.zeros(2),
        "foot_error": STEADY_FOOT,
        "foot_count": 0,
    }
    cadence = {
        "step_s": 0,  # between the boxes of one object; 0 until it is known
        "step_count": 0,
        "pace": min(1.0, model[0]["slowest_step_s"] * model[0]["fps"]),  # seconds of the model to a second of the clock
    }
    return np.repeat(as_record(scores | motion | cadence | _TALLY), SCENES)


def new_memory(image_size: tuple[int, int] | None = None) -> np.ndarray:
    """Without the image's size, its edges lie as far out as confirmed tracks' boxes have reached."""
    is_known = image_size is not None
    edges = {
        "edges": np.array([(0, side) for side in image_size] if image_size else [(math.inf, -math.inf)] * 2, float),
        "edge_votes": np.full((2, 2), EDGE_VOTES * is_known),
        "size_given": is_known,
    }
    appearance = {"knows_returns": 0, "same": 0.9, "same_variance": 0.05**2, "other": 0.5, "other_variance": 0.15**2}
    appearance |= {"same_count": 0, "other_count": 0}
    camera = {"shift_variances": np.zeros(2), "shift_votes": np.zeros((2, MAX_VOTERS))}
    this_frame = {"frames": 0, "count": 0, "prepared": 0, "widest": 0, "tallest": 0}
    return as_record(edges | camera | appearance | _COUNTS | this_frame)


def copy_estimates(memory: np.ndarray, scenes: np.ndarray, into_memory: np.ndarray, into_scenes: np.ndarray) -> None:
    """Copy all that was learned of the input, and none of the counts of it."""
    copy_fields(scenes, into_scenes[[name for name in scenes.dtype.names or () if name not in _TALLY]])
    for name in ("stint_frame", "odds_frames", "guessed_frame"):  # the other tracker's frames
        into_scenes[name] = 0
    copy_fields(memory, into_memory[["edges", "edge_votes"]])


def check_restored(scenes: np.ndarray, scenes_of_tracks: np.ndarray) -> None:
    """Kernels make indices of these numbers and check no bounds, so damaged ones must not reach them."""
    are_finite = all(np.isfinite(scenes[name]).all() for name in scenes.dtype.names or () if name != "best_score")
    are_positive = all((scenes[name] > 0).all() for name in ("variances", "speed_variances", "pace", "foot_error"))
    if not (are_finite and are_positive and ((scenes_of_tracks >= 0) & (scenes_of_tracks < SCENES)).all()):
        raise ValueError("its estimates are out of range")


def reset_counts(memory: np.ndarray, scenes: np.ndarray) -> None:
    for records, counts in ((memory, _COUNTS), (scenes, _TALLY)):
        for name, value in counts.items():
            records[name] = value


def known_edges(memory: np.ndarray) -> tuple[float, float, float, float]:
    """The image's left, top, right and bottom, each at infinity until it is known."""
    edges = np.where(memory["edge_votes"][0] >= EDGE_VOTES, memory["edges"][0], (-math.inf, math.inf))
    left, top, right, bottom = edges.T.ravel().tolist()
    return left, top, right, bottom


@kernel
def scene_of(label: float) -> int:
    return int(label + 1) % SCENES
