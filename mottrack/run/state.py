"""Save any tracker, and go on with it in another process."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mottrack.core.records import Fields, fields_of, restore_into
from mottrack.core.wrapper import SensorTracker
from mottrack.counting.counter import Watched
from mottrack.counting.crossings import WATCH
from mottrack.errors import InputError, MottrackError, SettingsError
from mottrack.formats.outputs import Outputs
from mottrack.formats.state import FORMAT_VERSION, read_state, write_state
from mottrack.run.clock import Position
from mottrack.settings import PathName, build, flag, flatten, given_names

_FILTERS = ("classes", "min_score")
_OF_EACH_TRACK = ("tracks.", "states.", "embeddings")
_ORIGIN = ("latitude", "longitude", "altitude")
AnySettings = TypeVar("AnySettings")
AnyTracker = TypeVar("AnyTracker", bound=SensorTracker[Any])
Migration = Callable[[Fields, Fields], Fields]  # from the stored fields and a new tracker's, to the next version's


class _Registered(NamedTuple):
    tracker: Any
    migrations: Mapping[int, Migration]  # by the version that each starts from; one that changed nothing has none


def _registry() -> dict[str, _Registered]:
    """The trackers that can be saved, by their name in a file. A run that saves none loads only its own."""
    from mottrack.boxes import migration as boxes
    from mottrack.boxes.tracker import BoxTracker
    from mottrack.boxes3d.tracker import Box3DTracker
    from mottrack.fusion import migration as fusion
    from mottrack.fusion.tracker import FusionTracker
    from mottrack.radar import migration as radar
    from mottrack.radar.tracker import RadarTracker

    return {
        "BoxTracker": _Registered(BoxTracker, {1: boxes.from_version_1, 2: boxes.from_version_2}),
        "RadarTracker": _Registered(RadarTracker, {2: radar.from_version_2}),
        "FusionTracker": _Registered(FusionTracker, {1: fusion.from_version_1, 2: fusion.from_version_2}),
        "Box3DTracker": _Registered(Box3DTracker, {}),
    }


def _core_from_version_2(stored: Fields, fresh: Fields) -> Fields:
    """Until version 3, a file held whole record arrays, which `fields_of` has taken apart."""
    last_id, last_serial = stored["counters"]
    return {**stored, "embeddings": stored["descriptors"], "last_id": last_id, "last_serial": last_serial}


_CORE_MIGRATIONS: dict[int, Migration] = {2: _core_from_version_2}


class _Saved(NamedTuple):
    """filters: `classes` and `min_score`. watched: what its counter knew, on the tracker's clock."""

    tracker: Any = None
    position: Position = Position()
    filters: Mapping[str, Any] = {}
    watched: Watched | None = None


def save_state(tracker: SensorTracker[Any], path: PathName) -> None:
    """Write a tracker's settings, tracks and next id to a file."""
    with Outputs() as outputs:
        _write(outputs.reserve(Path(path).expanduser()), _Saved(tracker))


def load_state(path: PathName) -> Any:
    """The tracker that `save_state` wrote, which goes on exactly as the original would."""
    return _read(Path(path).expanduser()).tracker


def _write(path: Path, saved: _Saved, spare_ids: int = 0) -> None:
    tracker, position, filters, watched = saved
    name = next((name for name, entry in _registry().items() if isinstance(tracker, entry.tracker)), None)
    if name is None:
        raise MottrackError(f"save_state takes a tracker and then a path, not a {type(tracker).__name__}")
    place = {"frames": position.frames, "next_s": position.next_s, "wall_s": position.wall_s}
    place.update(zip(_ORIGIN, position.origin or (), strict=False))
    header = {"tracker": name, "options": tracker.options(), "position": place, "filters": filters}
    arrays = tracker.snapshot()
    if spare_ids and header["options"]["max_objects"] is None:
        arrays["last_id"] += spare_ids
        arrays |= {name: rows[:0] for name, rows in arrays.items() if name.startswith(_OF_EACH_TRACK)}
    if watched is not None:
        header["watched"] = watched[:-1]
        arrays |= fields_of({"watches": watched.watches})
    write_state(path, header, arrays)


