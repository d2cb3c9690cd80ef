"""Detections that a caller holds: one frame's, or a whole recording's."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.errors import InputError, MottrackError, SettingsError
from mottrack.formats.boxes.named_columns import read_named
from mottrack.formats.boxes.rows import UNSCORED, BoxRows, VideoFacts
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.memory import as_floats, as_rows, named_table
from mottrack.formats.tables.table import CellTable, table_of_array
from mottrack.limits import MAX_FRAME

_EXPECTED = "expected (n, 4), (n, 5) or (n, 6): x1, y1, x2, y2[, score[, class]]"
_NOT_NUMBERS = f"detections are not rows of numbers of one length; {_EXPECTED}"
_PLACE = Path("detections")
BOX_WIDTHS = (4, 5, 6)


@dataclass(frozen=True, eq=False, repr=False)
class DetectionLog:
    """The detections of a whole recording. Item k is frame k's, from 0, as `BoxTracker.update` takes them.

    rows: in frame order. fps: None if neither the file nor a video gave one.
    """

    rows: BoxRows
    frame_count: int
    fps: float | None

    @cached_property
    def _found(self) -> np.ndarray:
        return self.rows.as_array({})[0]

    @property
    def class_names(self) -> Mapping[int, str]:
        return self.rows.class_names

    def __len__(self) -> int:
        return self.frame_count

    def __repr__(self) -> str:
        return f"DetectionLog({len(self.rows)} boxes, {len(self)} frames)"

    def __getitem__(self, frame: int) -> np.ndarray:
        frame = range(len(self))[frame]
        start, stop = np.searchsorted(self.rows.frames, (frame, frame + 1))
        return self._found[start:stop]

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))


def as_detections(detections: Any, known: Mapping[int, str]) -> tuple[np.ndarray, Mapping[int, str]]:
    """One frame's (n, 4 to 6) copy, and the class names that came with it. known: the names so far."""
    if isinstance(detections, list) and len(detections) == 1 and hasattr(detections[0], "orig_shape"):
        detections = detections[0]  # Ultralytics gives a list, even for one image
    if hasattr(detections, "orig_shape") and hasattr(detections, "names"):
        return _of_ultralytics(detections)
    if hasattr(detections, "xyxy"):
        return _of_fields(detections), _supervision_names(detections)
    if isinstance(detections, Mapping) and "boxes" in detections:  # torchvision and transformers
        return _joined(detections["boxes"], detections.get("scores"), detections.get("labels")), {}
    if (table := named_table(detections, "detections")) is not None:
        return _of_table(table).as_array(known)
    return as_rows(detections, "detections", BOX_WIDTHS, _EXPECTED), {}


def _of_ultralytics(results: Any) -> tuple[np.ndarray, Mapping[int, str]]:
    """A rotated box becomes the upright one around it."""
    boxes = results.obb if results.boxes is None else results.boxes
    if boxes is None:
        raise MottrackError("these Results have no boxes; use a model that detects, segments or finds poses")
    return _of_fields(boxes), results.names


def _of_fields(detections: Any) -> np.ndarray:
    names = ("confidence", "class_id") if hasattr(detections, "class_id") else ("conf", "cls")
    return _joined(detections.xyxy, *(getattr(detections, name, None) for name in names))


def _supervision_names(detections: Any) -> dict[int, str]:
    if getattr(detections, "class_id", None) is None or "class_name" not in getattr(detections, "data", ()):
        return {}
    return dict(zip(map(int, detections.class_id), map(str, detections.data["class_name"]), strict=True))


def _joined(boxes: Any, scores: Any = None, classes: Any = None) -> np.ndarray:
    corners = as_rows(boxes, "boxes", (4,), "expected (n, 4): x1, y1, x2, y2")
    found = six_columns(corners)
    for column, values in ((4, scores), (5, classes)):
        if values is not None:
            numbers = as_floats(values, _NOT_NUMBERS).ravel()
            if len(numbers) != len(found):
                raise MottrackError(f"there are {len(found)} boxes, but {len(numbers)} scores or classes")
            found[:, column] = numbers
    return found


def _of_table(table: CellTable) -> BoxRows:
    """One frame's table needs no column of frames."""
    numbers = np.column_stack([table.numbers, np.ones(len(table))])
    header = ["" if key == "frame" else name for key, name in zip(table.names, table.header or (), strict=True)]
    framed = dataclasses.replace(table, header=[*header, "frame"], numbers=numbers)
    return read_named(framed, "detections", ReadSettings(), VideoFacts())


def six_columns(detections: np.ndarray) -> np.ndarray:
    padded = np.full((len(detections), 6), UNSCORED)
    padded[:, : detections.shape[1]] = detections
    return padded


