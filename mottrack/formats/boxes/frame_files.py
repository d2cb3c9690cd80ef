"""Folders with one file for each frame, and files that hold several videos."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes.frame_numbers import place_among_images, split_name
from mottrack.formats.boxes.rows import VideoFacts
from mottrack.formats.settings import ReadSettings


def choose_clip(path: Path, clips: Collection[str], settings: ReadSettings, video: VideoFacts) -> str:
    """The one video among `clips` that the user means."""
    if settings.clip is None and len(clips) == 1:
        return next(iter(clips))
    wanted = (video.name if settings.clip is None else settings.clip).lower()
    for clip in clips:
        if wanted in (clip.lower(), Path(clip).stem.lower()):
            return clip
    listed = ", ".join(sorted(clips)[:8]) + (", ..." if len(clips) > 8 else "")
    raise InputError(path, None, f"holds the videos {listed}; choose one with --clip")


def number_files(
    folder: Path, files: list[Path], settings: ReadSettings, video: VideoFacts
) -> tuple[list[Path], np.ndarray, int]:
    """One video's files, the frame number of each, and the number of the first frame."""
    if (places := place_among_images([file.stem for file in files], video)) is not None:
        return files, places, 1
    parts = {file: split_name(file.stem) for file in files}
    for file, part in parts.items():
        if part is None or [other.stem for other in files[:2]] == ["image0"]:
            raise InputError(file, None, "has no frame number in its name; expected names such as video_12.txt")
    clip = choose_clip(folder, {part[0] for part in parts.values() if part}, settings, video)
    numbers = {file: part[1] for file, part in parts.items() if part and part[0] == clip}
    if len(set(numbers.values())) < len(numbers):
        raise InputError(folder, None, "has two files for one frame")
    return list(numbers), np.array(list(numbers.values()), np.int64), min(*numbers.values(), 1)