def _read(path: Path) -> _Saved:
    header, arrays = read_state(path)
    entry = _registry().get(str(header.get("tracker")))
    if entry is None:
        raise InputError(path, None, "is not a saved tracker state")
    try:
        tracker = entry.tracker(**header["options"])
        fields: Fields = fields_of(arrays)
        for version in range(max(int(header["version"]), 1), FORMAT_VERSION):
            for migrations in (_CORE_MIGRATIONS, entry.migrations):
                if version in migrations:
                    fields = migrations[version](fields, tracker.snapshot())
        tracker.restore(fields)
        place = {name: float(value) for name, value in header["position"].items() if value is not None}
        origin = (place["latitude"], place["longitude"], place["altitude"]) if "latitude" in place else None
        position = Position(int(place.get("frames", 0)), place.get("next_s"), origin, place.get("wall_s"))
        watched = _watched(header["watched"], arrays) if "watched" in header else None
        return _Saved(tracker, position, dict(header.get("filters") or {}), watched)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(path, None, f"is a damaged tracker state ({str(error)[:100]})") from None


def _watched(listed: Any, arrays: Fields) -> Watched:
    shapes, ids, labels = listed
    watches = np.zeros((len(ids), len(shapes)), WATCH)
    restore_into({"watches": watches}, arrays)
    return Watched(shapes, list(map(int, ids)), [str(labels[index]) for index in range(len(ids))], watches)


class Checkpoint:
    """The saved state that a run goes on from, and the one that it leaves. Either may be None."""

    def __init__(self, resume: Path | None, save_state: Path | None) -> None:
        self._resume, self._save_state = resume, save_state
        self._tracker, self.position, self._filters, self.watched = _read(resume) if resume else _Saved()
        self._draft: Path | None = None

    @property
    def saves(self) -> bool:
        return self._save_state is not None

    @property
    def used(self) -> bool:
        """Whether ids pass from file to file, so that look-ahead must leave them as they are."""
        return bool(self._resume or self._save_state)

    def with_filters(self, settings: AnySettings) -> AnySettings:
        """The settings, with the saved run's `classes` and `min_score` except where they have their own."""
        values = flatten(settings)
        unset = [name for name in _FILTERS if values.get(name, "absent") in (None, ())]
        saved = {name: self._filters[name] for name in unset if self._filters.get(name) not in (None, [])}
        settings = build(type(settings), values | saved) if saved else settings
        self._filters = {name: value for name, value in flatten(settings).items() if name in _FILTERS}
        return settings

    def tracker(self, kind: type[AnyTracker], settings: Any) -> AnyTracker | None:
        """The saved one, if any. Settings that the user gave again must agree with its own."""
        tracker, path = self._tracker, self._resume
        if path is None:
            return None
        if not isinstance(tracker, kind):
            raise InputError(path, None, f"holds a {type(tracker).__name__}, and this command needs a {kind.__name__}")
        stored, values = tracker.options(), flatten(settings)
        for name in given_names(settings):
            if json.dumps(values[name], default=str) != json.dumps(stored[name], default=str):
                raise SettingsError(
                    f"{flag(name)} is {values[name]}, but {path} was saved with {stored[name]}; leave it out"
                )
        return tracker

    def reserve(self, outputs: Outputs) -> None:
        """The new state may replace the old."""
        if (path := self._save_state) is not None:
            is_resumed = self._resume is not None and path.exists() and path.samefile(self._resume)
            self._draft = outputs.reserve(path, may_be_input=is_resumed)

    def save(
        self, tracker: SensorTracker[Any], position: Position, watched: Watched | None = None, spare_ids: int = 0
    ) -> None:
        """spare_ids: are passed over by the next run, as this one may still give them out. Its tracks stay with it."""
        if self._draft:
            _write(self._draft, _Saved(tracker, position, self._filters, watched), spare_ids)
