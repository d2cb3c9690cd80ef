"""`--detector` with a real model. It downloads 170 MB, so it runs only with `pytest -m model`."""

import pytest
from scenes import read_csv

pytestmark = pytest.mark.model


def test_detr_finds_and_follows_the_walkers_and_its_boxes_can_be_reused(cli, data):
    sequence = data / "mot/MOT15/TUD-Campus"
    common = ("track", sequence, "--detect-every", 5, "--truth", sequence / "gt/gt.txt")
    outcome = cli(
        *common,
        "--detector",
        "facebook/detr-resnet-50",
        "--classes",
        "person",
        "-o",
        "a.csv",
        "--save-detections",
        "d.csv",
    )
    header, row = (line.split() for line in outcome.out.splitlines()[:2])
    assert float(dict(zip(header, row[1:], strict=True))["FN"]) < 50  # of 359; it also finds people behind the windows
    cli(*common, "--detections", "d.csv", "-o", "b.csv")
    first, second = ([(row["frame"], row["id"], row["class"]) for row in read_csv(name)] for name in ("a.csv", "b.csv"))
    assert first == second
    assert {label for *_, label in first} == {"person"}


def test_a_folder_that_is_no_model_is_refused(refusal, data, tmp_path):
    assert "cannot be loaded" in refusal("track", data / "mot/MOT15/TUD-Campus", "--detector", tmp_path, "-o", "a.csv")
