"""Live cameras: their time is true, and no crossing is lost or counted twice."""

import json
import signal
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from cameras import encode, h264, mjpeg, serving, street, wait_for

import mottrack
from mottrack.formats.video.stream import Stream
from mottrack.formats.video.stream_clock import Arrival, StreamClock

LINE = "160,240,160,0"


@pytest.fixture(autouse=True)
def compiled(cli):
    """So that no run loses its first seconds to the compiler."""
    walk = [[[100 + 9 * frame, 9, 130 + 9 * frame, 99, 0.9]] for frame in range(20)]
    mottrack.track(walk, fps=9, online=True, line=LINE, output="warm.csv", image_size=(320, 240))
    Path("warm.csv").unlink()


def find_figure(image):
    columns = np.flatnonzero(image[120:140, :, 0].mean(axis=0) < 60)
    return [[columns[0], 100, columns[-1], 160, 0.9]] if len(columns) else []


def walking(fps):
    return lambda frame: street(10 + 30 * frame / fps) if frame < 12 * fps else None


@pytest.mark.parametrize(
    "camera",
    [
        mjpeg(walking(10), 10),
        mjpeg(walking(50), 50),
        mjpeg(walking(10), 10, is_multipart=False),
        h264(walking(10), 10, 25, "h264"),
        h264(walking(10), 10, 10, "mpegts"),
        h264(walking(10), 10, 25, "mpegts"),
    ],
    ids=["slow MJPEG", "fast MJPEG", "bare JPEGs", "bare H.264", "true stamps", "false stamps"],
)
def test_speeds_are_true_whatever_the_stream_says_of_time(camera):
    with serving(camera) as address:
        tracks = mottrack.track(video=f"{address}/video", detector=find_figure, duration_s=4)
    late = tracks.take(tracks.times_s > 2.5)
    assert np.polyfit(late.times_s, late.boxes[:, 0], 1)[0] == pytest.approx(30, rel=0.15)


def test_a_burst_of_hls_is_played_and_not_dropped(tmp_path):
    encode("all.m3u8", map(walking(25), range(200)), 25, format="hls", options={"hls_time": "1", "hls_list_size": "0"})
    began = time.monotonic()

    def answer(path, output):
        segments = "".join(f"#EXTINF:1,\nall{k}.ts\n" for k in range(min(8, 1 + int(time.monotonic() - began))))
        listing = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n{segments}".encode()
        output.write(listing if path.endswith(".m3u8") else (tmp_path / path[1:]).read_bytes())

    with serving(answer) as address:
        tracks = mottrack.track(video=f"{address}/live.m3u8", detector=find_figure, duration_s=4)
    assert tracks.track_count == 1 and len(tracks) >= 60
    assert np.polyfit(tracks.times_s, tracks.boxes[:, 0], 1)[0] == pytest.approx(30, rel=0.02)


@pytest.mark.parametrize(
    ("stamps_s", "arrivals_s"),
    [
        (np.r_[0:50, 0:50] / 10, np.arange(100) / 10),
        (np.r_[0:50, 9050:9100] / 10, np.arange(100) / 10),
        (np.arange(100) / 10, np.maximum(np.arange(100) / 10, 7 * (np.arange(100) > 30))),
    ],
    ids=["the clock starts again", "the clock leaps", "the network stalls"],
)
def test_time_goes_on_evenly(stamps_s, arrivals_s):
    clock, awaited = StreamClock(), np.diff(arrivals_s, prepend=-1) > 0
    times_s = [clock.time_of(Arrival(*each)) for each in zip(stamps_s, arrivals_s, awaited, strict=True)]
    assert times_s == pytest.approx(np.arange(100) / 10)


def test_a_webcam_is_opened_on_the_callers_thread(monkeypatch):
    threads = []

    class Webcam:
        def __init__(self, number):
            threads.append(threading.current_thread())

        get = release = staticmethod(lambda *_: 0)
        read = staticmethod(lambda: (True, street()))

    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    with Stream("0", reconnect_s=0) as stream:
        assert stream.take()[1].size == (320, 240)
    assert threads == [threading.current_thread()]


def _once(draw):
    """A camera that does not come back after its first drop."""
    dropped = []

    def draw_until_dropped(frame):
        image = None if dropped else draw(frame)
        dropped.extend([frame] * (image is None))
        return image

    return mjpeg(draw_until_dropped)


def test_the_duration_holds_through_an_outage(cli):
    with serving(_once(lambda frame: street() if frame < 25 else None)) as address:
        assert "Tracked" in cli("track", address, "--duration-s", 3, "--reconnect-s", 1e6).err


def test_a_knock_is_named_and_the_counting_goes_on(cli, caplog):
    def draw(frame):
        return street(60 + 6 * (frame - 60) if 60 <= frame < 95 else None, shift=14 * (frame > 30))

    with serving(mjpeg(draw)) as address:
        assert "1 forward" in cli("track", address, "--duration-s", 6, "--line", LINE, "-o", "t.csv").out
    assert "The camera moved" in caplog.text


def test_another_shape_of_picture_is_named_and_costs_no_totals(cli):
    with serving(mjpeg(lambda frame: street()[: 240 if frame < 30 else 120])) as address:
        outcome = cli("track", address, "--line", LINE, "--json", "c.json", "-o", "t.csv", status=2)
    assert "from 320x240 to 320x120" in outcome.err.splitlines()[-1]
    assert json.loads(Path("c.json").read_text())["lines"][0]["forward"] == 0


class Road:
    """A camera whose figures cross when told to. It goes by frames, so a busy machine changes nothing."""

    def __init__(self):
        self.scale, self.drops, self.lefts, self.sent = 1, False, [], 0

    def draw(self, frame):
        if self.drops:
            self.drops = False
            return None
        self.sent += 1
        return street(self.lefts.pop(0) if self.lefts else None, self.scale)

    def idle(self, frames):
        goal = self.sent + frames
        wait_for(lambda: self.sent >= goal)

    def cross(self):
        self.lefts = list(range(70, 230, 8))
        wait_for(lambda: not self.lefts)
        self.idle(15)


def test_a_soak_with_drops_a_new_size_and_three_restarts_records_every_crossing_once(spawn, tmp_path):
    road, crossed = Road(), 0
    flags = ("--line", LINE, "-o", "t.csv", "--events", "e.csv", "--totals", "n.csv", "--save-state", "s.state")
    endings = (signal.SIGTERM, signal.SIGKILL, signal.SIGHUP, signal.SIGINT)
    with serving(mjpeg(road.draw, fps=20)) as address:
        for run, ending in enumerate(endings):
            process = spawn("track", address, *flags, *["--resume", "s.state"] * bool(run))
            wait_for(lambda run=run: len(list(tmp_path.glob("n*.csv"))) == run + 1)
            road.idle(15)
            road.cross()
            road.drops, road.scale = True, 3 - road.scale if run < 3 else road.scale
            road.idle(30)
            road.cross()
            crossed += 2
            process.send_signal(ending)
            assert process.wait(60) == (-ending if ending == signal.SIGKILL else 128 + ending)
    events = [pd.read_csv(path) for path in tmp_path.glob("e*.csv")]
    assert [list(table.event) for table in events] == [["forward"] * 2] * len(endings)
    assert pd.concat(events).id.nunique() == crossed
    totals = sorted(pd.read_csv(path).forward.sum() for path in tmp_path.glob("n*.csv"))
    assert totals[1:] == [2, 2, 2]  # the killed run's are as old as its last save
    assert all(pd.read_csv(path).top.between(95, 105).all() for path in tmp_path.glob("t*.csv"))
    assert not list(tmp_path.glob(".*"))
