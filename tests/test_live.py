"""Standard input, and a real RTSP server on loopback."""

import json
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from cameras import wait_for
from scenes import box, decode, grey_frames, read_csv, write_video

from mottrack import Annotator, BoxTracker, Counter
from mottrack.formats.video.stream import Stream

SERVER = Path(__file__).with_name("rtsp_server.py")
SYSTEM_PYTHON = "/usr/bin/python3"  # the one that has the distribution's GStreamer bindings
PASSWORD = "s3cret-w0rd"


def test_each_line_is_answered_before_the_next_is_sent(spawn):
    process = spawn("track", "--detections", "-", "--fps", 30, stdin=subprocess.PIPE)
    answers = []
    for frame in range(12):
        print(json.dumps([box(100 + frame)] * (frame != 8)), file=process.stdin, flush=True)
        answers.append(json.loads(process.stdout.readline()))
    process.stdin.close()
    assert process.wait(30) == 0
    assert [answer["frame"] for answer in answers] == list(range(1, 13))
    assert [len(answer["tracks"]) for answer in answers] == [0, *[1] * 7, 0, 1, 1, 1]


def test_lines_carry_times_and_names_and_a_bad_one_loses_nothing(spawn, tmp_path):
    def line(step):
        found = [{"box": box(100, 10 * step)[:4], "score": 0.9, "class": "car"}]
        found += [{"box": box(400)[:4], "score": 0.9, "class": "bicycle"}] * (step > 5)
        return json.dumps({"time_s": step / 10, "detections": found}) + "\n"

    process = spawn(
        "track",
        "--detections",
        "-",
        "-o",
        "t.csv",
        "--line",
        "0,150,640,150",
        "--json",
        "c.json",
        stdin=subprocess.PIPE,
    )
    _, err = process.communicate("".join(map(line, range(20))) + '{"time_s": 3, "detec\n')
    assert (process.returncode, err.splitlines()[-1][:48]) == (2, "mottrack: standard input:21: is not valid JSON: ")
    rows = read_csv(tmp_path / "t.csv")
    assert {(row["id"], row["class"]) for row in rows} == {("1", "car"), ("2", "bicycle")}
    assert float(rows[-2]["vy"]) == pytest.approx(100, abs=2)
    assert json.loads((tmp_path / "c.json").read_text())["lines"][0]["by_class"]["car"]["forward"] == 1


def test_a_closed_pipe_ends_the_run_quietly(spawn):
    process = spawn("track", "--detections", "-", "--fps", 30, stdin=subprocess.PIPE)
    process.stdout.close()
    print("[]\n" * 5, file=process.stdin, flush=True)
    assert process.wait(60) == 141
    assert "Traceback" not in process.stderr.read()


