"""The radar's saved states, from each earlier format version to the next. Version 1 is laid out as version 2."""

from __future__ import annotations

import numpy as np

from mottrack.core.records import Fields
from mottrack.radar.extended.clutter import LIMBS, WIDTH

_NEW_NAMES = {
    "states.box": "states.partner_row",
    "states.camera_s": "states.partner_s",
    "states.camera": "states.partner_notes",
}


def from_version_2(stored: Fields, fresh: Fields) -> Fields:
    """What version 2 did not know starts as in a new tracker. So does the clutter map, which had no Doppler."""
    fields = {
        name: field for name, field in fresh.items() if name.startswith(("front.", "doppler_check.", "radar_memory."))
    }
    fields |= {_NEW_NAMES.get(name, name): field for name, field in stored.items()}
    if "clutter_map" not in stored:  # the classic chain
        return fields
    usual = fresh["radar_memory.usual"].copy()
    usual[:, :LIMBS] = stored["radar_memory.usual"]
    usual[:, WIDTH] = fresh["radar_memory.usual"][:, WIDTH]
    fields |= {"radar_memory.usual": usual, "radar_memory.inflation": fresh["radar_memory.inflation"]}
    fields["radar_memory.map_scans"] = np.repeat(stored["radar_memory.scans"][:, None], 3, axis=1)
    count = len(stored["states.mean"])
    blank = {name: np.zeros((count, *field.shape[1:])) for name, field in fresh.items() if name.startswith("states.")}
    return {**blank, **fields, **_bodies(stored, limbs=usual[0, LIMBS])}


def _bodies(stored: Fields, limbs: float) -> Fields:
    """Version 2 had an ellipse for a shape, and velocities relative to the platform."""
    mean = stored["states.mean"].copy()
    mean[:, 2:4] += stored["front.ego"]
    variances, axes = np.linalg.eigh(stored["states.extent"][:, [[0, 1], [1, 2]]])
    width, length = np.sqrt(12 * variances).T
    return {
        "states.mean": mean,
        "states.heading": axes[:, :, 1],
        "states.reach": np.column_stack([length, length]) / 2,
        "states.width": width,
        "states.top_speed": np.hypot(mean[:, 2], mean[:, 3]),
        "states.limbs": np.full(len(mean), limbs),
    }
