"""Settings are frozen dataclasses. Each value is declared once, and its flag, YAML key and docs row follow from that.

A settings class may hold others as fields. Flags and YAML keys stay flat, so names are unique within a command.
"""

from __future__ import annotations

import dataclasses
import difflib
import math
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

import msgspec

from mottrack.errors import SettingsError
from mottrack.limits import MAX_COORDINATE, MAX_IMAGE_SIDE_PX

Group = TypeVar("Group")
REQUIRED: Any = dataclasses.MISSING
POSITIVE = (1e-9, math.inf)
NOT_NEGATIVE = (0, math.inf)
FRAME_RATES = (1e-6, 1e6)


def setting(
    default: Any,
    doc: str,
    *,
    valid: tuple[float, float] | None = None,
    tune: tuple[float, float] | None = None,
    parse: Callable[[Any], Any] | None = None,
    repeat: bool = False,
    positional: bool = False,
    alias: str | None = None,
    writes: bool = False,
) -> Any:
    """Declare one value.

    valid: the closed range of a number. tune: the range that `mottrack tune` searches.
    parse: turns typed text, a YAML value or its own result into the field's type, or raises ValueError.
    repeat: the field is a tuple, and its flag is given once for each item; `parse` then sees one item.
    writes: the value is the path of an output.
    """
    details = {"doc": doc, "valid": valid, "tune": tune, "parse": parse, "repeat": repeat}
    return dataclasses.field(
        default=default, metadata=details | {"positional": positional, "alias": alias, "writes": writes}
    )


def section(group: type) -> Any:
    """Declare a field that holds another settings class."""
    return dataclasses.field(default_factory=group)


@cache
def _typed_fields(group: type) -> list[tuple[dataclasses.Field[Any], Any]]:
    hints = get_type_hints(group)
    return [(field, hints[field.name]) for field in dataclasses.fields(group)]


def declared(group: type) -> Iterator[tuple[type, dataclasses.Field[Any], Any]]:
    """The class, field and type of every setting in `group` and its sections."""
    for field, hint in _typed_fields(group):
        if field.metadata:
            yield group, field, hint
        elif dataclasses.is_dataclass(hint):
            yield from declared(cast(type, hint))


def flatten(settings: Any) -> dict[str, Any]:
    """Every value by name, as `build` takes them."""
    values = {}
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if field.metadata or dataclasses.is_dataclass(value):
            values.update({field.name: value} if field.metadata else flatten(value))
    return values


