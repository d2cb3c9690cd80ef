"""Image tracks on their video, with counts and mistakes, and the snapshot that helps to place lines."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mottrack.counting.counter import Counter
from mottrack.counting.counts import Event
from mottrack.counting.settings import ShapeSettings, ViewSettings
from mottrack.errors import InputError
from mottrack.picture import Picture
from mottrack.render.canvas import Canvas
from mottrack.render.counts import draw_caption, draw_grid
from mottrack.render.mistakes import draw_mistakes
from mottrack.report import Progress
from mottrack.results import FrameResult, TrackLog
from mottrack.run.annotator import Annotator, draw_shapes
from mottrack.run.live import LiveRecords
from mottrack.run.screen import Screen
from mottrack.run.sources.frames import Frame
from mottrack.settings import flatten

if TYPE_CHECKING:
    from mottrack.evaluation.mistakes import Mistakes
    from mottrack.formats.video.read import Video

_SWITCH_SHOWN_S = 0.7  # one frame is too short to see
_GROUND_POINT = (255, 112, 184)


def write_snapshot(path: Path, picture: Picture, where: ShapeSettings, view: ViewSettings) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(path.name, None, "the name of a snapshot must end in .png or .jpg")
    copy = Picture(picture.planes.copy(), picture.size, tags=picture.tags)
    canvas = Canvas(copy)
    draw_grid(canvas)
    for tag, shape in zip(draw_shapes(canvas, where.shapes), where.shapes, strict=True):
        draw_caption(canvas, tag, shape.name)
    for u, v, x, y in view.ground_point:
        canvas.dot(u, v, _GROUND_POINT, 9)
        canvas.label(f"{x:g}, {y:g} m", u + 5 * canvas.unit, v - 5 * canvas.unit, _GROUND_POINT)
    path.write_bytes(cv2.imencode(path.suffix, copy.to_bgr())[1].tobytes())


class LiveOverlay:
    """The sink that draws a live run. It must come after the records, whose rows and totals it shows."""

    def __init__(self, screen: Screen, records: LiveRecords, trail_s: float, steady_s: float) -> None:
        self._screen, self._records = screen, records
        self._annotator = Annotator(records.counter, trail_s=trail_s, steady_s=steady_s)

    def add(self, step: Frame, tracks: FrameResult) -> None:
        assert step.picture is not None
        self._annotator.paint(Canvas(step.picture), self._records.latest, step.time_s)
        self._screen.show(step.picture)


def annotated(
    video: Video,
    log: TrackLog,
    where: ShapeSettings,
    events: Sequence[Event],
    progress: Progress,
    *,
    part: range,
    trail_s: float = 2.0,
    steady_s: float = 0.0,
    mistakes: Mistakes | None = None,
) -> Iterator[Picture]:
    """A finished run on its video, with the totals as they stood in each frame."""
    counter = Counter(**flatten(where)) if where.shapes else None
    annotator = Annotator(counter, trail_s=trail_s, steady_s=steady_s)
    marks = None if mistakes is None else _Marks(log, mistakes)
    coming = deque(sorted(events, key=_shown_from))
    for frame, picture in progress(zip(part, video.pictures(part.start), strict=False), len(part), "Drawing"):
        while counter is not None and coming and _shown_from(coming[0]) <= frame:
            counter.totals.add([coming.popleft()])
        canvas, tracks = Canvas(picture), log.at(frame)
        annotator.paint(canvas, tracks, picture.time_s)
        if marks is not None:
            draw_mistakes(canvas, marks.at(frame, picture.time_s, tracks))
        picture.time_s -= float(video.times_s[part.start])
        yield picture


def _shown_from(event: Event) -> int:
    """A track that vanishes is still inside in its last frame."""
    return event.frame + 1 if event.kind == "vanish" else event.frame


class _Marks:
    def __init__(self, log: TrackLog, mistakes: Mistakes) -> None:
        self._false, self._switches = log.take(mistakes.false), log.take(mistakes.switched)
        self._missed_frames, self._missed = mistakes.missed_frames, mistakes.missed_boxes

    def at(self, frame: int, time_s: float, tracks: TrackLog) -> dict[str, np.ndarray]:
        false = self._false.at(frame).boxes
        assert false is not None and tracks.boxes is not None
        first = np.searchsorted(self._switches.times_s, time_s - _SWITCH_SHOWN_S)
        switched = self._switches.ids[first : np.searchsorted(self._switches.frames, frame + 1)]
        missed = self._missed[slice(*np.searchsorted(self._missed_frames, (frame, frame + 1)))]
        return {"missed": missed, "false": false, "switch": tracks.boxes[np.isin(tracks.ids, switched)]}
