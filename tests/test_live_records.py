"""A live run never destroys records, and saves its own however it ends."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
from cameras import wait_for
from scenes import box

import mottrack
from mottrack.errors import without_secrets

PIPED = ("track", "--detections", "-", "--fps", 30, "--line", "160,400,160,0")
RECORDS = ("-o", "t.csv", "--events", "e.csv", "--totals", "n.csv", "--save-state", "s.state")


def walkers(count):
    """Lines in which so many people cross, one after another."""
    return [json.dumps([box(60 + 4 * step)] * (step < 45)) + "\n" for _ in range(count) for step in range(150)]


def crossings(folder, pattern="e*.csv"):
    return sum(path.read_text().count(",forward,") for path in folder.glob(pattern))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def piped(spawn):
    def run(lines, *flags):
        process = spawn(*PIPED, *flags, stdin=subprocess.PIPE)
        out, err = process.communicate("".join(lines), timeout=200)
        return process.returncode, out, err

    return run


@pytest.fixture
def running(spawn, tmp_path):
    """Starts a run, which records two crossings and waits for more."""

    def start(*flags, **options):
        process = spawn(*PIPED, *RECORDS, *flags, stdin=subprocess.PIPE, **options)
        print("".join(walkers(2)), file=process.stdin, flush=True)
        wait_for(lambda: crossings(tmp_path) == 2)
        return process

    return start


def test_a_restart_sets_the_earlier_records_aside(piped, tmp_path):
    for count, flags in ((1, ()), (2, ("--resume", "s.state")), (3, ())):
        assert piped(walkers(count), *RECORDS, *flags)[0] == 0
    assert (crossings(tmp_path), crossings(tmp_path, "e.csv")) == (6, 3)
    assert sorted(pd.read_csv(path).forward.sum() for path in tmp_path.glob("n*.csv")) == [1, 2, 3]
    assert [len(list(tmp_path.glob(pattern))) for pattern in ("t*.csv", "s*.state")] == [3, 2]


@pytest.mark.parametrize(
    ("lines", "flags"),
    [
        ([], ()),
        (["hello\n"], ()),
        (["[]\n"], ("--debug-log", ".")),
        (["[]\n"], ("--json", "new/c.json", "--debug-log", "e.csv")),
    ],
)
def test_a_refused_start_touches_nothing(piped, tmp_path, lines, flags):
    for name in RECORDS[1::2]:
        (tmp_path / name).write_text("earlier")
    before = contents(tmp_path)
    assert piped(lines, *RECORDS, *flags)[0] == 2
    assert contents(tmp_path) == before


def test_a_second_run_on_the_same_outputs_is_refused(running, piped, refusal, tmp_path):
    running()
    status, _, err = piped(walkers(1), "--events", "e.csv")
    assert (status, "another run" in err) == (2, True)
    Path("d.txt").write_text("1,-1,1,1,9,9,1\n")
    assert "another run" in refusal("track", "--detections", "d.txt", "--fps", 1, "-o", "t.csv")
    assert crossings(tmp_path, "e.csv") == 2


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1"])
def test_every_signal_leaves_the_totals_and_the_state(running, tmp_path, name):
    process, number = running(), getattr(signal, name)
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    assert pd.read_csv(tmp_path / "n.csv").forward.sum() == 2
    assert mottrack.load_state(tmp_path / "s.state").snapshot()["last_id"] == 2


def test_a_hang_up_that_is_ignored_stays_so(running):
    process = running(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    process.send_signal(signal.SIGHUP)
    process.communicate("".join(walkers(1)), timeout=60)
    assert process.returncode == 0


def test_the_duration_holds_while_the_pipe_is_silent(running):
    assert running("--duration-s", 11).wait(60) == 0


def test_totals_and_state_are_saved_during_a_silence_and_after_any_error(tmp_path, monkeypatch):
    monkeypatch.setattr("mottrack.run.live.SAVE_EVERY_S", 0.05)
    source, sink = os.pipe()
    totals, state, meanwhile = tmp_path / "n.csv", tmp_path / "s.state", []

    def send():
        with os.fdopen(sink, "w") as pipe:
            print("".join(walkers(2)), file=pipe, flush=True)
            wait_for(lambda: totals.exists() and pd.read_csv(totals).forward.sum() == 2)
            meanwhile.append(mottrack.load_state(state).snapshot()["last_id"])
            print("".join(walkers(1)[:44]), file=pipe, flush=True)
            wait_for(lambda: pd.read_csv(totals).forward.sum() == 3)
            meanwhile.append(mottrack.load_state(state).idle)
            monkeypatch.setattr(mottrack.BoxTracker, "update", lambda *_, **__: 1 / 0)
            print("[]", file=pipe)

    with os.fdopen(source) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        threading.Thread(target=send, daemon=True).start()
        with pytest.raises(ZeroDivisionError):
            mottrack.track("-", fps=30, line="160,400,160,0", totals=totals, save_state=state)
    assert meanwhile[0] > 1000  # past the ids that the run may have given since
    assert meanwhile[1]  # and without its tracks, which will have moved on
    assert mottrack.load_state(state).snapshot()["last_id"] == 3


@pytest.mark.parametrize(
    "line",
    [
        "Downloading the model...",
        '[[1, 2, "three", 4]]',
        '{"time_s": "soon", "detections": []}',
        '{"frame": -5.5, "detections": []}',
        json.dumps([box()] * 50_001),
    ],
    ids=["a log line", "text in a box", "a bad time", "a bad frame", "too many boxes"],
)
def test_one_bad_line_is_answered_and_ends_nothing(piped, line):
    lines = walkers(2)
    status, out, err = piped([*lines[:20], line + "\n", *lines[20:]])
    assert (status, len(out.splitlines())) == (0, 301)
    assert "Skipped 1 frame" in err and "2 forward" in err


def test_a_sender_that_starts_again_is_followed(piped):
    lines = [
        json.dumps({"frame": step % 150 + 1, "time_s": step % 150 / 30, "detections": json.loads(line)}) + "\n"
        for step, line in enumerate(walkers(2))
    ]
    status, out, err = piped(lines)
    last = json.loads(out.splitlines()[-1])
    assert (status, last["frame"], "2 forward" in err) == (0, 300, True)
    assert last["time_s"] == pytest.approx(299 / 30, abs=1e-4)


def test_a_class_like_the_wanted_one_ends_nothing(piped):
    names = ["with_mask", *["without_mask"] * 9, "with_mask"]
    lines = [json.dumps([{"box": box()[:4], "class": name}]) + "\n" for name in names]
    status, out, _ = piped(lines, "--classes", "without_mask")
    assert (status, len(out.splitlines()), "with_mask" in out) == (0, 11, False)


@pytest.mark.parametrize("swallow", ["Finaliser()", "wrapped()"])
def test_ctrl_c_is_never_swallowed(swallow):
    script = f"""
