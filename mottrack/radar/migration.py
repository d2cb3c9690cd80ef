"""The radar's saved states, from each earlier format version to the next. Version 1 is laid out as version 2."""

from __future__ import annotations

from mottrack.core.records import Fields

_NEW_NAMES = {
    "states.box": "states.partner_row",
    "states.camera_s": "states.partner_s",
    "states.camera": "states.partner_notes",
    "clutter_map": "radar_memory.places",
}


def from_version_2(stored: Fields, fresh: Fields) -> Fields:
    fields = {_NEW_NAMES.get(name, name): field for name, field in stored.items()}
    if "clutter_map" in stored:  # the classic chain has none
        fields["radar_memory.places"] = stored["clutter_map"][None]
    return fields | {name: fresh[name] for name in ("front.count", "front.scan_s")}
