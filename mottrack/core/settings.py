"""The lifecycle settings that every tracker takes. An unset value leaves the choice to the tracker's preset."""

from __future__ import annotations

from mottrack.errors import SettingsError
from mottrack.settings import NOT_NEGATIVE, Settings, setting


class LifecycleSettings(Settings):
    """Starting and ending tracks"""

    min_hits: int | None = setting(
        None, "Hits that confirm a track. If given, it replaces confirmation by evidence.", valid=(1, 1e6)
    )
    max_age: int | None = setting(
        None, "A confirmed track is deleted once it has missed more frames in a row than this.", valid=(0, 1e12)
    )
    max_age_s: float | None = setting(
        None, "The same limit in seconds, whatever the frame rate.", valid=NOT_NEGATIVE, tune=(0.3, 6)
    )
    max_objects: int | None = setting(
        None,
        "The known number of objects in a closed scene. Ids stay within it, and a newcomer takes a lost one.",
        valid=(1, 1e9),
    )

    def check(self) -> None:
        if self.max_age is not None and self.max_age_s is not None:
            raise SettingsError("max_age and max_age_s are both given; choose one")
