"""Whatever the container and the damage, each frame keeps its number and its time."""

import os
import re
import signal
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import pytest
from scenes import box, decode, write_detections

import mottrack

COUNT, FPS = 120, 10
H264 = ("a.mp4", "a.mkv", "a.ts", "a.avi", "a.flv", "a.h264")
CODECS = {"b.avi": "mpeg4", "m.avi": "mjpeg", "a.mjpeg": "mjpeg", "a.h265": "libx265", "a.asf": "wmv2"}


def picture(frame, scale=1):
    """A block at x = 2 * frame, on noise that makes every packet large."""
    image = np.random.default_rng(frame).integers(60, 100, (96, 320, 3), np.uint8)
    image[32:64, 2 * frame : 2 * frame + 20] = 250
    return cv2.resize(image, None, fx=scale, fy=scale) if scale != 1 else image


def record(name, frames=range(COUNT), scale=1, **options):
    """With B-frames where the codec has them, and a key frame every 10."""
    codec = CODECS.get(name, "libx264")
    with av.open(name, "w", options=options) as container:
        settings = {"g": "10"} | ({f"{codec[3:]}-params": "scenecut=0"} if codec.startswith("lib") else {})
        stream = container.add_stream(codec, rate=FPS, options=settings)
        encoder = stream.codec_context
        encoder.height, encoder.width = picture(0, scale).shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for count, frame in enumerate(frames):
            raw = av.VideoFrame.from_ndarray(picture(frame, scale), "bgr24")
            raw.pts = count
            container.mux(stream.encode(raw))
        container.mux(stream.encode(None))
    return name


def places(name):
    with av.open(name) as container:
        return [packet.pos for packet in container.demux(video=0) if packet.size]


def wipe(name, first, stop):
    """Zero the bytes from one packet up to another."""
    data, starts = bytearray(Path(name).read_bytes()), places(name)
    data[starts[first] : starts[stop]] = bytes(starts[stop] - starts[first])
    Path(name).write_bytes(data)


def find_block(image):
    columns = np.flatnonzero(image[40:56].mean(axis=(0, 2)) > 200)
    return [[columns[0], 32, columns[-1] + 1, 64, 0.9]] if len(columns) else []


def seen(name, **settings):
    """The result, and by frame how far the block is from where that frame has it."""
    result = mottrack.track(
        video=name, detector=find_block, online=True, min_hits=1, save_detections="d.csv", **settings
    )
    found = pd.read_csv("d.csv")
    assert found.time_s.to_numpy() == pytest.approx((found.frame - 1) / FPS, abs=2e-3)
    return result, (found.x1 - 2 * (found.frame - 1)).set_axis(found.frame - 1)


