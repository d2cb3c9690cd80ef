"""Appearance, from the colour descriptor or from the user's embeddings alike.

The tracker learns how alike one object's vectors are, and how alike those of different objects, so a descriptor
counts for as much as it can tell them apart.
"""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.kernels.detections import GROUP, OVERLAP, SOURCE, STRENGTH, detected
from mottrack.boxes.kernels.gating import OVERLAP_GAIN, may_continue
from mottrack.boxes.kernels.model import HEIGHT, X, Y, estimate
from mottrack.compiled import kernel
from mottrack.core.pairs import add_pair
from mottrack.core.records import Record
from mottrack.geometry.boxes import Box

_MOST_EVIDENCE = 6.0  # log-likelihood; real similarities have heavier tails than the model's
_RETURN_EVIDENCE, _RETURN_GAIN = 6.0, 20.0  # what gives a lost track a box anywhere, ahead of a tentative track
_PRIOR_SAMPLES, _MOST_SAMPLES = 5, 3000
_CLARITY_POWER = 6  # a box at 0.9 of the usual score is about half hidden, so its embedding counts half
_MEMORY_S = 0.4  # of a track's embedding, which changes as the object turns


@kernel
def _cosine(remembered: np.ndarray, row: int, embeddings: np.ndarray, column: int) -> float:
    """Exactly 0 where either embedding is unknown."""
    total = 0.0
    for place in range(embeddings.shape[1]):
        total += remembered[row, place] * embeddings[column, place]
    return total


@kernel
def _evidence(memory: Record, cosine: float) -> float:
    """The log-likelihood ratio of "same object" to "another"."""
    apart = max(memory.same - memory.other, 0.0)
    variance = (memory.same_variance + memory.other_variance) / 2 + (0.15 * apart) ** 2 + 1e-9
    return apart * (cosine - (memory.same + memory.other) / 2) / variance


@kernel
def _is_known(vectors: np.ndarray, row: int) -> bool:
    return _cosine(vectors, row, vectors, row) > 0


@kernel
def _evidence_to_return(state: Record, box: Box) -> float:
    """Little for a box of the track's size beside its last or its predicted place, and the most for one anywhere."""
    x, y, width, height = estimate(state)
    apart = min(math.hypot(box[X] - x, box[Y] - y), math.hypot(box[X] - state.seen[X], box[Y] - state.seen[Y]))
    return min(1.5 * apart / math.sqrt(width * height) + 4 * abs(math.log(box[HEIGHT] / height)) - 1, _RETURN_EVIDENCE)


@kernel
def _visibility(found: np.ndarray, column: int) -> float:
    """A weak box, or one that overlaps another, is partly hidden and shows what hides it."""
    return min(max(found[column, STRENGTH], 0.0), 1.0) ** _CLARITY_POWER * (1 - found[column, OVERLAP])


@kernel
def weigh_embeddings(
    tracks: np.ndarray,
    states: np.ndarray,
    remembered: np.ndarray,
    found: np.ndarray,
    embeddings: np.ndarray,
    models: np.ndarray,
    memories: np.ndarray,
    pairs: np.ndarray,
    pair_count: int,
) -> int:
    """Adjust the pairs' gains, and add pairs for lost tracks that return elsewhere. Returns the new count."""
    model, memory = models[0], memories[0]
    wanted = np.zeros(len(found), np.bool_)
    for index in range(pair_count):
        pair = pairs[index]
        source = int(found[pair.detection, SOURCE])
        wanted[pair.detection] |= tracks[pair.track].id > 0
        cosine = _cosine(remembered, pair.track, embeddings, source)
        if pair.gain > OVERLAP_GAIN and (
            cosine != 0 or (_is_known(remembered, pair.track) and _is_known(embeddings, source))
        ):
            evidence = min(max(_evidence(memory, cosine), -2 * _MOST_EVIDENCE), _MOST_EVIDENCE)
            visibility = _visibility(found, pair.detection)
            pair.gain = max(pair.gain + visibility * evidence, OVERLAP_GAIN + 0.01 * pair.gain)
    for row in range(len(tracks)):
        if tracks[row].id == 0 or tracks[row].misses == 0:
            continue
        for column in range(len(found)):
            is_free = not wanted[column] and found[column, STRENGTH] >= model.sure_strength
            if is_free and may_continue(states[row], found[column, GROUP]):
                cosine = _cosine(remembered, row, embeddings, int(found[column, SOURCE]))
                needed = _evidence_to_return(states[row], detected(found, column))
                if cosine != 0 and _evidence(memory, cosine) > needed:
                    pair_count = add_pair(pairs, pair_count, row, column, _RETURN_GAIN + cosine)
    return pair_count


@kernel
def _running(mean: float, variance: float, count: float, value: float) -> tuple[float, float, float]:
    rate = 1 / min(count + _PRIOR_SAMPLES, _MOST_SAMPLES)
    return mean + rate * (value - mean), variance + rate * ((value - mean) ** 2 - variance), count + 1


@kernel
def remember_embeddings(
    tracks: np.ndarray,
    remembered: np.ndarray,
    embeddings: np.ndarray,
    memories: np.ndarray,
    dt_s: float,
) -> None:
    """Learn from this frame's hits, and blend each one's embedding into its track's."""
    memory, neighbour = memories[0], -1
    memory.knows_returns = _evidence(memory, memory.same) > _RETURN_EVIDENCE
    for row in range(len(tracks)):
        track = tracks[row]
        if track.weight == 0 or not _is_known(embeddings, track.detection):
            continue
        is_known = _is_known(remembered, row)
        if track.id and is_known:
            cosine = _cosine(remembered, row, embeddings, track.detection)
            memory.same, memory.same_variance, memory.same_count = _running(
                memory.same, memory.same_variance, memory.same_count, cosine
            )
            if neighbour >= 0:
                cosine = _cosine(remembered, row, embeddings, neighbour)
                memory.other, memory.other_variance, memory.other_count = _running(
                    memory.other, memory.other_variance, memory.other_count, cosine
                )
            neighbour = track.detection
        rate = max(1 / (track.hits + 1), dt_s / (dt_s + _MEMORY_S))
        for place in range(embeddings.shape[1]):
            remembered[row, place] += (rate if is_known else 1.0) * (
                embeddings[track.detection, place] - remembered[row, place]
            )
        length = math.sqrt(_cosine(remembered, row, remembered, row)) + 1e-30
        for place in range(embeddings.shape[1]):
            remembered[row, place] /= length
