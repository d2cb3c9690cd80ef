"""The files of `mottrack fuse`, read and checked against one another."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mottrack.errors import InputError, LimitError, MottrackError
from mottrack.formats.box_rows import BoxRows
from mottrack.formats.boxes import read_boxes
from mottrack.formats.calibration import camera_file, read_calibration
from mottrack.formats.clock import read_times, usual_step
from mottrack.formats.mot import find_sequence_info
from mottrack.formats.radar import read_recording
from mottrack.formats.text import read_yaml
from mottrack.jobs.fuse import FuseJob
from mottrack.pipeline.recording import Timing, facts_of, refuse_other_video
from mottrack.projection import Calibration
from mottrack.recording import Recording

if TYPE_CHECKING:
    from mottrack.formats.video import Video

_MAX_FRAMES = 20_000_000


@dataclass(frozen=True, eq=False)
class FuseInputs:
    """frame_times_s: of every frame, on the camera's clock. rows: the boxes, in frame order."""

    recording: Recording
    rows: BoxRows
    calibration: Calibration
    frame_times_s: np.ndarray
    fps: float
    video: Video | None
    files: list[Path | None]


def read_inputs(job: FuseJob) -> FuseInputs:
    calibration, video = read_calibration(job.calibration, job.camera_calibration), None
    if job.tracking.time_offset_s is not None:
        calibration = dataclasses.replace(calibration, time_offset_s=job.tracking.time_offset_s)
    recording, info = read_recording(job.radar, job.radar_reading), find_sequence_info(job.detections)
    listed = None if job.frame_times is None else _listed_times(job.frame_times, job.radar_reading.time_unit)
    if job.video is not None:
        from mottrack.formats.video import open_video

        video = open_video(job.video, job.fps if listed is None else listed.fps)
    facts = facts_of(video, job.fps, info)
    size = facts.size if video else job.reading.image_size or facts.size
    _check_size(job.calibration, calibration, size)
    calibration = dataclasses.replace(calibration, image_size=size or calibration.image_size)
    rows = read_boxes(
        job.detections, "detections", job.reading, dataclasses.replace(facts, size=calibration.image_size)
    )
    refuse_other_video(rows, video)

    timing = listed or Timing.choose(video, job.fps, rows, info)
    count = timing.frame_count if video is None else len(video)
    if listed is not None and job.frame_times is not None:
        if (needed := max(count, int(rows.frames.max(initial=-1)) + 1)) > listed.frame_count + 1:
            raise InputError(
                job.frame_times, None, f"has the times of {listed.frame_count:,} frames, but there are {needed:,}"
            )
        count = needed
        if job.state.save_state and video is None:  # the table may cover the later files too
            scanned = np.searchsorted(listed.known_times_s + calibration.time_offset_s, recording.times_s[-1], "right")
            count = max(int(listed.known_frames[max(scanned - 1, 0)]), int(rows.frames.max(initial=-1))) + 1
    start_s, end_s = timing.times_of(np.array([0, max(count - 1, 0)])) + calibration.time_offset_s
    first_s, last_s = recording.times_s[[0, -1]]
    if start_s > last_s or (end_s < first_s and (count or first_s - start_s > 60)):
        raise MottrackError(
            f"the recordings do not overlap in time: the radar has {first_s:.3f} to {last_s:.3f} s and the camera "
            f"{start_s:.3f} to {end_s:.3f} s; give --frame-times, or --time-offset-s "
            f"{first_s - start_s + calibration.time_offset_s:.3f} if they began together"
        )
    if video is None and listed is None:  # boxes that end early do not end the recording
        count += max(int((last_s - end_s) * timing.fps + 1e-6) + (count == 0), 0)
    if count > _MAX_FRAMES:
        raise LimitError(f"the recordings span {count:,} frames; the limit for fusing is {_MAX_FRAMES:,}")
    files = [
        *recording.files,
        job.detections,
        *rows.sources,
        job.calibration,
        job.frame_times,
        *(video.files if video else ()),
    ]
    files.append(camera_file(job.calibration, read_yaml(job.calibration), job.camera_calibration))
    rows = rows.take(np.argsort(rows.frames, kind="stable"))
    return FuseInputs(recording, rows, calibration, timing.times_of(np.arange(count)), timing.fps, video, files)


def _listed_times(path: Path, unit: str | None) -> Timing:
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


def _check_size(path: Path, calibration: Calibration, size: tuple[int, int] | None) -> None:
    if size is None:
        return
    if calibration.image_size not in (None, size):
        raise InputError(
            path, None, "is for images of {}x{} px, but these are {}x{}".format(*calibration.image_size or (), *size)
        )
    centre = calibration.camera_matrix[:2, 2]
    if calibration.image_size is None and (abs(centre / size - 0.5) > 0.22).all():
        cause = "puts the image's centre at {:.0f}, {:.0f}, but the images are {}x{} px".format(*centre, *size)
        raise InputError(path, None, f"{cause}; scale camera_matrix, or state image_size if they are cropped")
