from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from mottrack.errors import SettingsError
from mottrack.settings import REQUIRED, check_settings, setting

BATCH_COMMANDS = ("track", "radar", "fuse", "track3d")


@dataclass(frozen=True, kw_only=True)
class BatchJob:
    """Run a tracking command over many inputs, and skip those that are already done.

    mottrack batch track clips/ -o results/ --overlay '{out}/{name}.mp4'

    The command's own flags apply to every input. In them, {name} is the input's name, {dir} its folder and {out} the
    output folder. `mottrack batch COMMAND --help` lists them too.
    """

    command: Literal["track", "radar", "fuse", "track3d"] = setting(REQUIRED, "What to run.", positional=True)
    inputs: tuple[Path, ...] = setting((), "Folders of inputs, or the inputs themselves.", positional=True, repeat=True)
    input_list: Path | None = setting(None, "A text file with one input on each line.", alias="--list")
    output: Path = setting(REQUIRED, "The folder for the tracks.", alias="-o", writes=True)
    suffix: str | None = setting(None, "The layout of the tracks, such as .txt. Unset: .csv, or .txt for track3d.")
    workers: int | None = setting(None, "Jobs at a time on this machine. Unset: one for each core.", valid=(1, 4096))
    scheduler: str | None = setting(None, "Run on the Dask cluster at this address, whose workers see the same files.")
    force: bool = setting(False, "Run finished jobs again too.")
    shared: tuple[tuple[str, Any], ...] = ()  # the command's own settings, as typed

    def __post_init__(self) -> None:
        check_settings(self)
        if not self.inputs and self.input_list is None:
            raise SettingsError("give a folder of inputs, or --list")
