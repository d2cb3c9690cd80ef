"""The step that every tracker takes, and the parts that plug into it."""

from __future__ import annotations

import math
from typing import Protocol

from mottrack.core.lifecycle import Lifecycle, Rules
from mottrack.core.pairs import Pairs
from mottrack.core.table import Table


class Motion(Protocol):
    def predict(self, table: Table, dt_s: float) -> None:
        """Move every track's state on by `dt_s`, which is 0 or more."""


class Associator(Protocol):
    def weigh(self, pairs: Pairs, tracks: int, detections: int) -> None:
        """Turn each pair's gain into a weight."""


class Sensor(Protocol):
    """Holds the detections of one step, which its tracker has checked and loaded into it.

    Its `associator` weighs its pairs. A sensor without one gets the tracker's.
    """

    count: int  # of those detections

    def gate(self, table: Table, pairs: Pairs) -> int:
        """`add_pair` each plausible match and return their number. If that exceeds the room, it is called again."""

    def correct(self, table: Table, pairs: Pairs, dt_s: float) -> int:
        """Update states from the weighed pairs, and the sensor's fields of `TRACK`.

        Returns the most tracks that `spawn` could start.
        """

    def spawn(self, table: Table) -> int:
        """`begin_track` in the spare rows, for detections that no track took. Returns the new number of tracks."""


class Tracker:
    def __init__(self, table: Table, motion: Motion, associator: Associator, rules: Rules) -> None:
        self.table, self.motion, self.associator = table, motion, associator
        self.lifecycle = Lifecycle(rules)
        self.pairs = Pairs()
        self.time_s = -math.inf

    def step(self, sensor: Sensor, time_s: float, dt_s: float) -> None:
        """Advance every track by `dt_s` to `time_s`, and absorb the detections that `sensor` holds."""
        table, pairs = self.table, self.pairs
        self.motion.predict(table, dt_s)
        self.time_s = time_s
        pairs.count = sensor.gate(table, pairs)
        while pairs.count > len(pairs.rows):
            pairs.grow()
            pairs.count = sensor.gate(table, pairs)
        try:
            associator = sensor.associator  # type: ignore[attr-defined]
        except AttributeError:
            associator = self.associator
        associator.weigh(pairs, table.count, sensor.count)
        unclaimed = sensor.correct(table, pairs, dt_s)
        if unclaimed:
            table.reserve(table.count + unclaimed)
            table.count = sensor.spawn(table)
        self.lifecycle.advance(table, dt_s)
