"""Where to count, and what to write."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from mottrack.errors import SettingsError
from mottrack.file_names import CSV, JSON
from mottrack.limits import MAX_COORDINATE
from mottrack.settings import NamedPoints, Numbers, Settings, parse_numbers, refuse_given, section, setting

NOTHING_TO_COUNT = "there is nothing to count; give --line or --zone"


class Shape(NamedTuple):
    name: str
    coordinates: tuple[float, ...]  # x1, y1, x2, y2, ...


def _parse_shape(value: Any) -> Shape:
    """From "gate:1,2,3,4", "1,2,3,4", a list of numbers or of points, or {"gate": any of those}."""
    name = ""
    if isinstance(value, dict) and len(value) == 1:
        ((name, value),) = value.items()
    elif isinstance(value, str):
        name, _, value = value.rpartition(":")
    elif isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str):
        name, value = value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple) and all(isinstance(point, list | tuple) for point in value):
        value = [number for point in value for number in point]
    coordinates = parse_numbers(value)
    if any(abs(number) > MAX_COORDINATE for number in coordinates):
        raise ValueError(f"a coordinate must be within {MAX_COORDINATE:g}")
    return Shape(str(name).strip(), coordinates)


def _parse_line(value: NamedPoints) -> Shape:
    line = _parse_shape(value)
    if len(line.coordinates) != 4 or line.coordinates[:2] == line.coordinates[2:]:
        raise ValueError("a line is two different points, X1,Y1,X2,Y2")
    return line


def _parse_zone(value: NamedPoints) -> Shape:
    zone = _parse_shape(value)
    points = list(zip(zone.coordinates[::2], zone.coordinates[1::2], strict=False))
    area = sum(a[0] * b[1] - a[1] * b[0] for a, b in zip(points, points[1:] + points[:1], strict=True))
    if len(zone.coordinates) % 2 or abs(area) < 1e-9:
        raise ValueError("a zone is three or more corners in order around an area, X1,Y1,X2,Y2,X3,Y3,...")
    return zone


def _parse_ground_point(value: Numbers) -> tuple[float, ...]:
    numbers = parse_numbers(value.replace("=", ",") if isinstance(value, str) else value)
    if len(numbers) != 4:
        raise ValueError("a ground point is a pixel and its place in metres, U,V,X,Y")
    return numbers


class ShapeSettings(Settings):
    """Counting"""

    line: tuple[Shape, ...] = setting(
        (),
        "Count crossings of [NAME:]X1,Y1,X2,Y2. Forward is to the right, looking from the first point to the second.",
        parse=_parse_line,
        repeat=True,
    )
    zone: tuple[Shape, ...] = setting(
        (), "Count visits to the polygon [NAME:]X1,Y1,X2,Y2,X3,Y3,...", parse=_parse_zone, repeat=True
    )
    dead_band: float = setting(
        0.25,
        "How far past a line an object must go: a share of its box's shorter side, or metres for a point.",
        valid=(0, 100),
    )
    interval_s: float = setting(60.0, "The length of an interval in --totals.", valid=(0.001, 1e9))

    @property
    def shapes(self) -> list[Shape]:
        """The lines and then the zones, all named."""
        kinds = (("line", self.line), ("zone", self.zone))
        return [
            shape._replace(name=shape.name or f"{kind} {number}")
            for kind, shapes in kinds
            for number, shape in enumerate(shapes, 1)
        ]


class CountSettings(Settings):
    """Counting"""

    where: ShapeSettings = section(ShapeSettings)
    json: Path | None = setting(None, "Write the counts to this JSON file.", writes=JSON)
    events: Path | None = setting(
        None, "Write every crossing, entry and exit to this CSV file, with its time.", writes=CSV
    )
    totals: Path | None = setting(None, "Write the counts for each interval to this CSV file.", writes=CSV)

    def check(self) -> None:
        if self.writes and not self.counts:
            raise SettingsError(NOTHING_TO_COUNT)
        if not self.counts:
            refuse_given(self, ["dead_band"], "is for --line or --zone")
        if self.totals is None:
            refuse_given(self, ["interval_s"], "is for --totals")

    @property
    def counts(self) -> bool:
        return bool(self.where.shapes)

    @property
    def writes(self) -> bool:
        return bool(self.json or self.events or self.totals)


class ViewSettings(Settings):
    """The camera's view of the ground"""

    ground_point: tuple[tuple[float, ...], ...] = setting(
        (),
        "U,V,X,Y: a pixel on the ground and its place in metres. Four or more give positions and speeds.",
        parse=_parse_ground_point,
        repeat=True,
    )
    snapshot: Path | None = setting(
        None, "Write the video's first frame with a pixel grid, the lines and the zones.", writes=True
    )

    def check(self) -> None:
        if 0 < len(self.ground_point) < 4:
            raise SettingsError(f"ground_point is given {len(self.ground_point)} times; it takes at least 4")
