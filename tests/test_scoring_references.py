"""The figures equal those of TrackEval and of motmetrics."""

import csv
import shutil

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scoring_oracles import differences, motmetrics_figures, random_scene, save, trackeval_figures

import mottrack
from mottrack.evaluation.metrics.matching import assign
from mottrack.evaluation.metrics.scene import starts_of

ORACLES = {True: trackeval_figures, False: motmetrics_figures}


def write_scenes(folder, scenes):
    return {
        f"s{index}": (save(folder / f"truth/s{index}.txt", truth), save(folder / f"run/s{index}.txt", tracks))
        for index, (truth, tracks) in enumerate(scenes)
    }


@pytest.mark.parametrize("official", [True, False])
@pytest.mark.parametrize("grid", [False, True], ids=["smooth", "ties"])
@pytest.mark.parametrize(("rules", "first_seed"), [("MOT15", 0), ("MOT17", 10), ("MOT20", 20)])
def test_random_scenes_with_gaps_and_distractors(tmp_path, rules, first_seed, grid, official):
    files = write_scenes(tmp_path, [random_scene(first_seed + seed, grid=grid) for seed in range(10)])
    scores = mottrack.evaluate(tmp_path / "truth", tmp_path / "run", rules=rules, official=official)
    assert scores["IDSW"] > 50
    assert differences(scores, ORACLES[official](files, rules)) == {}


@pytest.mark.parametrize("official", [True, False])
def test_a_crowd(tmp_path, official):
    rng, frames, people = np.random.default_rng(0), 4, 300
    places = rng.uniform(0, 250, (people, 2)) + rng.normal(0, 2, (frames, people, 2)).cumsum(axis=0)
    truth = np.array([[f + 1, i, *places[f, i], 24, 30, 1, 1, 1] for f in range(frames) for i in range(people)])
    tracks = truth + rng.normal(0, 3, truth.shape) * [0, 0, 1, 1, 1, 1, 0, 0, 0]
    files = write_scenes(tmp_path, [(truth, tracks[rng.random(len(tracks)) < 0.9])])
    scores = mottrack.evaluate(tmp_path / "truth", tmp_path / "run", official=official)
    assert differences(scores, ORACLES[official](files, "MOT17")) == {}


@pytest.mark.parametrize("official", [True, False])
def test_the_devkit_samples(data, tmp_path, official):
    cases = data / "metric-cases/MOT15"
    scores = mottrack.evaluate(data / "mot/MOT15", cases, official=official)
    files = {
        name: (data / f"mot/MOT15/{name}/gt/gt.txt", tmp_path / shutil.copy(cases / f"{name}.txt", tmp_path))
        for name in scores.sequences
    }
    assert len(files) == 7
    assert differences(scores, ORACLES[official](files, "MOT15")) == {}
    for published in csv.DictReader((cases / "expected.csv").read_text().splitlines()):
        ours = scores.sequences[published["sequence"]]
        for name in ("IDF1", "MOTA", "MOTP", "IDSW", "Frag", "FP", "FN", "MT", "ML"):
            assert ours[name] == pytest.approx(float(published[name]), abs=0.051)


@pytest.mark.parametrize("seed", range(30))
def test_the_sparse_solver_finds_the_greatest_gain(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 40, 2)
    gains = (rng.integers(0, 4, shape) if seed % 2 else rng.random(shape)) * (rng.random(shape) < rng.random())
    rows, columns = (np.ascontiguousarray(index) for index in np.nonzero(gains))
    chosen = assign(starts_of(rows, shape[0]), columns, gains[rows, columns].astype(float), int(shape[1]))
    chosen = chosen[chosen >= 0]
    assert len(set(columns[chosen])) == len(set(rows[chosen])) == len(chosen)
    assert gains[rows[chosen], columns[chosen]].sum() == pytest.approx(gains[linear_sum_assignment(-gains)].sum())


@pytest.mark.parametrize("official", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_each_recall_point_is_a_plain_evaluation_of_the_tracks_above_it(tmp_path, seed, official):
    truth, tracks = random_scene(seed)
    options = {"rules": "MOT15", "official": official}
    scores = mottrack.evaluate(save(tmp_path / "a.txt", truth), save(tmp_path / "b.txt", tracks), amota=True, **options)
    means = np.array([tracks[tracks[:, 1] == track, 6].mean() for track in tracks[:, 1]])
    assert len(scores["curve"]) > 8
    for point in scores["curve"][::4]:
        kept = save(tmp_path / "c.txt", tracks[means >= point["threshold"] - 1e-12])
        plain = mottrack.evaluate(tmp_path / "a.txt", kept, **options)
        assert (point["MOTA"], point["MOTP"]) == pytest.approx((plain["MOTA"], plain["MOTP"]))
        assert point["sMOTA"] == pytest.approx(np.clip(100 * plain["MOTA"] / point["target_recall"], 0, 100))
    assert scores["sAMOTA"] == pytest.approx(sum(point["sMOTA"] for point in scores["curve"]) / 40)