@pytest.mark.usefixtures("cli")
class TestPictures:
    @pytest.mark.parametrize("name", [*H264, *sorted(set(CODECS) - {"a.mjpeg"})])
    def test_a_sound_file_has_its_true_times_and_no_remark(self, name):
        result, errors = seen(record(name))
        assert len(errors) == COUNT and abs(errors).max() <= 1
        assert not re.search("damage|gaps|cut", " ".join(result.notes))

    @pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "b.avi", "m.avi"])
    @pytest.mark.parametrize("packets", [(52, 53), (43, 56)])
    def test_frames_after_damage_keep_their_numbers(self, name, packets):
        wipe(record(name), *packets)
        result, errors = seen(name)
        whole = [*range(38), *range(80, COUNT)]
        assert abs(errors[whole]).max() <= 1
        assert len(errors) < COUNT or name == "a.ts"
        assert re.search("damaged|lost", " ".join(result.notes))

    @pytest.mark.parametrize("name", [*H264, "m.avi"])
    def test_a_part_has_the_frames_and_times_of_the_whole(self, name):
        _, errors = seen(record(name), start="0:04.5", end=7, overlay="o.mp4")
        assert list(errors.index) == list(range(45, 70)) and abs(errors).max() <= 1
        drawn = decode("o.mp4")
        assert (len(drawn), drawn[0][0]) == (25, 0)

    def test_a_capture_that_begins_between_key_frames_begins_at_the_first(self):
        data = Path(record("a.ts", [*[0] * 10, *range(100)])).read_bytes()
        Path("cut.ts").write_bytes(data[: places("a.ts")[0]] + data[places("a.ts")[4] :])
        result, errors = seen("cut.ts")
        assert len(errors) == 100 and abs(errors).max() <= 1
        assert "damage" not in " ".join(result.notes)

    def test_joined_transport_streams_go_on_in_time_and_at_the_first_size(self):
        first, second = (Path(record("a.ts", *part)).read_bytes() for part in ((range(60),), (range(60, 120), 2)))
        Path("both.ts").write_bytes(first + second)
        result, errors = seen("both.ts")
        assert len(errors) >= COUNT - 1 and abs(errors).max() <= 1
        assert "changes its size to 640x192" in " ".join(result.notes)

    def test_jpegs_in_a_row_have_no_rate_until_it_is_given(self, refusal):
        assert "--fps" in refusal("track", record("a.mjpeg"), "-o", "t.csv")
        assert abs(seen("a.mjpeg", fps=FPS)[1]).max() <= 1

    def test_a_damaged_image_is_skipped_and_another_shape_ends_the_run(self):
        Path("frames").mkdir()
        for frame in range(30):
            cv2.imwrite(f"frames/{frame:03}.png", picture(frame))
        Path("frames/007.png").write_bytes(b"")
        result, errors = seen("frames", fps=FPS)
        assert list(errors.index) == [*range(7), *range(8, 30)] and "skipped: 8." in " ".join(result.notes)
        cv2.imwrite("frames/020.png", np.zeros((96, 96, 3), np.uint8))
        with pytest.raises(mottrack.InputError, match="from 320x96 to 96x96") as raised:
            seen("frames", fps=FPS)
        assert raised.value.result.frames.max() == 19 == pd.read_csv("d.partial.csv").frame.max() - 1


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "+faststart"}), ("b.avi", {}), ("a.mkv", {})])
def test_a_cut_off_video_gives_partial_outputs_and_leaves_the_earlier_ones(cli, name, options):
    Path(name).write_bytes(Path(record(name, **options)).read_bytes()[: places(name)[60] + 50])
    write_detections("det.txt", [[box(2 * frame, 32, 20, 32)] for frame in range(COUNT)])
    Path("t.csv").write_text("earlier")
    flags = ("track", name, "--detections", "det.txt", "-o", "t.csv", "--overlay", "o.mp4")
    assert "cut off" in cli(*flags, status=2).err.splitlines()[-1]
    assert Path("t.csv").read_text() == "earlier" and not Path("o.mp4").exists()
    assert 59 <= pd.read_csv("t.partial.csv").frame.max() <= 61 and 59 <= len(decode("o.partial.mp4")) <= 61
    cli(*flags, "--end", 4)
    assert pd.read_csv("t.csv").frame.max() == 40


def test_a_video_without_its_index_is_refused(refusal):
    Path("a.mp4").write_bytes(Path(record("a.mp4")).read_bytes()[:50_000])
    assert "cut off" in refusal("track", "a.mp4", "-o", "t.csv")


def test_a_batch_calls_a_cut_off_video_failed(cli):
    Path("a.mkv").write_bytes(Path(record("a.mkv")).read_bytes()[: places("a.mkv")[60]])
    write_detections("a.txt", [[box()]] * COUNT)
    assert "1 failed" in cli("batch", "track", "a.mkv", "a.txt", "-o", "out", status=2).out
    assert Path("out/a.partial.csv").exists()


