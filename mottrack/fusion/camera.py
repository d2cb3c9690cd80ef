"""The camera as a second sensor of the radar's ground-plane tracks."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from mottrack.boxes.kernels.detections import (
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
from mottrack.boxes.kernels.model import resolve
from mottrack.boxes.kernels.scene import new_memory, new_scenes
from mottrack.boxes.kernels.scores import learn_score
from mottrack.boxes.settings import BoxSettings
from mottrack.compiled import Stage, kernel
from mottrack.core.arguments import room_for_boxes
from mottrack.core.assignment import GlobalNearest
from mottrack.core.grid import build_grid, nearby
from mottrack.core.ordering import sort_rows
from mottrack.core.pairs import Pairs, add_pair
from mottrack.core.records import Record, whole
from mottrack.core.table import Table, begin_track, vote
from mottrack.fusion.correction import absorb_box, give_height, log_ratio, noises
from mottrack.fusion.model import GROUND, LEARNED, RATE, TALL, USUAL_SIZES_M, WIDER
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
from mottrack.fusion.vouching import note_denial, size_by_class
from mottrack.geometry.boxes import box_iou, centred_box
from mottrack.radar.extended.ground_filter import probability, start_state
from mottrack.radar.extended.sensor import ExtendedSensor
from mottrack.radar.model import INDEPENDENT_S, PX, PY, RECENT_S

_FAINT = -8.5  # a tentative track with less evidence is one stray return, which no box can make an object
_BIRTH_STRENGTH, _BIRTH_OVERLAP = 0.5, 0.45
_AGAINST_RADAR = 0.4  # a camera's misses come in runs, so each says little against the radar
_FARTHEST_M = 300.0
_OTHER_CLASS_PRICE = 2.0  # nats; detectors confuse classes, but not often
_RATE_LEARNING = 0.3  # for each tenth of a second, of how often a track has a box
_MOST_GAIN = 50.0  # keeps the sums of fits finite
_NO_GROUPS = np.zeros((0, 2))


class CameraSensor:
    """camera: the record of `new_camera`. radar: the other sensor of the same tracks."""

    def __init__(self, camera: np.ndarray, radar: ExtendedSensor, class_names: Mapping[int, str]) -> None:
        self.camera, self.radar = camera, radar
        self.associator = GlobalNearest()
        self.detector = resolve(BoxSettings(), 1 / INDEPENDENT_S)[0]
        self.memory, self.scenes = new_memory(), new_scenes(self.detector)
        self.name_classes(class_names)
        self.found, self.count = np.zeros((64, COLUMNS)), 0
        self.expected = np.zeros((0, EXPECTATIONS))
        self.frame_s = INDEPENDENT_S

    def name_classes(self, class_names: Mapping[int, str]) -> None:
        known = [(number, name.lower()) for number, name in class_names.items() if name.lower() in USUAL_SIZES_M]
        self.sizes = np.array([(number, *USUAL_SIZES_M[name]) for number, name in known], float).reshape(-1, 4)

    def load(self, detections: np.ndarray, frame_s: float) -> None:
        """frame_s: since this sensor's last frame."""
        if len(detections) > len(self.found):
            self.found = room_for_boxes(len(detections), COLUMNS)
        self.count = load_detections.unchecked(
            detections, self.found, _NO_GROUPS, self.detector, self.memory, self.scenes
        )
        self.frame_s = frame_s

    def gate(self, table: Table, pairs: Pairs) -> int:
        if table.capacity > len(self.expected):
            self.expected = np.zeros((table.capacity, EXPECTATIONS))
        return _gate.unchecked(
            table.tracks, table.states, table.count, self.found, self.count, self.camera, self.expected, pairs.rows,
            self.frame_s,
        )  # fmt: skip

    def correct(self, table: Table, pairs: Pairs, dt_s: float) -> int:
        return _correct.unchecked(
            table.tracks[: table.count], table.states, self.found[: self.count], self.camera, self.expected,
            self.radar.model, self.sizes, self.scenes, pairs.rows[: pairs.count], dt_s,
        )  # fmt: skip

    def spawn(self, table: Table) -> int:
        return _spawn.unchecked(
            table.tracks, table.states, table.count, self.found, self.count, self.camera, self.radar.model, self.sizes
        )

    def remembered(self) -> dict[str, np.ndarray]:
        return {"camera": self.camera[LEARNED], "detector_memory": self.memory, "scenes": self.scenes}


