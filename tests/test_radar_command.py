import av
import numpy as np
import pandas as pd
import pytest
from radar_scenes import tracked

from mottrack import Radar, Scenario, SettingsError, evaluate_points, read_radar

SCENE = (
    "duration: 2\ntargets:\n- start_state: [20, 0, 5, 1]\n"
    "- {start_state: [40, 9, -5, 0], motion: ctrv}\nradar:\n  clutter: 2\n"
)


@pytest.fixture
def scene(tmp_path, cli):
    (tmp_path / "scene.yaml").write_text(SCENE)
    cli("simulate", "scene.yaml", "-o", "a.npz")
    return "a.npz"


@pytest.mark.parametrize("replay", ["a.mp4", "a.gif"])
def test_a_recording_becomes_tracks_scores_and_pictures(tmp_path, cli, scene, replay):
    outcome = cli("radar", scene, "-o", "a.csv", "--replay", replay, *["--plot", "a.png"] * replay.endswith("4"))
    tracks = pd.read_csv(tmp_path / "a.csv")
    assert list(tracks.columns[:7]) == ["frame", "time_s", "id", "x", "y", "vx", "vy"]
    assert (tracks.id.nunique(), tracks.frame.max()) == (2, 20)
    assert "GOSPA" in outcome.out and "20 scans" in outcome.err
    with av.open(str(tmp_path / replay)) as container:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(video=0)]
    assert len(frames) == 20
    assert (abs(frames[-1] - (0x4C, 0xC9, 0xF0)).max(axis=2) < 45).sum() > 200  # the first id's colour
    assert replay.endswith("f") or (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_the_chain_is_chosen_in_yaml(tmp_path, cli, scene):
    (tmp_path / "chain.yaml").write_text("association: JPDA\nmotion: imm\nfilter: ukf\nclustering: euclidean\n")
    cli("radar", scene, "--config", "chain.yaml", "-o", "tracks.csv")
    expected = tracked(
        read_radar(tmp_path / scene), association="jpda", motion="imm", filter="ukf", clustering="euclidean"
    )
    np.testing.assert_allclose(pd.read_csv(tmp_path / "tracks.csv")[["x", "y"]], expected.positions, atol=1e-3)


def test_a_recording_without_tracks_still_gives_every_output(tmp_path, cli):
    Scenario(0.5).save(tmp_path / "a.npz", Radar(clutter=1))
    assert (
        "Nothing was confirmed" in cli("radar", "a.npz", "--replay", "a.mp4", "--plot", "a.svg", "-o", "tracks.csv").err
    )
    assert len(pd.read_csv(tmp_path / "tracks.csv")) == 0


@pytest.mark.parametrize(("name", "preset", "match_m"), [("walkers", "people", 1), ("cut_in_crossing", "vehicles", 3)])
def test_smoothing_lowers_the_errors(cli, name, preset, match_m):
    cli("simulate", name, "--seed", 11, "-o", "a.npz")
    cli("radar", "a.npz", "--preset", preset, "-o", "causal.csv")
    cli("radar", "a.npz", "--preset", preset, "-o", "smooth.csv", "--smooth")
    causal, smooth = (evaluate_points("a.npz", tracks, match_m) for tracks in ("causal.csv", "smooth.csv"))
    assert all(smooth[figure] < 0.8 * causal[figure] for figure in ("GOSPA", "position_RMSE", "velocity_RMSE"))


def test_no_file_is_written_that_was_not_named(tmp_path, cli, refusal, scene):
    before = set(tmp_path.iterdir())
    assert "GOSPA" in cli("radar", scene).out
    assert "--output is required" in refusal("simulate", "walkers")
    assert set(tmp_path.iterdir()) == before


def test_mistakes_get_one_line_and_lose_nothing(tmp_path, refusal, scene):
    before = (tmp_path / scene).read_bytes()
    (tmp_path / "bad.yaml").write_text("targets:\n- start_state: [1, 2]\n")
    assert "must end in .csv" in refusal("radar", scene, "-o", scene)
    assert "no such file" in refusal("radar", "b.npz")
    assert ".png" in refusal("radar", scene, "--plot", "a.bmp")
    assert "needs a serial port" in refusal("radar", scene, "--record", "a.dat")
    assert "cut_in_crossing" in refusal("simulate", "cut_in", "-o", "b.npz")
    assert "bad.yaml: target 1: start_state" in refusal("simulate", "bad.yaml", "-o", "b.npz")
    assert (tmp_path / scene).read_bytes() == before and not (tmp_path / "tracks.csv").exists()


def test_targets_move_as_their_models_say():
    scenario = Scenario(duration=10.0, dt=0.1)
    scenario.add_target(start_state=[50, 0, 20, 0], motion="cv")
    scenario.add_target([0, 0, 0, 1], "ca", acceleration=(2, 0))
    scenario.add_target([0, 0, np.pi, 0], "ctrv", turn_rate=np.pi / 5)
    scenario.add_target([0, 0, 0, 0], manoeuvres=[(2, 3, 0, 1)], start_s=1, end_s=6)
    states = scenario.generate_ground_truth().states
    expected = [[150, 0, 20, 0], [25, 5, 10, 1], [0, 10, -np.pi, 0], [0, 2.5, 0, 1]]
    np.testing.assert_allclose(states[50], expected, atol=1e-9)
    assert np.flatnonzero(np.isfinite(states[:, 3, 0])).tolist() == list(range(10, 60))
    with pytest.raises(SettingsError, match="it must be ctrv"):
        scenario.add_target([0, 0, 1, 0], turn_rate=1)


def test_the_simulated_radar_has_its_stated_noise_misses_and_seed():
    scenario = Scenario(200, 0.1)
    scenario.add_target([30, 0, 0, 0], size=(0, 0, 1))
    scenario.add_target([-30, 0, 0, 0])
    truth = scenario.generate_ground_truth()
    recording = Radar(fov=(-45, 45), max_range=100, prob_detection=0.8, clutter=0).observe(truth)
    assert recording.points.std(axis=0) == pytest.approx((0.15, np.radians(1), 0, 0.15), rel=0.05)
    assert (np.diff(recording.spans) > 0).mean() == pytest.approx(0.8, abs=0.03)
    assert recording.rcs.mean() == pytest.approx(10, abs=0.2)
    assert np.isnan(recording.truth[:, 1]).all()
    short = Scenario(1).generate_ground_truth()
    first, again, other = (Radar(seed=seed).observe(short).points for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_nearer_car_hides_a_farther_one():
    scenario = Scenario(10, 0.1)
    for x in (10, 25):
        scenario.add_target([x, 0, 0, 0])
    truth = scenario.generate_ground_truth()
    hidden, plain = ((Radar(clutter=0, occlusion=on).observe(truth).points[:, 0] > 20).sum() for on in (True, False))
    assert 0 < hidden < 0.25 * plain


def broken_tracks(seed):
    """Two point targets cross in clutter. For each associator, how many end under another id or none."""
    scenario, counts = Scenario(8, 0.1, seed), []
    for side in (1, -1):
        scenario.add_target([30, -6 * side, 3, 1.5 * side], size=(0, 0, 1), process_noise=0.02)
    radar = Radar(fov=(-20, 20), max_range=70, returns=1, clutter=40, clutter_mps=5, occlusion=False, seed=seed)
    recording = radar.observe(scenario.generate_ground_truth())
    for association in ("nn", "gnn", "jpda"):
        log, ids = tracked(recording, association=association, min_points=1, cluster_m=0.05, object_size=0.1), []
        for frame in (20, 79):
            tracks = log.at(frame)
            distances = np.linalg.norm(recording.truth[frame, :, None, :2] - tracks.positions, axis=2)
            ids.append([tracks.ids[row.argmin()] if row.min(initial=9) < 2.5 else -frame for row in distances])
        counts.append(np.count_nonzero(np.subtract(*ids)))
    return counts


def test_over_a_hundred_crossings_jpda_breaks_fewest_tracks_and_nn_most():
    nn, gnn, jpda = np.sum([broken_tracks(seed) for seed in range(100)], axis=0)
    assert jpda < gnn < nn


def test_two_real_walkers_keep_their_ids_through_a_crossing(data):
    columns = "frame,x,y,z,range,azimuth,elevation,doppler,power,raw,time_ms"
    recording = read_radar(data / "radar" / "pedestrians_crossing" / "MOT.npz", radar_columns=columns)
    assert (len(recording), recording.skipped) == (200, {"repeated scan": 119})
    approaching, receding = tracked(recording, "people").by_track()
    assert approaching.positions[[0, -1], 0] == pytest.approx((12.3, 2.2), abs=0.7)
    assert receding.positions[[0, -1], 0] == pytest.approx((2.6, 11.3), abs=0.7)


def test_we_agree_with_tis_own_tracker_indoors(data):
    folder = data / "radar" / "ti_people_gtrack"
    log = tracked(read_radar(folder / "points.csv", scan_times=folder / "frames.csv"), "people")
    theirs = pd.read_csv(folder / "gtrack_tracks.csv").query("id not in (2, 6)")  # those two are a wall's echo
    pairs = theirs.merge(log.to_dataframe(), on="frame", suffixes=("_ti", ""))
    close = pairs[np.hypot(pairs.x - pairs.y_ti, pairs.y + pairs.x_ti) < 1]
    assert len(close.drop_duplicates(["frame", "id_ti"])) >= 0.9 * len(theirs)
    assert log.track_count <= 7
    for track in log.by_track():
        assert track.ids[0] in close.id.to_numpy() or np.ptp(track.times_s) < 2
