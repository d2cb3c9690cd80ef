"""Scenes and truth from the nuScenes data set's own tables, such as the folder v1.0-trainval."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec

from mottrack.errors import InputError
from mottrack.formats.boxes3d.nuscenes import BICYCLE_RACK, RANGES_M, Box, Document, Sample, Triple, decode

_CLASSES = {f"vehicle.{name}": name for name in RANGES_M if name not in ("bus", "pedestrian")}
_CLASSES |= {f"vehicle.bus.{kind}": "bus" for kind in ("bendy", "rigid")}
_CLASSES |= {f"human.pedestrian.{k}": "pedestrian" for k in ("adult", "child", "construction_worker", "police_officer")}
_CLASSES[BICYCLE_RACK] = BICYCLE_RACK

# Only the fields that are used, because the largest tables have millions of rows.
_FIELDS: dict[str, dict[str, Any]] = {
    "scene": {"name": str},
    "category": {"name": str},
    "instance": {"category_token": str},
    "sample": {"timestamp": int, "scene_token": str},
    "sample_data": {"sample_token": str, "ego_pose_token": str, "is_key_frame": bool, "filename": str},
    "ego_pose": {"translation": Triple},
    "sample_annotation": {
        "sample_token": str,
        "instance_token": str,
        "translation": Triple,
        "size": Triple,
        "rotation": tuple[float, float, float, float],
        "num_lidar_pts": int,
        "num_radar_pts": int,
    },
}


def read_scenes(path: Path, tokens: Collection[str], with_truth: bool) -> Document:
    """A JSON file with "scenes", or the data set's folder of tables, cut down to the scenes that hold `tokens`."""
    return _read_tables(path, tokens, with_truth) if path.is_dir() else decode(path, Document)


def _read_tables(folder: Path, tokens: Collection[str], with_truth: bool) -> Document:
    def table(name: str) -> list[Any]:
        row = msgspec.defstruct(name, [("token", str), *_FIELDS[name].items()], gc=False)
        return decode(folder / f"{name}.json", list[row])  # type: ignore[valid-type]

    try:
        names, rows = {scene.token: scene.name for scene in table("scene")}, table("sample")
        wanted, document = {row.scene_token for row in rows if row.token in tokens}, Document()
        samples = {row.token: Sample(row.token, row.timestamp) for row in rows if row.scene_token in wanted}
        for row in rows:
            if row.token in samples:
                document.scenes.setdefault(names[row.scene_token], []).append(samples[row.token])
        if not samples:
            raise InputError(folder, None, "has none of the samples that the results name")
        if not with_truth:
            return document
        sweeps = (row for row in table("sample_data") if row.is_key_frame and row.sample_token in samples)
        posed = {row.ego_pose_token: samples[row.sample_token] for row in sweeps if "LIDAR_TOP" in row.filename}
        for pose in table("ego_pose"):
            if pose.token in posed:
                posed[pose.token].ego_translation = pose.translation
        categories = {row.token: _CLASSES.get(row.name) for row in table("category")}
        classes = {row.token: categories[row.category_token] for row in table("instance")}
        for row in table("sample_annotation"):
            if row.sample_token in samples and (name := classes[row.instance_token]):
                box = Box(row.translation, row.size, row.rotation, tracking_id=row.instance_token, tracking_name=name)
                box.num_pts = row.num_lidar_pts + row.num_radar_pts
                document.results.setdefault(row.sample_token, []).append(box)
    except KeyError as error:
        raise InputError(folder, None, f"refers to the token {error}, which its tables lack") from None
    return document
