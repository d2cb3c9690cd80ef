"""Calibration files: our own YAML, with the camera's part optionally from a camera file or KITTI calibration."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes3d.kitti_rig import read_rig
from mottrack.formats.radar.camera_files import camera_part, camera_role, matrix_of, read_keys
from mottrack.formats.text import read_text
from mottrack.geometry.projection import CAMERA_AXES, Calibration

_OWN = ("camera", "camera_matrix", "distortion", "image_size", "radar_to_camera", "radar_height", "time_offset_s")
_UNUSED = ("camera_name", "rectification_matrix", "projection_matrix")  # of a ROS file
_ROUNDING = 0.02  # of a rotation typed with two decimals
_FARTHEST_M = 200.0


def read_calibration(path: str | PathLike[str], camera: str | PathLike[str] | None = None) -> Calibration:
    """camera: a ROS, OpenCV or KITTI file that replaces the camera's part, as the key `camera` does."""
    path = Path(path)
    if _is_kitti(path):
        raise InputError(path, None, "has no radar_to_camera; give that in a YAML file, with `camera: ` and this file")
    values = read_keys(path)
    for name in values:
        is_known = name in (*_OWN, *_UNUSED) or camera_role(name)
        if not is_known and (near := difflib.get_close_matches(name, (*_OWN, "image_width", "image_height"), n=1)):
            raise InputError(path, None, f"has the unknown key {name}; did you mean {near[0]}?")
    if (source := camera_file(path, values, camera)) is None:
        return calibration_from(path, values)
    values = {name: value for name, value in values.items() if not camera_role(name)}
    if not _is_kitti(source):
        return calibration_from(path, values, camera_part(source, read_keys(source)))
    projection = read_rig(source).projection @ CAMERA_AXES.T
    calibration = calibration_from(path, values, camera_part(source, {"camera_matrix": projection[:, :3]}))
    calibration.radar_to_camera[:3, 3] += np.linalg.solve(projection[:, :3], projection[:, 3])  # camera 0 to camera 2
    return calibration


def camera_file(path: Path, values: Mapping[str, Any], given: str | PathLike[str] | None) -> Path | None:
    if given is not None:
        return Path(given)
    return None if values.get("camera") is None else path.parent / Path(str(values["camera"])).expanduser()


def write_calibration(path: Path, calibration: Calibration) -> None:
    lines = []
    for name, value in calibration.values().items():
        rounded = (np.round(value, 9) + 0).tolist()
        lines += [f"{name}:", *(f"- {row}" for row in rounded)] if np.ndim(value) == 2 else [f"{name}: {rounded}"]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def calibration_from(path: Path, values: Mapping[str, Any], camera: Mapping[str, Any] | None = None) -> Calibration:
    """Check plain values, as a calibration file holds them. `path` names them in errors."""
    camera = camera or camera_part(path, values)
    transform = np.eye(4)
    given = matrix_of(path, values, "radar_to_camera", (4, 4), (3, 4))
    transform[: len(given)] = given
    if not np.allclose(transform[3], (0, 0, 0, 1)):
        raise InputError(path, None, "the last row of radar_to_camera must be 0, 0, 0, 1; is it transposed?")
    left, scales, right = np.linalg.svd(transform[:3, :3])
    if abs(scales - 1).max() > _ROUNDING or np.linalg.det(transform[:3, :3]) < 0:
        cause = (
            "its rows must be at right angles and of length 1" if abs(scales - 1).max() > _ROUNDING else "it mirrors"
        )
        raise InputError(path, None, f"the upper left 3x3 of radar_to_camera is not a rotation: {cause}")
    if abs(scales - 1).max() > 1e-5:
        transform[:3, :3] = left @ right
    if (distance := np.linalg.norm(transform[:3, 3])) > _FARTHEST_M:
        raise InputError(path, None, f"radar_to_camera puts the sensors {distance:.0f} m apart; it must be in metres")
    height, offset_s = (
        None if values.get(name) is None else float(matrix_of(path, values, name, (1,))[0])
        for name in ("radar_height", "time_offset_s")
    )
    if height is not None and not 0 <= height <= _FARTHEST_M:
        raise InputError(path, None, f"radar_height is {height:g}; it must be metres above the ground")
    return Calibration(**camera, radar_to_camera=transform, radar_height=height, time_offset_s=offset_s or 0.0)


def _is_kitti(path: Path) -> bool:
    lines = [] if path.suffix.lower() == ".npz" else read_text(path).splitlines()
    return any(line.split()[:1] in (["P2:"], ["P2"]) and len(line.split()) > 2 for line in lines)
