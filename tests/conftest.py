import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"

os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])])

# A shell starts a background job with these ignored, and the commands that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGQUIT"):
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def data():
    """The benchmark data beside the checkout, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the benchmark data is not beside this checkout")
    return DATA


@pytest.fixture(scope="session")
def walkers(tmp_path_factory):
    """A folder with the radar's and the camera's files of a simulated scene."""
    from mottrack.cli.main import main

    folder = tmp_path_factory.mktemp("walkers")
    assert main(["simulate", "walkers", "-o", str(folder / "radar.npz"), "--camera-folder", str(folder)]) == 0
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command in this process, in an empty folder, and expect success."""
    from mottrack.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capsys.readouterr()
        outcome = Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def refusal(cli):
    """Run the command, expect exit 2 with one line, and return that line."""

    def run(*arguments):
        (line,) = cli(*arguments, status=2).err.splitlines()
        assert line.startswith("mottrack: ")
        return line

    return run


@pytest.fixture
def spawn(tmp_path):
    """Start the command as a process of its own, in an empty folder."""
    started = []

    def start(*arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
        started.append(subprocess.Popen([sys.executable, "-m", "mottrack", *map(str, arguments)], **pipes | options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
