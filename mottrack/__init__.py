"""Multi-object tracking for video, radar and 3D boxes. Names load on first use, so importing the package is instant."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mottrack.boxes.settings import BoxSettings as BoxSettings
    from mottrack.boxes.single import KalmanBoxTracker as KalmanBoxTracker
    from mottrack.boxes.single import associate as associate
    from mottrack.boxes.single import iou as iou
    from mottrack.boxes.tracker import BoxTracker as BoxTracker
    from mottrack.boxes3d.tracker import Box3DTracker as Box3DTracker
    from mottrack.errors import InputError as InputError
    from mottrack.errors import LimitError as LimitError
    from mottrack.errors import MottrackError as MottrackError
    from mottrack.errors import SettingsError as SettingsError
    from mottrack.evaluation.amota import evaluate_amota as evaluate_amota
    from mottrack.evaluation.api import evaluate as evaluate
    from mottrack.evaluation.api import evaluate_points as evaluate_points
    from mottrack.formats.calibration import read_calibration as read_calibration
    from mottrack.formats.radar import read_radar as read_radar
    from mottrack.fusion.tracker import FusionTracker as FusionTracker
    from mottrack.pipeline.api import track as track
    from mottrack.pipeline.state import load_state as load_state
    from mottrack.pipeline.state import save_state as save_state
    from mottrack.radar.tracker import RadarTracker as RadarTracker
    from mottrack.results import TrackLog as TrackLog
    from mottrack.results import Tracks as Tracks
    from mottrack.simulate.radar import Radar as Radar
    from mottrack.simulate.scenario import Scenario as Scenario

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
