"""What `FusionTracker` returns."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from mottrack.compiled import Stage
from mottrack.core.records import whole
from mottrack.core.table import list_unreported
from mottrack.fusion.correction import give_height
from mottrack.fusion.model import NUDGE, TALL, WIDER
from mottrack.fusion.projection import BOTTOM, CENTRE, EXPECTATIONS, HEIGHT, IN_VIEW, WIDTH, project_track
from mottrack.radar.extended.chain import describe_body, is_shown
from mottrack.radar.model import RECENT_S
from mottrack.radar.targets import TARGET_COLUMNS, LoggedTargets, Targets
from mottrack.results import DETECTION

BOX = TARGET_COLUMNS
BY_CAMERA, BY_RADAR, FUSED_COLUMNS = range(BOX + 4, BOX + 7)
_SENSORS = np.array(["", "camera", "radar", "camera+radar"], dtype=object)
_LEAST_IN_VIEW = 0.4  # of a box's width, for one that the camera has not just seen


class FusedTracks(Targets):
    """The confirmed tracks at one moment.

    `detection_index` is the row of the track's box if the camera saw it, else of its best point if the radar did.
    """

    __slots__ = ()

    @property
    def boxes(self) -> np.ndarray:
        """(n, 4) x1, y1, x2, y2 in px, or NaN outside the camera's view."""
        return self.rows[:, BOX : BOX + 4]

    @property
    def seen_by_camera(self) -> np.ndarray:
        """(n,) whether the latest frame had a box of the track."""
        return self.rows[:, BY_CAMERA] > 0

    @property
    def seen_by_radar(self) -> np.ndarray:
        """(n,) whether the latest scan had returns of the track, unless that scan is over half a second old."""
        return self.rows[:, BY_RADAR] > 0

    @property
    def sensors(self) -> np.ndarray:
        """(n,) "camera", "radar", "camera+radar", or empty where the track is predicted."""
        return _SENSORS[self.seen_by_camera + 2 * self.seen_by_radar]

    def move_to(self, time_s: float) -> None:
        """The boxes stay those of the latest measurement."""
        self.rows[:, [BY_CAMERA, BY_RADAR]] = 0
        super().move_to(time_s)

    def own_fields(self) -> dict[str, Any]:
        fields = super().own_fields()
        return fields | {"boxes": self.boxes, "extras": {"sensors": self.sensors, **fields["extras"]}}


class LoggedFusedTracks(FusedTracks, LoggedTargets):
    __slots__ = ()


@Stage
def report(
    tracks: np.ndarray,
    states: np.ndarray,
    count: int,
    grounds: np.ndarray,
    fronts: np.ndarray,
    cameras: np.ndarray,
    tentative: bool,
    out: np.ndarray,
) -> int:
    shown, expected = whole(0), np.empty((1, EXPECTATIONS))
    for row in range(count):
        track, state = tracks[row], states[row]
        memory = state.partner_notes
        by_camera = state.partner_row >= 0 and state.partner_s <= RECENT_S
        by_radar = state.point >= 0 and state.radar_s <= RECENT_S
        if not (
            is_shown(track, state, grounds[0], fronts[0], tentative)
            if track.id
            else tentative and (by_camera or by_radar)
        ):
            continue
        describe_body(track, state, grounds[0], fronts[0], out, shown)
        out[shown, BY_CAMERA], out[shown, BY_RADAR] = by_camera, by_radar
        out[shown, DETECTION] = state.partner_row if by_camera else state.point if by_radar else -1.0
        if state.cov[TALL, TALL] == 0:
            give_height(state, cameras[0], cameras[0].tall)
        left = top = right = bottom = math.nan
        in_view = project_track(state, cameras[0], memory[WIDER], expected, whole(0))
        if in_view and (by_camera or expected[0, IN_VIEW] > _LEAST_IN_VIEW):
            width, height, fresh = expected[0, WIDTH], expected[0, HEIGHT], 1 / (1 + (state.partner_s / 0.2) ** 2)
            centre = expected[0, CENTRE] + fresh * memory[NUDGE] * width
            bottom = expected[0, BOTTOM] + fresh * memory[NUDGE + 1] * height
            top, width = bottom - height * (1 + fresh * memory[NUDGE + 2]), width * (1 + fresh * memory[NUDGE + 3])
            left, right = centre - width / 2, centre + width / 2
        out[shown, BOX], out[shown, BOX + 1], out[shown, BOX + 2], out[shown, BOX + 3] = left, top, right, bottom
        shown += 1
    list_unreported(tracks, count, out, shown)
    return shown
