"""A camera's matrix, distortion and size, as ROS, OpenCV, Kalibr and calibration scripts write them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.arrays import load_arrays
from mottrack.formats.tables.table import column_key
from mottrack.formats.text import decode, parse_xml, parse_yaml, read_bytes
from mottrack.settings import parse_numbers, parse_size

# What a key holds, by its letters and digits in lower case.
_KEYS = {
    "matrix": r"(cam(era)?|intrinsics?)(matrix|mat|mtx)|(camera)?intrinsics?|(camera)?k|mtx",
    "model": r"(distortion|lens|camera)(model|type)|fisheye(model)?",
    "distortion": r"(?!.*distance).*dist.*|(camera)?d|kc",
    "size": r"(image|img|frame)size|(camera)?resolution|dim",
    **{side: rf"(image|img|camera)?{side}" for side in ("width", "height")},
    **{
        name: rf"(camera1?)?{name}" for name in ("fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
    },
}
_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_LENGTHS = (5, 4, 8, 12, 14)  # of OpenCV's distortion
_PLAIN_MODELS = (
    "plumbbob",
    "rationalpolynomial",
    "radtan",
    "radialtangential",
    "pinhole",
    "opencv",
    "none",
    "0",
    "false",
)
_NO_DISTORTION = re.compile(r"p|.*(projection|error|vec|extrinsic|point|radarto|quaternion|rotation).*")


def read_keys(path: Path) -> dict[str, Any]:
    """The keys of a YAML, JSON, XML or .npz file."""
    if path.suffix.lower() == ".npz":
        return {name: array.tolist() for name, array in load_arrays(path, "save plain arrays").items()}
    data = read_bytes(path)
    if (text := decode(path, data)).lstrip().startswith("<"):
        texts = {node.tag: (node.findtext("data") or node.text or "").split() for node in parse_xml(path, data)}
        return {name.lower(): words[0] if len(words) == 1 else words for name, words in texts.items()}
    text = re.sub(r"^%YAML.*|!!opencv-\S+", "", text, flags=re.MULTILINE)  # OpenCV's YAML is of its own kind
    text = re.sub(r"array\('\w', (\[.*?\])\)", r"\1", text)  # as ROS 2 prints an array
    first_message = re.match(r"(?s).*?:.*?(?=\n---|\Z)", text)  # `topic echo` prints one after another
    return parse_yaml(path, first_message[0] if first_message else text)


def camera_role(key: str) -> str | None:
    return next((role for role, pattern in _KEYS.items() if re.fullmatch(pattern, column_key(key))), None)


def camera_part(path: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    """The camera's fields of a `Calibration`."""
    values = _one_camera(path, values)
    keys: dict[str, str] = {}
    for key, value in values.items():
        if value is None or not np.size(np.asarray(value, object)) or (role := camera_role(key)) is None:
            continue
        if role == "model":
            _check_model(path, key, value)
        elif role in keys and value != values[keys[role]]:
            raise InputError(path, None, f"has both {keys[role]} and {key}; keep one")
        keys[role] = key
    part = {"camera_matrix": _camera_matrix(path, values, keys), "image_size": _image_size(path, values, keys)}
    distortion = _distortion(path, values, keys)
    return part if distortion is None else part | {"distortion": distortion}


def _one_camera(path: Path, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Some files hold their keys under the camera's name."""

    def is_camera(keys: Any) -> bool:
        return isinstance(keys, Mapping) and any(camera_role(str(key)) in ("matrix", "fx") for key in keys)

    inner = {name: value for name, value in values.items() if is_camera(value)}
    if not inner or (is_camera(values) and not any(map(camera_role, inner))):
        return values
    if len(inner) > 1:
        raise InputError(path, None, f"holds the cameras {', '.join(inner)}; keep one")
    ((name, own),) = inner.items()
    return {key: value for key, value in values.items() if key != name} | {str(key): own[key] for key in own}


def _check_model(path: Path, key: str, model: Any) -> None:
    if column_key(str(model)) not in (*_PLAIN_MODELS, ""):
        raise InputError(path, None, f"{key} is {model!s:.40}; undistort the video first, or use plumb_bob")


def _camera_matrix(path: Path, values: Mapping[str, Any], keys: Mapping[str, str]) -> np.ndarray:
    if "matrix" not in keys and "fx" in keys:
        matrix = np.concatenate(
            [matrix_of(path, values, keys.get(name, name), (1,)) for name in ("fx", "fy", "cx", "cy")]
        )
    else:
        key = keys.get("matrix", "camera_matrix")
        matrix = matrix_of(path, values, key, (3, 3), *[(4,)] * ("intrinsic" in key))
    if matrix.ndim == 1:
        fx, fy, cx, cy = matrix
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0 and np.allclose([matrix[1, 0], *matrix[2]], (0, 0, 0, 1))):
        raise InputError(path, None, "camera_matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in px")
    return matrix


def _distortion(path: Path, values: Mapping[str, Any], keys: Mapping[str, str]) -> np.ndarray | None:
    if (key := keys.get("distortion")) is not None:
        if isinstance(named := values[key], Mapping) and "data" not in named:
            own = {str(name).lower(): value for name, value in named.items()}
            if not own or not own.keys() <= set(_COEFFICIENTS):
                raise InputError(path, None, f"{key} must be a list, or have keys among {', '.join(_COEFFICIENTS)}")
            return _distortion(path, own, {name: name for name in own})
        numbers = matrix_of(path, values, key, *((length,) for length in _LENGTHS))
        if numbers[len(_COEFFICIENTS) :].any():
            raise InputError(path, None, f"{key} has a thin prism or a tilt; calibrate with at most 8 coefficients")
        return numbers[: len(_COEFFICIENTS)]
    if keys.keys() & _COEFFICIENTS:
        return np.array([matrix_of(path, values, keys[name], (1,))[0] if name in keys else 0 for name in _COEFFICIENTS])
    for key, value in values.items():
        numbers = np.asarray(value.get("data", ()) if isinstance(value, Mapping) else value, object)
        if numbers.size in _LENGTHS and not camera_role(key) and not _NO_DISTORTION.fullmatch(column_key(key)):
            raise InputError(path, None, f"{key} may be the distortion; if so name it distortion, and else remove it")
    return None


def _image_size(path: Path, values: Mapping[str, Any], keys: Mapping[str, str]) -> tuple[int, int] | None:
    size = (
        values[keys["size"]] if "size" in keys else [values[keys[side]] for side in ("width", "height") if side in keys]
    )
    try:
        return parse_size(size) if size else None
    except ValueError as error:
        raise InputError(path, None, f"the image size is wrong: {error}") from None


def matrix_of(path: Path, values: Mapping[str, Any], name: str, *shapes: tuple[int, ...]) -> np.ndarray:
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
