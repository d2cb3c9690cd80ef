"""`mottrack tune`."""

from pathlib import Path

import pytest
from scenes import box, read_mot, write_detections

pytest.importorskip("optuna")
TUNE = ("tune", "--detections", "det.txt", "--truth", "gt.txt", "--fps", 5, "--trials", 15, "-o", "tuned.yaml")


def _scene(is_seen):
    write_detections("det.txt", [[box()] * is_seen(frame) for frame in range(300)])
    Path("gt.txt").write_text("".join(f"{frame},1,100,50,40,80,1,1,1\n" for frame in range(1, 301)))


def test_a_longer_lifetime_is_found_for_long_occlusions_and_the_file_works(cli):
    _scene(lambda frame: frame % 33 < 16)
    outcome = cli(*TUNE, "--online")
    assert "on truth that the search did not see" in outcome.out
    assert "frames 101 to 200" in outcome.err
    for flags, count in ((["--online"], 10), (["--config", "tuned.yaml"], 1)):
        cli("track", "--detections", "det.txt", "--fps", 5, "-o", "tracks.txt", *flags)
        assert len(set(read_mot("tracks.txt")[:, 1])) == count


def test_it_says_when_the_defaults_are_as_good_and_keeps_what_was_given(cli):
    _scene(lambda frame: True)
    assert "The defaults are as good" in cli(*TUNE, "--min-hits", 2).out
    assert Path("tuned.yaml").read_text().splitlines()[1:] == ["min_hits: 2"]


def test_too_little_truth_is_refused(refusal):
    _scene(lambda frame: True)
    Path("gt.txt").write_text("1,1,100,50,40,80,1,1,1\n")
    assert "at least 30" in refusal(*TUNE)
