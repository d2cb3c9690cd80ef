"""The video behind a file of boxes, as far as it is known, and the checks that the boxes belong to it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.boxes.read import read_boxes
from mottrack.formats.boxes.rows import BoxRows, VideoFacts
from mottrack.formats.rows import Role, Rows
from mottrack.formats.sequences import find_sequence_info
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.filters import refuse_unused
from mottrack.formats.timing import Timing
from mottrack.report import Report

if TYPE_CHECKING:
    from mottrack.formats.video.read import Video

_MOST_OUTSIDE = 0.3  # of the boxes; a few may lie beyond the picture, but not this many
_ANY_FPS = 30.0  # for a single frame, whose time is 0 at every rate


class Footage:
    """video, fps, size: as the user gave them. boxes: their file, beside which a seqinfo.ini may lie."""

    def __init__(self, video: Path | None, fps: float | None, size: tuple[int, int] | None, boxes: Any = None) -> None:
        self.video: Video | None = None
        self.fps = fps
        self.info = find_sequence_info(boxes) if isinstance(boxes, Path) else None
        self.facts = VideoFacts(fps=fps, size=size or (self.info.image_size if self.info else None))
        if video is not None:
            self._open(video)

    def _open(self, path: Path) -> None:
        from mottrack.formats.video.read import open_video  # brings in PyAV

        self.video = video = open_video(path, self.fps)
        stems = tuple(file.stem for file in video.images)
        self.facts = VideoFacts(
            name=path.stem, size=video.size, fps=video.fps, times_s=video.times_s, image_stems=stems
        )

    @property
    def size(self) -> tuple[int, int] | None:
        return self.facts.size

    def read(
        self, source: Any, role: Role, reading: ReadSettings, embeddings: Any = None, shares_flags: bool = False
    ) -> BoxRows:
        """shares_flags: `reading` describes another file too, so not all of it need apply to this one."""
        rows = read_boxes(source, role, reading, self.facts, embeddings)
        if isinstance(source, Path) and not shares_flags:
            refuse_unused(reading, [rows])
        self.check(rows)
        return rows

    def check(self, rows: Rows) -> None:
        """Refuse rows that lie before the first frame or after the last, or mostly outside the picture."""
        if not len(rows):
            return
        video, base = self.video, rows.first_frame
        first, last = int(rows.frames.min()), int(rows.frames.max())
        if first < 0 or (video is not None and last >= len(video) and not video.cut_off):
            expected = f"frames count from {base}"
            advice = f"if its first frame is {first + base}, give --first-frame {first + base}"
            if video is not None:
                expected = f"{video.path.name} has {base} to {len(video) - 1 + base}"
                if last - first >= len(video):
                    advice = "it belongs to another video, or this one is cut off, which no --first-frame can mend"
            raise InputError(rows.path, None, f"has frames {first + base} to {last + base}, but {expected}; {advice}")
        if video is not None:
            outside = (rows.shapes[:, :2] >= video.size).any(axis=1) | (rows.shapes[:, 2:] <= 0).any(axis=1)
            if outside.mean() > _MOST_OUTSIDE:
                cause = "{:.0%} of its boxes lie outside the video's {}x{} px".format(outside.mean(), *video.size)
                raise InputError(rows.path, None, f"{cause}; they belong to another video, or another size")

    def tell(self, report: Report, frames: range | None = None) -> None:
        """Call it last in a job's `Outputs`: it reports the video's faults, and whether the results are partial."""
        if self.video is not None:
            self.video.tell(report, frames)

    def frame_count(self, rows: Rows) -> int:
        if self.video is not None:
            return len(self.video)
        stated = self.info.frame_count if self.info else None
        return max(int(rows.frames.max(initial=-1)) + 1, rows.frame_count or 0, stated or 0)

    def times_of_rows(self, rows: Rows) -> np.ndarray:
        if rows.times_s is not None and self.video is None and self.fps is None and len(np.unique(rows.frames)) == 1:
            return rows.times_s  # one frame gives no rate, but it has its time
        return self.timing(rows).times_of(rows.frames)

    def timing(self, rows: Rows | None, saved_fps: float | None = None) -> Timing:
        """From the video, else from the given rate, the rows' times, seqinfo.ini or a saved state, in that order."""
        video, info = self.video, self.info
        if video is not None:
            return Timing(video.fps, len(video), np.arange(len(video)), video.times_s)
        assert rows is not None
        count = self.frame_count(rows)
        if self.fps is None and rows.times_s is not None and len(rows):
            frames, first_rows = np.unique(rows.frames, return_index=True)
            times_s = rows.times_s[first_rows]
            if (back := np.flatnonzero(np.diff(times_s) < 0)).size:
                raise rows.error(int(first_rows[back[0] + 1]), "the time is before that of an earlier frame")
            if times_s[-1] > times_s[0]:
                return Timing((frames[-1] - frames[0]) / (times_s[-1] - times_s[0]), count, frames, times_s)
        fps = self.fps or (info and info.fps) or saved_fps
        if not fps and rows.frames.max(initial=0) > 0:
            raise SettingsError("the frame rate is unknown; give --fps, or the video")
        return Timing.steady(fps or _ANY_FPS, count)
