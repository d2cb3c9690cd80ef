"""Write mottrack/keywords.py from the settings classes: python tools/keywords.py"""

import dataclasses
from pathlib import Path
from typing import get_type_hints

from mottrack.api.settings import CountTracksSettings, FuseSettings, Track3DSettings, TrackRadarSettings, TrackSettings
from mottrack.evaluation.settings import AmotaSettings, EvalSettings
from mottrack.settings import accepted_type
from mottrack.simulate.scenario import Target

MODULE = Path(__file__).resolve().parents[1] / "mottrack" / "keywords.py"
GROUPS = (
    TrackSettings,
    TrackRadarSettings,
    FuseSettings,
    Track3DSettings,
    CountTracksSettings,
    EvalSettings,
    AmotaSettings,
    Target,
)
# Settings that every function takes as a parameter of its own, which a TypedDict must not repeat.
PARAMETERS = {"GroundSettings": {"preset"}, "ScoreSettings": {"max_distance_m"}, "Target": {"start_state", "motion"}}
HEAD = '''"""The keywords of the public functions, for type checkers and editors. tools/keywords.py writes this file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict

from mottrack.settings import ClassNames, Columns, Detector, NamedPoints, Names, Numbers, PathName
'''


def _add(group: type, classes: dict[str, str]) -> str:
    """Add the group's class after those of its sections, and return its name."""
    name = group.__name__.removesuffix("Settings") + "Keywords"
    hints, bases, lines = get_type_hints(group), [], []
    for field in dataclasses.fields(group):
        if not field.metadata:
            bases.append(_add(hints[field.name], classes))
        elif field.name not in PARAMETERS.get(group.__name__, ()):
            lines.append(f"    {field.name}: {accepted_type(field, hints[field.name])}\n".replace("'", '"'))
    head = f"{', '.join(bases or ['TypedDict'])}, total=False"
    head = head if len(name + head) < 110 else f"\n    {head}\n"
    classes[name] = f"class {name}({head}):\n" + ("".join(lines) or "    pass\n")
    return name


def module() -> str:
    classes: dict[str, str] = {}
    for group in GROUPS:
        _add(group, classes)
    return "\n\n".join([HEAD, *classes.values()])


if __name__ == "__main__":
    MODULE.write_text(module(), encoding="utf-8")
