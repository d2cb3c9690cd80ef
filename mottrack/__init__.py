"""Multi-object tracking for video, radar and 3D boxes. Names load on first use, so importing the package is instant."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mottrack.boxes.tracker import BoxTracker as BoxTracker

_MODULES = {
    "boxes.settings": ["BoxSettings"],
    "boxes.single": ["KalmanBoxTracker", "associate", "iou"],
    "boxes.tracker": ["BoxTracker"],
    "errors": ["InputError", "LimitError", "MottrackError", "SettingsError"],
    "pipeline.api": ["track"],
    "pipeline.state": ["load_state", "save_state"],
    "results": ["TrackLog", "Tracks"],
    "evaluation.api": ["evaluate", "evaluate_points"],
    "evaluation.amota": ["evaluate_amota"],
    "boxes3d.tracker": ["Box3DTracker"],
    "radar.tracker": ["RadarTracker"],
    "formats.radar": ["read_radar"],
    "simulate.scenario": ["Scenario"],
    "simulate.radar": ["Radar"],
    "fusion.tracker": ["FusionTracker"],
    "formats.calibration": ["read_calibration"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mottrack' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"mottrack.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
