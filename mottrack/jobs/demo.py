from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mottrack.settings import check_settings, setting


@dataclass(frozen=True, kw_only=True)
class DemoJob:
    """Make a short synthetic scene, track it, score it and draw the result. Nothing is downloaded."""

    scene: Literal["all", "video", "radar", "fusion", "3d"] = setting("all", "Which scene.", positional=True)
    output: Path = setting(Path("mottrack-demo"), "The folder to write in.", alias="-o", writes=True)

    def __post_init__(self) -> None:
        check_settings(self)
