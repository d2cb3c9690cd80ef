"""Tentative, confirmed, lost, deleted: the one place that decides which tracks exist and gives out ids."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mottrack.compiled import InPlaceStage, kernel
from mottrack.core.records import Record, as_record
from mottrack.core.settings import LifecycleSettings
from mottrack.core.table import LAST_ID, LAST_SERIAL, Table

ROUNDING_S = 1e-6  # summed time steps must not pass a limit that they only reach


class Rules(NamedTuple):
    """A preset's lifecycle. The defaults switch each rule off."""

    min_hits: float = 1
    confirm_evidence: float = -math.inf  # a track is confirmed on a hit, once it has both
    tentative_evidence: float = -math.inf  # below it, a tentative track is deleted
    delete_evidence: float = -math.inf  # below it, a confirmed track is deleted
    tentative_age_s: float = math.inf  # misses that a tentative track survives; 0 asks for hits in a row
    tentative_unseen_s: float = math.inf  # the same, counting time out of view too
    max_age: float = math.inf  # misses in a row that a confirmed track survives
    max_age_s: float = math.inf  # the same in seconds
    max_unseen_s: float = math.inf  # the same, counting time out of view too
    least_misses: float = 0  # that a confirmed track survives however long they take, for a slow sensor
    young_share: float = 1.0  # of max_age_s for a new track; each second of hits adds 1, up to the whole
    max_objects: float = math.inf

    def overridden(self, settings: LifecycleSettings) -> Rules:
        """These rules, with the user's choices in place of the preset's."""
        rules = self
        if settings.min_hits is not None:
            off = -math.inf
            rules = rules._replace(min_hits=settings.min_hits, confirm_evidence=off, tentative_evidence=off)
        if settings.max_age is not None or settings.max_age_s is not None or settings.max_objects is not None:
            limits = {name: getattr(settings, name) for name in ("max_age", "max_age_s", "max_objects")}
            rules = rules._replace(
                young_share=1.0,
                least_misses=0,
                delete_evidence=-math.inf,
                max_unseen_s=max(rules.max_unseen_s, settings.max_age_s or 0),
                **{name: math.inf if value is None else value for name, value in limits.items()},
            )
        return rules


class Lifecycle:
    def __init__(self, rules: Rules) -> None:
        self.rules = as_record(rules._asdict())
        self.closed_scene = rules.max_objects < math.inf

    def advance(self, table: Table, dt_s: float) -> None:
        """Count this step's hits and misses, confirm, and delete."""
        if self.closed_scene:
            _inherit_ids(table.tracks, table.numbers, table.count, table.counters, self.rules, *table.position_columns)
        table.count = _advance.unchecked(
            table.tracks, table.numbers, table.embeddings, table.count, table.counters, self.rules, dt_s
        )


@kernel
def _earns_id(track: Record, rule: Record) -> bool:
    """Whether this step's hit, not yet counted, confirms a tentative track."""
    ready = track.hits + 1 >= rule.min_hits and track.evidence >= rule.confirm_evidence
    return track.id == 0 and track.weight >= 0.5 and not track.ended and not track.withheld and ready


@kernel
def _expired(track: Record, rule: Record) -> bool:
    lost_s, unseen_s = track.lost_s - ROUNDING_S, track.unseen_s - ROUNDING_S
    if track.id == 0:
        too_old = lost_s > rule.tentative_age_s or unseen_s > rule.tentative_unseen_s
        return too_old or track.evidence < rule.tentative_evidence
    if rule.max_objects < math.inf:
        return False
    too_old = lost_s > rule.max_age_s * min(1.0, rule.young_share + track.seen_s) or unseen_s > rule.max_unseen_s
    too_old = too_old and track.misses >= rule.least_misses
    return too_old or track.misses > rule.max_age or track.evidence < rule.delete_evidence


@InPlaceStage
def _advance(
    tracks: np.ndarray,
    numbers: np.ndarray,
    embeddings: np.ndarray,
    count: int,
    counters: np.ndarray,
    rules: np.ndarray,
    dt_s: float,
) -> int:
    """Returns the number of tracks that remain, which are moved to the front in their order."""
    rule, kept = rules[0], 0
    for row in range(count):
        track = tracks[row]
        if track.serial == 0:
            counters[LAST_SERIAL] += 1
            track.serial = counters[LAST_SERIAL]
        if _earns_id(track, rule) and counters[LAST_ID] < rule.max_objects:
            counters[LAST_ID] += 1
            track.id = counters[LAST_ID]
        if track.weight >= 0.5:
            track.hits, track.misses = track.hits + 1, 0
            track.seen_s, track.lost_s, track.unseen_s = track.seen_s + dt_s, 0.0, 0.0
        else:
            track.detection = -1
            track.unseen_s += dt_s
            if not track.hidden:
                track.misses += 1
                track.lost_s += dt_s
        track.weight, track.hidden = 0.0, 0
        if track.ended and track.id and rule.max_objects < math.inf:
            track.ended = 0  # in a closed scene an id waits for its object
        if track.ended or _expired(track, rule):
            continue
        if kept < row:
            tracks[kept] = track
            for column in range(numbers.shape[1]):
                numbers[kept, column] = numbers[row, column]
            for column in range(embeddings.shape[1]):
                embeddings[kept, column] = embeddings[row, column]
        kept += 1
    return kept


@kernel
def _inherit_ids(
    tracks: np.ndarray, numbers: np.ndarray, count: int, counters: np.ndarray, rules: np.ndarray, x: int, y: int
) -> None:
    """Once every id is given out, a new track takes that of the nearest track that was lost before it began."""
    rule = rules[0]
    if counters[LAST_ID] < rule.max_objects:
        return
    for row in range(count):
        heir = tracks[row]
        if not _earns_id(heir, rule):
            continue
        nearest, least = -1, math.inf
        for other in range(count):
            lost = tracks[other]
            distance = math.hypot(numbers[row, x] - numbers[other, x], numbers[row, y] - numbers[other, y])
            if lost.id and lost.weight < 0.5 and lost.unseen_s + ROUNDING_S >= heir.seen_s and distance < least:
                nearest, least = other, distance
        if nearest >= 0:
            heir.id = tracks[nearest].id
            tracks[nearest].id = 0
            tracks[nearest].ended = 1
