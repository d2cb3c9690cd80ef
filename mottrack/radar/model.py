"""The state of an extended track, and the numbers that make the two presets."""

from __future__ import annotations

from typing import NamedTuple

from mottrack.core.lifecycle import Rules
from mottrack.core.records import float_record
from mottrack.radar.settings import GroundSettings

# A partner is a second sensor of the same tracks. It may use the filter's last two states, which the radar leaves 0.
PX, PY, VX, VY, FIRST_PARTNER_STATE = range(5)
STATE = float_record(
    mean=6,  # the middle of its returns, and its velocity over the ground, both in the platform's present axes
    cov=(6, 6),
    heading=2,  # a unit vector along its body
    reach=2,  # of its returns from their middle: behind, and ahead
    width=1,
    kind_size=2,  # the length and width of its class, where a partner knows that; else 0
    top_speed=1,
    doppler_spread=1,  # the variance of its body's Doppler beyond the sensor's noise
    limbs=1,  # the share of its returns that come from wheels or limbs
    returns=1,  # the mean number a scan
    folded=1,  # 1 until displacement has shown how often its Doppler wraps
    doppler_offset=1,  # meanwhile, its Doppler less its speed along the beam
    predicted=(2, 2),  # x and y after the last prediction, with their variances
    drift=2,  # a running sum of the corrections since then, in standard deviations
    birthplace=2,
    moved=1,
    held=1,  # 1 while it is thought to stand still, where many radars see nothing
    stirring=1,  # meanwhile, its recent returns that recede, less those that approach
    support=1,  # the evidence of all its scans, each counted within a limit
    judged=1,  # 1 once it has looked real, and 2 once it has lasted
    image=1,  # the share of recent scans in which it looked like another track's mirror image or echo
    waits=1,  # 1 while it may yet prove to be the far end of a long vehicle
    age_s=1,
    radar_share=1,  # how well its returns have lately stood out from other tracks' and clutter's, 0 to 1
    radar_streak=1,
    point=1,  # the row of its best return in the latest scan, or -1
    partner_row=1,  # the same for the partner's latest detections
    radar_s=1,  # since each sensor last saw it; inf if it never has
    partner_s=1,
    denied_s=1,  # for how long the partner should have seen it, and has not
    partner_notes=6,  # what else the partner remembers of it
)


class Model(NamedTuple):
    """Lengths are metres and times seconds. Evidence is log-odds of existence."""

    # Motion
    drives: float  # 1 where objects are vehicles, which keep in line and have their mirrors alongside
    acceleration: float  # density, m²/s³
    sway: float  # further density across the beam for each m² of range, as a platform turns unawares
    alertness: float  # how much more acceleration is expected of a track whose corrections keep one direction
    wander: float  # density of noise on the position for each m² of size, as the returns move about the body
    speed_x: float  # standard deviations of a new track's velocity, before its Doppler is known
    speed_y: float
    top_speed: float
    braking: float  # the rate at which a lost track slows down
    # Shape, of the rectangle that the returns fill
    length: float
    width: float
    least_size: float
    small_length: float  # the most for an object that nothing shows to be bulky
    small_width: float
    most_length: float
    most_width: float
    outlying: float  # squared distance from every track at which a point may start another
    shape_points: float  # returns that count as much as the shape known so far
    doppler_spread: float
    most_doppler_spread: float
    limbs: float
    returns: float
    least_returns: float
    new_returns: float  # the least that a new track is expected to give
    excess_returns: float  # times the usual number; more are taken for a second object, unless tracks differ much
    returns_rate: float
    full_weight: float  # returns of one scan are correlated, so no number of them counts for more than this
    # Existence
    detection: float  # the chance that a scan sees an object at all
    lifetime_s: float
    birth: float  # log of new objects over the false returns of `clutter_density`
    report: float
    lost: float  # the evidence that a confirmed track keeps while it waits for its object
    patience_s: float  # how long the radar's misses count against a track that a partner keeps seeing
    strictness: float  # the support that a new track needs, for each nat of the odds that it is false
    mirror_m: float  # the least distance between an object and its mirror image
    image_ratio: float  # an image has at most this share of its object's returns
    # Clutter
    static_mps: float
    cell_m: float
    cell_mps: float
    clutter_density: float  # false returns for each m, rad and m/s, until it is learned
    hold_s: float
    max_age_s: float
    min_hits: float
    keep_static: float = 0
    caution: float = 0
    dimensions: float = 4  # of the filter that are in use


