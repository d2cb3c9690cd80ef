from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mottrack.boxes.settings import BoxSettings
from mottrack.errors import SettingsError
from mottrack.formats.settings import ReadSettings
from mottrack.settings import FRAME_RATES, REQUIRED, check_settings, section, setting


@dataclass(frozen=True, kw_only=True)
class TuneJob:
    """Search the box tracker's settings on your own truth. Settings that you give stay fixed.

    mottrack tune --detections det.txt --truth gt.txt --fps 30 -o settings.yaml
    """

    detections: tuple[Path, ...] = setting(
        REQUIRED, "A file, or a folder of sequences. It can be repeated.", repeat=True
    )
    truth: tuple[Path, ...] = setting(REQUIRED, "The truth for each --detections, in the same order.", repeat=True)
    apply_to: Literal["both", "detections"] | None = setting(
        None, "Whether the flags under `Reading boxes` describe the truth too. Unset: it asks if that matters."
    )
    output: Path = setting(REQUIRED, "The YAML file to write, for `track --config`.", alias="-o", writes=True)
    fps: float | None = setting(None, "Frames a second. Unset: from seqinfo.ini.", valid=FRAME_RATES)
    online: bool = setting(False, "Tune for `track --online` and `BoxTracker`, without look-ahead.")
    metric: Literal["HOTA", "IDF1", "MOTA"] = setting("HOTA", "The figure to raise.")
    trials: int = setting(80, "How many settings to try.", valid=(1, 100_000))
    seed: int = setting(0, "Of the search.", valid=(0, 2**31))
    tracking: BoxSettings = section(BoxSettings)
    reading: ReadSettings = section(ReadSettings)

    def __post_init__(self) -> None:
        check_settings(self)
        if len(self.detections) != len(self.truth):
            raise SettingsError("give one --truth for each --detections")
