"""CVAT's own XML, "CVAT for video 1.1" and "CVAT for images 1.1". Its frames and its ids count from 0."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.rows import Role
from mottrack.formats.text import parse_xml
from mottrack.limits import MAX_FRAME
from mottrack.results import TrackLog

CVAT_XML_NAME = "annotations.xml"
_SIDES = ("xtl", "ytl", "xbr", "ybr")
_OUTLINES = ("box", "polygon")
_MOST_FILLED = 10_000_000  # boxes between key frames


class _Shape(NamedTuple):
    frame: int
    id: int
    label: str
    box: np.ndarray
    is_occluded: bool


def read_cvat_xml(path: Path, data: bytes, role: Role) -> BoxRows:
    root = parse_xml(path, data)
    if root.tag != "annotations":
        raise InputError(path, None, f"is XML with <{root.tag:.40}>, and only CVAT's <annotations> can be read")
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise InputError(path, None, "holds several tasks of a CVAT project; export one task at a time")
    try:
        shapes = [*_track_shapes(root), *_image_shapes(root)]
    except (KeyError, ValueError, OverflowError) as error:
        cause = f"lacks the attribute {error}" if isinstance(error, KeyError) else f"has a bad value: {error}"
        raise InputError(path, None, f"a shape {cause}"[:200]) from None
    if role != "detections" and shapes and max(shape.id for shape in shapes) < 0:
        raise InputError(path, None, f'has no tracks, which {role} must have; export it as "CVAT for video"')
    labels, classes = np.unique([shape.label for shape in shapes], return_inverse=True)
    others = sum(shape.tag not in _OUTLINES for shape in [*root.iterfind("track/*"), *root.iterfind("image/*")])
    return BoxRows(
        path=path,
        layout="cvat",
        reading="CVAT's XML" + (f", without {others} shapes that are no boxes" if others else ""),
        error=lambda row, cause: InputError(path, None, f"frame {shapes[row].frame}: {cause}"),
        frames=np.array([shape.frame for shape in shapes], np.int64),
        first_frame=0,
        ids=None if role == "detections" else np.array([shape.id for shape in shapes], np.int64),
        boxes=np.reshape([shape.box for shape in shapes], (-1, 4)),
        classes=classes,
        class_names=dict(enumerate(labels.tolist())),
        observed=np.array([not shape.is_occluded for shape in shapes], bool) if role == "tracks" else None,
    )


def _count(text: str) -> int:
    if not 0 <= int(text) < MAX_FRAME:
        raise ValueError(f"{text} is not from 0 to {MAX_FRAME:,}")
    return int(text)


def _track_shapes(root: Element) -> Iterator[_Shape]:
    """A track moves evenly from one shape to the next, unless the first is marked as outside."""
    is_sampled = any("step" in (element.text or "") for element in root.iter("frame_filter"))
    filled = 0
    for track in root.iterfind("track"):
        track_id, label = _count(track.attrib["id"]) + 1, track.attrib["label"]
        keys = {_count(shape.attrib["frame"]): shape for shape in track if shape.tag in _OUTLINES}
        frames = sorted(keys)
        for frame, following in pairwise([*frames, *frames[-1:]]):
            if keys[frame].get("outside") == "1":
                continue
            shape = _Shape(frame, track_id, label, _bounds(keys[frame]), keys[frame].get("occluded") == "1")
            yield shape
            if following > frame + 1 and not is_sampled:
                if (filled := filled + following - frame) > _MOST_FILLED:
                    raise ValueError(f"more than {_MOST_FILLED:,} boxes lie between key frames")
                boxes = np.linspace(shape.box, _bounds(keys[following]), following - frame + 1)[1:-1]
                yield from (shape._replace(frame=between, box=box) for between, box in enumerate(boxes, frame + 1))


def _image_shapes(root: Element) -> Iterator[_Shape]:
    for image in root.iterfind("image"):
        for shape in (shape for shape in image if shape.tag in _OUTLINES):
            track = shape.get("track_id") or shape.findtext("attribute[@name='track_id']")
            track_id, is_occluded = _count(track) + 1 if track else -1, shape.get("occluded") == "1"
            yield _Shape(_count(image.attrib["id"]), track_id, shape.attrib["label"], _bounds(shape), is_occluded)


def _bounds(shape: Element) -> np.ndarray:
    """The upright box around a polygon, or around a box that is turned about its centre."""
    if shape.tag == "polygon":
        points = np.array([point.split(",") for point in shape.attrib["points"].split(";")], float).reshape(-1, 2)
        return np.r_[points.min(axis=0), points.max(axis=0)]
    box = np.array([float(shape.attrib[side]) for side in _SIDES])
    if angle := math.radians(float(shape.get("rotation", 0))):
        centre, half = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2
        reach = abs(math.cos(angle)) * half + abs(math.sin(angle)) * half[::-1]
        return np.r_[centre - reach, centre + reach]
    return box


def write_cvat_xml(path: Path, log: TrackLog, frame_count: int | None) -> None:
    """Rows that no detection backs are marked as occluded."""
    assert log.boxes is not None
    frame_count = frame_count or int(log.frames.max(initial=-1)) + 1
    order, labels = np.lexsort((log.frames, log.ids)), cvat_labels(log)
    tracks = np.split(order, np.flatnonzero(np.diff(log.ids[order])) + 1) if len(log) else []
    names = "".join(f"<label><name>{escape(label)}</name></label>" for label in sorted(set(labels)))
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        task = f"<size>{frame_count}</size><mode>interpolation</mode><labels>{names}</labels>"
        file.write(f"  <meta><task>{task}</task></meta>\n")
        for rows in tracks:
            track_id = log.ids[rows[0]] - min(log.ids[order[0]], 1)
            file.write(f'  <track id="{track_id}" label={quoteattr(labels[rows[-1]])} source="auto">\n')
            file.writelines(_box_lines(log.frames[rows], log.boxes[rows], ~log.observed[rows], frame_count))
            file.write("  </track>\n")
        file.write("</annotations>\n")


def cvat_labels(log: TrackLog) -> list[str]:
    """Each row's class, as one line of printable text."""
    labels = log.labels().tolist()
    plain = {label: "".join(filter(str.isprintable, " ".join(label.split()))) or "object" for label in set(labels)}
    return [plain[label] for label in labels]


def _box_lines(frames: np.ndarray, boxes: np.ndarray, occluded: np.ndarray, frame_count: int) -> Iterator[str]:
    """CVAT carries a track on until a box says that it is outside."""
    line = '    <box frame="{}" keyframe="1" outside="{}" occluded="{:d}" {} z_order="0"></box>\n'
    followers = [*frames[1:].tolist(), frame_count]
    for frame, following, box, is_occluded in zip(
        frames.tolist(), followers, boxes.tolist(), occluded.tolist(), strict=True
    ):
        sides = 'xtl="{:.2f}" ytl="{:.2f}" xbr="{:.2f}" ybr="{:.2f}"'.format(*box)
        yield line.format(frame, 0, is_occluded, sides)
        if following > frame + 1:
            yield line.format(frame + 1, 1, is_occluded, sides)
