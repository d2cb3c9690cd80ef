"""Settings for the work that needs the pictures."""

from __future__ import annotations

import os
from pathlib import Path

from mottrack.file_names import CSV
from mottrack.settings import Detector, PathName, Settings, setting


def _parse_detector(value: PathName | Detector) -> str | Detector:
    return value if callable(value) else os.fspath(value)


class PixelSettings(Settings):
    """Using the pictures"""

    detector: str | Detector | None = setting(
        None,
        "Without --detections: an object-detection model on Hugging Face or in a folder, such as "
        "facebook/detr-resnet-50. Unset: moving objects, for a fixed camera.",
        parse=_parse_detector,
    )
    detector_score: float = setting(0.3, "The least score that the model reports.", valid=(0, 1))
    device: str | None = setting(None, "Where the model runs, such as cpu or cuda:1. Unset: a GPU if there is one.")
    detect_every: int = setting(1, "Detect on every nth frame, and predict in between.", valid=(1, 10_000))
    save_detections: Path | None = setting(
        None, "Write the detector's boxes to this CSV file, for --detections.", writes=CSV
    )
    camera_motion: Path | None = setting(
        None,
        "`estimate` takes the camera's motion from the video. Or a file with a row k a11 a12 tx a21 a22 ty a frame.",
    )
    colour: bool = setting(False, "Let the boxes' colours decide contested matches and re-entries.")

    @property
    def uses_pictures(self) -> bool:
        """Apart from detecting."""
        return self.colour or self.estimates_motion

    @property
    def estimates_motion(self) -> bool:
        return self.camera_motion == Path("estimate")
