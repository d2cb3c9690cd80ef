"""The track table: what the lifecycle knows of each track, beside the state that a motion model shapes."""

from __future__ import annotations

from typing import Any

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Fields, Record, restore_into
from mottrack.results import CLASS, DETECTION, ID, SCORE, SERIAL

_BALLOTS = 4  # classes tallied for each track; a rarer one takes the weakest place
TRACK = np.dtype(
    [
        ("id", "i8"),  # 0 while tentative; a confirmed track with misses is lost
        ("serial", "i8"),  # order of birth, from 1, which links a track's tentative frames to its id
        ("hits", "i8"),
        ("misses", "i8"),  # in a row, where the sensor could see
        ("seen_s", "f8"),  # time covered by hits
        ("lost_s", "f8"),  # time covered by the current run of misses
        ("unseen_s", "f8"),  # since the last hit, in view or not
        # A sensor writes the rest.
        ("weight", "f8"),  # summed weight of this step's pairs; half or more is a hit
        ("detection", "i8"),  # this step's row in the caller's array
        ("hidden", "i8"),  # 1 if this step's sensor could not have seen the track
        ("ended", "i8"),  # 1 deletes the track
        ("withheld", "i8"),  # 1 keeps a tentative track from being confirmed, whatever its hits and evidence
        ("evidence", "f8"),
        ("score", "f8"),
        ("label", "i8"),
        ("ballot_labels", "i8", (_BALLOTS,)),
        ("ballot_votes", "f8", (_BALLOTS,)),
    ]
)
LAST_ID, LAST_SERIAL = range(2)


class Table:
    """The first `count` rows of every array are the live tracks, oldest first.

    states: records of float64 fields, chosen by the tracker. numbers: the same memory as a 2D array.
    embeddings: (capacity, d) appearance vectors, where d is 0 for trackers that have none.
    position_columns: where x and y lie in `numbers`.
    """

    def __init__(self, state: np.dtype, position_columns: tuple[int, int] = (0, 1), capacity: int = 64) -> None:
        self.count = 0
        self.position_columns = position_columns
        self.counters = np.zeros(2, np.int64)
        self.tracks = np.zeros(capacity, TRACK)
        self.states = np.zeros(capacity, state)
        self.embeddings = np.zeros((capacity, 0), np.float32)
        self._link()

    def _link(self) -> None:
        self.capacity = len(self.tracks)
        self.numbers = self.states.view(np.float64).reshape(self.capacity, -1)

    def reserve(self, needed: int) -> None:
        if needed > self.capacity:
            self.tracks, self.states, self.embeddings = (
                grown(array, needed) for array in (self.tracks, self.states, self.embeddings)
            )
            self._link()

    def live_rows(self) -> dict[str, np.ndarray]:
        """Not copied."""
        arrays = {name: getattr(self, name)[: self.count] for name in ("tracks", "states", "embeddings")}
        return arrays | {"last_id": self.counters[LAST_ID, ...], "last_serial": self.counters[LAST_SERIAL, ...]}

    def restore(self, stored: Fields) -> None:
        self.count = len(stored["tracks.id"])
        self.reserve(self.count)
        self.embeddings = np.zeros((self.capacity, stored["embeddings"].shape[1]), np.float32)
        restore_into(self.live_rows(), stored)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._link()  # pickling copies a view, which must share its memory again


def grown(array: np.ndarray, needed: int) -> np.ndarray:
    """A copy with room for at least `needed` rows, and at least twice as many as before."""
    larger = np.zeros((max(needed, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


@kernel
def begin_track(track: Record, detection: int, score: float, evidence: float) -> None:
    """Reset a spare row to a tentative track with its first hit pending. The caller fills its state."""
    track.id = track.serial = track.hits = track.misses = track.hidden = track.ended = track.withheld = 0
    track.seen_s = track.lost_s = track.unseen_s = 0.0
    track.weight, track.detection, track.score, track.evidence, track.label = 1.0, detection, score, evidence, -1
    for place in range(_BALLOTS):
        track.ballot_labels[place], track.ballot_votes[place] = -1, 0.0


@kernel
def vote(track: Record, label: int, votes: float) -> None:
    """Count a detection's class, and label the track with the leader. A tie keeps the label."""
    if label < 0:
        return
    place, leading = 0, 0.0
    for other in range(_BALLOTS):
        if track.ballot_labels[other] == track.label:
            leading = track.ballot_votes[other]
        if track.ballot_labels[place] != label and (
            track.ballot_labels[other] == label or track.ballot_votes[other] < track.ballot_votes[place]
        ):
            place = other
    if track.ballot_labels[place] != label:
        track.ballot_labels[place], track.ballot_votes[place] = label, 0.0
    track.ballot_votes[place] += votes
    if track.label < 0 or track.ballot_votes[place] > leading:
        track.label = label


@kernel
def votes_for(track: Record, label: int) -> float:
    votes = 0.0
    for place in range(_BALLOTS):
        if track.ballot_labels[place] == label:
            votes += track.ballot_votes[place]
    return votes


@kernel
def has_one_label(track: Record) -> bool:
    labels = 0
    for place in range(_BALLOTS):
        labels += track.ballot_votes[place] > 0
    return labels <= 1


@kernel
def describe(track: Record, out: np.ndarray, row: int) -> None:
    """Fill the columns that every `FrameResult` shares."""
    out[row, ID], out[row, SERIAL], out[row, SCORE] = track.id, track.serial, track.score
    out[row, CLASS], out[row, DETECTION] = track.label, track.detection


@kernel
def list_unreported(tracks: np.ndarray, count: int, out: np.ndarray, shown: int) -> None:
    """After the `shown` rows of a result, which are in the table's order, put the ids of the other tracks."""
    next_shown, place = 0, shown
    for row in range(count):
        if next_shown < shown and out[next_shown, SERIAL] == tracks[row].serial:
            next_shown += 1
        else:
            out[place, ID] = tracks[row].id
            place += 1
