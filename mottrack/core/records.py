"""Record arrays, which carry named values into a kernel far more cheaply than tuples or objects do."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

whole: Any = np.int64  # wraps a constant, for which numba would otherwise compile another version of the callee
Record = Any  # one element of a record array, inside a kernel: its fields are attributes
Fields = Mapping[str, np.ndarray]  # see `fields_of`


def float_record(**shapes: int | tuple[int, ...]) -> np.dtype:
    """A record type of float64 fields. A shape of 1 is a scalar."""
    return np.dtype([(name, "f8") if shape == 1 else (name, "f8", shape) for name, shape in shapes.items()])


def as_record(values: Mapping[str, Any]) -> np.ndarray:
    """A (1,) record array of these numbers, or arrays of numbers."""
    shapes = {name: getattr(value, "shape", ()) or 1 for name, value in values.items()}
    return np.array([tuple(values.values())], dtype=float_record(**shapes))


def copy_fields(source: np.ndarray, target: np.ndarray) -> None:
    """Copy records into the first rows of `target`, field by field, so that their order does not matter."""
    for name in target.dtype.names or ():
        target[name][: len(source)] = source[name]


def fields_of(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Plain arrays by name, with "tracks.id" for the field `id` of the record array `tracks`. None is copied."""
    fields: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if array.dtype.names:
            fields |= {f"{name}.{field}": array[field] for field in array.dtype.names}
        else:
            fields[name] = array
    return fields


def restore_into(targets: Mapping[str, np.ndarray], stored: Fields) -> None:
    """Fill every field of the targets, in place, from the stored one of its name and shape."""
    for name, target in fields_of(targets).items():
        if stored[name].shape != target.shape:
            raise ValueError(f"{name} has the shape {stored[name].shape}, not {target.shape}")
        target[...] = stored[name]
