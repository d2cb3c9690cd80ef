"""Files in a folder, in the order that people number them."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".m4v", ".webm", ".mpg", ".mpeg", ".mts", ".ts", ".wmv")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def natural_key(name: str) -> list[str | int]:
    """Sorts frame_2 before frame_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,18})", name.lower()))]


def list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Hidden files are left out, such as the ._ twins that macOS leaves on a shared drive."""
    files = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and not path.name.startswith("."))
    return sorted(files, key=lambda path: natural_key(path.name))


def is_footage(path: Path) -> bool:
    """Whether it is a video, or a folder that has images and no boxes."""
    if not path.is_dir():
        return path.suffix.lower() in VIDEO_SUFFIXES
    has_boxes = (path / "labels").is_dir() or (path / "det").is_dir() or list_files(path, (".txt", ".json"))
    return not has_boxes and ((path / "img1").is_dir() or bool(list_files(path, IMAGE_SUFFIXES)))
