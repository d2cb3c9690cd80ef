"""DBSCAN and Euclidean clustering of radar points, in time that grows in line with the points, however dense."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.grid import build_grid, nearby
from mottrack.core.records import whole
from mottrack.formats.radar.memory import as_points
from mottrack.radar.front import DOPPLER, HAS_DOPPLER, RCS, SOURCE, STATIC, X, Y
from mottrack.radar.model import VEHICLES
from mottrack.radar.points import Points
from mottrack.radar.settings import ChainSettings, SensorSettings

DOPPLER_WEIGHT_S = 1.5  # a difference of 1 m/s counts as this many metres
# A cluster's columns begin as a point's do, and hold means. Then: the covariance and box of its points.
COUNT, FIRST, STATIC_SHARE, SPREAD = range(RCS + 1, RCS + 5)
BOX, CLUSTER_COLUMNS = SPREAD + 3, SPREAD + 7


@dataclass(frozen=True, eq=False)
class Clusters:
    """labels: (points,) from 0, or -1 for noise. centres: (n, 2) x, y. boxes: (n, 4) least x and y, greatest x and y.

    doppler, rcs: (n,) means. counts: (n,) points.
    """

    labels: np.ndarray
    centres: np.ndarray
    boxes: np.ndarray
    doppler: np.ndarray
    rcs: np.ndarray
    counts: np.ndarray


def cluster_points(points: Any, cluster_m: float, min_points: int = 2, clustering: Any = "dbscan") -> Clusters:
    """Cluster (n, 2 to 5) range, azimuth, elevation, Doppler, RCS.

    `dbscan` measures in x, y and Doppler, and a core point has `min_points` within `cluster_m`, itself included.
    `euclidean` links all points within `cluster_m` in x and y, and drops groups of fewer than `min_points`.
    """
    settings = ChainSettings(cluster_m=cluster_m, min_points=min_points, clustering=clustering)
    given, scan = as_points(points), Points(SensorSettings(), VEHICLES)
    scan.load(given, 0.0)
    found, labels = np.zeros((scan.count, CLUSTER_COLUMNS)), np.full(len(given), -1)
    own_labels = np.empty(scan.count, np.int64)
    count = _cluster.unchecked(scan.rows, cluster_m, min_points, settings.clustering == "dbscan", own_labels, found)
    labels[scan.rows[: scan.count, SOURCE].astype(int)], found = own_labels, found[:count]
    doppler = np.where(found[:, HAS_DOPPLER] > 0, found[:, DOPPLER], np.nan)
    return Clusters(labels, found[:, :2], found[:, BOX:], doppler, found[:, RCS], found[:, COUNT].astype(int))


@Stage
def _cluster(rows: np.ndarray, reach: float, least: int, dbscan: bool, labels: np.ndarray, found: np.ndarray) -> int:
    return find_clusters(rows, reach, least, dbscan, labels, found)


@kernel
def _squared(rows: np.ndarray, one: int, other: int, weight: float) -> float:
    speed = weight * (rows[one, DOPPLER] - rows[other, DOPPLER])
    return (rows[one, X] - rows[other, X]) ** 2 + (rows[one, Y] - rows[other, Y]) ** 2 + speed**2


@kernel
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = node = parent[parent[node]]
    return node


@kernel
def find_clusters(
    rows: np.ndarray, reach: float, least: int, dbscan: bool, labels: np.ndarray, found: np.ndarray
) -> int:
    """Label the first `len(labels)` rows, describe each cluster in `found`, and return their number.

    Points are first gathered around leaders within half the reach. Those of one leader are all neighbours, so only
    leaders, and the points of sparse ones, need a search.
    """
    count, weight, core_size = len(labels), DOPPLER_WEIGHT_S if dbscan else 0.0, least if dbscan else 1
    grid, near = build_grid(rows, count, whole(X)), np.empty(count, np.int64)
    leader, following, parent = np.empty(count, np.int64), np.empty(count, np.int64), np.arange(count)
    sizes = np.zeros(count, np.int64)
    for point in range(count):
        leader[point] = following[point] = -1
    for point in range(count):
        if leader[point] < 0:
            for other in near[: nearby(grid, rows[point, X], rows[point, Y], reach / 2, reach / 2, near)]:
                if leader[other] < 0 and _squared(rows, point, other, weight) <= reach**2 / 4:
                    leader[other], sizes[point] = point, sizes[point] + 1
                    if other != point:
                        following[other], following[point] = following[point], other

    is_core = np.zeros(count, np.int64)
    for point in range(count):
        neighbours = sizes[leader[point]]
        if neighbours < core_size:
            neighbours = 0
            for other in near[: nearby(grid, rows[point, X], rows[point, Y], reach, reach, near)]:
                neighbours += _squared(rows, point, other, weight) <= reach**2
        is_core[point] = neighbours >= core_size

    for point in range(count):
        if leader[point] != point:
            continue
        for other in near[: nearby(grid, rows[point, X], rows[point, Y], 1.5 * reach, 1.5 * reach, near)]:
            in_reach = is_core[other] and _squared(rows, point, other, weight) <= (1.5 * reach) ** 2
            member = point if in_reach and _root(parent, leader[other]) != _root(parent, point) else -1
            while member >= 0 and not (is_core[member] and _squared(rows, member, other, weight) <= reach**2):
                member = following[member]
            if member >= 0:
                parent[_root(parent, leader[other])] = _root(parent, point)

    for point in range(count):
        nearest, closest, sizes[point] = point if is_core[point] else -1, reach**2, 0
        if nearest < 0:  # a border point joins the nearest core point
            for other in near[: nearby(grid, rows[point, X], rows[point, Y], reach, reach, near)]:
                if is_core[other] and _squared(rows, point, other, weight) <= closest:
                    nearest, closest = other, _squared(rows, point, other, weight)
        labels[point] = _root(parent, leader[nearest]) if nearest >= 0 else -1
    for point in range(count):
        if labels[point] >= 0:
            sizes[labels[point]] += 1
    clusters = whole(0)
    for point in range(count):  # from here `sizes` holds each root's number
        kept = sizes[point] >= (1 if dbscan else least)
        sizes[point], clusters = clusters if kept else -1, clusters + kept
    for point in range(count):
        labels[point] = sizes[labels[point]] if labels[point] >= 0 else -1
    _describe(rows, labels, found, clusters)
    return clusters


@kernel
def _describe(rows: np.ndarray, labels: np.ndarray, found: np.ndarray, clusters: int) -> None:
    for cluster in range(clusters):
        for column in range(CLUSTER_COLUMNS):
            found[cluster, column] = 0.0 if column < BOX else math.inf if column < BOX + 2 else -math.inf
    for point, cluster in enumerate(labels):
        if cluster < 0:
            continue
        found[cluster, COUNT], found[cluster, FIRST] = found[cluster, COUNT] + 1, rows[point, SOURCE]
        rate, dx, dy = 1 / found[cluster, COUNT], rows[point, X] - found[cluster, X], rows[point, Y] - found[cluster, Y]
        for column in range(RCS + 1):
            found[cluster, column] += rate * (rows[point, column] - found[cluster, column])
        found[cluster, STATIC_SHARE] += rate * (rows[point, STATIC] - found[cluster, STATIC_SHARE])
        for index, product in enumerate((dx * dx, dx * dy, dy * dy)):
            found[cluster, SPREAD + index] = (1 - rate) * (found[cluster, SPREAD + index] + rate * product)
        for axis in range(2):
            found[cluster, BOX + axis] = min(found[cluster, BOX + axis], rows[point, axis])
            found[cluster, BOX + 2 + axis] = max(found[cluster, BOX + 2 + axis], rows[point, axis])
    for cluster in range(clusters):
        found[cluster, DOPPLER] /= max(found[cluster, HAS_DOPPLER], 1e-9)