@Stage
def _gate(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    cameras: np.ndarray,
    expected: np.ndarray,
    pairs: np.ndarray,
    frame_s: float,
) -> int:
    camera, pair_count = cameras[0], whole(0)
    camera.frame_s = frame_s
    if not camera.size_known:
        for box in range(count):
            camera.size[0] = max(camera.size[0], found[box, CX] + found[box, W] / 2)
            camera.size[1] = max(camera.size[1], found[box, CY] + found[box, H] / 2)
    grid, near = build_grid(found, count, whole(CX)), np.empty(count, np.int64)
    for row in range(track_count):
        track, state = tracks[row], states[row]
        expected[row, IN_VIEW] = 0.0
        if track.id == 0 and track.evidence < _FAINT and state.partner_s == math.inf:
            continue
        if state.cov[TALL, TALL] == 0:
            give_height(state, camera, camera.tall)
        if not project_track(state, camera, state.partner_notes[WIDER], expected, row):
            continue
        noise, height = noises(camera, expected, row, 1.0), expected[row, HEIGHT]
        reach_x = 4.5 * math.sqrt(expected[row, VARIANCES] + noise[0])
        reach_y = 4 * math.sqrt(expected[row, VARIANCES + 1] + noise[1]) + height / 2
        # A box has no range, so a track anywhere on its ray can learn to fit it. Returns show which one is real.
        prior, support = min(track.evidence, 0.0), camera.radar_bonus * state.radar_share
        for box in near[
            : nearby(grid, expected[row, CENTRE], expected[row, BOTTOM] - height / 2, reach_x, reach_y, near)
        ]:
            gain = log_ratio(camera, expected, row, found, box)
            if track.label >= 0 and found[box, LABEL] >= 0 and track.label != found[box, LABEL]:
                gain -= _OTHER_CLASS_PRICE
            gain += prior - (camera.least_gain if state.partner_s <= RECENT_S else camera.first_gain)
            if gain > 0:
                pair_count = add_pair(pairs, pair_count, row, box, gain + support)
    return pair_count


@kernel
def _take(track: Record, state: Record, found: np.ndarray, box: int) -> None:
    track.weight, track.detection = 1.0, int(found[box, SOURCE])
    vote(track, int(found[box, LABEL]), max(found[box, STRENGTH], 0.01))
    state.partner_row, found[box, TAKEN] = found[box, SOURCE], 1.0
    state.partner_s = state.denied_s = 0.0
    if state.held:
        track.evidence = max(track.evidence, 0.0)


@kernel
def _fit_of(pair: Record, states: np.ndarray, camera: Record) -> float:
    """The root of the pair's likelihood ratio, without the radar's support."""
    return math.exp(min(pair.gain - camera.radar_bonus * states[pair.track].radar_share, _MOST_GAIN) / 2)


@Stage
def _correct(
    tracks: np.ndarray,
    states: np.ndarray,
    found: np.ndarray,
    cameras: np.ndarray,
    expected: np.ndarray,
    grounds: np.ndarray,
    sizes: np.ndarray,
    scenes: np.ndarray,
    pairs: np.ndarray,
    dt_s: float,
) -> int:
    """Returns the number of unmatched boxes that are strong enough to start a track."""
    camera = cameras[0]
    share = min(camera.frame_s / INDEPENDENT_S, 1.0)
    # A box that fits another track as well moves neither: a wrong one would drag its track onto the ray for good.
    track_fits, box_fits = np.zeros(len(tracks)), np.zeros(len(found))
    for pair in pairs:
        fit = _fit_of(pair, states, camera)
        track_fits[pair.track] += fit
        box_fits[pair.detection] += fit
    for pair in pairs:
        if pair.weight == 0:
            continue
        row, box = pair.track, pair.detection
        track, state, strength = tracks[row], states[row], found[box, STRENGTH]
        if state.partner_s == math.inf:
            first = min(log_ratio(camera, expected, row, found, box), camera.first_evidence)
            track.evidence += first * min(max(strength, 0.0), 1.0)
        else:
            sureness = min((strength - camera.sure_strength) / (1 - camera.sure_strength), 1.0)
            track.evidence += share * camera.hit_evidence * max(sureness, 0.2 if track.id else -0.5)
        fit = _fit_of(pair, states, camera)
        clarity = (fit / (track_fits[row] + box_fits[box] - fit)) ** camera.rivalry_power
        absorb_box(state, camera, expected, row, found, box, clarity * max(math.sqrt(share), 0.2))
        _take(track, state, found, box)
        if state.point < 0:  # the lifecycle counts only the time since the last scan
            track.seen_s += camera.frame_s - dt_s
        track.withheld = track.id == 0 and state.image > 0.5 and state.partner_notes[RATE] < 0.9
        size_by_class(state, grounds[0], sizes, track.label)
        state.partner_notes[RATE] += _RATE_LEARNING * share * (1 - state.partner_notes[RATE])
        learn_score(scenes[int(found[box, SCENE])], found[box, SCORE], track.id > 0)
        if track.id and camera.level_variance and state.radar_s < RECENT_S:
            _learn_level(camera, state, share)

    for row in range(len(tracks)):
        note_denial(tracks[row], states[row], camera, expected[row], found)
        if tracks[row].weight == 0:
            _miss(tracks[row], states[row], camera, grounds[0], expected[row, IN_VIEW], len(found) > 0)
    unclaimed = 0
    for box in range(len(found)):
        unclaimed += found[box, TAKEN] == 0 and found[box, STRENGTH] >= _BIRTH_STRENGTH
    return unclaimed


