import numpy as np
import pytest
from radar_scenes import simulated
from scipy.io import savemat

from mottrack import InputError, read_radar
from mottrack.geometry.projection import to_cartesian

POLAR = "range,azimuth,elevation,doppler"


@pytest.fixture(scope="module")
def recording():
    return simulated("cut_in_crossing")


def flat(recording):
    """Rows of frame, time, range, azimuth, elevation, Doppler."""
    return np.vstack(
        [np.c_[np.tile((scan.frame + 1, scan.time_s), (len(scan.points), 1)), scan.points] for scan in recording]
    )


def table(path, header, rows, separator=","):
    path.write_text("\n".join([header, *(separator.join(map(repr, row)) for row in np.asarray(rows).tolist())]) + "\n")
    return path


def assert_same(read, recording):
    assert np.array_equal(read.frames, recording.frames)
    np.testing.assert_allclose(read.times_s, recording.times_s, atol=1e-9)
    for ours, theirs in zip(read, recording, strict=True):
        np.testing.assert_allclose(ours.points, theirs.points, atol=1e-9)


def test_a_saved_recording_reads_back(tmp_path, recording):
    recording.save(tmp_path / "a.npz")
    read = read_radar(tmp_path / "a.npz")
    assert_same(read, recording)
    assert np.array_equal(read.rcs, recording.rcs)
    assert np.array_equal(read.truth, recording.truth, equal_nan=True)


def test_npy_and_matlab_files_give_the_same_scans(tmp_path, recording):
    recording.save(tmp_path / "a.npz")
    arrays = dict(np.load(tmp_path / "a.npz"))
    np.save(tmp_path / "a.npy", arrays["point_clouds"])
    np.save(tmp_path / "flat.npy", flat(recording))
    np.save(tmp_path / "named.npy", np.rec.fromarrays(flat(recording).T, names=f"frame,time,{POLAR}"))
    savemat(tmp_path / "a.mat", arrays)
    cells = np.array([scan.points for scan in recording], dtype=object)
    savemat(tmp_path / "cells.mat", arrays | {"point_clouds": cells, "columns": arrays["columns"].astype(object)})
    assert_same(read_radar(tmp_path / "a.npy", radar_columns=POLAR, scan_rate=10), recording)
    assert_same(read_radar(tmp_path / "flat.npy", radar_columns=f"frame,time,{POLAR}"), recording)
    for name in ("named.npy", "a.mat", "cells.mat"):
        assert_same(read_radar(tmp_path / name), recording)


def test_tables_in_any_axes_and_units_give_the_same_scans(tmp_path, recording):
    rows = flat(recording)
    frame, time_s, distance, azimuth, _, doppler = rows.T
    x, y, z = to_cartesian(rows[:, 2:]).T
    tables = [
        (f"frame,time,{POLAR}", rows.T, {}),
        ("Frame,t,X,Y,Z,velocity", (frame - 1, time_s, x, y, z, doppler), {}),
        ("frame,x,y,z,doppler", (frame, -y, x, z, doppler), {"scan_rate": 10}),
        (
            "Time [ms],x (mm),y (mm),speed (km/h)",
            (1e3 * time_s, 1e3 * x, 1e3 * y, 3.6 * doppler),
            {"axes": "x-forward"},
        ),
        ("time,range,azimuth,doppler", (time_s, distance, np.degrees(azimuth), doppler), {}),
        ("time,range,azimuth (°),doppler", (time_s, distance, np.degrees(azimuth), doppler), {}),
        (
            "time,r,az,v",
            (1e6 * time_s, distance, -azimuth, -doppler),
            {"time_unit": "us", "azimuth_positive": "right", "doppler_positive": "approaching"},
        ),
    ]
    for header, columns, settings in tables:
        assert_same(read_radar(table(tmp_path / "a.csv", header, np.transpose(columns)), **settings), recording)


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("time,x,y", [(0, 1, 2), (0.1, 2, 3)], "--axes"),
        ("time,x,y", [(0, 1, -2), (0.1, -2, 3)], "--axes"),
        ("time,range,azimuth", [(0, 1, 3), (0.1, 2, -3)], "--angle-unit"),
        ("time,range,azimuth", [(0, 1, 0), (50, 2, 0)], "--time-unit"),
        ("frame,range,azimuth", [(0, 1, 0), (1, 2, 0)], "--scan-rate"),
        ("frame,time,range,azimuth", [(0, 5, 1, 0), (1, 5, 2, 0), (2, 5, 3, 0)], "never advance"),
        ("x,y,doppler", [(1, -2, 0), (2, 3, 0)], "no frame or time column"),
        ("time,a,b", [(0, 1, 0), (1, 2, 0)], "--radar-columns"),
        ("time,x,x_m,y", [(0, 1, 1, 0), (1, 2, 2, 0)], "more than one column for x"),
        ("", [(0, 1, 0, 0), (1, 2, 0, 0)], "no names; give --radar-columns"),
        ("time,range,azimuth", [], "no points"),
    ],
)
def test_an_ambiguous_table_names_the_setting(tmp_path, header, rows, message):
    with pytest.raises(InputError, match=message):
        read_radar(table(tmp_path / "a.csv", header, rows))


