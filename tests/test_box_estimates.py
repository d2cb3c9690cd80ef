"""What the box tracker measures of its input, and what it says of the boxes that it leaves out."""

from pathlib import Path

import numpy as np
import pytest
from scenes import box, crowd, ids_of

import mottrack
from mottrack import BoxTracker, SettingsError

SIZE, FPS = 50, 25


def drifting(rng, frames, acceleration, noise, label=0):
    """Ten boxes far apart whose velocities take a random walk. Both numbers are in sizes."""
    places, velocities = np.arange(10)[:, None] * (1e5, 0) + (0, 1e5 * label), np.zeros((10, 2))
    for _ in range(frames):
        velocities = 0.99 * velocities + rng.normal(0, acceleration * SIZE / FPS**0.5, (10, 2))
        places = places + velocities / FPS
        centres = places + rng.normal(0, noise * SIZE, (10, 2))
        yield np.column_stack([centres - SIZE / 2, centres + SIZE / 2, np.full((10, 2), (0.9 - 0.4 * label, label))])


def learned(frames, **settings):
    tracker = BoxTracker(FPS, constants={"swerve": 0, "unrest_rate": 0, "shift_share": 0}, **settings)
    for rows in frames:
        tracker.update(rows)
    return tracker.learned


@pytest.mark.parametrize("seed", range(3))
def test_each_class_gets_its_own_motion_noise_and_score(seed):
    rng = np.random.default_rng(seed)
    calm, lively = drifting(rng, 800, 0.2, 0.1, 0), drifting(rng, 800, 4, 0.02, 1)
    estimates = learned(np.vstack(rows) for rows in zip(calm, lively, strict=True))
    for label, acceleration, noise, score in ((0, 0.2, 0.1, 0.9), (1, 4, 0.035, 0.5)):  # the least noise
        assert 0.5 < estimates[label].acceleration / acceleration < 1.4  # a Student-t scale is under the deviation
        assert estimates[label].noise == pytest.approx(noise, rel=0.25)
        assert (estimates[label].usual_score, estimates[label].step_s) == pytest.approx((score, 1 / FPS), abs=0.01)


@pytest.mark.parametrize(("before", "after"), [(0.1, 3), (3, 0.3)])
def test_the_estimate_widens_and_narrows(before, after):
    rng = np.random.default_rng(0)
    frames = [*drifting(rng, 500, before, 0.04), *drifting(rng, 3000, after, 0.04)]
    assert learned(frames)[0].acceleration == pytest.approx(after, rel=0.4)


@pytest.mark.parametrize(("settings", "smoother"), [
    ({"agility": 0.2}, True), ({"agility": 5}, False), ({"jitter": 4}, True), ({"jitter": 0.3}, False),
])  # fmt: skip
def test_agility_and_jitter_scale_the_estimates_and_are_not_learned_away(settings, smoother):
    frames, roughness = list(drifting(np.random.default_rng(0), 600, 0.5, 0.05)), []
    for tracker in (BoxTracker(FPS), BoxTracker(FPS, **settings)):
        velocities = [tracker.update(rows).velocities for rows in frames][300:]
        roughness.append(np.diff(velocities, axis=0).std())
    assert (roughness[1] < roughness[0] / 1.5) if smoother else (roughness[1] > 1.5 * roughness[0])
    assert learned(frames, **settings)[0].noise == pytest.approx(learned(frames)[0].noise, rel=0.15)


def test_the_foot_line_counts_only_where_it_is_steady():
    rng = np.random.default_rng(0)
    steady, rough = (learned(drifting(rng, 100, 0.2, noise))[0].foot_trust for noise in (0.01, 0.1))
    assert steady == 1 and rough < 0.2


def test_a_file_is_fitted_before_it_is_tracked():
    """Boxes so fast that they never overlap themselves, in a row so close that the first guess takes the wrong one."""
    frames = [[box(100 + 30 * (frame - born), 50 + 300 * (born % 3), 20, 20) for born in range(frame - 29, frame + 1)
               if born % 7 == 0 and born >= 0] for frame in range(400)]  # fmt: skip
    log = mottrack.track(frames, fps=30)
    assert log.track_count == 57
    assert np.median(log.take(log.ids == 1).velocities[:, 0]) == pytest.approx(900, rel=0.01)


def test_constants_can_be_set_and_are_saved(tmp_path):
    frames, tracker = list(crowd(0)), BoxTracker(constants={"detection_share": 1})
    mottrack.save_state(tracker, tmp_path / "a.state")
    tracker = mottrack.load_state(tmp_path / "a.state")
    for rows in frames:
        tracks = tracker.update(rows)
    seen = tracks.detection_index >= 0
    np.testing.assert_allclose(tracks.boxes[seen], rows[tracks.detection_index[seen], :4])
    assert BoxTracker(constants=" swerve=0, tails=8").settings.constants == (("swerve", 0), ("tails", 8))


