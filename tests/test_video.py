"""Video in, and the overlay out."""

from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from scenes import box, decode, grey_frames, read_csv, read_mot, write_detections, write_video

OVERLAY = ("--detections", "det.txt", "-o", "tracks.csv", "--overlay", "out.mp4")


def _is_drawn(image, x, y):
    return np.abs(image[y - 1 : y + 1, x - 1 : x + 1].astype(int) - 60).max() > 50


def test_the_overlay_is_h264_for_browsers_and_shows_the_box(cli):
    write_video("in.mp4", grey_frames(30))
    write_detections("det.txt", {frame: [box()] for frame in range(1, 31) if not 14 <= frame <= 18})
    cli("track", "in.mp4", *OVERLAY)
    content, frames = Path("out.mp4").read_bytes(), decode("out.mp4")
    with av.open("out.mp4") as container:
        assert (container.streams.video[0].codec_context.name, container.streams.video[0].codec_context.pix_fmt) == (
            "h264",
            "yuv420p",
        )
        assert container.duration == pytest.approx(1e6, abs=2000)
    assert content.index(b"moov") < content.index(b"mdat")
    solid, dashed = ([_is_drawn(frames[index][1], 140, y) for y in range(55, 125)] for index in (5, 15))
    assert all(solid)
    assert 0.3 < np.mean(dashed) < 0.95
    assert not _is_drawn(frames[5][1], 120, 90)


def test_the_overlay_keeps_the_colours_of_the_source(cli):
    image = np.zeros((240, 320, 3), np.uint8)
    image[:, :100], image[:, 100:200], image[:, 200:] = (30, 40, 200), (250, 250, 250), (160, 120, 20)
    write_detections("det.txt", [[box()]] * 3)
    kinds = (("a.mp4", "libx264", "yuv420p"), ("b.avi", "mjpeg", "yuvj422p"), ("c.avi", "mjpeg", "yuvj420p"))
    for name, codec, pixels in kinds:
        cli("track", write_video(name, [image] * 3, codec=codec, pixels=pixels), *OVERLAY)
        np.testing.assert_allclose(decode("out.mp4")[1][1][200, [50, 150, 250]], image[200, [50, 150, 250]], atol=6)


@pytest.mark.parametrize("rotation", [90, -90, 180])
def test_phone_video_is_upright_as_opencv_sees_it(cli, rotation):
    images = grey_frames(4, 64, 48)
    for image in images:
        image[:16, :24] = 250
    write_video("in.mp4", images, rotation=rotation)
    write_detections("det.txt", [[box(20, 22, 4, 4, 0.01)]] * 4)
    cli("track", "in.mp4", *OVERLAY)
    expected, actual = cv2.VideoCapture("in.mp4").read()[1], decode("out.mp4")[0][1]
    assert actual.shape == expected.shape == ((48, 64, 3) if rotation == 180 else (64, 48, 3))
    assert np.abs(actual.astype(int) - expected).mean() < 5


def test_a_variable_frame_rate_is_used_and_kept(cli):
    times_ms = [0, 33, 66, 200, 233]
    write_video("in.mp4", grey_frames(5), times_ms)
    write_detections("det.txt", [[box(100 + 0.1 * time)] for time in times_ms])
    cli("track", "in.mp4", *OVERLAY)
    assert [round(1000 * time) for time, _ in decode("out.mp4")] == times_ms
    assert [float(row["vx"]) for row in read_csv("tracks.csv")] == pytest.approx([100] * 5, abs=1)


@pytest.mark.parametrize("source", ["images", "video"])
def test_an_odd_size_is_padded_and_boxes_stay_put(cli, source):
    images = grey_frames(12, 65, 49)
    if source == "video":
        name = write_video("in.mkv", images, codec="ffv1")
    else:
        (name := Path("frames")).mkdir()
        for number, image in enumerate(images, 1):
            cv2.imwrite(f"frames/f{number}.png", image)
    write_detections("det.txt", [[box(20, 24, 30, 20)]] * 12)
    cli("track", name, "--fps", "30", *OVERLAY)
    image = decode("out.mp4")[5][1]
    assert image.shape == (50, 66, 3)
    assert [_is_drawn(image, x, 35) for x in (20, 35, 50, 60)] == [True, False, True, False]


