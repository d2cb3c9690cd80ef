"""What each function takes beside its inputs. Nothing here imports numba, OpenCV or PyAV, so `--help` is quick."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import Any, Literal

from mottrack.boxes.settings import BoxSettings
from mottrack.boxes3d.settings import Box3DSettings
from mottrack.counting.settings import CountSettings, ViewSettings
from mottrack.errors import SettingsError
from mottrack.file_names import CSV, OWN_FORMAT, YAML
from mottrack.formats.boxes3d.settings import DriveSettings
from mottrack.formats.folders import find_detections, find_footage
from mottrack.formats.radar.settings import RadarReadSettings, SerialSettings
from mottrack.formats.settings import ReadSettings
from mottrack.fusion.settings import FusionSettings
from mottrack.pixels.settings import PixelSettings
from mottrack.radar.settings import RadarSettings
from mottrack.settings import (
    FRAME_RATES,
    NOT_NEGATIVE,
    POSITIVE,
    REQUIRED,
    Settings,
    flag,
    given_names,
    parse_moment,
    parse_size,
    refuse_given,
    section,
    setting,
)

_FOR_FILES_OF_BOXES = ("format", "columns", "first_frame", "first_class", "stride", "point_size", "clip")


class StateFiles(Settings):
    """Carrying ids across files"""

    save_state: Path | None = setting(None, "Write the tracker's state at the end, for --resume.", writes=OWN_FORMAT)
    resume: Path | None = setting(None, "Go on from a saved state, with its ids and its settings.")


class Span(Settings):
    """A part of the recording"""

    start: float | None = setting(
        None,
        "Begin this far into it: seconds, MM:SS or HH:MM:SS. Frames and times keep their values.",
        parse=parse_moment,
    )
    end: float | None = setting(None, "Stop this far into it.", parse=parse_moment)

    def check(self) -> None:
        if self.end is not None and self.end <= (self.start or 0):
            raise SettingsError("--end must be later than --start, and than 0")


def is_stream(video: str | None) -> bool:
    """Whether the video is a camera or a network stream."""
    video = video or ""
    is_camera = (video.isdecimal() and not Path(video).exists()) or video.startswith("/dev/video")
    return is_camera or bool(re.match(r"(rtsps?|rtmps?|https?|tcp|udp|rtp|srt)://", video, re.IGNORECASE))


def is_live(video: str | None, detections: Any) -> bool:
    return is_stream(video) or (video is None and isinstance(detections, Path) and detections == Path("-"))


def with_sequence_parts(video: str | None, detections: Any, settings: TrackSettings) -> tuple[str | None, Any]:
    """A MOTChallenge sequence folder, given alone, is both the video and the detections, as far as it has them."""
    if (video is None) == (detections is None) or not isinstance(video or detections, str | Path):
        return video, detections
    folder = Path(video or detections).expanduser()
    if not (folder / "det").is_dir() or settings.pixels.detector or settings.pixels.save_detections:
        return video, detections
    needs_pictures = settings.overlay or settings.show or settings.view.snapshot or settings.pixels.uses_pictures
    has_pictures = (video or needs_pictures) and find_footage(folder)
    return str(folder) if has_pictures else None, folder if find_detections(folder) else detections


class TrackSettings(Settings):
    """Inputs and outputs"""

    fps: float | None = setting(None, "Frames a second. Unset: from the video, or seqinfo.ini.", valid=FRAME_RATES)
    output: Path | None = setting(
        None,
        "The tracks: .txt (MOTChallenge), .csv, .jsonl, or for CVAT .xml or .zip. - is JSON Lines on standard output.",
        alias="-o",
        writes=True,
    )
    overlay: Path | None = setting(
        None, "The video with the tracks drawn on it: .mp4, .mov, .mkv or .gif.", writes=True
    )
    show: bool = setting(False, "Show the overlay in a window. Q or Esc closes it.")
    trail_s: float = setting(2.0, "The length of the trails in the overlay.", valid=(0, 600))
    online: bool = setting(False, "Use no later frame, as on a live source: no linking, filling or smoothing.")
    truth: Path | None = setting(None, "Score the tracks against this file, and mark their mistakes in the overlay.")
    apply_to: Literal["both", "detections"] | None = setting(
        None, "Whether the flags under `Reading boxes` describe the truth too. Unset: it asks if that matters."
    )
    show_learned: bool = setting(False, "Add what the tracker learned of each class to the summary.")
    debug_log: Path | None = setting(
        None, "Write each frame's predictions, velocities and costs to this CSV file.", writes=CSV
    )
    duration_s: float | None = setting(None, "Stop a live source after this long.", valid=POSITIVE)
    reconnect_s: float = setting(300.0, "How long to keep trying when a live source drops.", valid=NOT_NEGATIVE)
    tracking: BoxSettings = section(BoxSettings)
    reading: ReadSettings = section(ReadSettings)
    pixels: PixelSettings = section(PixelSettings)
    counting: CountSettings = section(CountSettings)
    view: ViewSettings = section(ViewSettings)
    span: Span = section(Span)
    state: StateFiles = section(StateFiles)

    def check(self) -> None:
        if not (self.overlay or self.show):
            refuse_given(self, ["trail_s"], "is for --overlay or --show")
        if self.truth is None:
            refuse_given(self, ["apply_to"], "is for --truth")

    def check_inputs(self, video: str | None, detections: Any) -> None:
        """Refuse the settings that these inputs would leave without an effect."""
        refuse = partial(refuse_given, self)
        if video is None:
            if needing := {"overlay", "show", "detector", "colour", "snapshot"} & set(given_names(self)):
                raise SettingsError(f"{flag(min(needing))} needs a video")
            if self.pixels.estimates_motion:
                raise SettingsError("--camera-motion estimate needs a video")
            if detections is None:
                raise SettingsError("give a video, --detections, or both")
        if detections is None:
            refuse(_FOR_FILES_OF_BOXES, "describes --detections, and there are none")
            if self.pixels.detector is None:
                refuse(("class_names",), "needs --detections or --detector; the built-in detector knows no classes")
        elif self.pixels.detector is not None or self.pixels.save_detections:
            raise SettingsError("--detections leaves nothing for --detector or --save-detections to do; choose one")
        if not isinstance(self.pixels.detector, str):
            refuse(("detector_score", "device"), "is for a model that --detector names")
        if not is_live(video, detections):
            refuse(("duration_s", "reconnect_s"), "is for a live source; on a recording, see --start and --end")
        elif self.truth or (video and detections is not None):
            raise SettingsError("--truth and --detections belong to a recording, and cannot follow a live video")
        else:
            refuse(("start", "end"), "is for a recording; on a live source, see --duration-s")
            refuse(("reconnect_s",) if video is None else ("image_size",), "does not apply to this source")
            refuse(("clip", "format"), "is for files of boxes")
            refuse(("stride",), "is for files; on standard input, give each line its frame or its time_s")


class TrackRadarSettings(Settings):
    """Inputs and outputs"""

    output: Path | None = setting(None, "The tracks, as CSV. `-` is standard output.", alias="-o", writes=True)
    replay: Path | None = setting(None, "Draw the run from above, as .mp4 or .gif.", writes=True)
    plot: Path | None = setting(None, "Draw the trajectories and their errors, as .png, .svg or .pdf.", writes=True)
    smooth: bool = setting(False, "Look ahead: link broken tracks, fill their gaps and smooth their paths.")
    covariance: bool = setting(False, "Add the covariance of x, y, vx and vy to the tracks, as ten columns.")
    tracking: RadarSettings = section(RadarSettings)
    reading: RadarReadSettings = section(RadarReadSettings)
    serial: SerialSettings = section(SerialSettings)
    span: Span = section(Span)
    counting: CountSettings = section(CountSettings)
    state: StateFiles = section(StateFiles)

    def check(self) -> None:
        _check_covariance(self)


def _check_covariance(settings: TrackRadarSettings | FuseSettings) -> None:
    if settings.smooth and settings.covariance:
        raise SettingsError("--covariance is the filter's, and does not hold for --smooth; choose one")


class FuseSettings(Settings):
    """Inputs and outputs"""

    camera_calibration: Path | None = setting(None, "The camera's part, from ROS, OpenCV or KITTI.")
    video: Path | None = setting(None, "The video or folder of images, for its timing and the overlay.")
    fps: float | None = setting(None, "Frames a second, in place of the video's own timing.", valid=FRAME_RATES)
    frame_times: Path | None = setting(None, "A table of each frame's time on the camera's clock.")
    output: Path | None = setting(None, "The tracks, as CSV. `-` is standard output.", alias="-o", writes=True)
    overlay: Path | None = setting(None, "Draw the video beside a view from above, as .mp4 or .gif.", writes=True)
    refine_calibration: Path | None = setting(
        None,
        "Estimate the yaw, pitch and time offset, write the corrected calibration here, and track with it.",
        writes=YAML,
    )
    smooth: bool = setting(False, "Look ahead: link broken tracks, fill their gaps and smooth their paths.")
    covariance: bool = setting(False, "Add the covariance of x, y, vx and vy to the tracks, as ten columns.")
    tracking: FusionSettings = section(FusionSettings)
    radar_reading: RadarReadSettings = section(RadarReadSettings)
    reading: ReadSettings = section(ReadSettings)
    counting: CountSettings = section(CountSettings)
    state: StateFiles = section(StateFiles)

    def check(self) -> None:
        if self.fps is not None and self.frame_times is not None:
            raise SettingsError("--fps and --frame-times are both given; choose one")
        _check_covariance(self)
        refuse_given(self, ["max_delay_s"], "is for measurements that come late, and files are put in order")
        if self.refine_calibration and self.state.resume:
            raise SettingsError("--resume keeps the saved calibration, so --refine-calibration cannot go with it")


class Picture3DSettings(Settings):
    """Pictures, of one sequence"""

    replay: Path | None = setting(None, "Write the tracks as seen from above: .mp4 or .gif.", writes=True)
    video: Path | None = setting(None, "The camera's video, or its folder of images.")
    overlay: Path | None = setting(
        None, "Write the video with 3D boxes drawn on it. It needs --video and --calib.", writes=True
    )
    draw_above: float = setting(0.5, "Draw only the tracks whose mean score is at least this.")

    def check(self) -> None:
        if (self.video is None) != (self.overlay is None):
            raise SettingsError("--video and --overlay go together")
        if not (self.replay or self.overlay):
            refuse_given(self, ["draw_above"], "is for --replay or --overlay")


class Track3DSettings(Settings):
    """Inputs and outputs"""

    output: Path | None = setting(
        None,
        "A folder for KITTI results, or .json for nuScenes. For one sequence also .txt or .csv.",
        alias="-o",
        writes=True,
    )
    image_size: tuple[int, int] | None = setting(
        None,
        "The camera's image, to which predicted boxes are clipped. Unset: the video's, or 1242x375.",
        parse=parse_size,
    )
    smooth: bool = setting(False, "Look ahead: link broken tracks, fill their gaps, smooth them, and fix their size.")
    reading: DriveSettings = section(DriveSettings)
    tracking: Box3DSettings = section(Box3DSettings)
    state: StateFiles = section(StateFiles)
    pictures: Picture3DSettings = section(Picture3DSettings)

    def check(self) -> None:
        if self.pictures.overlay and self.reading.calib is None:
            raise SettingsError("--overlay needs --calib")


class CountTracksSettings(Settings):
    """Inputs and outputs"""

    fps: float | None = setting(
        None, "Frames a second. Unset: from the tracks' times, or the video.", valid=FRAME_RATES
    )
    video: Path | None = setting(None, "The video, for its timing and size, --overlay and --snapshot.")
    overlay: Path | None = setting(None, "The video with the tracks and the running totals drawn on it.", writes=True)
    output: Path | None = setting(None, "The tracks again, with ground positions and speeds.", alias="-o", writes=True)
    units: Literal["px", "m"] | None = setting(
        None, "What the lines and zones are in. Unset: metres if the tracks have positions."
    )
    counting: CountSettings = section(CountSettings)
    view: ViewSettings = section(ViewSettings)
    reading: ReadSettings = section(ReadSettings)
    span: Span = section(Span)

    def check(self) -> None:
        if (self.overlay or self.view.snapshot) and self.video is None:
            raise SettingsError("--overlay and --snapshot need --video")


class TuneSettings(Settings):
    """Inputs and outputs"""

    apply_to: Literal["both", "detections"] | None = setting(
        None, "Whether the flags under `Reading boxes` describe the truth too. Unset: it asks if that matters."
    )
    output: Path = setting(REQUIRED, "The YAML file to write, for `track --config`.", alias="-o", writes=YAML)
    fps: float | None = setting(None, "Frames a second. Unset: from seqinfo.ini.", valid=FRAME_RATES)
    online: bool = setting(False, "Tune for `track --online` and `BoxTracker`, without look-ahead.")
    metric: Literal["HOTA", "IDF1", "MOTA"] = setting("HOTA", "The figure to raise.")
    trials: int = setting(80, "How many settings to try.", valid=(1, 100_000))
    seed: int = setting(0, "Of the search.", valid=(0, 2**31))
    tracking: BoxSettings = section(BoxSettings)
    reading: ReadSettings = section(ReadSettings)
