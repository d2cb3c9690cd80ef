"""Look-ahead for radar and fused tracks."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mottrack.radar.settings import GroundSettings
from mottrack.refine.style import Style
from mottrack.results import TrackLog

# The positions are a filter's, whose errors are alike from scan to scan: their jitter says nothing of their noise.
_FILTERED = Style(noise=0.32, noise_learning=0, fill_s=np.inf)
_STYLES = {
    "people": _FILTERED._replace(size_m=1.0, acceleration=0.3, wander=0),
    "vehicles": _FILTERED._replace(size_m=3.0, agility_learning=0),
}


def smooth_on_ground(
    log: TrackLog,
    ground: GroundSettings,
    times_of: Callable[[np.ndarray], np.ndarray],
    frame_s: float,
    *,
    keep_ids: bool,
) -> TrackLog:
    from mottrack.refine.look_ahead import look_ahead

    style = _STYLES[ground.preset].within(ground.lifecycle, frame_s)
    style = style._replace(size_m=style.size_m * ground.object_size, acceleration=style.acceleration * ground.agility)
    return look_ahead(log, style, times_of=times_of, keep_ids=keep_ids or ground.lifecycle.max_objects is not None)