def table_in_memory(source: Any, role: str, settings: ReadSettings) -> CellTable | None:
    """A whole recording as a table, if its columns have names or the settings say what they hold."""
    table = named_table(source, role)
    if table is None and getattr(source, "ndim", None) == 2 and (settings.columns or settings.format):
        table = table_of_array(Path(role), as_floats(source, _NOT_NUMBERS))
    return table


def rows_in_memory(source: Any, settings: ReadSettings) -> BoxRows:
    """From one array of frame and box, or an item for each frame. A row that is not finite stays, to be skipped."""
    if settings.columns or settings.format or settings.point_size or settings.clip:
        raise SettingsError("columns, format, point_size and clip describe a table, and these detections are not one")
    if isinstance(source, DetectionLog):
        if settings.first_frame is not None or settings.stride is not None:
            raise SettingsError("first_frame and stride describe a file; give them to read_detections")
        return source.rows.replace(frame_count=len(source), layout="memory", clips=None, places=None)
    if getattr(source, "ndim", None) == 2:
        return _of_array(as_floats(source, _NOT_NUMBERS))
    if not isinstance(source, Iterable) or hasattr(source, "xyxy"):
        raise MottrackError(
            f"detections are a {type(source).__name__}; give a path, a table, or an item for each frame"
        )
    names: dict[int, str] = {}
    parts: list[np.ndarray] = []
    firsts = set()
    for frame in source:
        if "frame" in getattr(frame, "columns", ()) and len(frame):
            firsts.add(np.asarray(frame["frame"])[0] - len(parts))
        if len(firsts) > 1:
            raise MottrackError("the tables' `frame` column skips frames; give them as one table, as by pandas.concat")
        found, new_names = as_detections(frame, names)
        parts.append(six_columns(found))
        names.update(new_names)
    frames = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    rows = _rows(frames, np.concatenate([np.empty((0, 6)), *parts]))
    first_frame = 1 if settings.first_frame is None else settings.first_frame  # a list has no numbers of its own
    return rows.replace(frame_count=len(parts), class_names=names, first_frame=first_frame)


def _of_array(array: np.ndarray) -> BoxRows:
    if not 5 <= array.shape[1] <= 7 or (array[:, 0] % 1 > 0).any() or (abs(array[:, 0]) >= MAX_FRAME).any():
        raise MottrackError(
            f"detections have the shape {array.shape}; expected rows of frame, x1, y1, x2, y2[, score[, class]]"
        )
    has_frame = ~np.isnan(array[:, 0])
    if not has_frame.any():
        return _rows(np.empty(0, np.int64), np.empty((0, 6)))
    numbers = np.where(has_frame, array[:, 0], array[has_frame, 0].max()).astype(np.int64)
    array[~has_frame] = np.nan
    first_frame = 0 if (numbers == 0).any() else 1
    return _rows(numbers - first_frame, six_columns(array[:, 1:])).replace(first_frame=first_frame)


def _rows(frames: np.ndarray, found: np.ndarray) -> BoxRows:
    return BoxRows(
        path=_PLACE,
        reading="an array",
        error=lambda row, cause: InputError(_PLACE, None, f"row {row}: {cause}"),
        frames=frames,
        boxes=found[:, :4],
        scores=found[:, 4],
        classes=np.nan_to_num(found[:, 5], nan=-1).astype(np.int64),
    )


def attach_embeddings(rows: BoxRows, embeddings: Any) -> BoxRows:
    """embeddings: one array with a row for each detection in the order given, or an array for each frame."""
    complaint = "embeddings are not rows of numbers of one length"
    if isinstance(embeddings, Sequence) and any(np.ndim(item) == 2 for item in embeddings):
        counts = np.bincount(rows.frames.clip(0), minlength=len(embeddings))
        if counts.tolist() != [len(item) for item in embeddings]:
            raise MottrackError("the embeddings must have an array for each frame, with a row for each of its boxes")
        parts = [as_floats(item, complaint) for item in embeddings if len(item)]
        if len({part.shape[1:] for part in parts}) > 1:
            raise MottrackError(complaint)
        embeddings = np.concatenate(parts)[np.argsort(np.argsort(rows.frames, kind="stable"))] if parts else []
    vectors = as_floats(embeddings, complaint)
    if len(rows) and (vectors.ndim != 2 or len(vectors) != len(rows)):
        raise MottrackError(f"embeddings have the shape {vectors.shape}; expected ({len(rows)}, d), a row a detection")
    return rows.replace(embeddings=vectors.astype(np.float32)) if len(rows) else rows
