"""Saved states of format version 1, brought to the present records. Tracks go on; estimates start afresh."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mottrack.boxes.model import STATE
from mottrack.boxes.scene import SCENES
from mottrack.core.records import copy_fields

Arrays = Mapping[str, np.ndarray]


def upgrade_detector(stored: np.ndarray, memory: np.ndarray, scenes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill a new tracker's memory and scenes from the one record that held the scores of all classes."""
    shared = [name for name in stored.dtype.names or () if name in (memory.dtype.names or ())]
    copy_fields(stored, memory[shared])
    scenes["lowest"], scenes["highest"] = min(stored["lowest"][0], 0), max(stored["highest"][0], 0)
    if stored["learned_s"][0]:
        scenes["usual"], scenes["usual_count"] = stored["usual"], 1
    return memory, scenes


def upgrade_boxes(stored: Arrays, fresh: Arrays) -> Arrays:
    """fresh: the snapshot of a new `BoxTracker` with the same options."""
    tracks, states = stored["tracks"], np.zeros(len(stored["tracks"]), STATE)
    copy_fields(stored["states"], states[["axes", "seen", "strength", "group"]])
    states["scene"] = (tracks["label"] + 1) % SCENES
    states["age_s"] = tracks["seen_s"]
    states["overdue"] = tracks["misses"]
    states["unrest"] = 1
    states["birthplace"] = states["seen"][:, :2]
    memory, scenes = upgrade_detector(stored["memory"], fresh["memory"], fresh["scenes"])
    if not memory["size_given"][0]:
        memory["edges"][0, 0] = stored["memory"]["left"][0], stored["memory"]["right"][0]
    return {**stored, "states": states, "memory": memory, "scenes": scenes}


def upgrade_fusion(stored: Arrays, fresh: Arrays) -> Arrays:
    memory, scenes = upgrade_detector(stored["detector_memory"], fresh["detector_memory"], fresh["scenes"])
    return {**stored, "detector_memory": memory, "scenes": scenes}
