import os
import signal
import struct
import threading
import time
import tty

import numpy as np
import pandas as pd
import pytest

from mottrack import InputError, read_radar
from mottrack.formats.radar.ti_packets import MAGIC, PacketParser

CONFIG = "% a comment\nprofileCfg 0 77 429 7 57.14 0 0 70 1 240 4884 0 0 30\nframeCfg 0 1 16 0 100 1 0\nsensorStart\n"


def packet(frame, points, sdk=3, platform=0xA1843, hertz=200e6):
    """points: x right, y forward, z, Doppler. A scan takes 0.1 s."""
    if sdk == 3:
        blocks = [(1, np.asarray(points, "<f4").tobytes()), (7, struct.pack("<2h", 123, 0) * len(points))]
    else:
        rows = (struct.pack("<HhH3h", 0, round(d / 0.125), 9, *(round(512 * v) for v in p)) for *p, d in points)
        blocks = [(1, struct.pack("<2H", len(points), 9) + b"".join(rows))]
    blocks.append((6, bytes(24)))
    body = bytes(0 if platform == 0xA1443 and sdk == 2 else 4) + b"".join(
        struct.pack("<2I", k, len(b)) + b for k, b in blocks
    )
    length, cycles = -(-(36 + len(body)) // 32) * 32, round(frame * 0.1 * hertz) % 2**32
    header = struct.pack("<7I", sdk << 24, length, platform, frame, cycles, len(points), len(blocks))
    return (MAGIC + header + body).ljust(length, b"\x55")


def walk(frames, **kind):
    return [packet(frame, [(-1 + dx, 3 + frame / 10, 0, 1) for dx in (-0.1, 0, 0.1)], **kind) for frame in frames]


@pytest.mark.parametrize("kind", [{}, {"sdk": 2, "platform": 0xA1443}, {"sdk": 2, "platform": 0xA1642, "hertz": 600e6}])
def test_a_capture_gives_scans_in_our_axes_across_the_clocks_wrap(tmp_path, kind):
    (tmp_path / "a.dat").write_bytes(b"mid-packet" + b"".join(walk([*range(200, 230), 500], **kind)))
    (tmp_path / "sensor.cfg").write_text(CONFIG)
    read = read_radar(tmp_path / "a.dat")
    assert read.times_s == pytest.approx([*np.arange(30) / 10, 30])
    assert read[0].points[1] == pytest.approx((np.hypot(1, 23), np.arctan2(1, 23), 0, 1), abs=0.003)


def tracking_packet(frame, blocks, count=1, sdk=3, cycles=20_000_000):
    body = b"".join(struct.pack("<2I", kind, len(data)) + data for kind, data in blocks)
    return (
        MAGIC
        + struct.pack("<8I", sdk << 24, 40 + len(body), 0xA6843, frame, frame * cycles, count, len(blocks), 0)
        + body
    )


COMPRESSED = 1020, struct.pack("<5f2bh2H", 0.01, 0.01, 0.001, 0.00025, 0.04, 10, 30, -1500, 16000, 300)


@pytest.mark.parametrize("block", [COMPRESSED, (1000, struct.pack("<4f", 4, 0.3, 0.1, -1.5))])
def test_the_tracking_demos_points_are_read_beside_its_own_tracks(tmp_path, block):
    (tmp_path / "a.dat").write_bytes(b"".join(tracking_packet(k, [block, (1010, bytes(112))]) for k in range(5)))
    np.testing.assert_allclose(read_radar(tmp_path / "a.dat").points, [(4, -0.3, 0.1, -1.5)] * 5, atol=1e-6)


def test_packets_without_times_take_the_configured_period(tmp_path):
    (tmp_path / "a.dat").write_bytes(b"".join(tracking_packet(k, [COMPRESSED], cycles=0) for k in (1, 2, 4)))
    with pytest.raises(InputError, match="no times"):
        read_radar(tmp_path / "a.dat")
    (tmp_path / "a.cfg").write_text(CONFIG)
    assert read_radar(tmp_path / "a.dat").times_s == pytest.approx([0, 0.1, 0.3])


@pytest.mark.parametrize(("sdk", "kind", "named"), [(3, 3001, "types 3001"), (5, 301, "SDK 5")])
def test_packets_of_another_kind_are_named(tmp_path, sdk, kind, named):
    empty = tracking_packet(0, [], count=0)
    (tmp_path / "a.dat").write_bytes(
        empty + b"".join(tracking_packet(k, [(kind, bytes(30))], sdk=sdk) for k in range(1, 9))
    )
    with pytest.raises(InputError, match=named):
        read_radar(tmp_path / "a.dat")


def test_sdk_2_without_its_config_has_no_doppler_and_says_so(tmp_path):
    (tmp_path / "a.dat").write_bytes(b"".join(walk(range(3), sdk=2, platform=0xA1443)))
    read = read_radar(tmp_path / "a.dat")
    assert np.isnan(read.points[:, 3]).all() and "--ti-config" in read.reading
    (tmp_path / "a.cfg").write_text("sensorStart\n")
    with pytest.raises(InputError, match="profileCfg"):
        read_radar(tmp_path / "a.dat")


@pytest.mark.parametrize("seed", range(300))
def test_the_parser_finds_every_packet_after_any_damage(seed):
    rng = np.random.default_rng(seed)
    packets, stream = walk(range(12), **[{}, {"sdk": 2, "platform": 0xA1443}][seed % 2]), b""
    for frame, data in enumerate(packets):
        if frame % 3 == 0:
            data = bytearray(data[: rng.integers(1, 2 * len(data))])
            for place in rng.integers(0, min(len(data), 60), rng.integers(4)):
                data[place] = rng.choice([0, 255, rng.integers(256)])
            data += rng.bytes(rng.integers(40)) * rng.integers(2) + MAGIC[: rng.integers(9)]
        stream += data
    parser, cuts = PacketParser(), np.sort(rng.integers(0, len(stream), 30))
    found = [one for a, b in zip([0, *cuts], [*cuts, None], strict=True) for one in parser.feed(stream[a:b])]
    assert {frame for frame in range(12) if frame % 3} <= {one.frame for one in found}


def test_a_flood_of_magic_words_is_refused(tmp_path):
    (tmp_path / "a.dat").write_bytes(MAGIC * 50_000)
    with pytest.raises(InputError, match="no whole packet"):
        read_radar(tmp_path / "a.dat")


@pytest.mark.parametrize(
    ("name", "packets", "points", "first"),
    [
        ("sdk2_iwr1443/scatterplot_only.dat", 70, 769, (-0.0410, 0.0703)),
        ("sdk2_iwr1443/raw_data_sample.dat", 44, 508, (-0.0410, 0.0703)),
        ("sdk3_awr1843/dynmer1.dat", 199, 27981, (-0.0150, 0.0410)),
    ],
)
def test_real_captures_have_their_known_counts(data, name, packets, points, first):
    read = read_radar(data / "radar" / "ti_uart" / name)
    distance, azimuth = read.points[0, :2]
    assert (len(read), read.point_count) == (packets, points)
    assert (-distance * np.sin(azimuth), distance * np.cos(azimuth)) == pytest.approx(first, abs=1e-4)
    assert np.diff(read.times_s) == pytest.approx(0.095, abs=0.006)


@pytest.fixture
def terminal():
    """Makes pseudo-terminals: the sensor's end, and the name of the port."""
    opened = []

    def make():
        opened.extend(os.openpty())
        tty.setraw(opened[-1])
        return opened[-2], os.ttyname(opened[-1])

    yield make
    for descriptor in opened:
        os.close(descriptor)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_live_run_keeps_what_it_had_on_a_signal(tmp_path, spawn, terminal, number):
    (sensor, port), stream = terminal(), b"".join(walk(range(30)))
    process = spawn("radar", port, "--preset", "people", "-o", "live.csv", "--record", "live.dat")
    assert any("Listening" in line for line in process.stderr)
    os.write(sensor, stream)
    deadline = time.monotonic() + 20
    while sum(path.stat().st_size for path in tmp_path.glob("live.dat")) < len(stream) and time.monotonic() < deadline:
        time.sleep(0.05)
    time.sleep(0.5)
    process.send_signal(number)
    assert process.wait(20) == (-number if number == signal.SIGKILL else 128 + number)
    assert (tmp_path / "live.dat").read_bytes() == stream
    tracks = pd.read_csv(tmp_path / "live.csv")
    assert set(tracks.id) == {1} and tracks.frame.max() == 30


def test_the_config_starts_the_sensor_and_live_tracks_equal_the_captures(tmp_path, cli, terminal):
    (sensor, port), (console, control), commands = terminal(), terminal(), []

    def answer():
        while "sensorStart" not in commands:
            commands.append(os.read(console, 200).decode().strip())
            os.write(console, b"Done\nmmwDemo:/>")
        os.write(sensor, b"".join(walk(range(20))))

    (tmp_path / "a.cfg").write_text(CONFIG)
    threading.Thread(target=answer, daemon=True).start()
    live = ("--control-port", control, "--ti-config", "a.cfg", "--duration-s", 1, "--record", "a.dat")
    cli("radar", port, "--preset", "people", "-o", "live.csv", *live)
    cli("radar", "a.dat", "--preset", "people", "-o", "file.csv")
    assert commands == CONFIG.splitlines()[1:]
    assert (tmp_path / "live.csv").read_text() == (tmp_path / "file.csv").read_text()
    assert len(pd.read_csv(tmp_path / "live.csv")) > 15


def test_a_silent_port_is_named_and_costs_no_earlier_file(tmp_path, refusal, terminal):
    for name in ("a.csv", "a.dat"):
        (tmp_path / name).write_text("earlier")
    outputs = ("-o", "a.csv", "--record", "a.dat")
    assert "sent no TI packet" in refusal("radar", terminal()[1], "--duration-s", 0.2, *outputs)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "a.dat").read_text() == "earlier"
