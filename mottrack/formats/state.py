"""A tracker's saved state: a NumPy .npz with a JSON header and a plain array for each field, and no pickle."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.arrays import load_arrays

FORMAT_VERSION = 3
_HEADER = "mottrack_state"


def write_state(path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    text = json.dumps({"version": FORMAT_VERSION, **header}, default=lambda value: np.asarray(value).tolist())
    members: dict[str, Any] = {_HEADER: np.array(text), **arrays}
    with path.open("wb") as file:
        np.savez_compressed(file, **members)


def read_state(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays = load_arrays(path, "it is not a saved tracker state")
    try:
        header = json.loads(str(arrays.pop(_HEADER)))
        version = int(header["version"])
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise InputError(path, None, "is not a saved tracker state, or is damaged") from None
    if version > FORMAT_VERSION:
        raise InputError(
            path, None, f"has format version {version}, from a newer mottrack; this one reads {FORMAT_VERSION}"
        )
    return header, arrays
