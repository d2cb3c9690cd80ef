"""The fusion tracker's saved states, from each earlier format version to the next."""

from __future__ import annotations

from mottrack.boxes.migration import detector_from_version_1
from mottrack.core.records import Fields
from mottrack.radar import migration as radar


def from_version_1(stored: Fields, fresh: Fields) -> Fields:
    detector = {name: field for name, field in fresh.items() if name.startswith(("detector_memory.", "scenes."))}
    return detector_from_version_1(stored, detector, "detector_memory")


def from_version_2(stored: Fields, fresh: Fields) -> Fields:
    fields = {
        name.replace("eye.", "camera.").replace("waiting_", "waiting."): field
        for name, field in radar.from_version_2(stored, fresh).items()
    }
    clocks = ("last_scan_s", "last_frame_s", "waiting.newest_s", "waiting.late")
    fields.update(zip(clocks, stored["clocks"], strict=True))
    fields["waiting.times_s"], fields["waiting.ranks"] = stored["waiting"].T
    return fields | {name: fresh[name] for name in ("detector_memory.count", "camera.boxed_share")}
