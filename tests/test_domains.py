"""HOTA floors on hard made-up scenes of several kinds, so that no term of the box tracker can be lost unnoticed."""

from functools import cache

import numpy as np
import pytest
from domains import DOMAINS, hota

FLOORS = {}
MEAN_FLOORS = {}


@cache
def score(name, online):
    return hota(name, online=online)


@pytest.mark.parametrize("online", [True, False])
def test_every_domain_keeps_its_floor(online):
    floors = {name: floor[not online] for name, floor in FLOORS.items()}
    assert {name: score(name, online) for name in DOMAINS if score(name, online) < floors[name]} == {}
    assert np.mean([score(name, online) for name in DOMAINS]) >= MEAN_FLOORS[online]