@kernel
def _learn_level(camera: Record, state: Record, share: float) -> None:
    """The radar's height above the ground, where the calibration does not give it."""
    rate = share * camera.level_variance / (camera.level_variance + 0.3)
    camera.level += rate * (state.mean[GROUND] - camera.level)
    camera.level_variance = max((1 - rate) * camera.level_variance, 0.01)


@kernel
def _miss(track: Record, state: Record, camera: Record, ground: Record, in_view: float, has_boxes: bool) -> None:
    """A track that the radar vouches for, and that has lately had no box, is hidden or in the dark."""
    share = min(camera.frame_s / INDEPENDENT_S, 1.0)
    vouched = state.radar_s <= RECENT_S
    chance = camera.seen_share * in_view
    state.partner_row = -1.0
    if vouched:
        chance *= _AGAINST_RADAR * state.partner_notes[RATE] if has_boxes else 0.0
    elif state.partner_s < state.radar_s:  # nothing else speaks for it, in view or not
        chance = camera.seen_share
    if chance and not state.held:
        track.evidence += share * math.log(1 - chance)
        if track.id:
            track.evidence = max(track.evidence, ground.lost)
    state.partner_notes[RATE] *= 1 - _RATE_LEARNING * share
    track.hidden = vouched or state.held != 0 or camera.frame_s == 0


@kernel
def _place(state: Record, camera: Record, ground: Record, found: np.ndarray, box: int, tall: float) -> bool:
    """Start a state where an object of this height would fill the box. False if it would be out of reach."""
    x, y, _, height = detected(found, box)
    origin, foot = ray_through(camera, x, y + height / 2)
    head, reach = ray_through(camera, x, y - height / 2)[1], math.hypot(foot[0], foot[1])
    rise = head[2] / max(math.hypot(head[0], head[1]), 1e-6) - foot[2] / max(reach, 1e-6)  # for each metre of range
    distance = tall / rise if rise > 1e-6 else (origin[2] - camera.level) * reach / max(-foot[2], 1e-6)  # from overhead
    if not (0 <= distance < _FARTHEST_M and reach > 1e-6):
        return False
    distance += ground.length / 3.5  # a box's foot is the near edge
    variance = (0.3 * distance) ** 2 + ground.length**2 / 12
    x, y = origin[0] + distance * foot[0] / reach, origin[1] + distance * foot[1] / reach
    start_state(state, ground, x, y, (variance, 0.0, variance))
    give_height(state, camera, tall)
    return True


@Stage
def _spawn(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    cameras: np.ndarray,
    grounds: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Start tracks from the best score down, except on top of a box that a track has just taken."""
    camera, expected = cameras[0], np.empty((1, EXPECTATIONS))
    grid, near, order = build_grid(found, count, whole(CX)), np.empty(count, np.int64), np.arange(count)
    sort_rows(found, order, whole(0), count)
    for place in range(count):
        box = whole(order[place])
        if found[box, TAKEN] or found[box, STRENGTH] < _BIRTH_STRENGTH:
            continue
        x, y, width, height = detected(found, box)
        corners, covered = centred_box(x, y, width, height), False
        state, tall = states[track_count], camera.tall
        for other in near[: nearby(grid, x, y, width, height, near)]:
            if found[other, TAKEN] and not covered:
                x, y, width, height = detected(found, other)
                covered = box_iou(corners, centred_box(x, y, width, height)) > _BIRTH_OVERLAP
        for kind in range(len(sizes)):
            tall = sizes[kind, 3] if sizes[kind, 0] == found[box, LABEL] else tall
        if covered or not _place(state, camera, grounds[0], found, box, tall):
            continue
        if project_track(state, camera, 0.0, expected, whole(0)):
            absorb_box(state, camera, expected, whole(0), found, box, 1.0)
            evidence = camera.birth + 3 * (min(found[box, STRENGTH], 1.0) - 1)
            begin_track(tracks[track_count], whole(-1), probability(evidence), evidence)
            _take(tracks[track_count], state, found, box)
            state.birthplace[0], state.birthplace[1] = state.mean[PX], state.mean[PY]
            track_count += 1
    return track_count
