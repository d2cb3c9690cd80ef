"""The numbers of the default box tracker, each with its unit and its reason. docs/method.md has the formulas.

A size is the box's own width or height, or for motion the square root of its area. A strength is a score as a share of
the usual score of its class. A nat is a unit of log-likelihood.
"""

from __future__ import annotations

from typing import NamedTuple


class Constant(NamedTuple):
    value: float
    unit: str
    reason: str
    least: float = 0


_ABOVE_ZERO = 1e-6

CONSTANTS = {
    # Where the estimates of a class start
    "noise": Constant(
        0.035, "sizes", "The least noise of a centre. A detector's errors last for frames, so a fit finds less.", 1e-3
    ),
    "wander": Constant(0.1, "sizes/√s", "The first guess at movement that has no inertia.", _ABOVE_ZERO),
    "acceleration": Constant(0.4, "sizes/s/√s", "The first guess at changes of velocity: a walker's.", _ABOVE_ZERO),
    "first_speed": Constant(2.6, "sizes/s", "The first guess at a new object's speed: a brisk walk.", _ABOVE_ZERO),
    "first_growth": Constant(0.5, "sizes/s", "How fast a new box may be growing, as that of an oncoming car does."),
    "growth_memory_s": Constant(3, "s", "Over which a rate of growth fades. Nothing comes nearer for ever.", 1e-3),
    "sample_memory": Constant(500, "hits", "How many hits the estimates remember. 0 keeps the first guesses."),
    "slowest_step_s": Constant(
        0.5, "s", "A longer step between detections counts as this, since guesses in seconds then mean nothing.", 1e-3
    ),
    # The filter
    "tails": Constant(4, "", "The degrees of freedom of the innovations, which have heavy tails.", 1),
    "swerve": Constant(0.3, "1/√s", "Further acceleration as a share of the speed: a turn moves a fast object more."),
    "unrest_rate": Constant(0.2, "1/hit", "How fast one track's process noise follows its own innovations."),
    "weak_noise": Constant(24, "", "Further noise variance for each unit of missing strength: weak boxes are worse."),
    "shared_weakness": Constant(0.7, "1/IoU", "A box on a track that got none may cover both objects, so is worse."),
    "anchor_share": Constant(1, "", "How far the filter follows the steadiest point of a box in place of its centre."),
    "shift_share": Constant(1, "", "How much of the shift that most tracks share is taken for the camera's."),
    "occlusion_sigmas": Constant(3, "σ", "How clearly a box must shrink against a fixed side to count as cut."),
    # The gain of a match
    "match_bonus": Constant(4, "nats", "Minus the log density of new boxes, which are a match's rival.", -50),
    "odds_weight": Constant(2, "", "The weight of the measured odds that such a box belongs to a track."),
    "lost_price": Constant(1, "nats", "For each unit of log(1 + misses): a track that stays lost is often gone."),
    "lost_tails": Constant(4, "1/miss", "Further degrees of freedom: the sum of several steps is nearer to normal."),
    "strength_price": Constant(8, "nats", "For a change of strength. Who is in front keeps the higher score."),
    "strength_memory_s": Constant(0.6, "s", "Over which a track's strength is averaged: about one occlusion.", 1e-3),
    "foot_weight": Constant(1.5, "", "The weight of the foot line, which tells depth, where it is measured to hold."),
    "height_price": Constant(6, "nats", "For a relative change of height, which tells depth."),
    "tentative_share": Constant(0.3, "", "Of its gain, for a tentative track: confirmed ones choose first.", 0.01),
    "rival_margin": Constant(8, "nats", "A pair this far below its track's best is dropped, for speed."),
    "leap_sizes": Constant(4.5, "sizes", "How far a track of one box may jump: a small ball never overlaps itself."),
    # Births
    "probability_floor": Constant(0.1, "score", "Where scores lie in 0..1, a box under this is nearly always false."),
    "clear_overlap": Constant(0.1, "IoU", "A box that overlaps no stronger one by more is clear, and no duplicate."),
    "birth_overlap": Constant(0.7, "IoU", "A box that overlaps a tracked one by more is its duplicate."),
    "sure_strength": Constant(0.75, "strength", "A stronger box counts towards confirmation, and a weaker against."),
    "even_score": Constant(0.35, "score", "A probability above this counts towards it too, whatever others score."),
    "confirm_evidence": Constant(0.45, "strength", "The summed surplus that confirms a track: two usual boxes."),
    "birth_trust": Constant(0.2, "strength", "More evidence for a new track, times the share of births that last."),
    "file_evidence": Constant(1.5, "strength", "The same on a file, where waiting loses no frame: four usual boxes."),
    "travel_sizes": Constant(1, "sizes", "A track that has gone this far is real at any score. False boxes stay put."),
    # Output
    "coast_spread": Constant(0.12, "sizes", "A less certain prediction overlaps its object too little to report."),
    "detection_share": Constant(0.6, "", "Of a reported box, which is the detection's. The filter alone trails."),
    # Look-ahead
    "link_s": Constant(3, "s", "The longest gap that is linked. After it, motion says nothing about who is who."),
    "link_bonus": Constant(4, "nats", "The odds of a perfect link against an exit and an entry."),
    "fill_s": Constant(1.6, "s", "The longest gap that is filled. Over more, a straight line is rarely on the object."),
    "faint_share": Constant(0.6, "", "Of a track's mean score. Fainter rows at its ends are mostly off the object."),
}  # fmt: skip
