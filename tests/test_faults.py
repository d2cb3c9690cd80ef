"""Signals, a full disk, a closed pipe and odd first runs lose nothing, and leave nothing half done."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import ROOT
from scenes import crowd, write_detections

resource = pytest.importorskip("resource")
VIDEO = ("track", ROOT / "videos/street.mp4", "--detections", ROOT / "videos/street-detections.csv")
EARLIER = {"a.csv": b"earlier tracks", "a.mp4": b"earlier video"}


def _write_earlier(folder):
    for name, content in EARLIER.items():
        (folder / name).write_bytes(content)


def _contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_drawing_leaves_the_earlier_outputs(tmp_path, spawn, number):
    _write_earlier(tmp_path)
    os.mkfifo(tmp_path / "nobody-reads")  # the run cannot end before the signal: its first output waits here
    process = spawn(*VIDEO, "--save-state", "nobody-reads", "-o", "a.csv", "--overlay", "a.mp4")
    deadline = time.monotonic() + 200
    while not any(tmp_path.glob(".a.mp4.*.partial/a.mp4")):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.005)
    process.send_signal(number)
    assert process.wait(60) == (-number if number == signal.SIGKILL else 128 + number)
    assert "Traceback" not in process.stderr.read()
    left = _contents(tmp_path)
    assert {name: left.pop(name) for name in EARLIER} == EARLIER
    assert all(name == "nobody-reads" or (number == signal.SIGKILL and name.endswith(".partial")) for name in left)


@pytest.mark.parametrize(("room", "flags"), [(5_000, ()), (20_000, ("--overlay", "a.mp4"))])
def test_running_out_of_room_is_one_line_and_leaves_the_earlier_outputs(tmp_path, cli, spawn, room, flags):
    flags = flags or ("-o", "a.csv")
    cli(*VIDEO, *flags)  # so that no kernel is left to be cached
    _write_earlier(tmp_path)
    process = spawn(*VIDEO, *flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert process.wait(60) == 2
    assert "too large" in process.stderr.read().splitlines()[-1].lower()
    assert _contents(tmp_path) == EARLIER


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_standard_output_is_one_line(spawn):
    with Path("/dev/full").open("w") as full:
        process = spawn(*VIDEO, "-o", "-", stdout=full)
    assert process.wait(200) == 2
    assert "no space left" in process.stderr.read().splitlines()[-1].lower()


def test_a_closed_pipe_is_quiet(tmp_path, spawn):
    write_detections(tmp_path / "a.txt", crowd(0, frames=500))
    process = spawn("track", "--detections", "a.txt", "--fps", 30, "-o", "-")
    process.stdout.close()
    assert process.wait(200) == 141
    assert "Error" not in process.stderr.read()


FIRST_RUN = [sys.executable, "-c", "import mottrack; print(mottrack.iou([0, 0, 2, 2], [0, 0, 2, 1]))"]


def test_two_first_runs_at_once_both_work_and_leave_a_usable_cache(tmp_path):
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "text": True}
    runs = [subprocess.Popen(FIRST_RUN, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) for _ in range(2)]
    outputs, errors = zip(*(run.communicate(timeout=200) for run in runs), strict=True)
    assert outputs == ("0.5\n", "0.5\n") and "Compiling" in "".join(errors)
    third = subprocess.run(FIRST_RUN, capture_output=True, check=True, **options)
    assert (third.stdout, third.stderr) == ("0.5\n", "")


@pytest.mark.parametrize("has_home", [True, False])
def test_an_install_folder_that_cannot_be_written(tmp_path, has_home):
    package = shutil.copytree(ROOT / "mottrack", tmp_path / "mottrack", ignore=shutil.ignore_patterns("__pycache__"))
    for marker in [*package.rglob("__init__.py")]:
        marker.with_name("__pycache__").touch()  # a file in the cache's place stops root too
    home = tmp_path / "home"
    home.mkdir() if has_home else home.touch()
    settings = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    settings |= {"PYTHONPATH": str(tmp_path), "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    run = subprocess.run(FIRST_RUN, env=settings, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert run.stdout == "0.5\n"
    assert any(tmp_path.glob("home/**/*.nbi")) == has_home
