"""The numbers behind look-ahead. Lengths are in object sizes, and times in seconds."""

from __future__ import annotations

import math
from typing import NamedTuple

from mottrack.core.settings import LifecycleSettings


class Style(NamedTuple):
    pace: float = 1.0  # the seconds of this style to a second of the clock
    size_m: float = 1.0  # of an object that has a position; a box has its own size
    # Smoothing, for a run that jitters and bends as walkers do
    noise: float = 0.04  # of a usual detection
    noise_learning: float = 0.3  # the power of the measured jitter in it, some of which is real change of pose
    agility_learning: float = 0.7  # the power of the measured bend in the next three
    step_learning: float = 0  # how far they rise to what single steps show, where that is more
    acceleration: float = 0.6  # sizes/s/√s
    wander: float = 0.08  # sizes/√s
    resize: float = 0.1  # sizes/√s
    weak_noise: float = 24  # further noise variance for each unit of missing strength
    # Where a track is cut, for linking to decide afresh
    cut_gap_s: float = 0.14  # a few frames: over less, the tracker's own link is sure
    cut_distance: float = 0.2  # two objects this near are easily swapped
    # Linking, in nats
    link_s: float = 3.0  # after this, motion says nothing about who is who
    link_bonus: float = 4.0  # the odds of a perfect link against an exit and an entry
    loyalty: float = 1.5  # for the link that the tracker made, which knew the scores and the neighbours
    spread: float = 0.15  # of a prediction over no time
    spread_rate: float = 0.25  # its growth in a second, times the measured agility
    time_price: float = 0.55  # for each second: long gaps are rarer than short ones
    turn_price: float = 0.9  # for each size a second of change in velocity, which shows a swap
    size_price: float = 3.0  # for each unit of change in the logarithm of the width or height
    # Junk and gaps
    least_hits: int = 2
    least_support_s: float = 0.17  # a weak track needs as much time, weighed by its strength
    faint_share: float = 0  # of a track's mean strength. Fainter rows at its ends are mostly off the object
    fill_s: float = 1.6  # over more, a straight line is rarely on the object

    def paced(self, step_s: float, slowest_step_s: float) -> Style:
        """This style, for detections that are `step_s` apart. A power of two scales times exactly."""
        return self._replace(pace=min(1.0, 2.0 ** round(math.log2(slowest_step_s / step_s))))

    def within(self, lifecycle: LifecycleSettings, frame_s: float) -> Style:
        """This style, kept to what the user's own limits on starting and ending tracks promise."""
        style = self if lifecycle.min_hits is None else self._replace(least_hits=1, least_support_s=0, faint_share=0)
        lifetime_s = lifecycle.max_age_s if lifecycle.max_age is None else lifecycle.max_age * frame_s
        if lifetime_s is None:
            return style
        link_s, fill_s = self.pace * (lifetime_s + 1.001 * frame_s), self.pace * (lifetime_s + frame_s)
        return style._replace(link_s=min(self.link_s, link_s), fill_s=max(self.fill_s, fill_s))