class Camera:
    """An RTSP server that shows a moving ball, behind a password."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = f"rtsp://viewer:{PASSWORD}@127.0.0.1:{self.port}/camera"

    def start(self, *options):
        self.process = subprocess.Popen(
            [SYSTEM_PYTHON, SERVER, str(self.port), PASSWORD, *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        return self.process.stdout.readline() == b"ready\n"

    def stop(self):
        with self.process:
            self.process.kill()


@pytest.fixture
def camera():
    server = Camera()
    if not (Path(SYSTEM_PYTHON).exists() and server.start()):
        pytest.skip("GStreamer's RTSP server is not installed")
    yield server
    server.stop()


def _rows(path):
    return read_csv(path) if path.exists() else []


def test_a_slow_consumer_gets_the_newest_frame_and_the_true_gap(camera):
    with Stream(camera.address, reconnect_s=0) as stream:
        seen = []
        for _ in range(10):
            frame, picture = stream.take()
            seen.append((frame, picture.time_s))
            time.sleep(0.2)
    frames, seconds = (seen[-1][index] - seen[3][index] for index in (0, 1))
    assert frames >= 24  # six pauses of six frames each; a queue would have given six frames
    assert seconds == pytest.approx(frames / 30, abs=0.1)


def test_a_dropped_stream_reconnects_and_the_password_stays_secret(camera, spawn, tmp_path):
    flags = (
        "-o",
        "t.csv",
        "--overlay",
        "o.mp4",
        "--save-state",
        "s.npz",
        "--line",
        "160,240,160,0",
        "--json",
        "c.json",
    )
    process = spawn("track", camera.address, *flags)
    wait_for(lambda: len(_rows(tmp_path / "t.csv")) > 20)
    camera.stop()
    time.sleep(1)
    before = len(_rows(tmp_path / "t.csv"))
    assert camera.start()
    wait_for(lambda: len(_rows(tmp_path / "t.csv")) > before + 20)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, "reconnecting" in err) == (130, True)
    times = [float(row["time_s"]) for row in read_csv(tmp_path / "t.csv")]
    assert times == sorted(times)
    assert times[before] - times[before - 1] > 0.9
    assert len(decode(tmp_path / "o.mp4")) >= len(set(times))
    assert len(files := list(tmp_path.iterdir())) == 4
    assert not any(PASSWORD.encode() in content for content in [(out + err).encode(), *map(Path.read_bytes, files)])


def test_a_killed_run_keeps_its_tracks_and_its_video(camera, spawn, tmp_path):
    process = spawn("track", camera.address, "-o", "t.csv", "--overlay", "o.mp4")
    wait_for(lambda: len({row["frame"] for row in _rows(tmp_path / "t.csv")}) > 100)
    process.kill()
    process.wait()
    assert None not in read_csv(tmp_path / "t.csv")[-1].values()
    assert len(decode(tmp_path / "o.mp4")) >= 30


def test_a_run_of_a_given_length_ends_by_itself(camera, cli):
    assert json.loads(cli("track", camera.address, "--duration-s", 1).out.splitlines()[-1])["time_s"] >= 1


def test_a_camera_that_offers_only_udp_is_followed(camera, cli):
    camera.stop()
    assert camera.start("udp")
    assert json.loads(cli("track", camera.address, "--duration-s", 1).out.splitlines()[-1])["time_s"] >= 1


def test_a_wrong_password_is_refused_and_not_shown(camera, refusal):
    line = refusal("track", camera.address.replace(PASSWORD, "wr0ng@word"))
    assert "cannot be opened" in line
    assert "wr0ng" not in line
    assert "word" not in line


@pytest.mark.parametrize(
    "address",
    ["rtsp://a:hunter2@127.0.0.1:1/x", "rtsp://127.0.0.1:1/x?pw=hunter2", "rtsp://127.0.0.1:1/user=a&password=hunter2"],
)
def test_an_address_in_the_wrong_place_is_not_shown_either(refusal, address):
    assert "hunter2" not in refusal("track", "a.mp4", address) + refusal(
        "track", "--detections", address, "--fps", 1, "-o", "t.txt"
    )


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs a virtual screen")
def test_a_window_opens_and_the_run_ends(tmp_path):
    write_video(tmp_path / "in.mp4", grey_frames(10))
    command = ["xvfb-run", "-a", sys.executable, "-m", "mottrack", "track", "in.mp4", "--show"]
    assert subprocess.run(command, cwd=tmp_path, timeout=180, check=False).returncode == 0


def test_a_long_run_keeps_nothing_of_the_objects_that_have_gone():
    tracker, counter = BoxTracker(), Counter(line="150,400,150,0", zone="0,0,200,0,200,200,0,200")
    annotator, image, sizes = Annotator(counter), np.zeros((32, 32, 3), np.uint8), []
    for frame in range(3000):  # a new object every 10 frames, each in view for 40
        ages = [(frame + 10 * lane) % 40 for lane in range(4)]
        tracks = tracker.update([box(8 * age - 20, 90 * lane) for lane, age in enumerate(ages)])
        counter.update(tracks)
        annotator.draw(image, tracks)
        if frame % 1000 == 999:
            sizes.append(len(pickle.dumps((tracker, counter, annotator))))
    assert tracks.ids.max() > 250 and sizes[-1] < 1.1 * sizes[0]
