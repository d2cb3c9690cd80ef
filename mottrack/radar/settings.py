"""What a user can set on `RadarTracker`."""

from __future__ import annotations

from typing import Literal

from mottrack.core.settings import LifecycleSettings
from mottrack.errors import SettingsError
from mottrack.limits import MAX_RANGE_M
from mottrack.settings import Numbers, Settings, numbers_like, section, setting


def _parse_region(value: Numbers) -> tuple[float, ...]:
    bounds = numbers_like("XMIN,XMAX,YMIN,YMAX", "XMIN,XMAX,YMIN,YMAX,ZMIN,ZMAX")(value)
    if any(low >= high for low, high in zip(bounds[::2], bounds[1::2], strict=True)):
        raise ValueError("it must be XMIN,XMAX,YMIN,YMAX, each minimum below its maximum")
    return bounds


class SensorSettings(Settings):
    """The radar, and which of its points count"""

    range_std_m: float = setting(0.15, "The noise of a point's range.", valid=(1e-3, 1e4))
    azimuth_std_deg: float = setting(1.0, "The noise of a point's azimuth.", valid=(1e-3, 30))
    doppler_std_mps: float = setting(0.15, "The noise of a point's Doppler.", valid=(1e-3, 100))
    use_doppler: bool = setting(True, "Use the points' Doppler, where they have one.")
    max_doppler_mps: float | None = setting(
        None, "The speed at which the sensor's Doppler wraps. Unset: found from the data.", valid=(0.01, 1e4)
    )
    mount_position: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), "X,Y,Z of the sensor in the tracks' frame, in m.", parse=numbers_like("X,Y,Z")
    )
    mount_angles: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0),
        "YAW,PITCH,ROLL of the sensor in degrees. Positive is turned left, tilted down, and left side up.",
        parse=numbers_like("YAW,PITCH,ROLL"),
    )
    region: tuple[float, ...] | None = setting(
        None, "Ignore points outside XMIN,XMAX,YMIN,YMAX[,ZMIN,ZMAX], in m, x forward and y left.", parse=_parse_region
    )
    min_range_m: float = setting(0.0, "Ignore nearer points.", valid=(0, MAX_RANGE_M))
    max_range_m: float | None = setting(None, "Ignore farther points.", valid=(1e-9, MAX_RANGE_M))
    min_rcs: float | None = setting(None, "Ignore points whose RCS or SNR is less, in the file's own unit.")
    keep_static: bool = setting(False, "Track what has never moved too, such as parked cars.")
    static_mps: float | None = setting(
        None, "Points with less Doppler over the ground are static. Unset: 0.15 for people, 0.2.", valid=(1e-3, 100)
    )
    ego_velocity: tuple[float, ...] | None = setting(
        None, "VX,VY of the platform in m/s, so that static clutter can be told.", parse=numbers_like("VX,VY")
    )
    estimate_ego: bool = setting(False, "Estimate the platform's velocity from the Doppler of the static points.")

    def check(self) -> None:
        if self.ego_velocity is not None and self.estimate_ego:
            raise SettingsError("ego_velocity and estimate_ego are both given; choose one")
        if self.estimate_ego and not self.use_doppler:
            raise SettingsError("estimate_ego needs the Doppler, which use_doppler switches off")
        if self.max_range_m is not None and self.max_range_m <= self.min_range_m:
            raise SettingsError("max_range_m must be greater than min_range_m")


class ChainSettings(Settings):
    """The classic chain, which any of these selects: cluster, associate, filter"""

    association: Literal["nn", "gnn", "jpda"] | None = setting(None, "How clusters meet tracks. Unset: gnn.")
    motion: Literal["cv", "ca", "ctrv", "imm"] | None = setting(None, "`imm` mixes the other three. Unset: cv.")
    filter: Literal["kf", "ekf", "ukf"] | None = setting(None, "`kf` converts measurements to x, y. Unset: ekf.")
    clustering: Literal["dbscan", "euclidean"] | None = setting(
        None, "`dbscan` separates by Doppler too, and `euclidean` by position alone. Unset: dbscan."
    )
    cluster_m: float | None = setting(
        None, "Points this near are neighbours. Unset: 0.9 for people, 2.8 for vehicles.", valid=(1e-3, 1e4)
    )
    min_points: int | None = setting(None, "The least points of a cluster. Unset: 2.", valid=(1, 1000))
    gate_probability: float | None = setting(
        None, "The share of true matches that the chi-square gate admits. Unset: 0.999.", valid=(0.5, 0.9999999)
    )
    match_size: bool | None = setting(None, "Prefer clusters of the size that a track has had.")
    match_rcs: bool | None = setting(None, "Prefer clusters of the RCS that a track has had.")

    @property
    def chosen(self) -> bool:
        return any(value is not None for value in vars(self).values())


class GroundSettings(Settings):
    """Tracking on the ground plane"""

    preset: Literal["people", "vehicles"] = setting("vehicles", "What is tracked, which sets sizes and speeds.")
    agility: float = setting(
        1.0, "Scales how fast objects are expected to change their velocity.", valid=(0.001, 1000), tune=(0.3, 4)
    )
    object_size: float = setting(1.0, "Scales the preset's size of an object.", valid=(0.01, 100), tune=(0.5, 2))
    caution: float = setting(
        0.0, "Log-odds of existence that a track needs to be confirmed.", valid=(-3, 100), tune=(0, 6)
    )
    hold_s: float | None = setting(
        None, "How long a track that stopped is kept without returns. Unset: 60 for people, else 180.", valid=(0, 1e6)
    )
    sensor: SensorSettings = section(SensorSettings)
    lifecycle: LifecycleSettings = section(LifecycleSettings)


class RadarSettings(Settings):
    ground: GroundSettings = section(GroundSettings)
    chain: ChainSettings = section(ChainSettings)