def build(group: type[Group], values: Mapping[str, Any]) -> Group:
    """Make settings from flat names and values. Unknown names are refused, with the nearest known one."""
    fields = {field.name: field for _, field, _ in declared(group)}
    for name in values:
        if name not in fields:
            nearest = difflib.get_close_matches(name, fields, n=1, cutoff=0.5)
            raise SettingsError(f"unknown setting {name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else ""))
    for name, field in fields.items():
        if field.default is REQUIRED and name not in values:
            raise SettingsError(f"{name.upper() if field.metadata['positional'] else flag(name)} is required")
    return _assemble(group, values)


def _assemble(group: Any, values: Mapping[str, Any]) -> Any:
    fields = _typed_fields(group)
    sections = {
        field.name: _assemble(hint, values)
        for field, hint in fields
        if dataclasses.is_dataclass(hint) and not field.metadata
    }
    return group(**{field.name: values[field.name] for field, _ in fields if field.name in values} | sections)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_settings(settings: Any) -> None:
    """Convert each value to its declared type, in place, and check its range. Call it from `__post_init__`."""
    for field, hint in _typed_fields(settings.__class__):
        value = getattr(settings, field.name)
        if field.metadata and value is not field.default:
            try:
                object.__setattr__(settings, field.name, _checked(value, hint, field.metadata))
            except (ValueError, TypeError) as error:
                shown = reprlib.repr(value) if not isinstance(value, str) else value[:60] or "empty"
                raise SettingsError(f"{field.name} is {shown}; {error}") from None


def _checked(value: Any, hint: Any, details: Mapping[str, Any]) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None and type(None) in get_args(hint):
        return None
    parse = details["parse"] or (lambda item: _convert(item, get_args(hint)[0] if details["repeat"] else hint))
    if details["repeat"]:
        is_list = isinstance(value, list | tuple)
        is_one_item = not is_list or (details["parse"] and value and all(isinstance(x, int | float) for x in value))
        return tuple(parse(item) for item in ([value] if is_one_item else value))
    value = parse(value)
    return value if details["valid"] is None else in_range(value, details["valid"])


def in_range(value: float, valid: tuple[float, float]) -> float:
    low, high = valid
    if not low <= value <= high:
        least = "above 0" if 0 < low <= 1e-6 else f"at least {low:g}"
        raise ValueError(f"it must be {least}" + (f" and at most {high:,.10g}" if high < math.inf else ""))
    return value


def _convert(value: Any, hint: Any) -> Any:
    kinds = [kind for kind in get_args(hint) if kind is not type(None)]
    kind = kinds[0] if type(None) in get_args(hint) and len(kinds) == 1 else hint
    if kind is Path:
        if not isinstance(value, str | Path) or value == "":
            raise ValueError("it must be a path")
        return Path(value).expanduser()
    if get_origin(kind) is Literal:
        for choice in get_args(kind):
            if str(value).strip().lower() == str(choice).lower():
                return choice
        raise ValueError(f"it must be one of {', '.join(map(str, get_args(kind)))}")
    if isinstance(value, str) and kind is bool:
        value = {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
    try:
        if kind is float and isinstance(value, str):
            value = float(value)
        converted = (
            str(value) if kind is str and isinstance(value, Path | int) else msgspec.convert(value, kind, strict=False)
        )
    except (ValueError, msgspec.ValidationError) as error:
        wanted = {int: "a whole number", float: "a number, such as 2.5", bool: "true or false", str: "text"}.get(kind)
        raise ValueError(f"it must be {wanted}" if wanted else str(error)) from None
    if isinstance(converted, float) and not math.isfinite(converted):
        raise ValueError("it must be a finite number")
    return converted


def parse_numbers(value: Any) -> tuple[float, ...]:
    """Finite numbers from a list, or from text such as "1.5,2,3"."""
    items = re.split(r"[,;\s]+", value.strip("()[] ")) if isinstance(value, str) else value
    try:
        return tuple(_convert(item.item() if hasattr(item, "item") else item, float) for item in items)
    except (ValueError, TypeError):
        raise ValueError("it must be numbers with commas between them") from None


def numbers_like(*examples: str) -> Callable[[Any], tuple[float, ...]]:
    """A parser of as many numbers as one of the examples has."""

    def parse(value: Any) -> tuple[float, ...]:
        numbers = parse_numbers(value)
        if (
            len(numbers) not in [example.count(",") + 1 for example in examples]
            or max(map(abs, numbers)) > MAX_COORDINATE
        ):
            raise ValueError(f"it must be {' or '.join(examples)}")
        return numbers

    return parse


def parse_names(value: Any) -> tuple[str, ...]:
    """Names from a list, or from text such as "car,truck"."""
    items = value if isinstance(value, list | tuple) else [value]
    names = [name.strip() for item in items for name in _convert(item, str).split(",")]
    if not all(names):
        raise ValueError("it must be names with commas between them")
    return tuple(names)


def parse_size(value: Any) -> tuple[int, int]:
    """Width and height in pixels, from a pair or from text such as "640x480"."""
    size = parse_numbers(re.sub("[xX×]", ",", value) if isinstance(value, str) else value)
    if len(size) != 2 or not all(side.is_integer() and 1 <= side <= MAX_IMAGE_SIDE_PX for side in size):
        raise ValueError(f"it must be a width and a height of 1 to {MAX_IMAGE_SIDE_PX} px, such as 640x480")
    return int(size[0]), int(size[1])
