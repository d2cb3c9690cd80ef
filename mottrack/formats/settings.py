"""How to read a file of boxes, where the file itself does not say."""

from __future__ import annotations

from dataclasses import dataclass

from mottrack.limits import MAX_FRAME
from mottrack.settings import check_settings, parse_size, setting


@dataclass(frozen=True, kw_only=True)
class ReadSettings:
    """Reading boxes"""

    first_frame: int | None = setting(
        None, "The number that the file gives to the first frame, usually 0 or 1.", valid=(0, MAX_FRAME)
    )
    image_size: tuple[int, int] | None = setting(
        None, "Width and height of the image, such as 640x480, when there is no video.", parse=parse_size
    )

    def __post_init__(self) -> None:
        check_settings(self)
