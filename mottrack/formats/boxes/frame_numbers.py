"""Frame numbers for files that have image names or times instead."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes.rows import BoxRows, VideoFacts
from mottrack.formats.folders import IMAGE_SUFFIXES
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.table import CellTable, column_key
from mottrack.formats.timing import seem_frames
from mottrack.limits import MAX_FRAME

_USUAL_STRIDE = 5  # beyond it, nearly any count of frames would fit some stride
_EMPTY_END, _STRIDE_ROUNDING = 0.25, 0.02  # as shares of the frames that have boxes
_FRAME_SLACK = 0.2  # of a frame, for rounded times


def split_name(stem: str) -> tuple[str, int] | None:
    """The video's name and the frame's number: cam_2_10 is frame 10 of cam_2."""
    match = re.fullmatch(r"(.*?)[-_ .]?([0-9]{1,18})([^0-9]*)", stem)
    return (match[1] + match[3], int(match[2])) if match else None


def image_stem(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def place_among_images(stems: Sequence[str], video: VideoFacts) -> np.ndarray | None:
    """Each stem's frame, from 1, if all are images of the folder that the user gave as the video."""
    places = {stem.lstrip("0"): frame for frame, stem in enumerate(video.image_stems, 1)}
    found = [places.get(stem.lstrip("0"), 0) for stem in stems]
    return np.array(found, np.int64) if all(found) else None


def frames_of_names(
    table: CellTable, names: list[str], settings: ReadSettings, video: VideoFacts
) -> tuple[np.ndarray, int]:
    """The number in each image's name or key, and the number of the first frame."""
    stems = list(map(cache(image_stem), names))  # a frame's name stands on each of its rows
    if (places := place_among_images(stems, video)) is not None:
        return places, 1
    parts = list(map(cache(split_name), stems))
    if None in parts:
        row = parts.index(None)
        raise table.error(row, f"the frame is {names[row][:40]!r}, which holds no number")
    if len(clips := sorted({part[0] for part in parts if part})) > 1:
        raise InputError(table.path, None, f"names images of several videos, such as {clips[0]} and {clips[1]}")
    numbers = np.array([part[1] for part in parts if part], np.int64)
    if numbers.min() > 1 and settings.first_frame is None:
        cause = f"its images are numbered from {numbers.min()}; give the number of the first frame with --first-frame"
        raise InputError(table.path, None, cause)
    return numbers, min(int(numbers.min()), 1)


def frames_of_times(table: CellTable, name: str, times_s: np.ndarray, video: VideoFacts) -> np.ndarray:
    """The nearest frame, from 0. Without a frame rate, the usual step between the times is one frame."""
    moments = np.unique(times_s)
    steps = np.diff(moments)
    usual_step = float(np.median(steps)) if len(steps) else 1.0
    states_unit = column_key(name) not in ("time", "timestamp", "t")
    if usual_step >= 5 and not states_unit:
        raise table.error(0, f"times are {usual_step:g} apart; for milliseconds, give --columns time_ms=NAME")
    if not states_unit and seem_frames(moments) and video.fps != 1:
        advice = f"give --columns frame={name}, or for seconds --columns time_s={name}"
        raise InputError(table.path, None, f"{name} counts in whole numbers, as frames do; {advice}")
    since_start = (
        times_s - moments[0] if len(moments) and moments[0] > 1e8 else times_s
    )  # a clock's time, not the video's
    if video.times_s is not None and since_start.max(initial=0) <= video.times_s[-1] + usual_step:
        frames = np.searchsorted((video.times_s[1:] + video.times_s[:-1]) / 2, since_start)
    elif video.fps is not None:
        frames = np.round(since_start * video.fps)
    else:
        first = round(float(since_start.min(initial=np.inf)) / usual_step) if len(moments) else 0
        frames = (
            first + np.r_[0, np.cumsum(np.maximum(np.round(steps / usual_step), 1))][np.searchsorted(moments, times_s)]
        )
    if len(np.unique(frames)) < len(moments):
        raise InputError(table.path, None, "has different times that fall in one frame; check --fps, or leave it out")
    return np.clip(frames, -MAX_FRAME, MAX_FRAME).astype(np.int64)


def refuse_forgotten_stride(rows: BoxRows, video_frames: int) -> None:
    """A detector that skips frames numbers the others in a row. Its last few may be empty, and leave no file."""
    count = rows.frame_count or int(rows.frames.max(initial=-1)) + 1
    if count <= 0 or (stride := (video_frames + 1) // count) < 2:
        return
    unexplained = video_frames / stride - count
    slack = 1 + count * (_EMPTY_END if stride <= _USUAL_STRIDE else _STRIDE_ROUNDING)
    if unexplained <= slack and count < video_frames:
        cause = f"covers {count} frames, and the video has {video_frames}"
        advice = f"give --stride {stride} if the detector skipped frames, or else --stride 1"
        raise InputError(rows.path, None, f"{cause}; {advice}")


def first_frame_by_times(numbers: np.ndarray, times: np.ndarray) -> int | None:
    """0 or 1, if that is the frame whose time would be 0. The times may be in any unit."""
    if len(numbers) < 2 or not np.isfinite(times).all():
        return None
    first, last = numbers.argmin(), numbers.argmax()
    if times[last] <= times[first]:
        return None
    frame_at_zero = numbers[first] - times[first] * (numbers[last] - numbers[first]) / (times[last] - times[first])
    return next((frame for frame in (0, 1) if abs(frame_at_zero - frame) < _FRAME_SLACK), None)
