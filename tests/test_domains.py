"""HOTA floors on hard made-up scenes of several kinds, so that no term of the box tracker can be lost unnoticed."""

import numpy as np
import pytest
from domains import DOMAINS, hota

# Online and on files. Each is a point under its measured value, and the mean a third of a point.
FLOORS = {
    "walkers": (86.1, 89.6),
    "dancers": (77.7, 83.5),
    "players": (76.4, 74.0),
    "handheld": (74.2, 72.3),
    "insects": (79.3, 81.6),
    "traffic": (80.5, 86.0),
    "cells": (67.4, 66.4),
    "swarm": (54.0, 59.0),
}
MEAN_FLOORS = (75.1, 77.2)


@pytest.mark.parametrize("online", [True, False])
def test_every_domain_keeps_its_floor(online):
    scores = {name: hota(name, range(4), online=online) for name in DOMAINS}
    assert {name: score for name, score in scores.items() if score < FLOORS[name][not online]} == {}
    assert np.mean(list(scores.values())) >= MEAN_FLOORS[not online]
