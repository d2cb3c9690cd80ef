"""The numbers behind look-ahead. Lengths are in object sizes, and times in seconds."""

from __future__ import annotations

from typing import NamedTuple

from mottrack.core.settings import LifecycleSettings


class Style(NamedTuple):
    size_m: float = 1.0  # of an object that has a position; a box has its own size
    # Smoothing
    noise: float = 0.04  # of a usual detection; it is moved towards what the run itself shows
    noise_learning: float = 0.3
    agility_learning: float = 0.7
    weak_noise: float = 24
    acceleration: float = 0.6
    wander: float = 0.08
    resize: float = 0.1
    # Where a track is cut, for linking to decide afresh
    cut_gap_s: float = 0.14
    cut_distance: float = 0.2
    # Linking, as log-odds
    link_s: float = 3.0
    link_bonus: float = 4.0
    loyalty: float = 1.4  # for the link that the tracker made
    near_loyalty: float = 2.3  # more for it, over a short gap
    spread: float = 0.15
    spread_rate: float = 0.19
    spread_by_speed: float = 0.09
    spread_price: float = 1.6
    time_price: float = 0.55
    turn_price: float = 0.9
    height_price: float = 5.3
    width_price: float = 2.4
    strength_price: float = 1.4
    end_s: float = 0.2  # of a piece, over which its size and strength are averaged
    # Junk and gaps
    least_support_s: float = 0.17
    fill_s: float = 1.6
    fill_distance: float = 3.3  # beyond what the object's speed explains

    def within(self, lifecycle: LifecycleSettings, frame_s: float) -> Style:
        """This style, kept to what the user's own limits on starting and ending tracks promise."""
        style = self if lifecycle.min_hits is None else self._replace(least_support_s=0)
        lifetime_s = lifecycle.max_age_s if lifecycle.max_age is None else lifecycle.max_age * frame_s
        if lifetime_s is None:
            return style
        return style._replace(
            link_s=min(self.link_s, lifetime_s + 1.001 * frame_s), fill_s=max(self.fill_s, lifetime_s + frame_s)
        )


BOXES = Style()