def test_images_are_taken_in_the_order_of_their_numbers(cli, refusal):
    Path("frames").mkdir()
    for number in range(1, 13):
        cv2.imwrite(f"frames/f{number}.PNG", np.full((240, 320, 3), 20 * number, np.uint8))
    write_detections("det.txt", [[box()]] * 12)
    assert "--fps" in refusal("track", "frames", *OVERLAY)
    cli("track", "frames", "--fps", "5", *OVERLAY)
    assert [round(image[200, 300, 0] / 20) for _, image in decode("out.mp4")] == list(range(1, 13))


def test_a_gif_has_the_frames_and_their_times(cli):
    write_video("in.mp4", grey_frames(10), fps=10)
    write_detections("det.txt", [[box()]] * 10)
    cli("track", "in.mp4", "--detections", "det.txt", "--overlay", "out.gif")
    frames = decode("out.gif")
    assert [round(10 * time) for time, _ in frames] == list(range(10))
    assert _is_drawn(frames[3][1], 140, 90)


@pytest.mark.parametrize(("frames", "left", "message"), [
    (range(1, 13), 100, "has frames 1 to 12, but in.mp4 has 1 to 10; it belongs to another video"),
    (range(10), 100, "has frames 0 to 9, but in.mp4 has 1 to 10; if its first frame is 0, give --first-frame 0"),
    (range(1, 11), 900, "100% of its boxes lie outside the video's 320x240"),
])  # fmt: skip
def test_detections_of_another_video_are_refused(refusal, frames, left, message):
    write_video("in.mp4", grey_frames(10))
    write_detections("det.txt", {frame: [box(left)] for frame in frames})
    assert message in refusal("track", "in.mp4", *OVERLAY)


@pytest.mark.parametrize("name", ["det.txt", "empty.mp4", "absent.mp4"])
def test_what_is_no_video_is_refused(refusal, name):
    write_detections("det.txt", [[box()]] * 200)
    Path("empty.mp4").touch()
    assert refusal("track", name, *OVERLAY).startswith(f"mottrack: {name}: ")


