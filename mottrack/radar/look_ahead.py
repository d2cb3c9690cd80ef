"""Look-ahead for tracks on the ground plane."""

from __future__ import annotations

import numpy as np

from mottrack.formats.timing import Timing
from mottrack.lookahead.steps import look_ahead
from mottrack.lookahead.style import Style
from mottrack.radar.settings import GroundSettings
from mottrack.results import TrackLog

# The positions are a filter's, whose errors are alike from scan to scan: their jitter says nothing of their noise.
_FILTERED = Style(noise=0.32, noise_learning=0, fill_s=np.inf)
_STYLES = {
    "people": _FILTERED._replace(size_m=1.0, acceleration=0.3, wander=0),
    "vehicles": _FILTERED._replace(size_m=3.0, agility_learning=0),
}


def smooth_on_ground(log: TrackLog, ground: GroundSettings, timing: Timing, *, keep_ids: bool) -> TrackLog:
    style = _STYLES[ground.preset].within(ground.lifecycle, 1 / timing.fps)
    style = style._replace(size_m=style.size_m * ground.object_size, acceleration=style.acceleration * ground.agility)
    keep_ids = keep_ids or ground.lifecycle.max_objects is not None
    log = look_ahead(log, style, times_of=timing.times_of, keep_ids=keep_ids)
    if "sensors" in log.extras:
        log.extras["sensors"][~log.observed] = ""
    return log
