"""`mottrack batch`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, Literal

from mottrack.commands.fuse import FuseCommand
from mottrack.commands.radar import RadarCommand
from mottrack.commands.track import TrackCommand
from mottrack.commands.track3d import Track3DCommand
from mottrack.errors import SettingsError
from mottrack.file_names import OWN_FORMAT
from mottrack.report import Progress, Report
from mottrack.settings import REQUIRED, Settings, build, setting

BATCHED: dict[str, type] = {
    "track": TrackCommand,
    "radar": RadarCommand,
    "fuse": FuseCommand,
    "track3d": Track3DCommand,
}


class BatchCommand(Settings):
    """Run a tracking command over many inputs, and skip those that are already done.

    mottrack batch track clips/ -o results/ --overlay '{out}/{name}.mp4'

    The command's own flags apply to every input. In them, {name} is the input's name, {dir} its folder and {out} the
    output folder. `mottrack batch COMMAND --help` lists them too.
    """

    command: Literal["track", "radar", "fuse", "track3d"] = setting(REQUIRED, "What to run.", positional=True)
    inputs: tuple[Path, ...] = setting((), "Folders of inputs, or the inputs themselves.", positional=True, repeat=True)
    input_list: Path | None = setting(None, "A text file with one input on each line.", alias="--list")
    output: Path = setting(REQUIRED, "The folder for the tracks.", alias="-o", writes=OWN_FORMAT)
    suffix: str | None = setting(None, "The layout of the tracks, such as .txt. Unset: .csv, or .txt for track3d.")
    workers: int | None = setting(None, "Jobs at a time on this machine. Unset: one for each core.", valid=(1, 4096))
    scheduler: str | None = setting(None, "Run on the Dask cluster at this address, whose workers see the same files.")
    force: bool = setting(False, "Run finished jobs again too.")
    shared: tuple[tuple[str, Any], ...] = ()  # the command's own settings, as typed

    def check(self) -> None:
        if not self.inputs and self.input_list is None:
            raise SettingsError("give a folder of inputs, or --list")

    def run(self, progress: Progress) -> Report:
        from mottrack.commands.batch_plan import Batch, plan
        from mottrack.commands.batch_workers import Outcome, finished_summary, run_here, run_on_cluster

        tasks = plan(Batch(*(getattr(self, name) for name in Batch._fields)), BATCHED[self.command])
        build(BATCHED[self.command], tasks[0].values)  # a bad flag is one error, not one for each input
        outcomes = {}
        for task in tasks:
            if not self.force and (summary := finished_summary(task)) is not None:
                outcomes[task.name] = Outcome(task.name, "skipped", 0, summary)
        due = [task for task in tasks if task.name not in outcomes]
        results = run_here(due, self.workers) if self.scheduler is None else run_on_cluster(due, self.scheduler)
        outcomes.update((outcome.name, outcome) for outcome in progress(results, len(due), "Jobs"))

        width = max(len(name) for name in [*outcomes, "input"])
        rows = [
            f"{name:{width}}  {status:8}{seconds:8.1f}  {summary}"
            for name, status, seconds, summary in (outcomes[task.name] for task in tasks)
        ]
        counts = Counter(outcome.status for outcome in outcomes.values())
        total = ", ".join(f"{counts[status]} {status}" for status in ("done", "skipped", "failed"))
        return Report(
            text="\n".join([f"{'input':{width}}  {'status':8}{'seconds':>8}", *rows, total]),
            failed=counts["failed"] > 0,
        )
