"""The 3D figures equal those of AB3DMOT's script and of the nuScenes devkit."""

import json

import pytest

import mottrack

CASES = ["Car/2D@0.5", "Car/3D@0.25", "Car/3D@0.5", "Car/3D@0.7"]
CASES += [f"{name}/3D@{iou}" for name in ("Cyclist", "Pedestrian") for iou in (0.25, 0.5)]
RATES = {
    name: name for name in ("sAMOTA", "AMOTA", "AMOTP", "sMOTA", "MOTA", "MOTP", "MT", "PT", "ML", "target_recall")
}
RATES |= {"Recall": "recall", "Precision": "precision"}


def assert_same(ours, theirs):
    expected = {name: 100 * theirs[key] for name, key in RATES.items() if key in theirs and name in ours}
    expected |= {name: theirs[name] for name in ("TP", "FP", "FN", "IDS", "FRAG", "threshold")}
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize("as_published", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_kitti(data, case, as_published):
    reference = json.loads((data / "kitti/reference/expected.json").read_text())["cases"][f"val/{case}"]
    settings = {"classes": reference["cls"], "overlap": reference["overlap"], "iou": reference["iou_threshold"]}
    tracks = data / "kitti/reference" / reference["tracks"]
    scores = mottrack.evaluate_amota(data / "kitti/label_02", tracks, as_published=as_published, **settings)
    expected = reference if as_published else reference["stateless"]
    assert_same(scores.overall, expected | expected["best"])
    for ours, theirs in zip(scores["curve"], expected["points"], strict=True):
        assert_same(ours, theirs)


def test_nuscenes(data):
    folder = data / "kitti/reference/nuscenes_style"
    expected = json.loads((folder / "expected.json").read_text())
    scores = mottrack.evaluate_amota(folder / "gt.json", folder / "results.json")
    scales = dict.fromkeys(("AMOTA", "MOTAR", "MOTA", "Recall"), 100)
    names = (*scales, "AMOTP", "MOTP", "MT", "ML", "FAF", "TP", "FP", "FN", "IDS", "FRAG", "TID", "LGD")
    assert list(scores.classes) == ["bicycle", "car", "pedestrian"]
    for name in names:
        scale, key = scales.get(name, 1), name.lower()
        assert scores[name] == pytest.approx(scale * expected["summary"][key], abs=1e-9), name
        for label, figures in scores.classes.items():
            assert figures[name] == pytest.approx(scale * expected["summary"]["label_metrics"][key][label], abs=1e-9)
            if key in expected["per_point"][label]:
                points = [scale * value for value in reversed(expected["per_point"][label][key]) if value is not None]
                assert [point[name] for point in figures["curve"]] == pytest.approx(points, abs=1e-9), (label, name)
