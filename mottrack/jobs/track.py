from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mottrack.boxes.settings import BoxSettings
from mottrack.counting.settings import CountSettings
from mottrack.errors import SettingsError
from mottrack.formats.settings import ReadSettings
from mottrack.jobs.state import StateFiles
from mottrack.pixels.settings import PixelSettings
from mottrack.settings import FRAME_RATES, NOT_NEGATIVE, POSITIVE, check_settings, section, setting


@dataclass(frozen=True, kw_only=True)
class TrackJob:
    """Track boxes in a video, and draw the tracks on it.

    mottrack track video.mp4 --detections det.txt -o tracks.csv --overlay tracks.mp4
    """

    video: str | None = setting(
        None, "A video, a folder of images, a webcam's number or a stream's address.", positional=True
    )
    detections: Path | None = setting(None, "A detector's file or folder. - reads JSON Lines from standard input.")
    fps: float | None = setting(None, "Frames a second. Unset: from the video, or seqinfo.ini.", valid=FRAME_RATES)
    output: Path | None = setting(
        None,
        "The tracks: .txt (MOTChallenge), .csv, .jsonl or .zip (CVAT). - is JSON Lines on standard output.",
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
        None, "Write each frame's predictions, velocities and costs to this CSV file.", writes=True
    )
    duration_s: float | None = setting(None, "Stop a live source after this long.", valid=POSITIVE)
    reconnect_s: float = setting(300.0, "How long to keep trying when a live source drops.", valid=NOT_NEGATIVE)
    tracking: BoxSettings = section(BoxSettings)
    reading: ReadSettings = section(ReadSettings)
    pixels: PixelSettings = section(PixelSettings)
    counting: CountSettings = section(CountSettings)
    state: StateFiles = section(StateFiles)

    def __post_init__(self) -> None:
        check_settings(self)
        pixels = self.pixels
        if self.video is None:
            uses = {"--overlay": self.overlay, "--show": self.show, "--detector": pixels.detector}
            uses |= {"--colour": pixels.colour, "--camera-motion estimate": pixels.estimates_motion}
            for flag, used in (uses | {"--snapshot": self.counting.snapshot}).items():
                if used:
                    raise SettingsError(f"{flag} needs a video")
            if self.detections is None:
                raise SettingsError("give a video, --detections, or both")
        if self.detections is not None and (pixels.detector or pixels.save_detections):
            raise SettingsError("--detections leaves nothing for --detector or --save-detections to do; choose one")

    @property
    def is_stream(self) -> bool:
        """Whether the video is a camera or a network stream."""
        video = self.video or ""
        is_camera = (video.isdecimal() and not Path(video).exists()) or video.startswith("/dev/video")
        return is_camera or bool(re.match(r"(rtsps?|rtmps?|https?|udp|srt)://", video, re.IGNORECASE))

    @property
    def is_live(self) -> bool:
        return self.is_stream or (self.video is None and self.detections == Path("-"))
