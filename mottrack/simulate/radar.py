"""What a radar at the origin, looking along x, makes of a scenario."""

from __future__ import annotations

import numpy as np

from mottrack.errors import SettingsError
from mottrack.limits import MAX_RANGE_M
from mottrack.recording import Recording, Scan
from mottrack.settings import Settings, numbers_like, setting
from mottrack.simulate.truth import Truth

_NEAREST_M = 1.0
_FULL_RETURNS_M = 30.0
_THROUGH = 0.15  # of a hidden target's returns, which pass under and around what hides it
_MIRRORED = 0.35  # of the returns
_DROPPED_MPS = 0.15
_RCS_STD_DB = 3.0
_MAX_POINTS = 50_000_000


class Radar(Settings):
    """A simulated radar. The same seed gives the same points."""

    fov: tuple[float, ...] = setting((-45.0, 45.0), "Azimuths in degrees.", parse=numbers_like("RIGHT,LEFT"))
    max_range: float = setting(100.0, "In m.", valid=(2, MAX_RANGE_M))
    prob_detection: float = setting(0.9, "The chance that a scan sees a target at all.", valid=(0, 1))
    returns: float = setting(
        5.0, "Mean returns of a seen target within 30 m; fewer beyond, but at least 1.", valid=(1, 1e4)
    )
    range_std_m: float = setting(0.15, "Noise of a return's range.", valid=(0, 1e4))
    azimuth_std_deg: float = setting(1.0, "Noise of its azimuth.", valid=(0, 90))
    doppler_std_mps: float = setting(0.15, "Noise of its Doppler.", valid=(0, 1e3))
    occlusion: bool = setting(True, "Nearer targets hide most returns of those behind them.")
    clutter: float = setting(5.0, "Mean false returns a scan, even in range, azimuth and Doppler.", valid=(0, 1e5))
    clutter_mps: float = setting(20.0, "Their greatest Doppler.", valid=(0, 1e3))
    static_clutter: int = setting(0, "Posts that stand on the ground, and return as a target does.", valid=(0, 1e5))
    near_faces: bool = setting(False, "Only the sides that face the radar reflect.")
    wheels: float = setting(0.0, "The share of returns from wheels or limbs, at 0 to 2 times the speed.", valid=(0, 1))
    mirror_y: float | None = setting(None, "A wall along x at this y, which mirrors targets.", valid=(-1e4, 1e4))
    max_doppler_mps: float | None = setting(None, "The Doppler wraps at this speed.", valid=(0.01, 1e4))
    drops_still: bool = setting(False, "Points with next to no Doppler are dropped.")
    ego_velocity: tuple[float, ...] = setting((0.0, 0.0), "Of the platform, in m/s.", parse=numbers_like("VX,VY"))
    seed: int = setting(0, "Of all that is random.", valid=(0, 2**63))

    def check(self) -> None:
        if not -180 <= self.fov[0] < self.fov[1] <= 180:
            raise SettingsError("fov must be two rising azimuths within -180..180 degrees")

    def observe(self, truth: Truth) -> Recording:
        """One scan for each of the truth's times. The recording's truth holds the targets in view, hidden or not."""
        each = self.clutter + self.static_clutter + self.returns * len(truth.kinds)
        if each * len(truth.times_s) > _MAX_POINTS:
            raise SettingsError(f"the scene would have more than the limit of {_MAX_POINTS:,} points; shorten it")
        rng = np.random.default_rng([self.seed, 1])
        in_view = self._sees(truth.states[..., 0] + 1j * truth.states[..., 1])
        states = np.where(in_view[..., None], truth.states, np.nan)
        corners, ego = truth.corners(self.ego_velocity), complex(*self.ego_velocity)
        posts, side = self._scatter(rng, self.static_clutter), 2 * self.max_range
        if ego:  # posts stand all around, so that as many are in view at any time
            share = np.radians(self.fov[1] - self.fov[0]) / 8
            posts = rng.uniform(0, side, (round(self.static_clutter / share), 2)) @ np.array([1, 1j])
        scans = []
        for frame, time_s in enumerate(truth.times_s.tolist()):
            shown = np.flatnonzero(in_view[frame])
            owners, places = self._reflect(rng, corners[frame, shown])
            moved = posts - ego * time_s + self.max_range * (1 + 1j)  # a post left behind comes up again ahead
            moved = moved.real % side + 1j * (moved.imag % side) - self.max_range * (1 + 1j)
            standing = moved[self._sees(moved) & (rng.random(len(moved)) < self.prob_detection)]
            over_ground = self._swung(rng, states[frame, shown[owners], 2:] @ (1, 1j) + ego)
            owners, places, over_ground = self._mirrored(rng, owners, places, over_ground)
            velocities = np.r_[over_ground, np.zeros(len(standing))] - ego
            real, false = np.r_[places, standing], self._scatter(rng, rng.poisson(self.clutter))
            doppler = (velocities * np.exp(-1j * np.angle(real))).real
            points = np.zeros((len(real) + len(false), 5))
            points[:, 0], points[:, 1] = abs(np.r_[real, false]), np.angle(np.r_[real, false])
            points[:, 3] = np.r_[doppler, rng.uniform(-self.clutter_mps, self.clutter_mps, len(false))]
            points[: len(owners), 4] = truth.rcs[shown[owners]]
            noise = self.range_std_m, np.radians(self.azimuth_std_deg), 0, self.doppler_std_mps, _RCS_STD_DB
            points = rng.permutation(points + rng.normal(0, noise, points.shape))
            points[:, 0], points[:, 1] = abs(points[:, 0]), np.angle(np.exp(1j * points[:, 1]))
            if self.drops_still:
                points = points[abs(points[:, 3]) > _DROPPED_MPS]
            if (limit := self.max_doppler_mps) is not None:
                points[:, 3] = (points[:, 3] + limit) % (2 * limit) - limit
            scans.append(Scan(frame, time_s, points[:, :4], points[:, 4]))
        ego_velocity = np.tile(self.ego_velocity, (len(scans), 1)) if ego else None
        return Recording.of_scans(scans, truth=states, ego_velocity=ego_velocity, reading="simulated")

    def _swung(self, rng: np.random.Generator, velocities: np.ndarray) -> np.ndarray:
        if not self.wheels:
            return velocities
        is_wheel = rng.random(len(velocities)) < self.wheels
        return velocities * np.where(is_wheel, rng.uniform(0, 2, len(velocities)), 1)

    def _mirrored(
        self, rng: np.random.Generator, owners: np.ndarray, places: np.ndarray, velocities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With the images of some of the returns from this side of the wall."""
        if self.mirror_y is None:
            return owners, places, velocities
        images = places.conj() + 2j * self.mirror_y
        seen = (abs(images) > abs(places)) & self._sees(images) & (rng.random(len(places)) < _MIRRORED)
        return np.r_[owners, owners[seen]], np.r_[places, images[seen]], np.r_[velocities, velocities[seen].conj()]

    def _sees(self, places: np.ndarray) -> np.ndarray:
        azimuth, distance = np.angle(places, deg=True), abs(places)
        return (
            (self.fov[0] <= azimuth)
            & (azimuth <= self.fov[1])
            & (distance >= _NEAREST_M)
            & (distance <= self.max_range)
        )

    def _scatter(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.uniform(_NEAREST_M, self.max_range, count) * np.exp(
            1j * np.radians(rng.uniform(self.fov[0], self.fov[1], count))
        )

    def _reflect(self, rng: np.random.Generator, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each return's target, and its place on that target's footprint as x + iy."""
        centres = corners.mean(axis=1)
        further = (self.returns - 1) * np.minimum(1, (_FULL_RETURNS_M / abs(centres)) ** 0.7)
        counts = (1 + rng.poisson(further)) * (rng.random(len(centres)) < self.prob_detection)
        owners = np.repeat(np.arange(len(centres)), counts)
        sides = corners[owners][:, (1, 3)] - corners[owners, :1]
        shares = rng.random(sides.shape)
        if self.near_faces:
            shares = _on_near_faces(rng, shares, corners[owners, 0], sides)
        places = corners[owners, 0] + (shares * sides).sum(axis=1)
        if not self.occlusion:
            return owners, places
        edges, offsets = np.angle(corners / centres[:, None]), np.angle(places[:, None] / centres)
        shaded = (
            (edges.min(axis=1) < offsets) & (offsets < edges.max(axis=1)) & (abs(centres) < abs(centres[owners, None]))
        )
        passes = ~shaded.any(axis=1) | (rng.random(len(places)) < _THROUGH)
        return owners[passes], places[passes]


def _on_near_faces(rng: np.random.Generator, shares: np.ndarray, origins: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Move each return, given as shares of two sides, onto a face, as often as that looks wide from the radar."""
    radar = (-origins[:, None] * sides.conj()).real / np.maximum(abs(sides) ** 2, 1e-12)  # in shares too
    outside = np.maximum(np.maximum(-radar, radar - 1), 1e-9)
    axis = (rng.random(len(shares)) * outside.sum(axis=1) > outside[:, 0]).astype(int)
    rows, moved = np.arange(len(shares)), shares.copy()
    moved[rows, axis] = radar[rows, axis] > 0.5
    return moved
