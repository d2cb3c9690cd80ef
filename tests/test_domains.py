"""HOTA floors on hard made-up scenes of several kinds, so that no term of the box tracker can be lost unnoticed."""

import numpy as np
import pytest
from domains import DOMAINS, hota

# Online and on files. Each is a point under its measured value, and the mean a third of a point.
FLOORS = {
    "walkers": (86.5, 88.4),
    "dancers": (76.0, 81.4),
    "players": (74.6, 71.9),
    "handheld": (75.5, 78.3),
    "insects": (79.2, 81.1),
    "traffic": (82.2, 87.7),
    "cells": (68.5, 67.3),
    "swarm": (54.8, 57.8),
}
MEAN_FLOORS = (75.3, 77.4)


@pytest.mark.parametrize("online", [True, False])
def test_every_domain_keeps_its_floor(online):
    scores = {name: hota(name, range(4), online=online) for name in DOMAINS}
    assert {name: score for name, score in scores.items() if score < FLOORS[name][not online]} == {}
    assert np.mean(list(scores.values())) >= MEAN_FLOORS[not online]
