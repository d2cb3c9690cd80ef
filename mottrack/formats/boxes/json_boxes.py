"""Boxes in JSON: Ultralytics, COCO, Darknet, supervision and our own JSON Lines. Each becomes a table."""

from __future__ import annotations

from pathlib import Path
from typing import Any, cast

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes.frame_files import choose_clip, number_files
from mottrack.formats.boxes.frame_numbers import image_stem, place_among_images
from mottrack.formats.boxes.named_columns import frame_key, name_columns, read_named
from mottrack.formats.boxes.rows import BoxRows, VideoFacts
from mottrack.formats.folders import list_files, natural_key
from mottrack.formats.rows import Role
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.table import CellTable, Words, to_number
from mottrack.formats.text import parse_json, read_json
from mottrack.limits import MAX_FRAME

Entry = dict[str, Any]
_ROW_KEYS = ("x1", "y1", "x2", "y2", "score", "class")


def read_json_boxes(path: Path, text: str, role: Role, settings: ReadSettings, video: VideoFacts) -> BoxRows:
    """One JSON value, or one on each line."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    one_a_line = len(lines) > 1 and all(line.strip()[0] + line.strip()[-1] in ("[]", "{}") for _, line in lines[:2])
    content = [parse_json(path, line, number) for number, line in lines] if one_a_line else parse_json(path, text)
    if isinstance(content, dict) and "annotations" in content:
        return _read_coco_dataset(path, content, role, settings, video)
    items = content if isinstance(content, list) else [content]
    if items and all(isinstance(item, list) for item in items):
        entries = [
            entry | {"frame": frame} for frame, item in enumerate(items, 1) for entry in frame_entries(path, item)
        ]
        rows = read_entries(path, entries, role, settings, video, "JSON with a list for each frame")
        return rows.replace(layout="frame-lists", frame_count=len(items), first_class=0)
    if any(map(_listed, items)):
        return _read_frame_objects(path, _objects(path, items), role, settings, video)
    entries = frame_entries(path, items)
    is_coco = bool(entries) and "image_id" in entries[0]
    rows = read_entries(
        path, entries, role, settings, video, "COCO results" if is_coco else "JSON with an object for each box"
    )
    if not is_coco:
        return rows
    # Ultralytics' validation adds the file's name to COCO's fields, and one to each class.
    return rows.replace(layout="coco", first_class=1 if "file_name" in entries[0] else None)


def _read_frame_objects(
    path: Path, items: list[Entry], role: Role, settings: ReadSettings, video: VideoFacts
) -> BoxRows:
    """Empty frames, too, show where the numbers begin and end."""
    if (key := frame_key(items[0])) is None:
        key, items = "frame", [{"frame": number} | item for number, item in enumerate(items, 1)]
    entries = [entry for item in items for entry in frame_entries(path, item)]
    rows = read_entries(path, entries, role, settings, video, "JSON with an object for each frame")
    numbers = [item.get(key) for item in items]
    if not all(isinstance(number, int) and 0 <= number < MAX_FRAME for number in numbers):
        return rows
    names = [str(item.get("filename", "")) for item in sorted(items, key=lambda item: item[key])]
    if names == sorted(names) != sorted(names, key=natural_key):
        cause = f"has its files in the order of text, so that 10 comes before 2; number {key} by the files' own order"
        raise InputError(path, None, cause)
    lowest, highest = min(cast(list[int], numbers)), max(cast(list[int], numbers))
    first = min(rows.first_frame, lowest)
    rows = rows.replace(frames=rows.frames + rows.first_frame - first, first_frame=first)
    return rows.replace(frame_count=highest + 1 - first) if role == "detections" and rows.clips is None else rows


def read_json_folder(folder: Path, role: Role, settings: ReadSettings, video: VideoFacts) -> BoxRows:
    files, numbers, first_frame = number_files(folder, list_files(folder, [".json"]), settings, video)
    entries = [
        entry | {"frame": number - first_frame + 1}
        for file, number in zip(files, numbers.tolist(), strict=True)
        for entry in frame_entries(file, read_json(file))
    ]
    rows = read_entries(folder, entries, role, settings, video, "a JSON file for each frame")
    return rows.replace(layout="frame-lists", first_frame=first_frame).using("clip")


def _listed(item: Any) -> str | None:
    """The key under which a frame's object lists its boxes."""
    keys = ("detections", "tracks", "boxes", "objects") if isinstance(item, dict) else ()
    return next((key for key in keys if isinstance(item.get(key), list)), None)


def _objects(path: Path, items: Any) -> list[Entry]:
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(path, None, "is JSON, but not a list of boxes in a known layout")
    return items


def frame_entries(path: Path, frame: Any) -> list[Entry]:
    """Flat entries from a list of boxes, or from an object that holds such a list beside its frame and time."""
    shared = {}
    if key := _listed(frame):
        shared, frame = {name: value for name, value in frame.items() if name != key}, frame[key]
    if isinstance(frame, list):
        if any(isinstance(item, list) and not 4 <= len(item) <= len(_ROW_KEYS) for item in frame):
            raise InputError(path, None, "a box as a list must be x1, y1, x2, y2[, score[, class]]")
        frame = [dict(zip(_ROW_KEYS, item, strict=False)) if isinstance(item, list) else item for item in frame]
    return [shared | item | _box_fields(path, item) for item in _objects(path, frame)]