def test_unusable_array_files_are_named(tmp_path):
    clouds, path = np.ones((3, 2, 4)), tmp_path / "a.npz"
    cases = [
        ({"point_clouds": clouds, "timestamps": np.arange(3)}, "x,y,z,rcs or range,azimuth"),
        ({"point_clouds": clouds, "columns": [POLAR], "timestamps": np.arange(4)}, r"timestamps is int64 \(4,\)"),
        ({"point_clouds": clouds, "columns": ["x", "y"]}, "has 4 columns, but the file names 2"),
        ({"point_clouds": np.array([clouds[0], clouds[0, :1]], dtype=object)}, "pad the scans with NaN"),
        ({"a": clouds, "b": clouds}, "needs an array named point_clouds"),
    ]
    for arrays, message in cases:
        np.savez(path, **arrays)
        with pytest.raises(InputError, match=message):
            read_radar(path)


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".mat"])
def test_damaged_array_files_never_crash(tmp_path, suffix):
    rng, path = np.random.default_rng(0), tmp_path / f"a{suffix}"
    clouds = rng.random((3, 2, 4))
    {
        ".npz": np.savez_compressed,
        ".npy": lambda p, points: np.save(p, points),
        ".mat": lambda p, **a: savemat(p, a, do_compression=True),
    }[suffix](path, points=clouds)
    whole, refused = path.read_bytes(), 0
    for _ in range(150):
        damaged = bytearray(whole[: rng.integers(1, 2 * len(whole))])
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            assert np.isfinite(read_radar(path, radar_columns=POLAR, scan_rate=10).points[:, :3]).all()
        except InputError:
            refused += 1
    assert refused > 50


def test_garbage_repeats_and_a_wrapping_clock_are_counted(tmp_path):
    times = [21.2, 21.3, 21.3, 21.4, 9999, 21.6, 0.2, 0.3, 0.4, 0.5]
    rows = [(frame, time_s, 5 + time_s % 1, 0.1) for frame, time_s in enumerate(times, 1)]
    read = read_radar(
        table(tmp_path / "a.csv", "frame,time,range,azimuth", [*rows, (1, 21.2, 1.7e38, 0), (1, 21.2, 1e-38, 0)])
    )
    assert read.skipped == {
        "unusable point": 2,
        "repeated scan": 1,
        "scan with an unusable time": 1,
        "backward jump of the clock": 1,
    }
    assert read.times_s == pytest.approx([21.2, 21.3, 21.4, 21.6, 21.7, 21.8, 21.9, 22.0])
    assert np.isnan(read.points[:, 3]).all()


def test_a_late_scan_takes_its_place_in_time(tmp_path):
    read = read_radar(
        table(tmp_path / "a.csv", "frame,time,range,azimuth", [(1, 1.0, 1, 0), (2, 1.1, 3, 0), (3, 1.05, 2, 0)])
    )
    assert [(scan.time_s, scan.points[0, 0]) for scan in read] == [(1.0, 1), (1.05, 2), (1.1, 3)]


def test_frames_without_rows_are_empty_scans(tmp_path):
    path = table(tmp_path / "a.csv", "frame,range,azimuth", [(2, 1, 0), (3, 1, 0), (6, 1, 0)])
    assert [len(scan.points) for scan in read_radar(path, scan_rate=10)] == [1, 1, 0, 0, 1]
    times = table(tmp_path / "t.csv", "frame,time", [(frame, frame / 7) for frame in range(1, 8)])
    assert [len(scan.points) for scan in read_radar(path, scan_times=times)] == [0, 1, 1, 0, 0, 1, 0]
    huge = table(tmp_path / "a.csv", "frame,range,azimuth", [(1, 1, 0), (2, 1, 0), (2e9, 1, 0)])
    assert len(read_radar(huge, scan_rate=10)) < 300


@pytest.mark.parametrize("header", ["frame,time\n", ""])
@pytest.mark.parametrize("cell", ["", "n/a"])
def test_a_bad_first_time_is_no_title(tmp_path, header, cell):
    (tmp_path / "a.csv").write_text("frame,range,azimuth\n2,5,0\n3,5,0\n")
    (tmp_path / "times.csv").write_text(f"{header}1,{cell}\n2,0.1\n3,0.2\n4,0.3\n")
    with pytest.raises(InputError, match=f"times.csv:{1 + bool(header)}: the time"):
        read_radar(tmp_path / "a.csv", scan_times=tmp_path / "times.csv")


def test_a_room_in_millimetres_is_not_taken_for_metres(tmp_path):
    (tmp_path / "a.csv").write_text("time,x,y\n0,3000,-4000\n0.1,3000,4000\n")
    with pytest.raises(InputError, match="--length-unit"):
        read_radar(tmp_path / "a.csv")
    assert read_radar(tmp_path / "a.csv", length_unit="mm").points[:, 0] == pytest.approx((5, 5))
