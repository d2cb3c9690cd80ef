"""How to read a file of boxes, where the file itself does not say."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from mottrack.limits import MAX_FRAME
from mottrack.settings import (
    POSITIVE,
    Columns,
    Settings,
    parse_class_names,
    parse_names,
    parse_size,
    refuse_given,
    setting,
)


def _parse_columns(value: Columns) -> tuple[str, ...]:
    return parse_names([f"{role}={name}" for role, name in value.items()] if isinstance(value, Mapping) else value)


class ReadSettings(Settings):
    """Reading boxes"""

    format: Literal["mot", "kitti", "yolo", "yolo-seg", "yolo-obb", "yolo-pose"] | None = setting(
        None, "The layout of a file without a header. Unset: told from the content."
    )
    columns: tuple[str, ...] | None = setting(
        None,
        "What the columns hold: in order, as frame,x1,y1,x2,y2,score, or by name, as cx=X,cy=Y.",
        parse=_parse_columns,
    )
    first_frame: int | None = setting(
        None, "The number that the file gives to the first frame, usually 0 or 1.", valid=(0, 2**62)
    )
    stride: int | None = setting(
        None, "The detector's vid_stride: the file's nth frame is frame n * stride of the video.", valid=(1, MAX_FRAME)
    )
    image_size: tuple[int, int] | None = setting(
        None, "Width and height of the image, such as 640x480, when there is no video.", parse=parse_size
    )
    point_size: float | None = setting(
        None, "Side in px of the box put around points that have no size.", valid=POSITIVE
    )
    clip: str | None = setting(None, "Which video to take from a file or folder that holds several.")
    class_names: tuple[str, ...] | dict[int, str] | None = setting(
        None,
        "Names for the class numbers: a list, `coco`, a text file of names or a YOLO data.yaml.",
        parse=parse_class_names,
    )
    first_class: int | None = setting(
        None, "The number that the file gives to the first of --class-names, where it does not show that.", valid=(0, 1)
    )
    classes: tuple[str, ...] | None = setting(None, "Keep only these classes, by name or number.", parse=parse_names)
    min_score: float | None = setting(None, "Ignore boxes that score less.")

    def check(self) -> None:
        if self.class_names is None:
            refuse_given(self, ["first_class"], "goes with --class-names")
