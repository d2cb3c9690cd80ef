"""The camera as a second sensor of the radar's ground-plane tracks."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from mottrack.boxes.detections import (
    COLUMNS,
    CX,
    CY,
    LABEL,
    SCENE,
    SCORE,
    SOURCE,
    STRENGTH,
    TAKEN,
    H,
    W,
    detected,
    load_detections,
)
from mottrack.boxes.model import resolve
from mottrack.boxes.scene import new_memory, new_scenes
from mottrack.boxes.scores import learn_score
from mottrack.boxes.settings import BoxSettings
from mottrack.compiled import Stage, kernel
from mottrack.core.arguments import room_for_boxes
from mottrack.core.grid import build_grid, nearby
from mottrack.core.ordering import sort_rows
from mottrack.core.pairs import Pairs, add_pair
from mottrack.core.records import Record, as_record, whole
from mottrack.core.table import Table, begin_track, vote
from mottrack.fusion.correction import absorb_box, give_height, log_ratio, noises
from mottrack.fusion.model import RATE, USUAL_HEIGHTS_M, WIDER, CameraModel
from mottrack.fusion.projection import (
    BOTTOM,
    CENTRE,
    EXPECTATIONS,
    HEIGHT,
    IN_VIEW,
    VARIANCES,
    project_track,
    ray_through,
)
from mottrack.geometry import box_iou, centred_box
from mottrack.radar.existence import INDEPENDENT_S, RECENT_S, probation_s
from mottrack.radar.ground_filter import probability, start_state
from mottrack.radar.model import GROUND, PX, PY, TALL
from mottrack.radar.sensor import ExtendedSensor

_FAINT = -8.5  # a tentative track with less evidence is one stray return, which no box can make an object
_BIRTH_STRENGTH, _BIRTH_OVERLAP = 0.5, 0.45
_AGAINST_RADAR = 0.4  # a camera's misses come in runs, so each says little against the radar
_FARTHEST_M = 300.0
_NO_GROUPS = np.zeros((0, 2))


class CameraSensor:
    def __init__(
        self, model: CameraModel, eye: np.ndarray, radar: ExtendedSensor, class_names: Mapping[int, str]
    ) -> None:
        self.model, self.eye, self.ground, self.radar_memory = (
            as_record(model._asdict()),
            eye,
            radar.model,
            radar.memory,
        )
        self.detector = resolve(BoxSettings(), 1 / INDEPENDENT_S)[0]
        self.memory, self.scenes = new_memory(), new_scenes(self.detector)
        self.name_classes(class_names)
        self.found, self.count = np.zeros((64, COLUMNS)), 0
        self.expected, self.frame_s = np.zeros((0, EXPECTATIONS)), INDEPENDENT_S

    def name_classes(self, class_names: Mapping[int, str]) -> None:
        heights = [(number, USUAL_HEIGHTS_M.get(name.lower(), 0.0)) for number, name in class_names.items()]
        self.heights = np.array([row for row in heights if row[1]], dtype=float).reshape(-1, 2)

    def load(self, detections: np.ndarray, frame_s: float) -> None:
        """frame_s: since this sensor's last frame."""
        if len(detections) > len(self.found):
            self.found = room_for_boxes(len(detections), COLUMNS)
        self.count = load_detections.call(detections, self.found, _NO_GROUPS, self.detector, self.memory, self.scenes)
        self.frame_s = frame_s

    def gate(self, table: Table, pairs: Pairs) -> int:
        if table.capacity > len(self.expected):
            self.expected = np.zeros((table.capacity, EXPECTATIONS))
        return _gate.call(
            table.tracks, table.states, table.count, self.found, self.count, self.model, self.eye, self.expected,
            pairs.rows,
        )  # fmt: skip

    def correct(self, table: Table, pairs: Pairs, dt_s: float) -> int:
        return _correct.call(
            table.tracks, table.states, table.count, self.found, self.count, self.model, self.eye, self.expected,
            self.ground, self.radar_memory, self.scenes, pairs.rows, pairs.count, self.frame_s, dt_s,
        )  # fmt: skip

    def spawn(self, table: Table) -> int:
        return _spawn.call(
            table.tracks, table.states, table.count, self.found, self.count, self.model, self.eye, self.ground,
            self.heights,
        )  # fmt: skip

    def learned(self) -> dict[str, np.ndarray]:
        return {"eye": self.eye, "detector_memory": self.memory, "scenes": self.scenes}


