"""The state of a 3D track, and the numbers that make the two presets."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mottrack.boxes3d.settings import AFFINITIES, Box3DSettings
from mottrack.core.lifecycle import Rules
from mottrack.core.records import as_record, float_record
from mottrack.errors import SettingsError

# axes: the filter, for x, y, z, yaw, l, w, h in the world's frame. model: its row among the models.
# facing: detections that agree with its heading, less those that oppose it. strength: their smoothed log-odds.
STATE = float_record(axes=(7, 5), model=1, facing=1, strength=1)
POSITION_COLUMNS = (0, 5)

LIKELIHOOD, IOU, GIOU, DISTANCE = range(4)
_USUAL_GATES = (4.0, 0.01, -0.2, 2.0)
PERSON, CYCLE, VEHICLE, KINDS = range(4)
KIND_LENGTHS_M = (1.3, 2.5)  # a class with an unknown name is taken for the kind that its box's length suggests
_KIND_NAMES = ("ped|person|people|human", "cycl|bike|rider", "car$|van$|truck|bus$|trailer|tram|vehicle")


class Model(NamedTuple):
    """One kind of object. Lengths are metres and times are seconds. Strengths, doubts and odds are log-odds."""

    # Standard deviations of a detection
    centre_noise: float
    height_noise: float
    yaw_noise: float
    size_noise: float
    # Standard deviations of a new track's speed, and of a second's change in velocity, place, height, yaw and size
    first_speed: float
    acceleration: float
    wander: float
    climb: float
    turn: float
    resize: float
    weak_variance: float = 0  # the noise variance grows by this share, for a detection as likely false as true
    ego_speed: float = 0  # further first_speed, where no pose is given
    ego_acceleration: float = 0
    # Matching
    affinity: float = LIKELIHOOD
    gate: float = _USUAL_GATES[LIKELIHOOD]  # in standard deviations, IoU, GIoU or metres
    sideways: float = 1  # the share of a vague position's variance that lies across the heading
    # Score and output
    keeps_score: float = 0  # 1: a track's score is that of its last detection
    youth_doubt: float = 0  # of a track with one hit; it falls with the root of the hits
    gap_doubt: float = 0  # for each second of a gap between hits
    drift_doubt: float = 0  # for each metre of uncertainty in a predicted place
    coast_s: float = math.inf  # a predicted box is reported for this long,
    coast_odds: float = -math.inf  # and while its odds are above this


_SORT = Model(
    centre_noise=0.3, height_noise=0.3, yaw_noise=0.3, size_noise=0.3, first_speed=30, acceleration=3, wander=1,
    climb=1, turn=1, resize=1, affinity=IOU, gate=_USUAL_GATES[IOU], keeps_score=1,
)  # fmt: skip
SORT = (_SORT._replace(affinity=DISTANCE, gate=1), _SORT._replace(affinity=DISTANCE, gate=2), _SORT)
SORT_RULES = Rules(min_hits=3, tentative_age_s=0, tentative_unseen_s=0, max_age=1)

_VEHICLE = Model(
    centre_noise=0.17,
    height_noise=0.08,
    yaw_noise=0.06,
    size_noise=0.15,
    first_speed=8,
    acceleration=1.5,
    wander=0.3,
    climb=0.3,
    turn=0.2,
    resize=0.05,
    weak_variance=1,
    ego_speed=8,
    ego_acceleration=1.2,
    youth_doubt=2.5,
    gap_doubt=4,
    drift_doubt=5,
    coast_odds=-1.5,
)
DEFAULT = (
    _VEHICLE._replace(centre_noise=0.06, first_speed=1.5, acceleration=0.4, wander=0.15, yaw_noise=0.3, turn=0.6),
    _VEHICLE._replace(centre_noise=0.08, first_speed=4, acceleration=0.7, wander=0.2, yaw_noise=0.1, turn=0.4),
    _VEHICLE._replace(sideways=0.2),
)
DEFAULT_RULES = Rules(confirm_evidence=2.5, tentative_age_s=0.25, max_age_s=1.0, young_share=0.3)


def resolve(settings: Box3DSettings, class_names: Mapping[int, str]) -> tuple[np.ndarray, np.ndarray, Rules]:
    """The models, the classes that have their own, and the rules.

    The first `KINDS` models serve any other class, by the length of its box. Each listed class then has as many.
    """
    kinds, rules = (SORT, SORT_RULES) if settings.preset == "sort" else (DEFAULT, DEFAULT_RULES)
    numbers = {name.lower(): number for number, name in class_names.items()} | {"": -1}
    choices: dict[int, dict[str, float]] = {-1: {}}
    for name, measure, gate in settings.affinity:
        number = numbers.get(name.lower(), int(name) if name.isdecimal() else None)
        if number is None:
            known = f"the classes are {', '.join(class_names.values())}" if class_names else "they have only numbers"
            raise SettingsError(f"affinity names the class {name!r}; {known}")
        affinity = AFFINITIES.index(measure)
        choices[number] = {"affinity": affinity, "gate": _USUAL_GATES[affinity] if gate is None else gate}
    labels, models = sorted((class_names.keys() | choices.keys()) - {-1}), []
    for label in (-1, *labels):
        name = class_names.get(label, "").lower()
        named = [kind for kind, pattern in zip(kinds, _KIND_NAMES, strict=True) if re.search(pattern, name)]
        for model in named[:1] * KINDS or kinds:
            models.append(as_record(_tuned(model, settings)._asdict() | choices.get(label, choices[-1])))
    return np.concatenate(models), np.array(labels, float), rules.overridden(settings.lifecycle)


def _tuned(model: Model, settings: Box3DSettings) -> Model:
    noises = {name: value * settings.jitter for name, value in model._asdict().items() if name.endswith("_noise")}
    changes = {name: getattr(model, name) * settings.agility for name in ("first_speed", "acceleration", "turn")}
    coasting = {} if settings.coast_s is None else {"coast_s": settings.coast_s, "coast_odds": -math.inf}
    return model._replace(**noises | changes | coasting)
