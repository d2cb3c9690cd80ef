"""Everything that is drawn on a video: tracks, lines and zones with their totals, and mistakes."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mottrack.counting.settings import CountSettings
from mottrack.counting.tally import Tally
from mottrack.errors import InputError
from mottrack.formats.video import Video
from mottrack.formats.video_writer import VideoWriter
from mottrack.picture import Picture
from mottrack.pipeline.report import Progress
from mottrack.render.canvas import Canvas
from mottrack.render.counts import Tag, draw_caption, draw_grid, draw_line, draw_zone
from mottrack.render.mistakes import draw_mistakes
from mottrack.render.overlay import Overlay
from mottrack.render.window import Window
from mottrack.results import TrackLog

if TYPE_CHECKING:
    from mottrack.counting.counter import Event
    from mottrack.evaluation.mistakes import Mistakes

_SWITCH_SHOWN_S = 0.7  # one frame is too short to see


class Painter:
    def __init__(self, counting: CountSettings, trail_s: float, steady_s: float = 0.0) -> None:
        self._overlay, self._counting, self._tally = Overlay(trail_s, steady_s), counting, Tally(counting)

    def paint(self, picture: Picture, tracks: TrackLog, events: Iterable[Event]) -> Canvas:
        """tracks, events: of this frame."""
        canvas, tally = Canvas(picture), self._tally
        tally.add(events)
        captions = [
            f"{sums['forward']} forward, {sums['backward']} back"
            if index < len(self._counting.line)
            else f"{tally.occupancy(index)} inside, {sums['visits']} in all"
            for index, sums in enumerate(tally.overall)
        ]
        tags = _draw_shapes(canvas, self._counting)
        labels = None
        if "speed_mps" in tracks.extras:
            pairs = zip(tracks.labels(), tracks.extras["speed_mps"], strict=True)
            labels = [f"{label} {speed:.1f} m/s".strip() if speed >= 0 else label for label, speed in pairs]
        self._overlay.draw(canvas, tracks, picture.time_s, labels)
        for tag, shape, caption in zip(tags, tally.shapes, captions, strict=True):
            draw_caption(canvas, tag, f"{shape.name}: {caption}")
        return canvas


def _draw_shapes(canvas: Canvas, counting: CountSettings) -> list[Tag]:
    zones = [draw_zone(canvas, np.reshape(zone.coordinates, (-1, 2))) for zone in counting.zone]
    return [draw_line(canvas, np.reshape(line.coordinates, (2, 2))) for line in counting.line] + zones


def write_snapshot(path: Path, picture: Picture, counting: CountSettings) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(path.name, None, "the name of a snapshot must end in .png or .jpg")
    copy = Picture(picture.planes.copy(), picture.size, tags=picture.tags)
    canvas = Canvas(copy)
    draw_grid(canvas)
    for tag, shape in zip(_draw_shapes(canvas, counting), counting.shapes, strict=True):
        draw_caption(canvas, tag, shape.name)
    for u, v, x, y in counting.ground_point:
        canvas.dot(u, v, (255, 112, 184), 9)
        canvas.label(f"{x:g}, {y:g} m", u + 5 * canvas.unit, v - 5 * canvas.unit, (255, 112, 184))
    path.write_bytes(cv2.imencode(path.suffix, copy.to_bgr())[1].tobytes())


def paint_video(
    video: Video,
    log: TrackLog,
    painter: Painter,
    progress: Progress,
    *,
    path: Path | None,
    window: Window | None = None,
    events: Sequence[Event] = (),
    mistakes: Mistakes | None = None,
) -> None:
    """Draw a finished run on its video, into the file at `path` and the window."""
    coming = deque(sorted(events, key=lambda event: event.frame + (event.kind == "vanish")))
    marks = None if mistakes is None else _Marks(log, mistakes)
    with ExitStack() as stack:
        writer = path and stack.enter_context(VideoWriter(path, video.fps, pixel_aspect=video.pixel_aspect))
        if window is not None:
            stack.callback(window.close)
        for frame, picture in enumerate(progress(video.pictures(), len(video), "Drawing")):
            due = []
            while coming and coming[0].frame + (coming[0].kind == "vanish") <= frame:
                due.append(coming.popleft())
            tracks = log.at(frame)
            canvas = painter.paint(picture, tracks, due)
            if marks is not None:
                draw_mistakes(canvas, marks.at(frame, picture.time_s, tracks))
            if window is not None:
                window.show(picture)
            if writer:
                writer.write(picture)
            elif window is None or not window.is_open:
                break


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