@pytest.mark.parametrize(("constants", "message"), [
    ({"swerv": 0}, "did you mean 'swerve'"), ({"tails": 0}, "tails must be a number from 1"), ("tails", "a number"),
    ({"noise": np.nan}, "noise must be a number"), (5, "constants is 5"),
])  # fmt: skip
def test_a_bad_constant_is_named(constants, message):
    with pytest.raises(SettingsError, match=message):
        BoxTracker(constants=constants)


@pytest.fixture
def yard(cli):
    """Two walkers, a poster that is taken for a third, and a bird under the floor of scores."""
    things = ((100, 3, 0.9, "person"), (100, 2, 0.9, "person"), (900, 0, 0.25, "person"), (500, 5, 0.06, "bird"))
    rows = [
        f"{frame},{left + speed * frame},{150 * lane},{left + speed * frame + 40},{150 * lane + 80},{score},{name}\n"
        for frame in range(1, 101)
        for lane, (left, speed, score, name) in enumerate(things)
    ]
    Path("yard.csv").write_text("frame,x1,y1,x2,y2,score,class\n" + "".join(rows))
    return "track", "--detections", "yard.csv", "--fps", 25, "-o", "tracks.csv"


@pytest.mark.parametrize(("flags", "untracked"), [([], "200 of 400 boxes (50.0%)"), (["--online"], "202 of 400 boxes")])
def test_the_summary_names_what_was_left_out_and_its_flags_keep_it(cli, yard, flags, untracked):
    summary = cli(*yard, *flags).err
    assert untracked in summary
    assert "bird (100 boxes, best score 0.06; --min-score 0 keeps them)" in summary
    assert "person at 920,340 for 4.0 s, score 0.25. --sure-score 0 keeps them" in summary
    summary = cli(*yard, *flags, "--min-score", 0, "--sure-score", 0).err
    assert "Found 4 tracks" in summary and "with no track" not in summary


def test_a_resumed_run_counts_its_own_boxes(cli, yard):
    cli(*yard, "--save-state", "a.state")
    assert "200 of 400 boxes" in cli(*yard, "--resume", "a.state").err


def test_a_run_that_is_confirmed_late_is_not_named():
    tracker = BoxTracker()
    for frame in range(200):
        tracker.update([box(), box(400 + 3 * max(frame - 100, 0), score=0.25)])
        if frame == 100:
            assert [(run.x, run.score) for run in tracker.left_out.runs] == [(420, 0.25)]
    assert (tracker.left_out.run_count, tracker.left_out.runs) == (0, [])


def test_the_summary_can_show_what_was_learned(cli, yard):
    assert "Learned" not in cli(*yard).err
    assert "Learned for person: usual score 0.90, a box every 0.04 s" in cli(*yard, "--show-learned").err


def test_one_box_earns_an_id_where_births_have_proved_real():
    tracker, first_seen = BoxTracker(), {}
    for frame in range(200):
        tracks = tracker.update([box(100 * number + frame) for number in range(frame // 10 + 1)])
        first_seen |= {track_id: frame for track_id in tracks.ids.tolist() if track_id not in first_seen}
    assert (first_seen[1], first_seen[2], first_seen[20]) == (1, 11, 190)


def test_an_oncoming_box_is_predicted_to_grow():
    tracker, widths, predicted = BoxTracker(10), 40 + 4.0 * np.arange(12), []
    tracker.explain(lambda columns: predicted.extend(columns["predicted_width"]))
    for width in widths:
        tracker.update([box(500 - width / 2, 300 - width / 2, width, width)])
    assert (predicted[-8:] > widths[-9:-1]).all()  # wider than the last box


def test_a_lost_track_is_warier_of_a_far_box_than_heavy_tails_would_be():
    def farthest_return(**constants):
        walk = [[box(100 + frame)] for frame in range(30)] + [[]] * 5
        kept = [
            ids_of(BoxTracker(constants=constants), walk + [[box(135, 50 + jump)]] * 3) == {1} for jump in range(90)
        ]
        return kept.index(False)

    assert 10 < farthest_return() < farthest_return(lost_tails=0)


def test_a_weak_box_that_only_touches_a_strong_one_is_clear():
    frames = [[box(100 + 4 * frame), box(136 + 4 * frame, score=0.25)] for frame in range(20)]
    assert ids_of(BoxTracker(), frames) == {1, 2}
