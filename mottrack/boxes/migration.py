"""The box tracker's saved states, from each earlier format version to the next."""

from __future__ import annotations

import numpy as np

from mottrack.boxes.kernels.scene import SCENES
from mottrack.core.records import Fields


def detector_from_version_1(stored: Fields, fresh: Fields, memory: str) -> dict[str, np.ndarray]:
    """Version 1 had one record, named `memory`, for the scores of all classes. What it lacks starts afresh.

    fresh: the snapshot of a new tracker with the same options.
    """
    fields = {**fresh, **stored}
    fields["scenes.lowest"] = np.full(SCENES, min(stored[f"{memory}.lowest"][0], 0))
    fields["scenes.highest"] = np.full(SCENES, max(stored[f"{memory}.highest"][0], 0))
    if stored[f"{memory}.learned_s"][0]:
        fields["scenes.usual"] = np.full(SCENES, stored[f"{memory}.usual"][0])
        fields["scenes.usual_count"] = np.ones(SCENES)
    return fields


def from_version_1(stored: Fields, fresh: Fields) -> Fields:
    fields, count = detector_from_version_1(stored, fresh, "memory"), len(stored["tracks.id"])
    kept = ("states.axes", "states.seen", "states.strength", "states.group")
    for name, field in fresh.items():
        if name.startswith("states.") and name not in kept:
            fields[name] = np.zeros((count, *field.shape[1:]))
    fields["states.scene"] = (stored["tracks.label"] + 1) % SCENES
    fields["states.age_s"] = stored["tracks.seen_s"]
    fields["states.overdue"] = stored["tracks.misses"]
    fields["states.unrest"] = np.ones(count)
    fields["states.birthplace"] = stored["states.seen"][:, :2]
    if not fields["memory.size_given"][0]:
        fields["memory.edges"][0, 0] = stored["memory.left"][0], stored["memory.right"][0]
    return fields


def from_version_2(stored: Fields, fresh: Fields) -> Fields:
    return {**stored, "memory.count": fresh["memory.count"]}
