"""Settings are frozen dataclasses. Each value is declared once, and its flag, YAML key and docs row follow from that.

A settings class may hold others as fields. Flags and YAML keys stay flat, so names are unique within a command.
"""

from __future__ import annotations

import dataclasses
import difflib
import inspect
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, dataclass_transform, get_args, get_origin, get_type_hints

import msgspec

from mottrack.errors import NoEffectError, SettingsError, without_secrets
from mottrack.file_names import check_suffix
from mottrack.limits import MAX_COORDINATE, MAX_IMAGE_SIDE_PX

Group = TypeVar("Group")
Function = TypeVar("Function", bound=Callable[..., Any])
REQUIRED: Any = dataclasses.MISSING
POSITIVE = (1e-9, math.inf)
NOT_NEGATIVE = (0, math.inf)
FRAME_RATES = (1e-6, 1e6)
# What other trackers call our settings.
_OUR_WORD = dict.fromkeys(("frame_rate", "framerate"), "fps") | dict.fromkeys(
    ("n_init", "minimum_consecutive_frames"), "min_hits"
)
_OUR_WORD |= dict.fromkeys(("track_buffer", "lost_track_buffer"), "max_age") | dict.fromkeys(
    ("conf", "det_thresh"), "min_score"
)

# What the parsers below take, as the typed keywords show it.
PathName = str | PathLike[str]
Numbers = str | Iterable[float | str]
Names = str | int | Iterable[str | int]
ClassNames = PathName | Iterable[str] | Mapping[int, str]
Columns = str | Iterable[str] | Mapping[str, str]
Points = Numbers | Iterable[Iterable[float]]
Detector = Callable[[Any], Any]  # a BGR image to its detections
NamedPoints = Points | Mapping[str, Points] | tuple[str, Points]


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Settings:
    """A subclass is a frozen dataclass of `setting`s and `section`s, which converts and checks its values."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        _check_values(self)
        self.check()

    def check(self) -> None:
        """Refuse values that do not go together."""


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
    writes: bool | tuple[str, ...] = False,
) -> Any:
    """Declare one value.

    valid: the closed range of a number. tune: the range that `mottrack tune` searches.
    parse: turns typed text, a YAML value or its own result into the field's type, or raises ValueError.
    repeat: the field is a tuple, and its flag is given once for each item; `parse` then sees one item.
    writes: the value is the path of an output, with one of these suffixes; if True, its writer checks the name.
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


def build(group: type[Group], values: Mapping[str, Any], beside: Sequence[str] = ()) -> Group:
    """Make settings from flat names and values. Unknown names are refused, with the nearest known one.

    beside: the caller's other arguments, which an unknown name may be a slip for.
    """
    fields = {field.name: field for _, field, _ in declared(group)}
    for name in values:
        if name not in fields:
            nearest = difflib.get_close_matches(_OUR_WORD.get(name, name), [*fields, *beside], n=1, cutoff=0.5)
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


def accepted_type(field: dataclasses.Field[Any], hint: Any) -> str:
    """What a Python caller may give for a setting, as an annotation."""
    parse = field.metadata["parse"]
    if parse is None:
        text = re.sub(r"\b(typing|pathlib)\.", "", inspect.formatannotation(hint)).replace("Path", "PathName")
        return re.sub(r"Optional\[(.*)\]", r"\1 | None", text)
    text = parse.__annotations__["value"]
    if field.metadata["repeat"]:
        return f"{text} | Iterable[{text}]"
    return f"{text} | None" if field.default is None else text


