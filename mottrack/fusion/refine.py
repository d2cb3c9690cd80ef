"""The camera's yaw, pitch and time offset, from radar tracks and the boxes that they match."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.optimize import least_squares

from mottrack.errors import MottrackError
from mottrack.fusion.model import CameraModel
from mottrack.geometry.projection import CAMERA_AXES, Calibration, pose
from mottrack.radar.settings import SensorSettings
from mottrack.results import TrackLog

_WIDEST_DEG, _LONGEST_S = 12.0, 1.0  # the errors that are searched
_BIN_DEG, _STEP_S = 0.25, 0.1
_MOST_PAIRS, _MOST_ROWS, _LEAST_MATCHES = 300_000, 3000, 60
_SMOOTHING_S = 0.3
_SETTLED_S = 0.4  # a younger track's velocity and shape are still guesses
_CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2
_SLACK = np.array([10.0, 10.0, 1.0, 1.5])  # priors that keep what the scene cannot show near its given value


@dataclass(frozen=True, eq=False)
class Refinement:
    """changes: how far the radar's tracks were turned left and the camera tilted down, in degrees, and the seconds
    added to the time offset. errors: their standard errors.
    """

    calibration: Calibration
    changes: list[float]
    errors: list[float]
    matches: int


def refine_calibration(
    calibration: Calibration,
    tracks: TrackLog,
    box_times_s: np.ndarray,
    boxes: np.ndarray,
    model: CameraModel,
    sensor: SensorSettings,
) -> Refinement:
    """tracks: of the radar alone. boxes: (n, 4), with their (n,) sorted times on the camera's clock."""
    mount = pose((*sensor.mount_position[:2], 0), sensor.mount_angles)  # the ground then lies radar_height below
    level = dataclasses.replace(calibration, radar_to_camera=calibration.radar_to_camera @ np.linalg.inv(mount))
    start_s = tracks.times_s[0] if len(tracks) else 0.0  # a Unix time would swallow the solver's small steps
    tracks, box_times_s = tracks.replace(times_s=tracks.times_s - start_s), box_times_s + calibration.time_offset_s
    scene = _Scene(level, tracks, box_times_s - start_s, boxes, model)
    change = scene.vote()
    for reach in (3.0, 2.0, 1.5, 1.5):
        rows, chosen = scene.match(change, reach)
        if len(rows) < max(_LEAST_MATCHES, 0.2 * min(scene.visible_rows(change), len(scene.boxes))):
            raise MottrackError(
                f"only {len(rows)} boxes match a radar track, too few to refine the calibration; it needs moving "
                f"objects in view of both sensors, and errors under {_WIDEST_DEG:g} degrees and {_LONGEST_S:g} s"
            )

        def misfit(values: np.ndarray, rows: np.ndarray = rows, chosen: np.ndarray = chosen) -> np.ndarray:
            return np.r_[np.nan_to_num(scene.errors(values, rows, chosen)).ravel(), 3 * values / scene.slack]

        fit = least_squares(misfit, change, loss="soft_l1", x_scale=(1, 1, 0.1, 0.3), xtol=1e-4)
        change = fit.x
    # Errors last for many frames, so each second counts as one sample.
    seconds = np.repeat((scene.times_s[chosen] - scene.times_s[0]).astype(int), 2)
    pulls = np.zeros((seconds.max() + 1, 4))
    np.add.at(pulls, seconds, (fit.jac * (fit.fun * (1 + fit.fun**2) ** 0.25)[:, None])[: len(seconds)])
    inverse = np.linalg.inv(fit.jac.T @ fit.jac)
    stds = np.sqrt(np.diag(inverse @ pulls.T @ pulls @ inverse + inverse))
    level = scene.corrected(change)
    return Refinement(
        dataclasses.replace(level, radar_to_camera=level.radar_to_camera @ mount),
        change[:3].tolist(),
        stds[:3].tolist(),
        len(rows),
    )


