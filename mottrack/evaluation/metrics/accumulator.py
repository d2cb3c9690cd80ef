"""The CLEAR figures from motmetrics' own accumulator, fed with our distances."""

from __future__ import annotations

import motmetrics
import numpy as np

from mottrack.evaluation.metrics.clear import Matches, follow
from mottrack.evaluation.metrics.scene import Scene, starts_of
from mottrack.evaluation.metrics.tally import Tally

_COUNTS = {
    "TP": "num_detections",
    "FP": "num_false_positives",
    "FN": "num_misses",
    "IDSW": "num_switches",
    "MT": "mostly_tracked",
    "ML": "mostly_lost",
}
_CROWD_ROWS, _GROUPS_AT_ONCE = 400, 32
_METRICS = motmetrics.metrics.create()


def accumulate(scene: Scene) -> tuple[Matches, Tally]:
    truth, tracks = scene.truth, scene.tracks
    if not len(truth) + len(tracks):
        return follow(scene, np.empty(0, np.int64), official=False), dict.fromkeys([*_COUNTS, "Frag", "distance"], 0)
    allowed = np.flatnonzero(scene.distance <= scene.greatest_distance)
    truth_batch, track_batch, count = _batches(scene, allowed)
    objects, object_starts, object_places = _by_batch(truth.labels, truth_batch, count)
    partners, partner_starts, partner_places = _by_batch(tracks.labels, track_batch, count)
    pair_batch = truth_batch[scene.pair_truth[allowed]]
    pairs, pair_starts, _ = _by_batch(allowed, pair_batch, count)
    rows, columns = object_places[scene.pair_truth[pairs]], partner_places[scene.pair_track[pairs]]
    distances = scene.distance[pairs]

    accumulator = motmetrics.MOTAccumulator()
    for batch in range(count):
        present = objects[object_starts[batch] : object_starts[batch + 1]]
        offered = partners[partner_starts[batch] : partner_starts[batch + 1]]
        matrix, own = np.full((len(present), len(offered)), np.nan), slice(pair_starts[batch], pair_starts[batch + 1])
        matrix[rows[own], columns[own]] = distances[own]
        accumulator.update(present, offered, matrix, frameid=batch)

    events = accumulator.mot_events
    summary = _METRICS.compute(events, metrics=[*_COUNTS.values(), "motp"], return_dataframe=False)
    hits = events[events.Type.isin(["MATCH", "SWITCH"])]
    keys = truth_batch * truth.label_count + truth.labels
    order, held = np.argsort(keys), np.full(len(truth), -1)
    hit_keys = hits.index.get_level_values(0).to_numpy() * truth.label_count + hits.OId.to_numpy(np.int64)
    held[order[np.searchsorted(keys[order], hit_keys)]] = hits.HId.to_numpy(np.int64)
    taken, chosen = np.flatnonzero(held[scene.pair_truth] == tracks.labels[scene.pair_track]), np.full(len(truth), -1)
    chosen[scene.pair_truth[taken]] = taken

    matches = follow(scene, chosen, official=False)
    tally: Tally = {name: int(summary[metric]) for name, metric in _COUNTS.items()}
    # motmetrics scans all events once for each object to count Frag, so that one is counted from its matches.
    return matches, tally | {
        "Frag": int(matches.fragment.sum()),
        "distance": np.nan_to_num(summary["motp"]) * len(hits),
    }


def _batches(scene: Scene, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Which update each truth row and each track row goes to, and how many there are.

    An update is a frame. Its cost grows with the cube of its size, so a crowd goes in parts that share no pair.
    """
    split = len(scene.truth)
    frames = np.concatenate([scene.truth.frames, scene.tracks.frames])
    _, batches, sizes = np.unique(frames, return_inverse=True, return_counts=True)
    if sizes.max() > _CROWD_ROWS:
        from scipy.sparse import coo_array, csgraph

        edges = scene.pair_truth[allowed], split + scene.pair_track[allowed]
        groups = csgraph.connected_components(coo_array((np.ones(len(allowed)), edges), (len(frames),) * 2), False)[1]
        parts = np.where(sizes[batches] > _CROWD_ROWS, groups // _GROUPS_AT_ONCE, 0)
        batches = np.unique(batches * len(frames) + parts, return_inverse=True)[1]
    return batches[:split], batches[split:], int(batches.max()) + 1


def _by_batch(values: np.ndarray, batches: np.ndarray, count: int) -> tuple[np.ndarray, list[int], np.ndarray]:
    """The values batch by batch, where each batch starts, and each original value's place in its batch."""
    order, starts = np.argsort(batches, kind="stable"), starts_of(batches, count)
    places = np.empty(len(values), np.int64)
    places[order] = np.arange(len(values)) - starts[batches[order]]
    return values[order], starts.tolist(), places
