"""Calibration files: our own YAML, with the camera's part optionally from a ROS camera file or KITTI calibration."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes3d.kitti_rig import read_rig
from mottrack.formats.text import read_text, read_yaml
from mottrack.geometry.projection import CAMERA_AXES, Calibration
from mottrack.settings import parse_numbers, parse_size

_OWN = ("camera", "camera_matrix", "distortion", "image_size", "radar_to_camera", "radar_height", "time_offset_s")
_ROS = (
    "image_width", "image_height", "camera_name", "distortion_model", "distortion_coefficients",
    "rectification_matrix", "projection_matrix",
)  # fmt: skip
_CAMERA_KEYS = ("camera_matrix", "distortion", "image_size", *_ROS)
_ROUNDING = 0.02  # of a rotation typed with two decimals
_FARTHEST_M = 200.0


def read_calibration(path: str | PathLike[str], camera: str | PathLike[str] | None = None) -> Calibration:
    """camera: a ROS or KITTI file that replaces the camera's part, as the key `camera` does."""
    path = Path(path)
    if _is_kitti(path):
        raise InputError(path, None, "has no radar_to_camera; give that in a YAML file, with `camera: ` and this file")
    values = read_yaml(path)
    for name in values:
        if name not in _OWN + _ROS and (near := difflib.get_close_matches(name, _OWN + _ROS, n=1)):
            raise InputError(path, None, f"has the unknown key {name}; did you mean {near[0]}?")
    if (source := camera_file(path, values, camera)) is None:
        return calibration_from(path, values)
    values = {name: value for name, value in values.items() if name not in _CAMERA_KEYS}
    if not _is_kitti(source):
        return calibration_from(path, values, _camera_part(source, read_yaml(source)))
    projection = read_rig(source).projection @ CAMERA_AXES.T
    calibration = calibration_from(path, values, _camera_part(source, {"camera_matrix": projection[:, :3]}))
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
    camera = camera or _camera_part(path, values)
    transform = np.eye(4)
    given = _matrix(path, values, "radar_to_camera", (4, 4), (3, 4))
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
        None if values.get(name) is None else float(_matrix(path, values, name, (1,))[0])
        for name in ("radar_height", "time_offset_s")
    )
    if height is not None and not 0 <= height <= _FARTHEST_M:
        raise InputError(path, None, f"radar_height is {height:g}; it must be metres above the ground")
    return Calibration(**camera, radar_to_camera=transform, radar_height=height, time_offset_s=offset_s or 0.0)


def _is_kitti(path: Path) -> bool:
    return any(line.split()[:1] in (["P2:"], ["P2"]) for line in read_text(path).splitlines())


def _camera_part(path: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    matrix = _matrix(path, values, "camera_matrix", (3, 3))
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0 and np.allclose([matrix[1, 0], *matrix[2]], (0, 0, 0, 1))):
        raise InputError(path, None, "camera_matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in px")
    model = str(values.get("distortion_model") or "plumb_bob").lower()
    if model not in ("plumb_bob", "rational_polynomial", "radtan"):
        raise InputError(path, None, f"distortion_model is {model}; undistort the video first, or use plumb_bob")
    part: dict[str, Any] = {"camera_matrix": matrix}
    for name in ("distortion_coefficients", "distortion"):
        if values.get(name) is not None:
            part["distortion"] = _matrix(path, values, name, (5,), (4,), (8,))
    size = values.get("image_size") or [values[name] for name in ("image_width", "image_height") if name in values]
    try:
        return part | {"image_size": parse_size(size) if size else None}
    except ValueError as error:
        raise InputError(path, None, f"the image size is wrong: {error}") from None


def _matrix(path: Path, values: Mapping[str, Any], name: str, *shapes: tuple[int, ...]) -> np.ndarray:
    """Rows, a flat list, or ROS's rows, cols and data."""
    if (value := values.get(name)) is None:
        raise InputError(path, None, f"has no {name}")
    value = value.get("data") if isinstance(value, Mapping) else np.asarray(value, dtype=object).tolist()
    wanted = " or ".join("x".join(map(str, shape)) for shape in shapes) + " numbers"
    try:
        rows = [
            parse_numbers(row if isinstance(row, list) else [cast(float, row)])
            for row in (value if isinstance(value, list) else [value])
        ]
        array = np.array(rows).squeeze()
    except ValueError:
        raise InputError(path, None, f"{name} must be {wanted.replace('1 numbers', 'a number')}") from None
    for shape in shapes:
        if array.shape == shape or (array.ndim < 2 and array.size == np.prod(shape)):
            return array.reshape(shape)
    raise InputError(path, None, f"{name} has {'x'.join(map(str, array.shape)) or 1} numbers; it must have {wanted}")