@Stage
def _gate(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    models: np.ndarray,
    eyes: np.ndarray,
    expected: np.ndarray,
    pairs: np.ndarray,
) -> int:
    model, eye, pair_count = models[0], eyes[0], whole(0)
    for box in range(0 if eye.size_known else count):
        eye.size[0] = max(eye.size[0], found[box, CX] + found[box, W] / 2)
        eye.size[1] = max(eye.size[1], found[box, CY] + found[box, H] / 2)
    grid, near = build_grid(found, count, whole(CX)), np.empty(count, np.int64)
    for row in range(track_count):
        track, state = tracks[row], states[row]
        expected[row, IN_VIEW] = 0.0
        if track.id == 0 and track.evidence < _FAINT and state.camera_s == math.inf:
            continue
        if state.cov[TALL, TALL] == 0:
            give_height(state, model, eye, model.tall)
        if not project_track(state, eye, state.camera[WIDER], expected, row):
            continue
        noise, height = noises(model, eye, expected, row, 1.0), expected[row, HEIGHT]
        reach_x = 4.5 * math.sqrt(expected[row, VARIANCES] + noise[0])
        reach_y = 4 * math.sqrt(expected[row, VARIANCES + 1] + noise[1]) + height / 2
        # A box has no range, so a track anywhere on its ray can learn to fit it. Returns show which one is real.
        prior, support = min(track.evidence, 0.0), model.radar_bonus * state.radar_share
        for box in near[
            : nearby(grid, expected[row, CENTRE], expected[row, BOTTOM] - height / 2, reach_x, reach_y, near)
        ]:
            gain = log_ratio(model, eye, expected, row, found, box)
            gain -= 2.0 * (track.label >= 0 and found[box, LABEL] >= 0 and track.label != found[box, LABEL])
            gain += prior - (model.least_gain if state.camera_s <= RECENT_S else model.first_gain)
            if gain > 0:
                pair_count = add_pair(pairs, pair_count, row, box, gain + support)
    return pair_count


@kernel
def _take(track: Record, state: Record, found: np.ndarray, box: int) -> None:
    track.weight, track.detection = 1.0, int(found[box, SOURCE])
    vote(track, int(found[box, LABEL]), max(found[box, STRENGTH], 0.01))
    state.box, found[box, TAKEN] = found[box, SOURCE], 1.0
    state.camera_s = state.held = 0.0


@Stage
def _correct(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    models: np.ndarray,
    eyes: np.ndarray,
    expected: np.ndarray,
    grounds: np.ndarray,
    radar_memories: np.ndarray,
    scenes: np.ndarray,
    pairs: np.ndarray,
    pair_count: int,
    frame_s: float,
    dt_s: float,
) -> int:
    """Returns the number of unmatched boxes that are strong enough to start a track."""
    model, eye, share = models[0], eyes[0], min(frame_s / INDEPENDENT_S, 1.0)
    # A box that fits another track as well moves neither: a wrong one would drag its track onto the ray for good.
    rivals = np.zeros(track_count + count)
    for index in range(pair_count):
        pair = pairs[index]
        pair.gain = math.exp(min(pair.gain - model.radar_bonus * states[pair.track].radar_share, 50.0) / 2)
        rivals[pair.track] += pair.gain
        rivals[track_count + pair.detection] += pair.gain
    for index in range(pair_count):
        pair = pairs[index]
        if pair.weight == 0:
            continue
        track, state, strength = tracks[pair.track], states[pair.track], found[pair.detection, STRENGTH]
        sureness = min((strength - model.sure_strength) / (1 - model.sure_strength), 1.0)
        if state.camera_s == math.inf:
            fit = log_ratio(model, eye, expected, pair.track, found, pair.detection)
            track.evidence += min(fit, model.first_evidence) * min(max(strength, 0.0), 1.0)
        else:
            track.evidence += share * model.hit_evidence * max(sureness, 0.2 if track.id else -0.5)
        clarity = (
            pair.gain / (rivals[pair.track] + rivals[track_count + pair.detection] - pair.gain)
        ) ** model.wariness
        absorb_box(state, model, eye, expected, pair.track, found, pair.detection, clarity * max(math.sqrt(share), 0.2))
        _take(track, state, found, pair.detection)
        track.seen_s += (frame_s - dt_s) * (state.point < 0)  # the lifecycle counts only the time since the last scan
        track.withheld = track.id == 0 and state.likely_s < probation_s(grounds[0], radar_memories[0])
        state.camera[RATE] += 0.3 * share * (1 - state.camera[RATE])
        learn_score(scenes[int(found[pair.detection, SCENE])], found[pair.detection, SCORE], track.id > 0)
        if track.id and eye.level_variance and state.radar_s < RECENT_S:  # the radar's height is being learned
            gain = share * eye.level_variance / (eye.level_variance + 0.3)
            eye.level += gain * (state.mean[GROUND] - eye.level)
            eye.level_variance = max((1 - gain) * eye.level_variance, 0.01)

    for row in range(track_count):
        track, state = tracks[row], states[row]
        if track.weight:
            continue
        # A track that the radar vouches for, and that has lately had no box, is hidden or in the dark.
        vouched = state.radar_s <= RECENT_S
        chance, state.box = model.seen_share * expected[row, IN_VIEW], -1.0
        if vouched:
            chance *= _AGAINST_RADAR * state.camera[RATE] * (count > 0)
        elif state.camera_s < state.radar_s:  # nothing else speaks for it, in view or not
            chance = model.seen_share
        if chance and not state.held:
            track.evidence += share * math.log(1 - chance)
            track.evidence = max(track.evidence, grounds[0].lost) if track.id else track.evidence
        state.camera[RATE] *= 1 - 0.3 * share
        track.hidden = vouched or state.held != 0 or frame_s == 0
    unclaimed = 0
    for box in range(count):
        unclaimed += found[box, TAKEN] == 0 and found[box, STRENGTH] >= _BIRTH_STRENGTH
    return unclaimed


