import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from mottrack import MottrackError
from mottrack.radar.cfar import ca_cfar, detect_points, range_doppler
from mottrack.radar.cluster import cluster_points


def polar(x, y, doppler, rcs):
    return np.column_stack([np.hypot(x, y), np.arctan2(y, x), 0 * x, doppler, rcs])


def same_groups(first, second):
    return np.array_equal(first[:, None] == first, second[:, None] == second)


@pytest.mark.parametrize("seed", range(15))
def test_clusters_are_those_of_the_definitions(seed):
    rng = np.random.default_rng(seed)
    count, reach, least = rng.integers(1, 300), rng.uniform(0.5, 2), int(rng.integers(1, 7))
    values = rng.normal(0, (5, 5, 0.5, 1), (count, 4))
    near = cdist(*[values[:, :3] * (1, 1, 1.5)] * 2) <= reach
    core, labels = near.sum(axis=1) >= least, cluster_points(polar(*values.T), reach, least).labels
    assert same_groups(labels[core], connected_components(near[core][:, core])[1])
    assert np.array_equal(labels >= 0, near[:, core].any(axis=1))
    assert (near & core & (labels[:, None] == labels))[labels >= 0].any(axis=1).all()

    groups = connected_components(cdist(values[:, :2], values[:, :2]) <= reach)[1]
    groups[np.bincount(groups)[groups] < least] = -1
    labels = cluster_points(polar(*values.T), reach, least, "euclidean").labels
    assert same_groups(labels, groups) and np.array_equal(labels < 0, groups < 0)


def test_a_cluster_across_the_wrap_has_its_centre_box_and_rcs():
    x, y = np.array([-10.0, -10.4, -10.2]), np.array([0.2, -0.2, 0.0])
    found = cluster_points(polar(x, y, [1, 1.2, 1.1], [3, 9, 6]), 1.0)
    assert found.centres[0] == pytest.approx((-10.2, 0), abs=1e-9)
    assert found.boxes[0] == pytest.approx((-10.4, -0.2, -10, 0.2))
    assert (found.rcs[0], found.doppler[0], found.counts[0]) == pytest.approx((6, 1.1, 3))


@pytest.mark.parametrize("looks", [1, 4])
def test_cfar_keeps_its_false_alarm_rate_on_any_noise_floor(looks):
    floor = np.logspace(0, 2, 2000)[:, None]
    found, _ = ca_cfar(floor * np.random.default_rng(0).gamma(looks, size=(2000, 128)), false_alarm=0.003, looks=looks)
    assert found[:1000].mean() == pytest.approx(0.003, rel=0.2)
    assert found[1000:].mean() == pytest.approx(0.003, rel=0.2)


def test_samples_become_points():
    chirp, antenna, sample = np.ogrid[:64, :8, :128]
    samples = np.random.default_rng(0).normal(size=(64, 8, 128, 2)) @ (1, 1j)
    for size, range_bin, doppler_bin, azimuth in ((2, 30, 5, 0.4), (1, 90, -31, -0.2)):
        turns = range_bin * sample / 128 + doppler_bin * chirp / 64 + np.sin(azimuth) * antenna / 2
        samples = samples + size * np.exp(2j * np.pi * turns)
    np.testing.assert_allclose(detect_points(samples, 0.1, 0.2)[:, :4], [[3, 0.4, 0, 1], [9, -0.2, 0, -6.2]], atol=0.01)


def test_cfar_refuses_decibels():
    with pytest.raises(MottrackError, match="not decibels"):
        ca_cfar(np.full((64, 64), -20.0))


@pytest.mark.parametrize(
    ("name", "peaks"), [("simple_frame_1", [(41, -8), (107, 0)]), ("doppler_example_1", [(60, 7), (60, -10)])]
)
def test_the_openradar_peaks_are_found(data, name, peaks):
    parts = np.load(data / "radar" / "openradar" / f"{name}.npy")
    samples = (parts.real + 32768) % 65536 - 32768 + 1j * ((parts.imag + 32768) % 65536 - 32768)
    spectrum = range_doppler(samples, window=False)
    found, _ = ca_cfar((abs(spectrum) ** 2).sum(axis=2), looks=spectrum.shape[2])
    points = detect_points(samples, 1, 1)
    for range_bin, doppler_bin in peaks:
        assert found[range_bin, 64 + doppler_bin]
        assert (abs(points[:, (0, 3)] - (range_bin, doppler_bin)).max(axis=1) <= 1).any()
    assert found.mean() < 0.02