VEHICLES = Model(
    drives=1,
    acceleration=1.7,
    sway=0.0003,
    wander=0.002,
    speed_x=15,
    speed_y=2,
    top_speed=60,
    braking=0,
    length=4.2,
    width=1.8,
    least_size=0.6,
    small_length=4.2,
    small_width=0.8,
    most_length=19,
    most_width=2.6,
    outlying=7,
    shape_points=30,
    doppler_spread=0.05,
    most_doppler_spread=0.5,
    limbs=0.1,
    returns=3.2,
    least_returns=0.8,
    new_returns=1.4,
    excess_returns=3,
    returns_rate=0.15,
    full_weight=40,
    detection=0.997,
    lifetime_s=3,
    birth=-4.5,
    report=-1,
    lost=-6,
    strictness=9,
    mirror_m=4.5,
    image_ratio=1.5,
    static_mps=0.2,
    cell_m=1.5,
    cell_mps=3,
    clutter_density=0.003,
    hold_s=180,
    max_age_s=3,
    min_hits=1,
    patience_s=5,
    alertness=2,
)
PEOPLE = Model(
    drives=0,
    acceleration=0.2,
    sway=0,
    wander=0.005,
    speed_x=1,
    speed_y=0.8,
    top_speed=4,
    braking=0.7,
    length=0.45,
    width=0.45,
    least_size=0.35,
    small_length=0.6,
    small_width=0.5,
    most_length=1.2,
    most_width=1.0,
    outlying=7,
    shape_points=100,
    doppler_spread=0.05,
    most_doppler_spread=0.4,
    limbs=0.2,
    returns=2.5,
    least_returns=2,
    new_returns=2,
    excess_returns=1.5,
    returns_rate=0.1,
    full_weight=25,
    detection=0.95,
    lifetime_s=25,
    birth=-6,
    report=0.3,
    lost=-6,
    strictness=12,
    mirror_m=1.4,
    image_ratio=0.85,
    static_mps=0.15,
    cell_m=0.5,
    cell_mps=1,
    clutter_density=0.02,
    hold_s=60,
    max_age_s=3,
    min_hits=2,
    patience_s=1.5,
    alertness=1,
)
PRESETS = {"people": PEOPLE, "vehicles": VEHICLES}
_SIZES = (
    "length", "width", "least_size", "small_length", "small_width", "most_length", "most_width", "cell_m", "mirror_m",
)  # fmt: skip
INDEPENDENT_S = 0.1  # scans or frames closer than this see much the same, so each is less evidence
RECENT_S = 0.5  # a sensor that saw a track so lately vouches for it to the other
FAINTEST = -9.0  # the evidence below which a tentative track is dropped


def resolve(settings: GroundSettings) -> tuple[Model, Rules]:
    """The preset's numbers, with the user's choices in their place."""
    model, lifecycle = PRESETS[settings.preset], settings.lifecycle
    has_age = lifecycle.max_age is not None or lifecycle.max_age_s is not None
    model = model._replace(
        acceleration=model.acceleration * settings.agility**2,
        sway=model.sway * settings.agility**2,
        keep_static=settings.sensor.keep_static,
        caution=settings.caution,
        hold_s=(0 if has_age else model.hold_s) if settings.hold_s is None else settings.hold_s,
        **{name: getattr(model, name) * settings.object_size for name in _SIZES},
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