def _smoothed(tracks: TrackLog) -> TrackLog:
    """With velocities from both sides in time. A filter's errors in position and velocity would look like an offset."""
    parts = []
    for track in tracks.by_track():
        if np.ptp(track.times_s) > _SMOOTHING_S:
            rows = np.column_stack([track.times_s - track.times_s[0], track.positions])  # type: ignore[list-item]
            width = _SMOOTHING_S * len(rows) / rows[-1, 0]
            slopes = ndimage.gaussian_filter1d(rows, width, axis=0, order=1, mode="nearest")
            parts.append(track.replace(velocities=slopes[:, 1:] / np.maximum(slopes[:, :1], 1e-9)))
    return TrackLog.concatenate(parts).in_frame_order() if parts else tracks.take(slice(0))


class _Scene:
    """A change is yaw and pitch in degrees, the time offset in seconds, and metres added to the radar's height."""

    def __init__(
        self, calibration: Calibration, tracks: TrackLog, times_s: np.ndarray, boxes: np.ndarray, model: CameraModel
    ) -> None:
        self.calibration, self.model = calibration, model
        self.slack = _SLACK * (1, 1, 1, 1 if calibration.radar_height is None else 1e-4)
        size = np.array(
            calibration.image_size
            or np.maximum(boxes[:, 2:].max(axis=0, initial=0), 2 * calibration.camera_matrix[:2, 2])
        )
        whole = (
            (boxes[:, :2] > 2).all(axis=1)
            & (boxes[:, 2:] < size - 3).all(axis=1)
            & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        )
        frames = np.unique(times_s)
        whole &= np.isin(times_s, frames[:: int(whole.sum()) // _MOST_ROWS + 1])
        self.size, self.times_s, self.boxes = size, times_s[whole], boxes[whole]
        first_s = np.full(tracks.ids.max(initial=0) + 1, np.inf)
        np.minimum.at(first_s, tracks.ids, tracks.times_s)
        self.tracks = tracks.take(tracks.observed & (tracks.times_s >= first_s[tracks.ids] + _SETTLED_S))
        self.tracks = _smoothed(self.tracks)
        if not len(self.tracks) or not len(self.boxes):
            raise MottrackError(
                "refining the calibration needs radar tracks and whole boxes, and one of the two is missing"
            )

    def corrected(self, change: np.ndarray) -> Calibration:
        yaw, pitch, offset_s, height = change.tolist()
        tilt = CAMERA_AXES @ pose((0, 0, 0), (0, -pitch, 0)) @ CAMERA_AXES.T
        known = self.calibration.radar_height
        return dataclasses.replace(
            self.calibration,
            radar_to_camera=tilt @ self.calibration.radar_to_camera @ pose((0, 0, 0), (yaw, 0, 0)),
            time_offset_s=self.calibration.time_offset_s + offset_s,
            radar_height=max(1.0 + height, 0.0) if known is None else known,
        )

    def _projected(self, change: np.ndarray, rows: np.ndarray, times_s: np.ndarray) -> np.ndarray:
        """(n, 3) the centre's column, the bottom and the height of the box that each track would have at that time."""
        tracks, calibration = self.tracks.take(rows), self.corrected(change)
        assert tracks.positions is not None and tracks.velocities is not None and calibration.radar_height is not None
        centres = (tracks.positions + tracks.velocities * (times_s - tracks.times_s)[:, None]) @ (1, 1j)
        length, width, heading = (tracks.extras[name][:, None] for name in ("length_m", "width_m", "heading_rad"))
        corners = np.column_stack(
            [centres[:, None] + np.exp(1j * heading) * (_CORNERS.real * length + 1j * _CORNERS.imag * width), centres]
        )
        heights = np.broadcast_to(np.array([0, 0, 0, 0, self.model.tall]) - calibration.radar_height, corners.shape)
        pixels = calibration.project(np.stack([corners.real, corners.imag, heights], axis=-1))
        feet, head = pixels[:, :4], pixels[:, 4]
        lean, bottom = (head[:, 0] - feet[:, :, 0].mean(axis=1)) / 2, feet[:, :, 1].max(axis=1)
        return np.column_stack(
            [(feet[:, :, 0].min(axis=1) + feet[:, :, 0].max(axis=1)) / 2 + lean, bottom, bottom - head[:, 1]]
        )

    def visible_rows(self, change: np.ndarray) -> int:
        """About how many boxes the tracks would have, in the frames that are used."""
        rows, chosen = self._pairs(change[2])
        first = np.r_[True, np.diff(self.times_s) > 0][chosen]
        centres = self._projected(change, rows[first], self.times_s[chosen[first]] + change[2])[:, 0]
        return int(np.count_nonzero((centres > 0) & (centres < self.size[0])))

    def _pairs(self, offset_s: float) -> tuple[np.ndarray, np.ndarray]:
        """Each box with each track of the scan nearest in time: rows of the tracks, and of the boxes."""
        scans_s, starts, counts = np.unique(self.tracks.times_s, return_index=True, return_counts=True)
        nearest = np.searchsorted((scans_s[1:] + scans_s[:-1]) / 2, self.times_s + offset_s)
        counts = np.where(abs(scans_s[nearest] - self.times_s - offset_s) < 0.15, counts[nearest], 0)
        counts[np.cumsum(counts) > _MOST_PAIRS] = 0
        chosen = np.repeat(np.arange(len(counts)), counts)
        return starts[nearest][chosen] + np.arange(len(chosen)) - np.repeat(np.cumsum(counts) - counts, counts), chosen

    def _residuals(self, change: np.ndarray, rows: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(n, 2) px from the projected centre and bottom to the box's, and (n,) whether the two heights fit."""
        times_s = self.times_s[chosen] + change[2]
        frames = np.searchsorted(self.times_s, self.times_s[chosen])
        _, first, again = np.unique(rows * len(self.times_s) + frames, return_index=True, return_inverse=True)
        projected, (left, top, right, bottom) = (
            self._projected(change, rows[first], times_s[first])[again],
            self.boxes[chosen].T,
        )
        alike = abs(projected[:, 2] - (bottom - top)) < 0.35 * (bottom - top)
        return np.column_stack([(left + right) / 2, bottom]) - projected[:, :2], alike

    def errors(self, change: np.ndarray, rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return self._residuals(change, rows, chosen)[0] / self._spreads(chosen)

    def _spreads(self, chosen: np.ndarray) -> np.ndarray:
        sizes, model = self.boxes[chosen, 2:] - self.boxes[chosen, :2], self.model
        angles = self.calibration.camera_matrix.diagonal()[:2] * (0.006, max(model.slope_std, 0.006))
        return np.hypot(sizes * (model.centre_noise, model.bottom_noise), angles)

    def vote(self) -> np.ndarray:
        """A first guess: the offset, and the shift across and down the image, on which the most pairs agree."""
        focal, edges = (
            self.calibration.camera_matrix.diagonal()[:2],
            np.arange(-_WIDEST_DEG, _WIDEST_DEG + 0.01, _BIN_DEG),
        )
        best, most = np.zeros(4), 0.0
        for offset_s in np.arange(-_LONGEST_S, _LONGEST_S + 0.01, _STEP_S):
            residuals, alike = self._residuals(np.array([0, 0, offset_s, 0]), *self._pairs(offset_s))
            across, down = np.degrees(residuals[alike] / focal).T
            votes = ndimage.gaussian_filter(np.histogram2d(across, down, (edges, edges))[0], (2, 4), mode="constant")
            if (score := votes.max() * (1 - 0.02 * abs(offset_s))) > most:  # a still scene fits any offset
                shift = edges[list(np.unravel_index(votes.argmax(), votes.shape))] + _BIN_DEG / 2
                best, most = np.array([-shift[0], -shift[1], offset_s, 0]), score
        return best

    def match(self, change: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """Each box's nearest track, within twice `reach` spreads."""
        rows, chosen = self._pairs(change[2])
        residuals, alike = self._residuals(change, rows, chosen)
        distances = np.hypot(*(residuals / self._spreads(chosen)).T)
        order = np.flatnonzero(alike & (distances < 2 * reach))
        order = order[np.argsort(distances[order], kind="stable")]
        order = order[np.unique(chosen[order], return_index=True)[1]]
        return rows[order], chosen[order]
