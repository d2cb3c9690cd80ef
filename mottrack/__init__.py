"""Multi-object tracking for video, radar and 3D boxes. Names load on first use, so importing the package is instant."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mottrack.api.count import count as count
    from mottrack.api.files import read_detections as read_detections
    from mottrack.api.files import read_tracks as read_tracks
    from mottrack.api.files import write_tracks as write_tracks
    from mottrack.api.fuse import fuse as fuse
    from mottrack.api.result import TrackResult as TrackResult
    from mottrack.api.smooth import smooth as smooth
    from mottrack.api.track import track as track
    from mottrack.api.track3d import track3d as track3d
    from mottrack.api.track_radar import track_radar as track_radar
    from mottrack.boxes.settings import BoxSettings as BoxSettings
    from mottrack.boxes.single import KalmanBoxTracker as KalmanBoxTracker
    from mottrack.boxes.single import associate as associate
    from mottrack.boxes.single import iou as iou
    from mottrack.boxes.tracker import BoxTracker as BoxTracker
    from mottrack.boxes3d.results import Tracks3D as Tracks3D
    from mottrack.boxes3d.tracker import Box3DTracker as Box3DTracker
    from mottrack.counting.counter import Counter as Counter
    from mottrack.counting.counts import Counts as Counts
    from mottrack.counting.counts import Event as Event
    from mottrack.counting.counts import LineCount as LineCount
    from mottrack.counting.counts import ZoneCount as ZoneCount
    from mottrack.errors import InputError as InputError
    from mottrack.errors import LimitError as LimitError
    from mottrack.errors import MottrackError as MottrackError
    from mottrack.errors import SettingsError as SettingsError
    from mottrack.evaluation.amota import evaluate_amota as evaluate_amota
    from mottrack.evaluation.api import evaluate as evaluate
    from mottrack.evaluation.api import evaluate_points as evaluate_points
    from mottrack.evaluation.scores import Scores as Scores
    from mottrack.formats.boxes.memory import DetectionLog as DetectionLog
    from mottrack.formats.radar.calibration import read_calibration as read_calibration
    from mottrack.formats.radar.read import read_radar as read_radar
    from mottrack.fusion.fused import FusedTracks as FusedTracks
    from mottrack.fusion.tracker import FusionTracker as FusionTracker
    from mottrack.geometry.projection import Calibration as Calibration
    from mottrack.radar.targets import Targets as Targets
    from mottrack.radar.tracker import RadarTracker as RadarTracker
    from mottrack.recording import Recording as Recording
    from mottrack.recording import Scan as Scan
    from mottrack.results import TrackLog as TrackLog
    from mottrack.results import Tracks as Tracks
    from mottrack.run.annotator import Annotator as Annotator
    from mottrack.run.state import load_state as load_state
    from mottrack.run.state import save_state as save_state
    from mottrack.simulate.boxes3d import simulate_street as simulate_street
    from mottrack.simulate.radar import Radar as Radar
    from mottrack.simulate.scenario import Scenario as Scenario
    from mottrack.simulate.scenes import named_scene as named_scene

# The same, for loading on first use. tests/test_layers.py holds the two lists equal.
_MODULES = {
    "api.count": ["count"],
    "api.files": ["read_detections", "read_tracks", "write_tracks"],
    "api.fuse": ["fuse"],
    "api.result": ["TrackResult"],
    "api.smooth": ["smooth"],
    "api.track": ["track"],
    "api.track3d": ["track3d"],
    "api.track_radar": ["track_radar"],
    "boxes.settings": ["BoxSettings"],
    "boxes.single": ["KalmanBoxTracker", "associate", "iou"],
    "boxes.tracker": ["BoxTracker"],
    "boxes3d.results": ["Tracks3D"],
    "boxes3d.tracker": ["Box3DTracker"],
    "counting.counter": ["Counter"],
    "counting.counts": ["Counts", "Event", "LineCount", "ZoneCount"],
    "errors": ["InputError", "LimitError", "MottrackError", "SettingsError"],
    "evaluation.amota": ["evaluate_amota"],
    "evaluation.api": ["evaluate", "evaluate_points"],
    "evaluation.scores": ["Scores"],
    "formats.boxes.memory": ["DetectionLog"],
    "formats.radar.calibration": ["read_calibration"],
    "formats.radar.read": ["read_radar"],
    "fusion.fused": ["FusedTracks"],
    "fusion.tracker": ["FusionTracker"],
    "geometry.projection": ["Calibration"],
    "radar.targets": ["Targets"],
    "radar.tracker": ["RadarTracker"],
    "recording": ["Recording", "Scan"],
    "results": ["TrackLog", "Tracks"],
    "run.annotator": ["Annotator"],
    "run.state": ["load_state", "save_state"],
    "simulate.boxes3d": ["simulate_street"],
    "simulate.radar": ["Radar"],
    "simulate.scenario": ["Scenario"],
    "simulate.scenes": ["named_scene"],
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
