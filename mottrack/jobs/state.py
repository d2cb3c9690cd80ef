from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from mottrack.settings import check_settings, setting


@dataclass(frozen=True, kw_only=True)
class StateFiles:
    """Carrying ids across files"""

    save_state: Path | None = setting(None, "Write the tracker's state at the end, for --resume.", writes=True)
    resume: Path | None = setting(None, "Go on from a saved state, with its ids and its settings.")

    def __post_init__(self) -> None:
        check_settings(self)

    @property
    def used(self) -> bool:
        return self.save_state is not None or self.resume is not None
