"""Targets that move on the ground plane, x forward and y left of the sensor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from os import PathLike
from typing import Literal, Unpack

import numpy as np

from mottrack.errors import SettingsError
from mottrack.keywords import TargetKeywords
from mottrack.settings import NOT_NEGATIVE, Settings, build, numbers_like, setting, spells_out
from mottrack.simulate.radar import Radar
from mottrack.simulate.truth import Truth

_MAX_STATES = 20_000_000  # scans times targets
_KINDS = {"car": ((4.2, 1.8, 1.5), 10.0), "truck": ((5.5, 2.3, 2.8), 20.0), "person": ((0.4, 0.4, 1.7), -5.0)}


class Target(Settings):
    start_state: tuple[float, ...] = setting((), "x, y, vx, vy at `start_s`.", parse=numbers_like("X,Y,VX,VY"))
    motion: Literal["cv", "ca", "ctrv"] = setting("cv", "Constant velocity, acceleration, or speed and turn rate.")
    acceleration: tuple[float, ...] | None = setting(
        None, "For ca, in m/s². Unset: 1 forward.", parse=numbers_like("AX,AY")
    )
    turn_rate: float | None = setting(None, "For ctrv, in rad/s, positive left. Unset: 0.1.", valid=(-20, 20))
    manoeuvres: tuple[tuple[float, ...], ...] = setting(
        (), "Further accelerations for a while.", parse=numbers_like("START_S,END_S,AX,AY"), repeat=True
    )
    process_noise: float = setting(0.0, "Density of random acceleration, in m²/s³.", valid=(0, 1e6))
    start_s: float = setting(0.0, "When it appears.", valid=NOT_NEGATIVE)
    end_s: float | None = setting(None, "When it vanishes.", valid=NOT_NEGATIVE)
    kind: Literal["car", "truck", "person"] = setting("car", "Its class, which sets the size and RCS.")
    size: tuple[float, ...] | None = setting(None, "In m.", parse=numbers_like("LENGTH,WIDTH,HEIGHT"))
    rcs: float | None = setting(None, "In dBsm.")

    def check(self) -> None:
        if not self.start_state:
            raise SettingsError("a target needs a start_state of x, y, vx, vy")
        for name, motion in (("acceleration", "ca"), ("turn_rate", "ctrv")):
            if getattr(self, name) is not None and self.motion != motion:
                raise SettingsError(f"{name} is given, but motion is {self.motion}; it must be {motion}")
        if self.size is not None and min(self.size) < 0:
            raise SettingsError("size must not be negative")

    def path(self, times_s: np.ndarray, dt: float, rng: np.random.Generator) -> np.ndarray:
        """(times, 4) x, y, vx, vy, NaN while it is absent. Positions and velocities are worked out as x + iy."""
        states = np.full((len(times_s), 4), np.nan)
        present = (times_s >= self.start_s - 1e-9) & (times_s < (math.inf if self.end_s is None else self.end_s) - 1e-9)
        age, (start, speed) = times_s[present] - self.start_s, np.array(self.start_state).view(complex)
        rate = (0.1 if self.turn_rate is None else self.turn_rate) if self.motion == "ctrv" else 0.0
        velocity = speed * np.exp(1j * rate * age)
        position = start + ((velocity - speed) / (1j * rate) if rate else speed * age)
        steady = [(self.start_s, times_s[-1], *(self.acceleration or (1.0, 0.0)))] if self.motion == "ca" else []
        for start_s, end_s, ax, ay in (*steady, *self.manoeuvres):
            since = times_s[present] - max(start_s, self.start_s)
            during = np.clip(since, 0, max(end_s - max(start_s, self.start_s), 0))
            velocity += complex(ax, ay) * during
            position += complex(ax, ay) * during * (since - during / 2)
        kicks, own = math.sqrt(self.process_noise * dt) * rng.normal(size=(2, len(age), 2)).view(complex)[..., 0]
        kicks[:1] = own[:1] = 0
        velocity += np.cumsum(kicks)
        position += dt * np.cumsum(np.cumsum(kicks) - kicks / 2 + own / math.sqrt(12))  # the exact discrete noise
        states[present] = np.column_stack([position.real, position.imag, velocity.real, velocity.imag])
        return states


class _Timing(Settings):
    duration: float = setting(10.0, "In s.", valid=(1e-6, 1e9))
    dt: float = setting(0.1, "Between scans, in s.", valid=(1e-6, 1e6))
    seed: int = setting(0, "Of the targets' random accelerations.", valid=(0, 2**63))


class Scenario:
    """A scene of `duration` seconds, scanned every `dt`. The same seed gives the same scene."""

    def __init__(self, duration: float = 10.0, dt: float = 0.1, seed: int = 0) -> None:
        timing = _Timing(duration=duration, dt=dt, seed=seed)
        self.duration, self.dt, self.seed = timing.duration, timing.dt, timing.seed
        self.targets: list[Target] = []

    @spells_out(Target)
    def add_target(self, start_state: Sequence[float], motion: str = "cv", **details: Unpack[TargetKeywords]) -> int:
        """Add a target at x, y, vx, vy, and return its id. details: any other field of `Target`."""
        self.targets.append(build(Target, {"start_state": start_state, "motion": motion, **details}))
        return len(self.targets)

    def generate_ground_truth(self) -> Truth:
        scans = max(round(self.duration / self.dt), 1)
        if scans * max(len(self.targets), 1) > _MAX_STATES:
            raise SettingsError(
                f"duration / dt gives {scans:,} scans; the limit is {_MAX_STATES:,} for all targets together"
            )
        times_s, rng = np.arange(scans) * self.dt, np.random.default_rng([self.seed, 0])
        paths = np.reshape([target.path(times_s, self.dt, rng) for target in self.targets], (-1, scans, 4))
        return Truth(
            times_s=times_s,
            states=paths.transpose(1, 0, 2),
            sizes=np.reshape([target.size or _KINDS[target.kind][0] for target in self.targets], (-1, 3)),
            rcs=np.array([_KINDS[target.kind][1] if target.rcs is None else target.rcs for target in self.targets]),
            kinds=tuple(target.kind for target in self.targets),
        )

    def save(self, path: str | PathLike[str], radar: Radar | None = None) -> None:
        """Write what `radar`, or a default one, sees of the scene as a .npz, with the truth."""
        (radar or Radar(seed=self.seed)).observe(self.generate_ground_truth()).save(path)