def spells_out(group: type) -> Callable[[Function], Function]:
    """For a function whose `**settings` are this group's: let `help` and completion show each, with its default."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = {name: each for name, each in signature.parameters.items() if each.kind is not each.VAR_KEYWORD}
        for _, field, hint in declared(group):
            details = {"default": field.default, "annotation": accepted_type(field, hint)}
            parameters.setdefault(field.name, inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, **details))
        cast(Any, function).__signature__ = signature.replace(parameters=list(parameters.values()))
        return function

    return decorate


def given_names(settings: Any) -> list[str]:
    """The settings that are not at their defaults."""
    values = flatten(settings)
    return [field.name for _, field, _ in declared(type(settings)) if values[field.name] != field.default]


def refuse_given(settings: Any, names: Iterable[str], cause: str) -> None:
    """For settings that would have no effect."""
    given = given_names(settings)
    if name := next((name for name in names if name in given), None):
        raise NoEffectError(name, cause)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _check_values(settings: Any) -> None:
    """Convert each value to its declared type, in place, and check its range."""
    for field, hint in _typed_fields(settings.__class__):
        value = getattr(settings, field.name)
        if field.metadata and value is not field.default:
            try:
                object.__setattr__(settings, field.name, _checked(value, hint, field.metadata))
            except (ValueError, TypeError) as error:
                text = without_secrets(value if isinstance(value, str) else repr(value))
                shown = (text if len(text) <= 60 else f"{text[:60]}...") or "empty"
                raise SettingsError(f"{field.name} is {shown}; {error}") from None


def _checked(value: Any, hint: Any, details: Mapping[str, Any]) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None and type(None) in get_args(hint):
        return None
    parse = details["parse"] or (lambda item: _convert(item, get_args(hint)[0] if details["repeat"] else hint))
    if details["repeat"]:
        if isinstance(value, Mapping):  # named items
            value = [{name: item} for name, item in value.items()]
        elif isinstance(value, Iterable) and not isinstance(value, str | list | tuple):
            value = list(value)
        value = [item.tolist() if hasattr(item, "tolist") else item for item in value] if type(value) is list else value
        is_list = isinstance(value, list | tuple)
        is_one_item = not is_list or (details["parse"] and _are_coordinates(value, details["parse"]))
        return tuple(parse(item) for item in ([value] if is_one_item else value))
    value = parse(value)
    if isinstance(details["writes"], tuple):
        check_suffix(value, details["writes"])
    return value if details["valid"] is None else in_range(value, details["valid"])


def _are_coordinates(items: Sequence[Any], parse: Callable[[Any], Any]) -> bool:
    """Whether they are numbers, or the points of a shape, which together make one item."""
    takes_points = parse.__annotations__["value"] == "NamedPoints"
    are_pairs = takes_points and all(isinstance(item, list | tuple) and len(item) == 2 for item in items)
    numbers = [number for item in items for number in item] if are_pairs else items
    return bool(items) and all(isinstance(number, Real) for number in numbers)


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
        if not isinstance(value, str | PathLike) or value == "":
            raise ValueError("it must be a path")
        return Path(value).expanduser()
    if get_origin(kind) is Literal:
        for choice in get_args(kind):
            if str(value).strip().lower() == str(choice).lower():
                return choice
        raise ValueError(f"it must be one of {', '.join(map(str, get_args(kind)))}")
    if isinstance(value, str) and kind is bool:
        value = {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
    value = value.item() if hasattr(value, "item") and not getattr(value, "ndim", 0) else value  # a NumPy scalar
    try:
        if kind is float and isinstance(value, str):
            value = float(value)
        converted = (
            str(value)
            if kind is str and isinstance(value, PathLike | int)
            else msgspec.convert(value, kind, strict=False)
        )
    except (ValueError, msgspec.ValidationError) as error:
        wanted = {int: "a whole number", float: "a number, such as 2.5", bool: "true or false", str: "text"}.get(kind)
        raise ValueError(f"it must be {wanted}" if wanted else str(error)) from None
    if isinstance(converted, float) and not math.isfinite(converted):
        raise ValueError("it must be a finite number")
    return converted


def parse_numbers(value: Numbers) -> tuple[float, ...]:
    """Finite numbers from a list, or from text such as "1.5,2,3"."""
    items: Iterable[Any] = re.split(r"[,;\s]+", value.strip("()[] ")) if isinstance(value, str) else value
    try:
        return tuple(_convert(item, float) for item in items)
    except (ValueError, TypeError):
        raise ValueError("it must be numbers with commas between them") from None


def numbers_like(*examples: str) -> Callable[[Any], tuple[float, ...]]:
    """A parser of as many numbers as one of the examples has."""

    def parse(value: Numbers) -> tuple[float, ...]:
        numbers = parse_numbers(value)
        if (
            len(numbers) not in [example.count(",") + 1 for example in examples]
            or max(map(abs, numbers)) > MAX_COORDINATE
        ):
            raise ValueError(f"it must be {' or '.join(examples)}")
        return numbers

    return parse


def parse_names(value: Names) -> tuple[str, ...]:
    """Names from a list, or from text such as "car,truck"."""
    items = value if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]
    names = [name.strip() for item in items for name in _convert(item, str).split(",")]
    if not all(names):
        raise ValueError("it must be names with commas between them")
    return tuple(names)


def parse_class_names(value: ClassNames) -> tuple[str, ...] | dict[int, str]:
    """A dict by number, as Ultralytics' `model.names` is; a list; or text, which may be a word or a file's name."""
    if isinstance(value, Mapping):
        return {_convert(number, int): str(name) for number, name in value.items()}
    if isinstance(value, PathLike):
        return (str(value),)
    if isinstance(value, str):
        return (value,) if os.path.isfile(value) else parse_names(value)  # noqa: PTH113 (Path fails on a long list)
    return tuple(str(name).strip() for name in value)


def parse_moment(value: float | str) -> float:
    """Seconds, from a number or from text such as "1:30" or "1:02:30.5"."""
    try:
        parts = [_convert(part, float) for part in (value.split(":") if isinstance(value, str) else [value])]
    except ValueError:
        parts = []
    if not 1 <= len(parts) <= 3 or min(parts) < 0:
        raise ValueError("it must be seconds, MM:SS or HH:MM:SS")
    return float(sum(part * 60**place for place, part in enumerate(reversed(parts))))


def parse_size(value: Numbers) -> tuple[int, int]:
    """Width and height in pixels, from a pair or from text such as "640x480"."""
    size = parse_numbers(re.sub("[xX×]", ",", value) if isinstance(value, str) else value)
    if len(size) != 2 or not all(side.is_integer() and 1 <= side <= MAX_IMAGE_SIDE_PX for side in size):
        raise ValueError(f"it must be a width and a height of 1 to {MAX_IMAGE_SIDE_PX} px, such as 640x480")
    return int(size[0]), int(size[1])
