"""nuScenes JSON, without the devkit: detections, tracking results, and truth from a file or the data set's tables.

Samples are numbered end to end, scene by scene and in time order, and that number is a row's frame.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes3d.rows import Rows3D
from mottrack.formats.sequences import listed
from mottrack.formats.text import read_bytes, read_text
from mottrack.results import TrackLog

RANGES_M = {"bicycle": 40, "bus": 50, "car": 50, "motorcycle": 40, "pedestrian": 40, "trailer": 50, "truck": 50}
BICYCLE_RACK = "static_object.bicycle_rack"
_MOST_BOXES = 500  # in a sample; the devkit refuses a file with more
Triple = tuple[float, float, float]
Content = TypeVar("Content")


class Box(msgspec.Struct, gc=False):
    translation: Triple
    size: Triple
    rotation: tuple[float, float, float, float]
    velocity: list[float | None] | None = None
    tracking_id: str | int | None = None
    tracking_name: str | None = None
    tracking_score: float | None = None
    detection_name: str | None = None
    detection_score: float | None = None
    num_pts: int = -1
    ego_translation: Triple = (0.0, 0.0, 0.0)  # from the vehicle to the box


class Sample(msgspec.Struct, gc=False):
    token: str
    timestamp: int  # µs
    ego_translation: Triple | None = None  # where the vehicle is


class Document(msgspec.Struct):
    results: dict[str, list[Box]] = {}
    scenes: dict[str, list[Sample]] = {}
    meta: dict[str, Any] = {}


@dataclass(frozen=True, eq=False)
class Samples:
    """scenes: each one's span of samples. ego: (n, 2) the vehicle's place, NaN where unknown."""

    scenes: dict[str, range]
    tokens: list[str]
    times_us: np.ndarray
    ego: np.ndarray

    @property
    def scene_index(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.scenes)), [len(span) for span in self.scenes.values()])


def decode(path: Path, kind: type[Content]) -> Content:
    """Python's `json` writes NaN, which JSON lacks, and detectors use it for an unknown velocity."""
    data = read_bytes(path)
    data = data if data[:1] in b"[{" and data[1:2] != b"\0" else read_text(path).encode()
    try:
        return msgspec.json.decode(
            data.replace(b" NaN", b" null").replace(b"[NaN", b"[null").replace(b",NaN", b",null"),
            type=kind,
            strict=False,
        )
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(path, None, f"is not in the nuScenes layout: {error}") from None


def order_samples(path: Path, document: Document) -> Samples:
    if not document.scenes:
        raise InputError(path, None, 'has no "scenes" that give the order and times of its samples')
    spans: dict[str, range] = {}
    ordered: list[Sample] = []
    for name, samples in document.scenes.items():
        if len({sample.timestamp for sample in samples}) < len(samples):
            raise InputError(path, None, f"scene {name} has two samples with one timestamp")
        spans[name] = range(len(ordered), len(ordered) + len(samples))
        ordered += sorted(samples, key=lambda sample: sample.timestamp)
    tokens = [sample.token for sample in ordered]
    if len(set(tokens)) < len(tokens):
        raise InputError(path, None, "lists a sample token twice")
    ego = np.array([_ego(sample, document.results.get(sample.token, [])) for sample in ordered]).reshape(-1, 3)
    return Samples(spans, tokens, np.array([sample.timestamp for sample in ordered], float), ego[:, :2])


def _ego(sample: Sample, boxes: Iterable[Box]) -> Sequence[float]:
    implied = (np.subtract(box.translation, box.ego_translation).tolist() for box in boxes if any(box.ego_translation))
    return sample.ego_translation or next(implied, (np.nan,) * 3)


