"""The state of an extended track, and the numbers that make the two presets."""

from __future__ import annotations

import math
from typing import NamedTuple

from mottrack.core.lifecycle import Rules
from mottrack.core.records import float_record
from mottrack.radar.settings import GroundSettings

# A partner is a second sensor of the same tracks. It may use the filter's last two states, which the radar leaves 0.
PX, PY, VX, VY, FIRST_PARTNER_STATE = range(5)
STATE = float_record(
    mean=6,
    cov=(6, 6),
    extent=3,  # xx, xy, yy: the covariance of the returns about the centre
    doppler_spread=1,  # the variance of their Doppler beyond the sensor's noise, from limbs and wheels
    returns=1,  # the mean number a scan
    predicted=(2, 2),  # x and y after the last prediction, with their variances
    drift=2,  # a running sum of the corrections since then, in standard deviations
    birthplace=2,
    moved=1,
    held=1,  # 1 while it is thought to stand still, where many radars see nothing
    bold=1,  # 1 from a birth sure enough to confirm it, until the next scan has judged that
    age_s=1,
    likely_s=1,  # for how long it has been more likely than not
    radar_share=1,  # how well its returns have lately stood out from other tracks' and clutter's, 0 to 1
    radar_streak=1,
    point=1,  # the row of its best return in the latest scan, or -1
    partner_row=1,  # the same for the partner's latest detections
    radar_s=1,  # since each sensor last saw it; inf if it never has
    partner_s=1,
    partner_notes=6,  # what else the partner remembers of it
)


class Model(NamedTuple):
    """Lengths are metres and times seconds. Evidence is log-odds of existence."""

    # Motion
    acceleration: float  # density, m²/s³
    sway: float  # further density across the beam for each m² of range, as the platform turns
    alertness: float  # how much more acceleration is expected of a track whose corrections keep one direction
    jolt: float  # the chance of a sudden stop or start, which the filter would otherwise lose
    wander: float  # density of noise on the position, as the returns move about the body
    speed_x: float  # standard deviations of a new track's velocity, before its Doppler is known
    speed_y: float
    braking: float  # the rate at which a lost track slows down
    # Shape: standard deviations of the returns' positions
    length: float
    width: float
    least_size: float
    most_length: float
    most_width: float
    dense_returns: float  # from so many a scan, limbs and echoes form clusters of their own
    dense_growth: float  # how much larger such a dense cloud may be
    most_returns: float  # times the usual number, unless tracks differ much; more are taken for a second object
    outlying: float  # squared distance from every track at which a point may start another
    probation_s: float  # how long a new track must last beside a dense one
    shape_points: float  # returns that count as much as the shape known so far
    doppler_spread: float
    most_doppler_spread: float
    returns: float
    least_returns: float
    returns_rate: float
    full_weight: float  # returns of one scan are correlated, so no number of them counts for more than this
    # Existence
    detection: float  # the chance that a scan sees an object at all
    lifetime_s: float
    birth: float  # log of new objects over the false returns of `clutter_density`
    report: float
    lost: float  # the evidence that a confirmed track keeps while it waits for its object
    merge: float  # squared distance, in extents, under which two tracks of one Doppler are one
    echo_ratio: float  # a track with this many times fewer returns than a nearer one, of like Doppler, is its echo
    patience_s: float  # how long the radar's misses count against a track that a partner keeps seeing
    # Clutter
    static_mps: float
    cell_m: float
    clutter_density: float  # false returns for each m, rad and m/s, until it is learned
    hold_s: float
    max_age_s: float
    min_hits: float
    keep_static: float = 0
    caution: float = 0
    dimensions: float = 4  # of the filter that are in use


VEHICLES = Model(
    acceleration=1.7,
    sway=0.0003,
    wander=0.003,
    speed_x=15,
    speed_y=2,
    braking=0,
    length=1.2,
    width=0.55,
    least_size=0.5,
    most_length=1.25,
    most_width=0.6,
    dense_returns=16,
    dense_growth=0.3,
    most_returns=3,
    outlying=5.5,
    probation_s=0,
    shape_points=17,
    doppler_spread=0.05,
    most_doppler_spread=1,
    returns=3.2,
    least_returns=1.4,
    returns_rate=0.15,
    full_weight=40,
    detection=0.997,
    lifetime_s=3,
    birth=-4.5,
    report=-1,
    lost=-6,
    merge=2.2,
    echo_ratio=math.inf,
    static_mps=0.2,
    cell_m=1.5,
    clutter_density=0.003,
    hold_s=0,
    max_age_s=3,
    min_hits=1,
    patience_s=5,
    alertness=2,
    jolt=0,
)
PEOPLE = Model(
    acceleration=0.2,
    sway=0,
    wander=0.001,
    speed_x=1,
    speed_y=0.8,
    braking=0.7,
    length=0.13,
    width=0.13,
    least_size=0.1,
    most_length=0.18,
    most_width=0.14,
    dense_returns=6,
    dense_growth=1.5,
    most_returns=1.5,
    outlying=4,
    probation_s=0.8,
    shape_points=100,
    doppler_spread=0.05,
    most_doppler_spread=0.8,
    returns=2.5,
    least_returns=2,
    returns_rate=0.1,
    full_weight=25,
    detection=0.95,
    lifetime_s=25,
    birth=-6,
    report=0.3,
    lost=-6,
    merge=0.5,
    echo_ratio=2.5,
    static_mps=0.15,
    cell_m=0.5,
    clutter_density=0.02,
    hold_s=10,
    max_age_s=3,
    min_hits=2,
    patience_s=1.5,
    alertness=1,
    jolt=0.003,
)
MATCH_M = {"people": 1.0, "vehicles": 3.0}  # a track is on its target within this distance
PRESETS = {"people": PEOPLE, "vehicles": VEHICLES}
FAINTEST = -9.0  # the evidence below which a tentative track is dropped


def resolve(settings: GroundSettings) -> tuple[Model, Rules]:
    """The preset's numbers, with the user's choices in their place."""
    model, lifecycle = PRESETS[settings.preset], settings.lifecycle
    sizes = ("length", "width", "least_size", "most_length", "most_width", "cell_m")
    has_age = lifecycle.max_age is not None or lifecycle.max_age_s is not None
    model = model._replace(
        acceleration=model.acceleration * settings.agility**2,
        sway=model.sway * settings.agility**2,
        keep_static=settings.sensor.keep_static,
        caution=settings.caution,
        hold_s=(0 if has_age else model.hold_s) if settings.hold_s is None else settings.hold_s,
        **{name: getattr(model, name) * settings.object_size for name in sizes},
    )
    rules = Rules(
        min_hits=model.min_hits,
        confirm_evidence=settings.caution,
        tentative_evidence=FAINTEST,
        tentative_age_s=0.5,
        max_age_s=model.max_age_s,
        young_share=0.3,
    )
    return model, rules.overridden(lifecycle)
