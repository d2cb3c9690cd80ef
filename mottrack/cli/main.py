"""The `mottrack` command: exit 0 on success, 2 on what the user can fix, and 130 on Ctrl-C."""

from __future__ import annotations

import atexit
import difflib
import gc
import io
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

from mottrack.commands import COMMANDS
from mottrack.errors import MottrackError, SettingsError, describe
from mottrack.formats.inputs import noting_inputs
from mottrack.report import Report
from mottrack.signals import catching_signals

Item = TypeVar("Item")


def start() -> int:
    """The entry point of the process."""
    # Loading numba makes a million objects that all stay. Collecting among them, then again at exit, takes 0.3 s.
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return main()


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with catching_signals(), noting_inputs():
            return _run(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again when it flushes at exit
        return 141
    except (MottrackError, OSError) as error:
        return _fail(describe(error), 2)


def _run(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help", "help"):
        rows = "".join(f"  {key:10}{summary}\n" for key, (_, summary) in COMMANDS.items())
        print(f"Usage: mottrack COMMAND [OPTIONS]\n\n{rows}\n`mottrack COMMAND --help` lists a command's options.")
        return 0
    if name == "--version":
        from importlib.metadata import version

        print(version("mottrack"))
        return 0
    if name not in COMMANDS:
        nearest = difflib.get_close_matches(name, COMMANDS, n=1)
        advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(COMMANDS)}"
        raise SettingsError(f"unknown command {name!r}; {advice}")

    from mottrack.cli.flags import run_command

    report = run_command(name, arguments[1:], _progress_bar)
    if report is None:
        return 0
    try:
        _show(report)
    finally:
        if report.stopped_by is not None:  # even if the terminal has gone
            raise report.stopped_by
    return 2 if report.failed else 0


def _show(report: Report) -> None:
    for note in report.notes:
        print(note, file=sys.stderr)
    if written := [str(path) for path in report.outputs if path.name != "-"]:
        print(f"Wrote {', '.join(written)}.", file=sys.stderr)
    if report.text:
        print(report.text, file=sys.stderr if len(written) < len(report.outputs) else sys.stdout, flush=True)


def _progress_bar(items: Iterable[Item], total: int | None, label: str) -> Iterable[Item]:
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, desc=label, leave=False, unit="", dynamic_ncols=True)


def _fail(message: str, status: int) -> int:
    print(f"mottrack: {message}", file=sys.stderr)
    return status
