"""Scenes by name, and from the plain values of a YAML file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mottrack.errors import SettingsError
from mottrack.settings import build
from mottrack.simulate.camera import Camera
from mottrack.simulate.radar import Radar
from mottrack.simulate.scenario import Scenario

# Velocities are relative to the sensor.
SCENES: dict[str, dict[str, Any]] = {
    "straight_road_following": {
        "duration": 20,
        "radar": {"ego_velocity": (20, 0)},
        "targets": [{"start_state": (30, 0, 1, 0)}],
    },
    "cut_in_crossing": {
        "duration": 8,
        "targets": [
            {"start_state": (25, 3.5, 7, 0)},
            {"start_state": (20, -27, 0, 7), "manoeuvres": [(2.6, 5.1, 3.2, -2.8)]},
        ],
    },
    "multi_lane_traffic": {
        "duration": 20,
        "radar": {"ego_velocity": (20, 0), "clutter": 80, "clutter_mps": 4, "returns": 4},
        "targets": [
            {"start_state": (22, 0, 0.5, 0), "process_noise": 0.01},
            {"start_state": (48, 0, -0.6, 0), "manoeuvres": [(15, 17, 0, -0.9), (17, 19, 0, 0.9)]},
            {"start_state": (60, -3.6, -1.8, 0), "kind": "truck"},
            {"start_state": (-4, 3.6, 4, 0), "manoeuvres": [(12, 14, 0, -0.9), (14, 16, 0, 0.9)]},
            {"start_state": (-22, 3.6, 4.5, 0)},
            {"start_state": (12, -7.2, 1.6, 0)},
            {"start_state": (40, -7.2, 0.8, 0), "manoeuvres": [(13, 15, 0.5, 0)]},
            *({"start_state": (105, 9 + 3.6 * (car % 2), -38, 0), "start_s": 2.1 * car} for car in range(8)),
        ],
    },
    "walkers": {
        "duration": 10,
        "dt": 0.05,
        "radar": {"max_range": 25, "returns": 3, "clutter_mps": 3, "static_clutter": 12},
        "camera": {"fps": 15, "fov_deg": 62, "position": (-0.3, 0, 3.3), "angles": (0, 19, 0), "dark": [(5.5, 7)]},
        "targets": [
            {"start_state": (15, 4, -0.9, -0.6), "kind": "person"},
            {"start_state": (6, 2.5, 0.9, -0.55), "kind": "person"},
            {"start_state": (11, -5, 0.5, 1.0), "kind": "person", "motion": "ctrv", "turn_rate": 0.15},
            {"start_state": (19, -3, -1.3, 0.1), "kind": "person", "start_s": 1.5},
        ],
    },
}


@dataclass(frozen=True)
class Scene:
    scenario: Scenario
    radar: Radar
    camera: Camera


def named_scene(name: str, seed: int = 0) -> Scene:
    if name not in SCENES:
        raise SettingsError(f"unknown scenario {name!r}; choose from {', '.join(SCENES)}, or give a YAML file")
    return build_scene(SCENES[name], seed)


def build_scene(values: Mapping[str, Any], seed: int | None = None) -> Scene:
    """values: duration, dt, seed, a list of targets, and the settings of the radar and the camera."""
    known = ("duration", "dt", "seed", "targets", "radar", "camera")
    if unknown := [name for name in values if name not in known]:
        raise SettingsError(f"unknown setting {unknown[0]!r}; a scenario has {', '.join(known)}")
    timing = {name: values[name] for name in known[:3] if name in values} | ({} if seed is None else {"seed": seed})
    scenario, targets = Scenario(**timing), values.get("targets") or []
    for number, target in enumerate(targets if isinstance(targets, list) else [None], 1):
        try:
            details = _section("each item of the list", target)
            scenario.add_target(details.pop("start_state", ()), **details)
        except SettingsError as error:
            raise SettingsError(f"target {number}: {error}") from None
    radar, camera = ({"seed": scenario.seed} | _section(name, values.get(name) or {}) for name in ("radar", "camera"))
    return Scene(scenario, build(Radar, radar), build(Camera, camera))


def _section(name: str, values: Any) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise SettingsError(f"{name} must hold lines of `key: value`")
    return {str(key).lower().replace("-", "_"): value for key, value in values.items()}