def _field(frame, is_bottom):
    """An H.264 field of raw macroblocks, 32x16 px, since no common encoder writes fields."""

    def golomb(*values):
        return "".join(format(value + 1, "b").zfill(2 * (value + 1).bit_length() - 1) for value in values)

    def unit(head, bits):
        bits += "1" + "0" * (-(len(bits) + 1) % 8)
        return b"\0\0\0\1" + head + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", int(bits, 2).to_bytes(len(bits) // 8))

    is_first = frame == 0 and not is_bottom
    bits = golomb(0, 7, 0) + f"{frame:08b}1{is_bottom}" + golomb(0) * is_first + f"{2 * frame + is_bottom:08b}"
    bits += "0" * (1 + is_first) + golomb(0)
    for _ in range(2):
        bits += golomb(25)
        bits += "0" * (-len(bits) % 8) + f"{100:08b}" * 384
    fields_a_second = f"{1:032b}{50:032b}1"
    sequence = (
        f"{77:08b}{30:016b}" + golomb(0, 4, 0, 4, 2) + "0" + golomb(1, 0) + "0010100001" + fields_a_second + "0000"
    )
    parameters = unit(b"\x67", sequence) + unit(b"\x68", golomb(0, 0) + "00" + (golomb(0, 0, 0) + "000") * 2)
    return b"\0\0\0\1\x09\x10" + parameters * is_first + unit(b"\x65" if is_first else b"\x61", bits)


@pytest.mark.parametrize("name", ["a.mts", "a.h264"])
def test_two_fields_are_one_frame(cli, name):
    with av.open(name, "w", format="mpegts" if name == "a.mts" else "h264") as container:
        stream = container.add_stream("libx264", rate=25)
        stream.codec_context.width = stream.codec_context.height = 32
        for count in range(60):
            packet = av.Packet(_field(*divmod(count, 2)))
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, 50), count, count
            container.mux(packet)
    write_detections("det.txt", [[box(4, 4, 10, 10)]] * 30)
    summary = cli("track", name, "--detections", "det.txt", "-o", "t.csv", "--overlay", "o.mp4").err
    assert "in 30 frames at 25 fps" in summary and "damage" not in summary
    assert pd.read_csv("t.csv").time_s.max() == pytest.approx(29 / 25) and len(decode("o.mp4")) == 30


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_between_two_moves_waits_for_the_last(tmp_path, monkeypatch, number):
    replace = os.replace

    def replace_and_signal(*paths):
        replace(*paths)
        if Path(paths[1]).name == "t.csv":
            signal.raise_signal(number)

    monkeypatch.setattr(os, "replace", replace_and_signal)
    outputs = {name: tmp_path / file for name, file in (("output", "t.csv"), ("events", "e.csv"), ("json", "c.json"))}
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        mottrack.track([[box()]] * 5, fps=10, line="0,0,9,9", **outputs)
    assert set(tmp_path.iterdir()) == set(outputs.values())


def test_an_output_that_cannot_be_replaced_is_written_beside_it(cli, monkeypatch):
    """As on Windows, while it is open in Excel."""
    replace = os.replace

    def replace_unless_open(draft, path):
        if Path(path).name == "t.csv":
            raise PermissionError(13, "Access is denied")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", replace_unless_open)
    Path("t.csv").write_text("earlier")
    summary = cli("track", "--detections", write_detections("d.txt", [[box()]] * 5), "--fps", 9, "-o", "t.csv").err
    (other,) = Path().glob("t.*.csv")
    assert len(pd.read_csv(other)) == 5 and other.name in summary and Path("t.csv").read_text() == "earlier"


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_fragmented_mp4_that_ends_early_is_partial(cli, is_cut):
    data = Path(record("a.mp4", movflags="frag_keyframe+empty_moov")).read_bytes()
    write_detections("det.txt", [[box(2 * frame, 32, 20, 32)] for frame in range(COUNT)])
    flags = ("track", "a.mp4", "--detections", "det.txt", "-o", "t.csv")
    cli(*flags)
    fragment = [found.start() for found in re.finditer(b"moof", data)][5] - 4
    Path("a.mp4").write_bytes(
        data[: places("a.mp4")[52]] if is_cut else data[:fragment] + bytes(64) + data[fragment + 64 :]
    )
    assert "cut off" in cli(*flags, status=2).err
    assert 49 <= pd.read_csv("t.partial.csv").frame.max() <= 53
