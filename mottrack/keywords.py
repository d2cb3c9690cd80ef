"""The keywords of the public functions, for type checkers and editors. tools/keywords.py writes this file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict

from mottrack.settings import ClassNames, Columns, Detector, NamedPoints, Names, Numbers, PathName


class LifecycleKeywords(TypedDict, total=False):
    min_hits: int | None
    max_age: int | None
    max_age_s: float | None
    max_objects: int | None


class BoxKeywords(LifecycleKeywords, total=False):
    preset: Literal["default", "sort"]
    cost: Literal["combined", "iou", "mahalanobis", "gated_iou"] | None
    iou_threshold: float | None
    min_score: float | None
    agility: float
    jitter: float
    sure_score: float | None
    coast_s: float | None
    class_groups: Names | Iterable[Names]
    mix_classes: bool
    end_at_exit: bool
    min_area: float | None
    max_area: float | None
    min_aspect: float | None
    max_aspect: float | None
    constants: str | Mapping[str, float]


class ReadKeywords(TypedDict, total=False):
    format: Literal["mot", "kitti", "yolo", "yolo-seg", "yolo-obb", "yolo-pose"] | None
    columns: Columns | None
    first_frame: int | None
    stride: int | None
    image_size: Numbers | None
    point_size: float | None
    clip: str | None
    class_names: ClassNames | None
    first_class: int | None
    classes: Names | None
    min_score: float | None


class PixelKeywords(TypedDict, total=False):
    detector: PathName | Detector | None
    detector_score: float
    device: str | None
    detect_every: int
    save_detections: PathName | None
    camera_motion: PathName | None
    colour: bool


class ShapeKeywords(TypedDict, total=False):
    line: NamedPoints | Iterable[NamedPoints]
    zone: NamedPoints | Iterable[NamedPoints]
    dead_band: float
    interval_s: float


class CountKeywords(ShapeKeywords, total=False):
    json: PathName | None
    events: PathName | None
    totals: PathName | None


class ViewKeywords(TypedDict, total=False):
    ground_point: Numbers | Iterable[Numbers]
    snapshot: PathName | None


class SpanKeywords(TypedDict, total=False):
    start: float | str | None
    end: float | str | None


class StateFilesKeywords(TypedDict, total=False):
    save_state: PathName | None
    resume: PathName | None


class TrackKeywords(
    BoxKeywords, ReadKeywords, PixelKeywords, CountKeywords, ViewKeywords, SpanKeywords, StateFilesKeywords, total=False
):
    fps: float | None
    output: PathName | None
    overlay: PathName | None
    show: bool
    trail_s: float
    online: bool
    truth: PathName | None
    apply_to: Literal["both", "detections"] | None
    show_learned: bool
    debug_log: PathName | None
    duration_s: float | None
    reconnect_s: float


class SensorKeywords(TypedDict, total=False):
    range_std_m: float
    azimuth_std_deg: float
    doppler_std_mps: float
    use_doppler: bool
    max_doppler_mps: float | None
    mount_position: Numbers
    mount_angles: Numbers
    region: Numbers | None
    min_range_m: float
    max_range_m: float | None
    min_rcs: float | None
    keep_static: bool
    static_mps: float | None
    ego_velocity: Numbers | None
    estimate_ego: bool


class GroundKeywords(SensorKeywords, LifecycleKeywords, total=False):
    agility: float
    object_size: float
    caution: float
    hold_s: float | None


class ChainKeywords(TypedDict, total=False):
    association: Literal["nn", "gnn", "jpda"] | None
    motion: Literal["cv", "ca", "ctrv", "imm"] | None
    filter: Literal["kf", "ekf", "ukf"] | None
    clustering: Literal["dbscan", "euclidean"] | None
    cluster_m: float | None
    min_points: int | None
    gate_probability: float | None
    match_size: bool | None
    match_rcs: bool | None


class RadarKeywords(GroundKeywords, ChainKeywords, total=False):
    pass


class RadarReadKeywords(TypedDict, total=False):
    radar_columns: Names | None
    axes: Literal["x-forward", "y-forward"] | None
    length_unit: Literal["m", "cm", "mm", "km", "ft"] | None
    angle_unit: Literal["rad", "deg"] | None
    azimuth_positive: Literal["left", "right"] | None
    doppler_positive: Literal["receding", "approaching"]
    time_unit: Literal["s", "ms", "us", "ns"] | None
    scan_rate: float | None
    scan_times: PathName | None
    ti_config: PathName | None


class SerialKeywords(TypedDict, total=False):
    baud: int
    control_port: PathName | None
    duration_s: float | None
    record: PathName | None


class TrackRadarKeywords(
    RadarKeywords, RadarReadKeywords, SerialKeywords, SpanKeywords, CountKeywords, StateFilesKeywords, total=False
):
    output: PathName | None
    replay: PathName | None
    plot: PathName | None
    smooth: bool
    covariance: bool


class FusionKeywords(GroundKeywords, total=False):
    time_offset_s: float | None
    max_delay_s: float
    jitter: float


class FuseKeywords(FusionKeywords, RadarReadKeywords, ReadKeywords, CountKeywords, StateFilesKeywords, total=False):
    camera_calibration: PathName | None
    video: PathName | None
    fps: float | None
    frame_times: PathName | None
    output: PathName | None
    overlay: PathName | None
    refine_calibration: PathName | None
    smooth: bool
    covariance: bool


class DriveKeywords(TypedDict, total=False):
    calib: PathName | None
    oxts: PathName | None
    poses: PathName | None
    samples: PathName | None
    sequence: str | None
    classes: Names | Iterable[Names]
    fps: float


class Box3DKeywords(LifecycleKeywords, total=False):
    preset: Literal["default", "sort"]
    affinity: str | tuple[str, str, float | None] | Iterable[str | tuple[str, str, float | None]]
    min_score: float | None
    scores: Literal["auto", "probability", "logit"]
    agility: float
    jitter: float
    coast_s: float | None
    field_of_view_deg: float | None


class Picture3DKeywords(TypedDict, total=False):
    replay: PathName | None
    video: PathName | None
    overlay: PathName | None
    draw_above: float


class Track3DKeywords(DriveKeywords, Box3DKeywords, StateFilesKeywords, Picture3DKeywords, total=False):
    output: PathName | None
    image_size: Numbers | None
    smooth: bool


class CountTracksKeywords(CountKeywords, ViewKeywords, ReadKeywords, SpanKeywords, total=False):
    fps: float | None
    video: PathName | None
    overlay: PathName | None
    output: PathName | None
    units: Literal["px", "m"] | None


class ScoreKeywords(TypedDict, total=False):
    official: bool
    rules: Literal["auto", "MOT15", "MOT16", "MOT17", "MOT20", "plain"]
    iou: float
    ignore_classes: bool
    amota: bool


class EvalKeywords(ScoreKeywords, ReadKeywords, total=False):
    apply_to: Literal["both", "truth", "tracks"]


class AmotaKeywords(TypedDict, total=False):
    classes: Names | Iterable[Names]
    overlap: Literal["3d", "2d"]
    iou: float
    as_published: bool


class TargetKeywords(TypedDict, total=False):
    acceleration: Numbers | None
    turn_rate: float | None
    manoeuvres: Numbers | Iterable[Numbers]
    process_noise: float
    start_s: float
    end_s: float | None
    kind: Literal["car", "truck", "person"]
    size: Numbers | None
    rcs: float | None