@kernel
def _place(state: Record, model: Record, eye: Record, ground: Record, found: np.ndarray, box: int, tall: float) -> bool:
    """Start a state where an object of this height would fill the box. False if it would be out of reach."""
    x, y, _, height = detected(found, box)
    origin, foot = ray_through(eye, x, y + height / 2)
    head, reach = ray_through(eye, x, y - height / 2)[1], math.hypot(foot[0], foot[1])
    rise = head[2] / max(math.hypot(head[0], head[1]), 1e-6) - foot[2] / max(reach, 1e-6)  # for each metre of range
    distance = tall / rise if rise > 1e-6 else (origin[2] - eye.level) * reach / max(-foot[2], 1e-6)  # from overhead
    if not (0 <= distance < _FARTHEST_M and reach > 1e-6):
        return False
    distance += ground.length  # a box's foot is the near edge
    variance = (0.3 * distance) ** 2 + ground.length**2
    x, y = origin[0] + distance * foot[0] / reach, origin[1] + distance * foot[1] / reach
    start_state(state, ground, x, y, (variance, 0.0, variance))
    give_height(state, model, eye, tall)
    return True


@Stage
def _spawn(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    models: np.ndarray,
    eyes: np.ndarray,
    grounds: np.ndarray,
    heights: np.ndarray,
) -> int:
    """Start tracks from the best score down, except on top of a box that a track has just taken."""
    model, eye, expected = models[0], eyes[0], np.empty((1, EXPECTATIONS))
    grid, near, order = build_grid(found, count, whole(CX)), np.empty(count, np.int64), np.arange(count)
    sort_rows(found, order, whole(0), count)
    for place in range(count):
        box = whole(order[place])
        if found[box, TAKEN] or found[box, STRENGTH] < _BIRTH_STRENGTH:
            continue
        x, y, width, height = detected(found, box)
        corners, covered, tall, state = centred_box(x, y, width, height), False, model.tall, states[track_count]
        for other in near[: nearby(grid, x, y, width, height, near)]:
            if found[other, TAKEN] and not covered:
                x, y, width, height = detected(found, other)
                covered = box_iou(corners, centred_box(x, y, width, height)) > _BIRTH_OVERLAP
        for kind in range(len(heights)):
            tall = heights[kind, 1] if heights[kind, 0] == found[box, LABEL] else tall
        if covered or not _place(state, model, eye, grounds[0], found, box, tall):
            continue
        if project_track(state, eye, 0.0, expected, whole(0)):
            absorb_box(state, model, eye, expected, whole(0), found, box, 1.0)
            evidence = model.birth + 3 * (min(found[box, STRENGTH], 1.0) - 1)
            begin_track(tracks[track_count], whole(-1), probability(evidence), evidence)
            _take(tracks[track_count], state, found, box)
            state.birthplace[0], state.birthplace[1], track_count = state.mean[PX], state.mean[PY], track_count + 1
    return track_count
