"""Whether the two sensors saw the same things, which is the first sign of a wrong calibration."""

from __future__ import annotations

import numpy as np

from mottrack.recording import Recording
from mottrack.report import plural
from mottrack.results import TrackLog

SAME_MOMENT_S = 5e-4  # a scan so soon after a frame belongs to it; times are often rounded to milliseconds
_LEAST_AGREEMENT = 0.4
_LEAST_SIGHTINGS = 20  # fewer say nothing either way


def describe_agreement(log: TrackLog, recording: Recording, box_frames: np.ndarray, times_s: np.ndarray) -> list[str]:
    """Compare the sightings that the sensors shared with those that they might have, while both gave data."""
    notes = []
    if unused := int(np.count_nonzero(recording.times_s > times_s[-1] + 1)):
        notes.append(
            f"The radar goes on for {plural(unused, 'scan')} after the last frame; `mottrack radar` tracks them all."
        )
    filled_s = np.r_[-np.inf, recording.times_s[np.diff(recording.spans)[:, 0] > 0]]
    radar_live = times_s - filled_s[np.searchsorted(filled_s, times_s + SAME_MOMENT_S) - 1] < 0.5
    box_counts = np.where(radar_live, np.bincount(box_frames, minlength=len(times_s)), 0)
    sensors = log.extras["sensors"][box_counts[log.frames] > 0]
    both = np.count_nonzero(sensors == "camera+radar")
    possible = min(both + np.count_nonzero(sensors == "radar"), box_counts.sum())
    if possible >= _LEAST_SIGHTINGS and both >= _LEAST_AGREEMENT * possible:
        notes.append(f"The sensors agree on {both / possible:.0%} of the sightings that they could share.")
    elif box_counts.sum() >= _LEAST_SIGHTINGS:
        notes.append(
            f"The sensors hardly ever agree: on {both:,} of {box_counts.sum():,} boxes. The likely causes: "
            "radar_to_camera is inverted or for other axes, the radar is mirrored or turned (--axes, "
            "--azimuth-positive), the clocks "
            "differ (--time-offset-s, --fps), or the preset is wrong. --overlay shows which; --refine-calibration "
            "mends errors of a few degrees."
        )
    return notes
