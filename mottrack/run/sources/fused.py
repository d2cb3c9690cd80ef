"""A radar recording and a camera's boxes: checked against one another, and merged into one series of steps."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mottrack.errors import InputError, LimitError, MottrackError
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.radar.times import read_times
from mottrack.formats.timing import Timing, usual_step
from mottrack.fusion.agreement import SAME_MOMENT_S
from mottrack.fusion.fused import FusedTracks
from mottrack.fusion.tracker import FusionTracker
from mottrack.geometry.projection import Calibration
from mottrack.recording import Recording
from mottrack.report import Progress
from mottrack.run.clock import Position
from mottrack.run.sources.scans import ScanStep, points_for

if TYPE_CHECKING:
    from mottrack.formats.video.read import Video

_MAX_FRAMES = 20_000_000
_LONGEST_SILENCE_S = 60.0  # of a camera without boxes, before a radar whose clock is then taken for another


class _Scan(ScanStep):
    def feed(self, tracker: FusionTracker, time_s: float) -> None:  # type: ignore[override]
        tracker.update_radar(self.points, time_s, self.ego_velocity, self.yaw_rate)


@dataclass(slots=True)
class _CameraFrame:
    frame: int
    time_s: float
    detections: np.ndarray

    def feed(self, tracker: FusionTracker, time_s: float) -> FusedTracks:
        return tracker.update_camera(self.detections, time_s)


@dataclass(frozen=True, eq=False)
class FusedSource:
    """frame_times_s: of every frame, on the camera's clock. rows: the boxes, in frame order."""

    recording: Recording
    rows: BoxRows
    calibration: Calibration
    frame_times_s: np.ndarray
    fps: float
    video: Video | None

    @property
    def times_s(self) -> np.ndarray:
        """Of every frame, on the radar's clock."""
        return self.frame_times_s + self.calibration.time_offset_s

    def first_frame(self, saved: Position) -> int:
        """The frames go on from a saved run's only if the scans do too."""
        first, times_s = saved.first_frame(int(self.rows.frames.min(initial=saved.frames))), self.times_s
        return first if 0 < first < len(times_s) and self.recording.times_s[0] > times_s[first - 1] else 0

    def steps(self, tracker: FusionTracker, first: int, progress: Progress) -> Iterator[_Scan | _CameraFrame]:
        """In time order. The last scans are those before the next file's first frame."""
        recording, times_s = self.recording, self.times_s
        detections, names = self.rows.as_array(tracker.class_names)
        tracker.name_classes(names)
        box_ends = np.searchsorted(self.rows.frames, np.arange(len(times_s) + 1)).tolist()
        scan_ends = np.searchsorted(recording.times_s, times_s + SAME_MOMENT_S, side="right").tolist()
        wants_rcs = tracker.uses_rcs

        def scans(start: int, stop: int, frame: int, latest_s: float) -> Iterator[_Scan]:
            for scan in map(recording.__getitem__, range(start, stop)):
                points = points_for(scan, wants_rcs)
                yield _Scan(frame, min(scan.time_s, latest_s), points, scan.ego_velocity, scan.yaw_rate)

        done = 0
        for frame, time_s in enumerate(progress(times_s[first:].tolist(), len(times_s) - first, "Tracking"), first):
            yield from scans(done, scan_ends[frame], frame, time_s)
            done = scan_ends[frame]
            yield _CameraFrame(frame, time_s, detections[box_ends[frame] : box_ends[frame + 1]])
        yield from scans(
            done, int(np.searchsorted(recording.times_s, times_s[-1] + 1 / self.fps)), len(times_s), np.inf
        )


def frames_to_fuse(
    timing: Timing, count: int, recording: Recording, offset_s: float, is_open_ended: bool
) -> np.ndarray:
    """The frames' times. is_open_ended: only the boxes tell their number, and those may end before the radar does."""
    start_s, end_s = timing.times_of(np.array([0, max(count - 1, 0)])) + offset_s
    first_s, last_s = recording.times_s[[0, -1]]
    if start_s > last_s or (end_s < first_s and (count or first_s - start_s > _LONGEST_SILENCE_S)):
        raise MottrackError(
            f"the recordings do not overlap in time: the radar has {first_s:.3f} to {last_s:.3f} s and the camera "
            f"{start_s:.3f} to {end_s:.3f} s; give --frame-times, or --time-offset-s "
            f"{first_s - start_s + offset_s:.3f} if they began together"
        )
    if is_open_ended:
        count = max(count, max(count, 1) + int((last_s - end_s) * timing.fps + 1e-6))
    if count > _MAX_FRAMES:
        raise LimitError(f"the recordings span {count:,} frames; the limit for fusing is {_MAX_FRAMES:,}")
    return timing.times_of(np.arange(count))


def listed_times(path: Path, unit: str | None) -> Timing:
    """The table's first row is the first frame, whatever its number."""
    numbers, times_s = read_times(path, unit)
    frames = np.arange(len(times_s)) if numbers is None else numbers - numbers[0]
    if (back := np.flatnonzero(np.diff(times_s) < 0)).size:
        raise InputError(
            path, None, f"the time goes back, from {times_s[back[0]]:.15g} to {times_s[back[0] + 1]:.15g} s"
        )
    if len(times_s) > 1 and not usual_step(times_s):
        raise InputError(path, None, "its times never advance")
    return Timing((usual_step(frames) or 1) / (usual_step(times_s) or 1 / 30), int(frames[-1]) + 1, frames, times_s)


def sized(path: Path, calibration: Calibration, size: tuple[int, int] | None) -> Calibration:
    """The calibration with the images' size, which it must fit."""
    if size is None:
        return calibration
    if calibration.image_size not in (None, size):
        raise InputError(
            path, None, "is for images of {}x{} px, but these are {}x{}".format(*calibration.image_size or (), *size)
        )
    centre = calibration.camera_matrix[:2, 2]
    if calibration.image_size is None and (abs(centre / size - 0.5) > 0.22).all():
        cause = "puts the image's centre at {:.0f}, {:.0f}, but the images are {}x{} px".format(*centre, *size)
        raise InputError(path, None, f"{cause}; scale camera_matrix, or state image_size if they are cropped")
    return dataclasses.replace(calibration, image_size=size)
