"""Detections and tracks, from files and back."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack

from mottrack.core.arguments import checked_fps
from mottrack.errors import MottrackError, SettingsError
from mottrack.formats.boxes.footage import Footage
from mottrack.formats.boxes.memory import DetectionLog
from mottrack.formats.outputs import Outputs
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tracks.read import log_of_rows, read_track_rows
from mottrack.formats.tracks.write import kind_of, track_layout, write_log
from mottrack.keywords import ReadKeywords
from mottrack.results import TrackLog
from mottrack.settings import PathName, build, spells_out


def as_source(source: Any) -> Any:
    """A `Path`, or else data in memory as it is."""
    return Path(source).expanduser() if isinstance(source, str | PathLike) else source


def _footage(source: Any, video: PathName | None, fps: float | None, reading: ReadSettings) -> Footage:
    return Footage(as_source(video), None if fps is None else checked_fps(fps), reading.image_size, source)


@spells_out(ReadSettings)
def read_detections(
    path: PathName, video: PathName | None = None, *, fps: float | None = None, **settings: Unpack[ReadKeywords]
) -> DetectionLog:
    """A detector's file or folder in any layout, as an array for each frame, the empty ones too.

    video: gives the size that normalised boxes need, and the number of frames.
    """
    source, reading = as_source(path), build(ReadSettings, settings, beside=("fps", "video"))
    footage = _footage(source, video, fps, reading)
    rows = footage.read(source, "detections", reading).in_frame_order()
    try:
        known_fps = footage.timing(rows).fps
    except SettingsError:  # the frames need no rate until they are tracked
        known_fps = None
    return DetectionLog(rows, footage.frame_count(rows), known_fps)


@spells_out(ReadSettings)
def read_tracks(
    path: PathName,
    video: PathName | None = None,
    *,
    fps: float | None = None,
    units: Literal["px", "m"] | None = None,
    **settings: Unpack[ReadKeywords],
) -> TrackLog:
    """Any tracker's tracks, or a truth, from a file in any layout or from a DataFrame.

    video, fps: for the frames' times, if the file has none. units: "px" takes only the image boxes of fused tracks.
    """
    if units not in ("px", "m", None):
        raise SettingsError(f"units is {units!r}; it must be px or m")
    source, reading = as_source(path), build(ReadSettings, settings, beside=("fps", "video", "units"))
    footage = _footage(source, video, fps, reading)
    rows = read_track_rows(source, reading, footage, units)
    return log_of_rows(rows, footage.times_of_rows(rows))


def write_tracks(path: PathName, tracks: TrackLog) -> None:
    """As .csv; image boxes also as .txt (MOTChallenge), .jsonl, .xml or .zip (CVAT), and 3D boxes as .txt (KITTI).

    The file appears whole or not at all.
    """
    if not (isinstance(path, str | PathLike) and isinstance(tracks, TrackLog)):
        raise MottrackError("write_tracks takes a path and then a TrackLog; one frame's tracks have `to_log`")
    track_layout(as_source(path), kind_of(tracks))  # a refusal names the user's path, not the draft's
    with Outputs() as outputs:
        write_log(outputs.reserve(as_source(path)), tracks)
