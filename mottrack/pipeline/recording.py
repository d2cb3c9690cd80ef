"""A recording's timing, and the checks that a file of boxes belongs to it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.box_rows import VideoFacts
from mottrack.formats.mot import SequenceInfo

if TYPE_CHECKING:
    from mottrack.formats.video import Video


@dataclass(frozen=True, eq=False)
class Timing:
    """known_frames, known_times_s: frames whose times are recorded. Beyond them, frames follow at `fps`."""

    fps: float
    frame_count: int
    known_frames: np.ndarray
    known_times_s: np.ndarray

    @staticmethod
    def choose(
        video: Video | None, fps: float | None, rows: Any, info: SequenceInfo | None, saved_fps: float | None = None
    ) -> Timing:
        """From the video, else from `fps`, the rows' times, seqinfo.ini or a saved state, in that order."""
        if video is not None:
            return Timing(video.fps, len(video), np.arange(len(video)), video.times_s)
        last = int(rows.frames.max(initial=-1))
        count = max(last + 1, rows.frame_count or 0, (info and info.frame_count) or 0)
        if fps is None and rows.times_s is not None and len(rows.frames):
            frames, first_rows = np.unique(rows.frames, return_index=True)
            times_s = rows.times_s[first_rows]
            if (back := np.flatnonzero(np.diff(times_s) < 0)).size:
                raise rows.error(int(first_rows[back[0] + 1]), "the time is before that of an earlier frame")
            if times_s[-1] > times_s[0]:
                return Timing((frames[-1] - frames[0]) / (times_s[-1] - times_s[0]), count, frames, times_s)
        fps = fps or (info and info.fps) or saved_fps or (None if last > 0 else 30.0)
        if fps is None:
            raise SettingsError("the frame rate is unknown; give --fps, or the video")
        return Timing(fps, count, np.zeros(1, int), np.zeros(1))

    def times_of(self, frames: np.ndarray | int) -> np.ndarray:
        inside = np.clip(frames, self.known_frames[0], self.known_frames[-1])
        return np.interp(inside, self.known_frames, self.known_times_s) + (frames - inside) / self.fps

    @property
    def end_s(self) -> float:
        """When the frame after the last would be."""
        return float(self.times_of(self.frame_count))


def facts_of(video: Video | None, fps: float | None, info: SequenceInfo | None = None) -> VideoFacts:
    if video is None:
        return VideoFacts(fps=fps, size=info.image_size if info else None)
    stems = tuple(file.stem for file in video.files) if video.path.is_dir() else ()
    return VideoFacts(name=video.path.stem, size=video.size, fps=video.fps, times_s=video.times_s, image_stems=stems)


def refuse_other_video(rows: Any, video: Video | None) -> None:
    """Refuse rows that lie before the first frame or after the last, or mostly outside the picture."""
    if not len(rows.frames):
        return
    first, last = int(rows.frames.min()), int(rows.frames.max())
    if first < 0 or (video is not None and last >= len(video)):
        base = rows.first_frame
        expected = (
            f"frames count from {base}" if video is None else f"{video.path.name} has {base} to {len(video) - 1 + base}"
        )
        fits = video is None or last - first < len(video)
        advice = f"if its first frame is {first + base}, give --first-frame {first + base}"
        advice = advice if fits else "it belongs to another video, which no --first-frame can mend"
        raise InputError(rows.path, None, f"has frames {first + base} to {last + base}, but {expected}; {advice}")
    if video is not None:
        outside = (rows.boxes[:, :2] >= video.size).any(axis=1) | (rows.boxes[:, 2:] <= 0).any(axis=1)
        if outside.mean() > 0.3:
            cause = "{:.0%} of its boxes lie outside the video's {}x{} px".format(outside.mean(), *video.size)
            raise InputError(rows.path, None, f"{cause}; they belong to another video, or another size")
