"""`Annotator`: tracks, lines and zones with their running totals, drawn on a frame."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mottrack.counting.counter import Counter
from mottrack.counting.settings import Shape
from mottrack.errors import MottrackError, SettingsError
from mottrack.formats.tables.classes import names_by_number
from mottrack.render.canvas import Canvas
from mottrack.render.counts import Tag, draw_caption, draw_line, draw_zone
from mottrack.render.overlay import Overlay
from mottrack.results import FrameResult, TrackLog
from mottrack.settings import ClassNames


class Annotator:
    """Draws what `mottrack track --overlay` does. It remembers the trails, so give it the frames in order.

    counter: whose lines, zones and totals to draw. trail_s: the length of the trails.
    steady_s: how long a predicted track is still drawn as seen, where the detector skips frames.
    class_names: for the labels, if the tracker has none.
    """

    def __init__(
        self,
        counter: Counter | None = None,
        *,
        trail_s: float = 2.0,
        steady_s: float = 0.0,
        class_names: ClassNames | None = None,
    ) -> None:
        if not (counter is None or isinstance(counter, Counter)):
            raise SettingsError(f"counter is a {type(counter).__name__}; it must be a mottrack.Counter")
        if not trail_s >= 0:
            raise SettingsError(f"trail_s is {trail_s}; it must be at least 0")
        self._counter, self._names = counter, names_by_number(class_names)
        self._overlay = Overlay(trail_s, steady_s)
        self._time_s = 0.0

    def draw(self, frame: np.ndarray, tracks: FrameResult | TrackLog) -> np.ndarray:
        """Draw on a BGR image in place, and return it. tracks: a tracker's result for it, or `log.at(frame)`."""
        if not (isinstance(frame, np.ndarray) and frame.dtype == np.uint8 and frame.shape[2:] == (3,)):
            raise MottrackError("the frame must be a BGR image: a uint8 array of the shape (height, width, 3)")
        if not frame.flags.writeable:
            raise MottrackError("the frame is read-only, and is drawn on in place; give a copy")
        log = tracks.to_log() if isinstance(tracks, FrameResult) else tracks
        if getattr(log, "boxes", None) is None or len(np.unique(log.frames)) > 1:
            raise MottrackError("an Annotator draws one frame's tracks, which must have image boxes")
        self._time_s = tracks.time_s if isinstance(tracks, FrameResult) else log.times_s.max(initial=self._time_s)
        self.paint(Canvas(frame), log.replace(class_names={**log.class_names, **self._names}), self._time_s)
        return frame

    def paint(self, canvas: Canvas, tracks: TrackLog, time_s: float) -> None:
        counter = self._counter
        shapes = counter.totals.shapes if counter is not None and counter.units != "m" else []
        tags = draw_shapes(canvas, shapes)
        labels = tracks.labels().tolist()
        if "speed_mps" in tracks.extras:
            pairs = zip(labels, tracks.extras["speed_mps"], strict=True)
            labels = [f"{label} {speed:.1f} m/s".strip() if speed >= 0 else label for label, speed in pairs]
        self._overlay.draw(canvas, tracks, time_s, labels)
        if counter is not None:
            for tag, shape, caption in zip(tags, shapes, counter.totals.captions(), strict=False):
                draw_caption(canvas, tag, f"{shape.name}: {caption}")


def draw_shapes(canvas: Canvas, shapes: Sequence[Shape]) -> list[Tag]:
    """shapes: lines and then zones, which lie under the lines. Returns where each one's caption goes."""
    outlines = [np.reshape(shape.coordinates, (-1, 2)) for shape in shapes]
    zones = [draw_zone(canvas, corners) for corners in outlines if len(corners) > 2]
    return [draw_line(canvas, ends) for ends in outlines if len(ends) == 2] + zones