def _box_fields(path: Path, item: Entry) -> Entry:
    box = item.get("box", item.get("bbox", item.get("xyxy", item.get("relative_coordinates"))))
    if isinstance(box, dict) and "x3" in box:  # four corners of a rotated box, so x2, y2 is not the far one
        xs, ys = ([box.get(f"{axis}{corner}", "") for corner in "1234"] for axis in "xy")
        if not all(isinstance(value, int | float) for value in xs + ys):
            raise InputError(path, None, "a rotated box must have the numbers x1 to x4 and y1 to y4")
        return {"x1": min(xs), "y1": min(ys), "x2": max(xs), "y2": max(ys)}
    if not isinstance(box, list):
        return box if isinstance(box, dict) else {}
    if "bbox" not in item:
        return dict(zip(_ROW_KEYS[:4], box, strict=False))
    # COCO's bbox is left, top, width, height. Elsewhere it is as often two corners, so the user must name its parts.
    keys = ("left", "top", "w", "h") if "image_id" in item else ("bbox1", "bbox2", "bbox3", "bbox4")
    return dict(zip(keys, box, strict=False))


def _number(value: Any) -> float:
    if isinstance(value, str):
        return to_number(value.strip())
    return value if isinstance(value, int | float) and abs(value) < 1e308 else np.nan


def entries_table(path: Path, entries: list[Entry]) -> CellTable:
    keys = dict.fromkeys(key for layout in dict.fromkeys(map(tuple, entries)) for key in layout)
    if len(keys) > 1000:
        raise InputError(path, None, "is JSON, but not a list of boxes in a known layout")
    header, numbers, words = list[str](), np.empty((len(keys), len(entries))), {}
    for key in keys:
        values = [entry.get(key) for entry in entries]
        kinds = set(map(type, values))
        if kinds & {list, dict} and all(isinstance(entry.get(key, []), list | dict) for entry in entries):
            continue
        if kinds == {str}:
            seen = {text: index for index, text in enumerate(dict.fromkeys(values))}
            words[len(header)] = texts = Words(
                [str(text).strip() for text in seen], np.array([seen[v] for v in values])
            )
            numbers[len(header)] = np.array(list(map(to_number, texts.cells)))[texts.indices]
        else:
            is_plain = kinds == {float} or (
                kinds <= {int, float} and all(-1e308 < value < 1e308 for value in cast(Any, values))
            )
            numbers[len(header)] = values if is_plain else list(map(_number, values))
        header.append(key)

    def load_rows() -> list[tuple[int, list[str]]]:
        cells = (["" if entry.get(key) is None else str(entry[key]).strip() for key in header] for entry in entries)
        return list(enumerate(cells, 1))

    return CellTable(path, header, numbers[: len(header)].T, load_rows, place="box", words=words)


def read_entries(
    path: Path, entries: list[Entry], role: Role, settings: ReadSettings, video: VideoFacts, reading: str
) -> BoxRows:
    table = entries_table(path, entries)
    return read_named(name_columns(table, settings.columns if entries else None), role, settings, video, reading)


def _read_coco_dataset(path: Path, content: Entry, role: Role, settings: ReadSettings, video: VideoFacts) -> BoxRows:
    images, annotations = _objects(path, content.get("images")), _objects(path, content["annotations"])
    names = {str(item.get("id")): item.get("name") for item in _objects(path, content.get("categories", []))}
    clip_names = {str(item.get("id")): str(item.get("name")) for item in _objects(path, content.get("videos", []))}
    clips = [clip_names.get(key := str(image.get("video_id", "")), key) for image in images]
    clip = choose_clip(path, set(clips), settings, video) if any(clips) else ""
    every_key = {str(image.get("id")) for image in images}
    images = [image for image, name in zip(images, clips, strict=True) if name == clip]
    frame_of = dict(zip((str(image.get("id")) for image in images), _coco_frames(images, video), strict=True))
    entries, crowds = [], 0
    for item in annotations:
        key = str(item.get("image_id"))
        if key not in every_key:
            raise InputError(path, None, f"an annotation has the image_id {key[:40]}, which is not among the images")
        if key in frame_of and item.get("iscrowd"):
            crowds += 1
        elif key in frame_of:
            attributes = item["attributes"] if isinstance(item.get("attributes"), dict) else {}
            optional = {
                "track_id": item.get("track_id", item.get("instance_id", attributes.get("track_id"))),
                "score": item.get("score"),
                "class": item.get("category_id"),
                "name": names.get(str(item.get("category_id"))),
            }
            present = {name: value for name, value in optional.items() if value is not None}
            entries.append({"frame": frame_of[key], **_box_fields(path, item), **present})
    reading = f"a COCO data set, without its {crowds} crowd regions" if crowds else "a COCO data set"
    return (
        read_entries(path, entries, role, settings, video, reading).replace(layout="coco").using(*["clip"] * any(clips))
    )


def _coco_frames(images: list[Entry], video: VideoFacts) -> list[int]:
    """By a frame field if there is one, else by the images' names. An image's id says nothing about order."""
    for key in ("frame_index", "frame_id", "frame"):
        if all(isinstance(image.get(key), int) for image in images):
            counts_from_0 = key == "frame_index" or any(image[key] == 0 for image in images)
            return [image[key] + counts_from_0 for image in images]
    names = [str(image.get("file_name")) for image in images]
    if (places := place_among_images([image_stem(name) for name in names], video)) is not None:
        return places.tolist()
    rank = {name: frame for frame, name in enumerate(sorted(names, key=natural_key), 1)}
    return [rank[name] for name in names]