def rows_of(path: Path, results: Mapping[str, list[Box]], samples: Samples, with_ids: bool) -> Rows3D:
    """Ids are numbered afresh, so that no two scenes share one."""
    if unknown := sorted(results.keys() - set(samples.tokens)):
        raise InputError(path, None, f"has samples that are in no known scene: {listed(unknown, 2)}")
    counts = [len(results.get(token, ())) for token in samples.tokens]
    boxes = [box for token in samples.tokens for box in results.get(token, ())]
    frames = np.repeat(np.arange(len(counts)), counts)

    def error(row: int, cause: str) -> InputError:
        place = row - np.searchsorted(frames, frames[row]) + 1
        return InputError(path, None, f"box {place} of sample {samples.tokens[frames[row]]}: {cause}")

    def column(values: list[Any], width: int) -> np.ndarray:
        return np.array(values, float).reshape(-1, width)

    names = [(box.tracking_name or box.detection_name or "").strip() for box in boxes]
    if "" in names:
        raise error(names.index(""), f"it has no {'tracking' if with_ids else 'detection'}_name")
    w, x, y, z = column([box.rotation for box in boxes], 4).T
    yaw = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    sizes = column([box.size for box in boxes], 3)[:, [1, 0, 2]]
    scores = [box.detection_score if box.tracking_score is None else box.tracking_score for box in boxes]
    rows = Rows3D.of(
        error,
        frames,
        names=np.array(names, str),
        boxes=np.column_stack([column([box.translation for box in boxes], 3), yaw, sizes]),
        scores=np.array([1.0 if score is None else score for score in scores]),
        velocities=column([[*(box.velocity or ()), None, None][:2] for box in boxes], 2),
        points=np.array([box.num_pts for box in boxes], np.int64),
    )
    rows.check_boxes()
    return dataclasses.replace(rows, ids=_number_ids(rows, boxes, samples)) if with_ids else rows


def _number_ids(rows: Rows3D, boxes: list[Box], samples: Samples) -> np.ndarray:
    numbers: dict[tuple[int, Any], int] = {}
    last_frame: dict[int, int] = {}
    ids = []
    for row, (frame, scene, box) in enumerate(
        zip(rows.frames.tolist(), samples.scene_index[rows.frames].tolist(), boxes, strict=True)
    ):
        if box.tracking_id is None and box.tracking_name != BICYCLE_RACK:
            raise rows.error(row, "it has no tracking_id")
        ids.append(numbers.setdefault((scene, box.tracking_id), len(numbers)))
        if last_frame.get(ids[-1]) == frame and box.tracking_id is not None:
            raise rows.error(row, f"tracking_id {box.tracking_id} appears twice in the sample")
        last_frame[ids[-1]] = frame
    return np.array(ids, np.int64)


def is_around_origin(rows: Rows3D) -> bool:
    """Whether boxes are measured from the vehicle. The data set's own lie hundreds of metres into a map."""
    return len(rows) > 0 and bool(np.median(np.hypot(*rows.boxes[:, :2].T)) < 100)


def write_nuscenes(path: Path, scenes: Mapping[str, tuple[Sequence[str], TrackLog]], meta: Mapping[str, Any]) -> None:
    """scenes: each one's sample tokens, and its tracks, whose frames index them."""
    results: dict[str, list[dict[str, Any]]] = {}
    for scene, (tokens, log) in scenes.items():
        assert log.velocities is not None
        results |= {token: [] for token in tokens}
        boxes, half = log.boxes3d.round(4), log.extras["yaw"] / 2
        columns = {
            "sample_token": [tokens[frame] for frame in log.frames.tolist()],
            "translation": boxes[:, :3].tolist(),
            "size": boxes[:, [5, 4, 6]].tolist(),
            "rotation": np.column_stack([np.cos(half), 0 * half, 0 * half, np.sin(half)]).round(6).tolist(),
            "velocity": log.velocities[:, :2].round(4).tolist(),
            "tracking_id": [f"{scene}_{track}" for track in log.ids.tolist()],
            "tracking_name": [name.lower().replace("cyclist", "bicycle") for name in log.labels()],
            "tracking_score": log.scores.round(6).tolist(),
        }
        for values in zip(*columns.values(), strict=True):
            results[values[0]].append(dict(zip(columns, values, strict=True)))
    for found in results.values():
        found.sort(key=lambda box: -box["tracking_score"])
        del found[_MOST_BOXES:]
    sensors = {f"use_{name}": name == "lidar" for name in ("camera", "lidar", "radar", "map", "external")}
    path.write_bytes(msgspec.json.encode({"meta": sensors | dict(meta), "results": results}))
