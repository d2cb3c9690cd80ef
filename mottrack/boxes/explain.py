"""Why each match was made: a frame's predictions and candidate pairs, caught between gating and correction."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mottrack.boxes.kernels.detections import SOURCE
from mottrack.boxes.kernels.gating import OVERLAP_GAIN
from mottrack.boxes.kernels.model import COMBINED, MAHALANOBIS, MAHALANOBIS_GATE
from mottrack.boxes.kernels.sensor import BoxSensor
from mottrack.core.axis_filter import RATE, VALUE
from mottrack.core.pairs import Pairs
from mottrack.core.table import Table
from mottrack.core.tracker import Associator

Columns = dict[str, np.ndarray]


class Explained:
    """An associator that also reports a row for each pair, and one for each track that has none."""

    def __init__(self, inner: Associator, table: Table, sensor: BoxSensor, listener: Callable[[Columns], None]) -> None:
        self.inner, self.table, self.sensor, self.listener = inner, table, sensor, listener

    def weigh(self, pairs: Pairs, tracks: int, detections: int) -> None:
        self.inner.weigh(pairs, tracks, detections)
        model, paired = self.sensor.model[0], pairs.rows[: pairs.count]
        alone = np.setdiff1d(np.arange(tracks), paired["track"])
        rows = np.concatenate([paired["track"], alone])
        order = np.argsort(rows, kind="stable")
        track, axes = self.table.tracks[rows[order]], self.table.states["axes"][rows[order]]

        def padded(values: np.ndarray, blank: float) -> np.ndarray:
            return np.concatenate([values, np.full(len(alone), blank, values.dtype)])[order]

        x, y, width, height = axes[:, :, VALUE].T
        vx, vy = axes[:, :2, RATE].T * (model["fps"] if model["textbook"] else 1)
        perfect = OVERLAP_GAIN + {COMBINED: 0, MAHALANOBIS: MAHALANOBIS_GATE + 1}.get(int(model["cost"]), 1)
        self.listener(
            {
                "serial": track["serial"],
                "id": track["id"],
                "status": np.where(track["id"] == 0, "tentative", np.where(track["misses"] > 0, "lost", "confirmed")),
                "predicted_left": x - width / 2,
                "predicted_top": y - height / 2,
                "predicted_width": width,
                "predicted_height": height,
                "vx": vx,
                "vy": vy,
                "detection": padded(self.sensor.found[paired["detection"], SOURCE].astype(np.int64), -1),
                "cost": padded(perfect - paired["gain"], np.nan),
                "matched": padded(paired["weight"], 0) > 0,
            }
        )
