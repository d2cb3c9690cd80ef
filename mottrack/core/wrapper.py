"""What every public tracker has around the core: its results, its saved state and its lock."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from mottrack.core.arguments import checked_time
from mottrack.core.records import Fields, fields_of, restore_into
from mottrack.core.tracker import Tracker
from mottrack.results import FrameResult
from mottrack.settings import flatten

Result = TypeVar("Result", bound=FrameResult)


class SensorTracker(Generic[Result]):
    """A subclass builds the core, loads its sensor in `update`, and reports. Calls from several threads take turns."""

    def __init__(self, settings: Any, class_names: Mapping[int, str]) -> None:
        self.settings = settings
        self.class_names = dict(class_names)
        self._lock = threading.RLock()  # kernels check no bounds, so no step may see another's half-grown arrays
        self.reset()

    def _build(self) -> Tracker:
        """Make new sensors, and return a core without tracks."""
        raise NotImplementedError

    def _report(self, tentative: bool) -> Result:
        raise NotImplementedError

    def _arguments(self) -> dict[str, Any]:
        """Those of the constructor that are not settings."""
        return {}

    def _remembered(self) -> dict[str, np.ndarray]:
        """All that the sensors carry from step to step, not copied."""
        raise NotImplementedError

    def reset(self) -> None:
        """Forget every track and all that was learned, and count ids from 1 again."""
        with self._lock:
            self._core = self._build()
            self._shows_tentative = False

    def tracks(self, tentative: bool = False) -> Result:
        """The latest step's tracks. With `tentative`, those not yet confirmed come too, with the id 0."""
        with self._lock:
            return self._report(tentative)

    def predict(self, time_s: float) -> Result:
        """The latest tracks, moved on to `time_s`, for a moment without a measurement. The tracker is not changed."""
        tracks = self.tracks()
        tracks.move_to(checked_time(time_s))
        return tracks

    def serve_look_ahead(self) -> None:
        """From now on `update` returns tentative tracks too, so that a track's first rows are not lost."""
        self._shows_tentative = True

    def name_classes(self, names: Mapping[int, str]) -> None:
        """Add to `class_names`."""
        with self._lock:
            if not names.items() <= self.class_names.items():
                self.class_names = {**self.class_names, **names}
                self._use_class_names()

    def _use_class_names(self) -> None:
        """Tell the sensors that `class_names` has changed."""

    @property
    def time_s(self) -> float:
        """Of the latest step; minus infinity before the first."""
        return self._core.time_s

    @property
    def idle(self) -> bool:
        """Whether there is no track at all, so that an empty frame would change nothing but the time."""
        return self._core.table.count == 0

    def options(self) -> dict[str, Any]:
        """The arguments that make a new tracker like this one."""
        return self._arguments() | flatten(self.settings)

    def snapshot(self) -> dict[str, np.ndarray]:
        """Copies of all that the tracker has learned, as plain arrays by name, such as "tracks.id"."""
        with self._lock:
            arrays = self._core.table.live_rows() | self._remembered() | {"time_s": np.array(self.time_s)}
            return {name: field.copy() for name, field in fields_of(arrays).items()}

    def restore(self, snapshot: Fields) -> None:
        """Go on from the snapshot of a tracker with the same `options`."""
        with self._lock:
            self._core.table.restore(snapshot)
            self._core.time_s = float(snapshot["time_s"])
            restore_into(self._remembered(), snapshot)
            self._finish_restore(snapshot)

    def _finish_restore(self, snapshot: Fields) -> None:
        """Restore what is not an array, and refuse values that a kernel would take for an index out of range."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _lock=threading.RLock())
