"""What to score, and by whose rules."""

from __future__ import annotations

from typing import Literal

from mottrack.formats.settings import ReadSettings
from mottrack.limits import MAX_COORDINATE
from mottrack.settings import Settings, parse_names, section, setting

Rules = Literal["auto", "MOT15", "MOT16", "MOT17", "MOT20", "plain"]
DEFAULT_DISTANCE_M = 2.0


class ScoreSettings(Settings):
    """Scoring"""

    official: bool = setting(
        False, "Match as TrackEval does, for figures to publish. It is faster too. The default matches with motmetrics."
    )
    rules: Rules = setting("auto", "Which rows of the truth count. auto goes by its layout and the sequence's name.")
    iou: float = setting(0.5, "The least overlap of a match, for all figures but HOTA.", valid=(1e-6, 1))
    max_distance_m: float | None = setting(
        None,
        f"Score positions, not boxes, and match within this distance. Positions default to {DEFAULT_DISTANCE_M:g} m.",
        valid=(1e-6, MAX_COORDINATE),
    )
    ignore_classes: bool = setting(False, "Let a track match an object of any class.")
    amota: bool = setting(False, "Also sweep the track score over 40 recall points: sAMOTA, AMOTA and AMOTP.")


class EvalSettings(Settings):
    """Reading two files"""

    scoring: ScoreSettings = section(ScoreSettings)
    reading: ReadSettings = section(ReadSettings)
    apply_to: Literal["both", "truth", "tracks"] = setting(
        "both", "Which side the flags under `Reading boxes` are for, where the two differ in layout or numbering."
    )

    def reading_of(self, role: str) -> ReadSettings:
        return self.reading if self.apply_to in ("both", role) else ReadSettings(image_size=self.reading.image_size)


class AmotaSettings(Settings):
    """Scoring"""

    classes: tuple[tuple[str, ...], ...] = setting(
        (),
        "A class to score, such as Car; repeat it for more. Unset: the benchmark's classes that the tracks have.",
        parse=parse_names,
        repeat=True,
        alias="--class",
    )
    overlap: Literal["3d", "2d"] = setting("3d", "KITTI: match by the overlap of the 3D boxes or of the image boxes.")
    iou: float = setting(0.25, "KITTI: the least overlap of a match.", valid=(1e-6, 1))
    as_published: bool = setting(
        False, "KITTI: repeat the rounding drift of AB3DMOT's script, to compare with published tables."
    )