import signal, sys, time
import mottrack.cli.main as cli

class Finaliser:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def wrapped():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("initialization failed")

def run(arguments):
    {swallow}
    for _ in range(3000):
        time.sleep(0.01)
    print("went on")

cli._run = run
sys.exit(cli.main([]))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (run.returncode, run.stdout, run.stderr) == (130, "", "mottrack: interrupted\n")


HOST = "127.0.0.1:1"


@pytest.mark.parametrize(
    "words",
    [
        [f"rtsp://admin:hunter two@{HOST}/s"],
        ["rtsp://admin:hunter", f"two@{HOST}/s"],
        [f"admin:hunter two@{HOST}/s"],
        [f"rtsp:/admin:hunter@two@{HOST}/s"],
        [f"rtsp//admin:hunter#two@{HOST}/s"],
        [f"rstp://admin:hunter/two@{HOST}/s"],
        [f"http://{HOST}/video?user=admin&pwd=hunter two"],
        [f"{HOST}/video?user=admin&password=hunter"],
    ],
)
def test_no_password_is_printed_wherever_it_is_given(refusal, words):
    address = " ".join(words)
    Path("list.txt").write_text(address + "\n")
    Path("c.yaml").write_text(f"fps: {json.dumps(address + 'x' * 80)}\n")
    lines = [
        refusal("track", *words),
        refusal(address),
        refusal("track", "a.mp4", "--fps", address),
        refusal("track", "a.mp4", "--config", "c.yaml"),
        refusal("count", address, "--line", "0,0,1,1"),
        refusal("batch", "track", "--list", "list.txt", "-o", "out"),
    ]
    with pytest.raises((mottrack.MottrackError, OSError)) as raised:
        mottrack.track(video=address)
    assert not any(part in line for part in ("hunter", "two") for line in [*lines, repr(raised.value)])


@pytest.mark.parametrize(
    "text", ["rtsp://cam.local:554/s: lost", "a.csv:12: id is 'a@b'", r"C:\a@b\x.csv", "frame@2x.png"]
)
def test_what_is_no_secret_is_shown(text):
    assert without_secrets(text) == text


def timed(times_s, lefts):
    return [json.dumps({"time_s": t, "detections": [box(left)]}) + "\n" for t, left in zip(times_s, lefts, strict=True)]


def test_a_clock_that_is_set_costs_no_totals(piped, tmp_path):
    status, _, err = piped(timed([step / 30 + 1.8e9 * (step > 9) for step in range(45)], range(60, 240, 4)), *RECORDS)
    assert status == 0 and "clock jumped" in err and pd.read_csv(tmp_path / "n.csv").forward.tolist() == [1]


def test_no_track_crosses_an_outage(piped):
    times_s = [step / 30 + 60 * (step >= 15) for step in range(30)]
    _, out, err = piped(timed(times_s, [100] * 15 + [170] * 15))
    assert "0 forward" in err and [track["id"] for track in json.loads(out.splitlines()[-1])["tracks"]] == [2]


def test_an_address_is_no_output(refusal, tmp_path):
    said = refusal("simulate", "walkers", "-o", "rtsp://me:secret@camera/a.npz")
    assert "is an address" in said and "secret" not in said and not contents(tmp_path)
