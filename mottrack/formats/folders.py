"""Files in a folder, in the order that people number them."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from mottrack.errors import InputError

VIDEO_SUFFIXES = (
    ".mp4",
    ".mov",
    ".avi",
    ".mkv",
    ".m4v",
    ".webm",
    ".mpg",
    ".mpeg",
    ".mts",
    ".ts",
    ".wmv",
    ".m2ts",
    ".flv",
    ".asf",
    ".3gp",
    ".dav",
    ".h264",
    ".264",
    ".h265",
    ".265",
    ".hevc",
    ".mjpeg",
    ".mjpg",
)
BOX_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".npy", ".zip", ".xml")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def natural_key(name: str) -> list[str | int]:
    """Sorts frame_2 before frame_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,18})", name.lower()))]


def list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Hidden files are left out, such as the ._ twins that macOS leaves on a shared drive."""
    files = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and not path.name.startswith("."))
    return sorted(files, key=lambda path: natural_key(path.name))


def is_sequence(folder: Path) -> bool:
    """Whether it is laid out as a MOTChallenge sequence."""
    return (folder / "img1").is_dir() or (folder / "det").is_dir() or (folder / "seqinfo.ini").is_file()


def find_footage(folder: Path) -> Path | None:
    """The folder that holds its images or, for a sequence without any, its one video."""
    images = folder / "img1" if (folder / "img1").is_dir() else folder
    if list_files(images, IMAGE_SUFFIXES):
        return images
    videos = list_files(folder, VIDEO_SUFFIXES) if is_sequence(folder) else []
    return videos[0] if len(videos) == 1 else None


def find_detections(sequence: Path) -> Path | None:
    """The file in a sequence's det/, whatever it is called."""
    if not (folder := sequence / "det").is_dir():
        return None
    files = list_files(folder, BOX_SUFFIXES)
    files = [file for file in files if file.name.lower() == "det.txt"] or files
    if len(files) > 1:
        names = ", ".join(file.name for file in files[:5])
        raise InputError(folder, None, f"holds {names}; choose one with --detections")
    return files[0] if files else None


def is_footage(path: Path) -> bool:
    """Whether it is a video, or a folder that has images and no boxes."""
    if not path.is_dir():
        return path.suffix.lower() in VIDEO_SUFFIXES
    has_boxes = (path / "labels").is_dir() or (path / "det").is_dir() or list_files(path, (".txt", ".json"))
    return not has_boxes and find_footage(path) is not None