def _scene(frames, pan=0):
    """Two squares that move over a textured background."""
    rng = np.random.default_rng(0)
    ground = sum(
        cv2.resize(rng.integers(10, 60, (240 // cell, 1000 // cell, 3), np.uint8), (1000, 240)) for cell in (4, 12, 40)
    )
    images = [ground[:, pan * frame : pan * frame + 320].copy() for frame in range(frames)]
    for frame, image in enumerate(images):
        image[40:80, 10 + 3 * frame : 40 + 3 * frame] = (30, 30, 240)
        image[150:190, 280 - 3 * frame : 310 - 3 * frame] = (240, 240, 240)
    return images


@pytest.mark.parametrize("every", [1, 4])
def test_a_fixed_camera_needs_no_detections(cli, every):
    write_video("in.mp4", _scene(81))
    cli("track", "in.mp4", "-o", "tracks.txt", "--detect-every", every, "--save-detections", "found.csv")
    rows = read_mot("tracks.txt")
    assert (set(rows[:, 1]), len(rows)) == ({1, 2}, 162)
    np.testing.assert_allclose(
        sorted(rows[rows[:, 0] == 43, 2:6].tolist()), [[136, 40, 30, 40], [154, 150, 30, 40]], atol=3
    )
    cli("track", "in.mp4", "--detections", "found.csv", "--detect-every", every, "-o", "again.txt")
    np.testing.assert_allclose(read_mot("again.txt"), rows, atol=0.011)


def test_online_tracks_coast_between_detections(cli):
    cli("track", write_video("in.mp4", _scene(81)), "-o", "tracks.csv", "--detect-every", 4, "--online")
    late = [row for row in read_csv("tracks.csv") if int(row["frame"]) > 40 and float(row["top"]) < 100]
    assert [row["observed"] for row in late] == list("1000" * 10 + "1")
    assert [float(row["left"]) for row in late] == pytest.approx(range(130, 251, 3), abs=3)


def test_a_moving_camera_asks_for_detections(refusal):
    assert "detections are needed" in refusal("track", write_video("in.mp4", _scene(60, pan=3)), "-o", "tracks.txt")


def test_camera_motion_from_pixels_or_a_file_holds_an_id_through_a_jolt(cli):
    ground = _scene(1)[0]
    shifts = [0] * 20 + [-24] * 20
    write_video("in.mp4", [np.roll(ground, shift, axis=1) for shift in shifts])
    write_detections("det.txt", [[box(200 + shift, 100, 10, 20)] for shift in shifts])
    Path("gmc.txt").write_text("".join(f"{k}\t1\t0\t{-24 * (k == 20)}\t0\t1\t0\t\n" for k in range(40)))
    for flags, ids in (([], {1, 2}), (["--camera-motion", "estimate"], {1}), (["--camera-motion", "gmc.txt"], {1})):
        cli("track", "in.mp4", "--detections", "det.txt", "-o", "tracks.txt", "--online", *flags)
        assert set(read_mot("tracks.txt")[:, 1]) == ids


def test_colour_tells_apart_two_objects_that_meet_and_turn_back(cli):
    images, frames = grey_frames(100, 640), []
    for frame, image in enumerate(images):
        lefts = (300 - 4 * abs(frame - 50), 300 + 4 * abs(frame - 50))
        for left, colour in zip(lefts, ((30, 30, 220), (220, 120, 20)), strict=True):
            image[50:130, left : left + 40] = colour
        frames.append([box(left) for left in lefts] * (abs(frame - 50) > 3))
    write_video("in.mp4", images)
    write_detections("det.txt", frames)
    for flags, turns_back in (([], False), (["--colour"], True)):
        cli("track", "in.mp4", "--detections", "det.txt", "-o", "tracks.txt", *flags)
        rows = read_mot("tracks.txt")
        assert (abs(np.subtract(*rows[rows[:, 1] == 1, 2][[0, -1]])) < 20) == turns_back


def test_mistakes_are_marked(cli):
    write_video("in.mp4", grey_frames(10))
    write_detections("det.txt", [[box()]] * 10)
    Path("gt.txt").write_text("".join(f"{frame},1,200,100,40,80,1,1,1\n" for frame in range(1, 11)))
    cli("track", "in.mp4", *OVERLAY, "--truth", "gt.txt")
    image = decode("out.mp4")[5][1]
    assert (_is_drawn(image, 243, 140), _is_drawn(image, 144, 90)) == (True, True)


def test_an_image_size_that_is_not_the_videos_is_refused(refusal):
    write_detections("det.txt", [[box()]] * 3)
    arguments = ("track", write_video("in.mp4", grey_frames(3)), "--detections", "det.txt", "-o", "a.csv")
    assert "not the video's 320x240" in refusal(*arguments, "--image-size", "640x640")


def test_labels_step_aside_for_one_another(cli):
    write_detections("det.txt", [[box(100, 100, 20, 40), box(102, 101, 90, 120)]] * 5)
    cli("track", write_video("in.mp4", grey_frames(5)), "--detections", "det.txt", "--overlay", "out.mp4")
    above_the_first_label = decode("out.mp4")[-1][1][68:80, 102:112].astype(int)
    assert abs(above_the_first_label - 60).mean() > 30


def test_a_tag_that_is_not_utf_8_does_no_harm(cli):
    data = Path(write_video("in.mp4", grey_frames(3))).read_bytes()
    Path("in.mp4").write_bytes(data.replace(b"VideoHandler", b"Vid\xe9oHandler"))
    write_detections("det.txt", [[box()]] * 3)
    assert b"VideoHandler" in data
    assert "1 track in 3 frames" in cli("track", "in.mp4", "--detections", "det.txt", "-o", "a.csv").err
