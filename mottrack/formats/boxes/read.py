"""Read image boxes from any supported layout, and say which reading was taken."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.boxes.bare_columns import read_array_table, read_bare
from mottrack.formats.boxes.cvat import read_cvat, read_cvat_zip
from mottrack.formats.boxes.cvat_xml import CVAT_XML_NAME, read_cvat_xml
from mottrack.formats.boxes.frame_files import choose_clip
from mottrack.formats.boxes.frame_numbers import refuse_forgotten_stride
from mottrack.formats.boxes.json_boxes import frame_entries, read_entries, read_json_boxes, read_json_folder
from mottrack.formats.boxes.memory import attach_embeddings, rows_in_memory, table_in_memory
from mottrack.formats.boxes.named_columns import name_columns, read_named, with_box_columns
from mottrack.formats.boxes.rows import BoxRows, VideoFacts, corners_seem_sizes, sizes_seem_corners
from mottrack.formats.boxes.yolo import read_yolo
from mottrack.formats.folders import find_detections, list_files
from mottrack.formats.inputs import STANDARD_STREAM, note_input
from mottrack.formats.rows import Role
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.delimited import read_table
from mottrack.formats.tables.filters import filtered
from mottrack.formats.tables.table import CellTable
from mottrack.formats.text import decode, parse_json, read_bytes, read_text
from mottrack.limits import MAX_COORDINATE, MAX_FRAME

_JSON_START = re.compile(rb"[\s\0\xef\xbb\xbf\xff\xfe]*[\[{][\s\0]*[-\[\]{}\"0-9]")
_XML_START = re.compile(rb"[\s\0\xef\xbb\xbf\xff\xfe]*<")
_NORMALISED = 1.5  # no coordinate of a normalised box, even one that reaches outside the image, is larger


def read_boxes(
    source: Any,
    role: Role,
    settings: ReadSettings | None = None,
    video: VideoFacts | None = None,
    embeddings: Any = None,
) -> BoxRows:
    """The rows of a file, a folder or data in memory, in pixels. Truth and tracks have ids. An empty file has no rows.

    Rows are left out only as the settings ask, or as `reading` says.
    """
    settings, video = settings or ReadSettings(), video or VideoFacts()
    if video.times_s is not None and settings.image_size not in (None, video.size):
        raise SettingsError("--image-size is not the video's {}x{} px; leave it out".format(*video.size or ()))
    if isinstance(source, Path):
        rows = _read_layout(source, role, settings, video)
    elif (table := table_in_memory(source, role, settings)) is not None:
        rows = _read_table(table, role, settings, video)
    else:
        rows = rows_in_memory(source, settings)
    if embeddings is not None:
        rows = attach_embeddings(rows, embeddings)
    if rows.clips is not None and len(rows):
        rows = rows.take(rows.clips == choose_clip(rows.path, set(rows.clips.tolist()), settings, video))
        rows = rows.using("clip")
    if rows.ids is not None and rows.layout != "mot" and (loose := rows.ids < 0).any():
        rows = rows.take(~loose).said(f"without {loose.sum()} boxes that have no id")
    if isinstance(source, Path):
        _check_geometry(rows, settings)
    rows = _in_pixels(_numbered(rows, settings, video), settings.image_size or video.size)
    _check_limits(rows)
    if role == "detections" and settings.classes is not None:
        rows = rows.replace(places=_places_in_frames(rows.frames))
    return filtered(rows, settings)


def _places_in_frames(frames: np.ndarray) -> np.ndarray:
    order = np.argsort(frames, kind="stable")
    places = np.empty(len(frames), np.int64)
    places[order] = np.arange(len(frames)) - np.searchsorted(frames[order], frames[order])
    return places


def read_frame_line(line: str, number: int, settings: ReadSettings) -> tuple[BoxRows, dict[str, Any]]:
    """One frame's detections from line `number` of a stream of JSON Lines, and the line's other fields."""
    place = Path("standard input")
    content = parse_json(place, line, number)
    try:
        entries = [entry | {"frame": 1} for entry in frame_entries(place, content)]
        rows = read_entries(place, entries, "detections", settings, VideoFacts(), "JSON Lines")
        rows = filtered(_in_pixels(rows, settings.image_size), settings, complete=False)
    except InputError as error:
        raise InputError(place, number, error.cause) from None
    return rows, content if isinstance(content, dict) else {}


def _read_layout(path: Path, role: Role, settings: ReadSettings, video: VideoFacts) -> BoxRows:
    if path.is_dir():
        return _read_folder(path, role, settings, video)
    note_input(path)
    data = sys.stdin.buffer.read() if path == STANDARD_STREAM else read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        if path.suffix.lower() in (".xlsx", ".ods", ".npz"):
            raise InputError(path, None, f"a {path.suffix} file cannot be read as boxes; save it as CSV or .npy")
        return read_cvat_zip(path, role)
    if _XML_START.match(data):
        return read_cvat_xml(path, data, role)
    if _JSON_START.match(data) or (path.suffix.lower() in (".json", ".jsonl") and data.strip()):
        return read_json_boxes(path, decode(path, data), role, settings, video)
    if path.name == "gt.txt" and (labels := path.with_name("labels.txt")).is_file():
        return read_cvat(path, data, read_text(labels), role)
    table = read_array_table(path) if data.startswith(b"\x93NUMPY") else read_table(path, data)
    return _read_table(table, role, settings, video)


def _read_table(table: CellTable, role: Role, settings: ReadSettings, video: VideoFacts) -> BoxRows:
    if settings.columns is None and (table.header is None or settings.format in ("mot", "kitti")):
        return read_bare(table, role, settings).using(*["format"] * (settings.format in ("mot", "kitti")))
    return read_named(name_columns(with_box_columns(table), settings.columns), role, settings, video)


def _read_folder(folder: Path, role: Role, settings: ReadSettings, video: VideoFacts) -> BoxRows:
    sequence_file = find_detections(folder) if role == "detections" else folder / "gt/gt.txt"
    if sequence_file is not None and sequence_file.is_file():
        return _read_layout(sequence_file, role, settings, video)
    if (folder / CVAT_XML_NAME).is_file():
        return _read_layout(folder / CVAT_XML_NAME, role, settings, video)
    folder = folder / "labels" if (folder / "labels").is_dir() else folder
    if list_files(folder, [".txt"]):
        return read_yolo(folder, role, settings, video)
    if list_files(folder, [".json"]):
        return read_json_folder(folder, role, settings, video)
    raise InputError(folder, None, "has no .txt or .json files, one for each frame")


def _check_geometry(rows: BoxRows, settings: ReadSettings) -> None:
    if sizes_seem_corners(rows.boxes) and settings.columns is None and settings.format is None:
        names = "frame,id,x1,y1,x2,y2,score" if rows.layout == "mot" else "x2=NAME,y2=NAME"
        cause = f"its widths and heights seem to be the far corners, x2 and y2; give --columns {names}"
        as_they_are = "--format mot" if rows.layout == "mot" else "--columns w=NAME,h=NAME"
        raise InputError(rows.path, None, f"{cause}, or else {as_they_are}")
    if corners_seem_sizes(rows.boxes):
        cause = "most of its boxes end before they begin; if x2 and y2 are sizes, give --columns w=NAME,h=NAME"
        raise InputError(rows.path, None, cause)


def _numbered(rows: BoxRows, settings: ReadSettings, video: VideoFacts) -> BoxRows:
    if settings.first_frame is not None:
        shift = rows.first_frame - settings.first_frame
        count = rows.frame_count and max(rows.frame_count + shift, 0)
        rows = rows.renumbered(lambda frames: frames + shift).replace(
            first_frame=settings.first_frame, frame_count=count
        )
    rows = rows.said(f"frames from {rows.first_frame}")
    if (stride := settings.stride) is not None:
        rows = rows.renumbered(lambda frames: (np.clip(frames, -MAX_FRAME, MAX_FRAME) + 1) * stride - 1)
        return rows.replace(stride=stride, frame_count=rows.frame_count and rows.frame_count * stride)
    if rows.layout in ("yolo", "frame-lists") and not video.image_stems:
        refuse_forgotten_stride(rows, video.frame_count or 0)
    return rows


def _are_normalised(boxes: np.ndarray) -> bool:
    finite = abs(boxes[np.isfinite(boxes)])
    return finite.size > 0 and bool(np.quantile(finite, 0.99) <= _NORMALISED)


def _in_pixels(rows: BoxRows, size: tuple[int, int] | None) -> BoxRows:
    if not len(rows) or rows.boxes[0].max() > _NORMALISED or not _are_normalised(rows.boxes):
        return rows
    if size is None and rows.layout == "memory":  # the caller gets tracks in the units that it gave
        return rows
    if size is None:
        raise InputError(rows.path, None, "has normalised coordinates; give the video, or --image-size such as 640x480")
    return rows.replace(boxes=rows.boxes * (size * 2)).said("normalised to {}x{}".format(*size))


def _check_limits(rows: BoxRows) -> None:
    if len(rows) and abs(rows.frames).max() >= MAX_FRAME:
        row = int(abs(rows.frames).argmax())
        number = rows.frames[row] + rows.first_frame
        raise rows.error(row, f"frame {number} is past the limit of {MAX_FRAME:,} frames; see --first-frame")
    if rows.layout == "memory":  # the tracker skips what is unusable, as it does in the caller's own loop
        return
    if len(rows) and not -MAX_COORDINATE < rows.boxes.min() <= rows.boxes.max() < MAX_COORDINATE:
        row = int(np.flatnonzero(~(abs(rows.boxes) < MAX_COORDINATE).all(axis=1))[0])
        raise rows.error(row, f"the box must be finite, and within the limit of {MAX_COORDINATE:g} px")
