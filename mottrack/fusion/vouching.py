"""What the camera tells the radar of a track: the size of its class, or that there is nothing where it is."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.kernels.detections import CX, CY, H, W
from mottrack.compiled import kernel
from mottrack.core.records import Record
from mottrack.fusion.projection import BOTTOM, CENTRE, HEIGHT, IN_VIEW
from mottrack.radar.extended.shape import bound_size
from mottrack.radar.model import RECENT_S

_WORKING_SHARE = 0.5  # of the tracks that it has known, which a working camera sees
_WORKING_S = 0.3  # over which that is measured, so that darkness is soon noticed
_SURE_HEIGHT_PX = 40.0  # detectors miss many smaller objects
_WHOLE_IN_VIEW = 0.9


@kernel
def size_by_class(state: Record, ground: Record, sizes: np.ndarray, label: int) -> None:
    """sizes: rows of a class, and its length, width and height."""
    for kind in range(len(sizes)):
        if sizes[kind, 0] == label and state.kind_size[0] != sizes[kind, 1]:
            state.kind_size[0], state.kind_size[1] = sizes[kind, 1], sizes[kind, 2]
            bound_size(state, ground, True)


@kernel
def note_denial(track: Record, state: Record, camera: Record, expected: np.ndarray, found: np.ndarray) -> None:
    """Add up the time for which a working camera has had a clear view of a track, and has never given it a box."""
    if expected[IN_VIEW] < _WHOLE_IN_VIEW:
        return
    if track.id and state.partner_s < math.inf and state.radar_s < RECENT_S:
        rate = min(camera.frame_s / _WORKING_S, 1.0)
        camera.boxed_share += rate * ((track.weight > 0) - camera.boxed_share)
    if state.partner_s < math.inf:
        return
    if camera.boxed_share < _WORKING_SHARE or not len(found):
        state.denied_s *= math.exp(-camera.frame_s / _WORKING_S)
    elif expected[HEIGHT] >= _SURE_HEIGHT_PX and not _is_covered(expected, found):
        state.denied_s += camera.frame_s


@kernel
def _is_covered(expected: np.ndarray, found: np.ndarray) -> bool:
    """By a box that reaches lower, and so is nearer."""
    for box in range(len(found)):
        is_across = abs(found[box, CX] - expected[CENTRE]) < found[box, W] / 2
        top, bottom = found[box, CY] - found[box, H] / 2, found[box, CY] + found[box, H] / 2
        if is_across and top < expected[BOTTOM] - expected[HEIGHT] / 2 and bottom > expected[BOTTOM]:
            return True
    return False
