"""TI mmWave packets as scans: their clock, their axes, and the Doppler scale that SDK 2 leaves to the .cfg."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.radar.settings import RadarReadSettings
from mottrack.formats.radar.ti_packets import Packet, PacketParser
from mottrack.formats.text import read_text
from mottrack.geometry.projection import to_polar
from mottrack.recording import Recording, Scan
from mottrack.settings import refuse_given

_FOR_TABLES = ("radar_columns", "axes", "length_unit", "angle_unit", "azimuth_positive", "time_unit", "scan_times")
_LIGHT_MPS = 299_792_458
_MAX_VALUE = 1e4  # m or m/s; these sensors reach a few hundred metres
_TELLING_PACKETS = 3  # of one unknown kind; a single one may be damage
_MAX_LOST_FRAMES = 100_000  # a larger jump of the frame number is a restart or damage


def config_commands(path: Path) -> list[str]:
    lines = (line.strip() for line in read_text(path).splitlines())
    return [line for line in lines if line and not line.startswith("%")]


def _doppler_scale(path: Path) -> tuple[float, float] | None:
    """The span of the Doppler in m/s and the number of its bins, if the .cfg has the lines that give them."""
    values = {words[0]: words[1:] for words in map(str.split, config_commands(path))}
    try:
        _, start_ghz, idle_us, _, ramp_us = map(float, values["profileCfg"][:5])
        first_chirp, last_chirp, loops = map(float, values["frameCfg"][:3])
        span_mps = _LIGHT_MPS / (2e3 * start_ghz * (idle_us + ramp_us) * (last_chirp - first_chirp + 1))
    except (KeyError, ValueError, ZeroDivisionError):
        return None
    return (span_mps, loops) if 0 < span_mps < _MAX_VALUE and loops > 0 else None


def doppler_bin_mps(path: Path) -> float:
    if (scale := _doppler_scale(path)) is None:
        raise InputError(path, None, "needs whole profileCfg and frameCfg lines, which give the Doppler scale")
    return scale[0] / scale[1]


def configured_max_doppler(path: Path | None) -> float | None:
    """None too where the sensor is set to unwrap it by itself."""
    if path is None or (scale := _doppler_scale(path)) is None:
        return None
    is_extended = any(line.startswith("extendedMaxVelocity") and line.endswith(" 1") for line in config_commands(path))
    return None if is_extended else scale[0] / 2


class ScanDecoder:
    """Turns a stream's bytes into scans. Frames and times count from the first packet."""

    def __init__(self, path: Path, settings: RadarReadSettings, config: Path | None) -> None:
        refuse_given(settings, _FOR_TABLES, "is for tables and arrays, and these are TI's packets")
        self._path, self._point_count = path, 0
        self.parser = PacketParser()
        self.skipped = self.parser.skipped
        self._settings, self.config = settings, config
        self._bin_mps: float | None = None
        self._last: Packet | None = None
        self._frame, self._time_s, self._period_s = 0, 0.0, 0.0

    @property
    def reading(self) -> str:
        if self._last is None:
            return "no TI packet"
        scale = f", Doppler scale from {self.config.name}" if self.config else ", without Doppler: give --ti-config"
        return f"TI mmWave SDK {self._last.sdk} packets" + (scale if self._last.sdk == 2 else "")

    def feed(self, data: bytes) -> list[Scan]:
        scans = []
        for packet in self.parser.feed(data):
            if self._last is not None:
                if (packet.frame, packet.cycles) == (self._last.frame, self._last.cycles):
                    self.skipped["repeated scan"] += 1
                    continue
                self._advance(self._last, packet)
            self._last = packet
            self._point_count += len(packet.points)
            scans.append(self._scan(packet))
        for kind, count in self.parser.unsupported.items():
            if count >= _TELLING_PACKETS and not self._point_count:
                raise InputError(self._path, None, f"has {kind}; the types 1, 1000 and 1020 of SDK 2 and 3 can be read")
        return scans

    def _advance(self, last: Packet, packet: Packet) -> None:
        frames = packet.frame - last.frame
        # SDK 2 on the xWR16xx stamps packets with the DSP's clock; the others use the R4F's.
        hertz = 600e6 if packet.sdk == 2 and packet.platform & 0xFF00 == 0x1600 else 200e6
        step_s, wrap_s = (packet.cycles - last.cycles) % 2**32 / hertz, 2**32 / hertz
        if packet.cycles == last.cycles and not self._settings.scan_rate:  # some demos leave the stamp empty
            step_s = frames * self._configured_period_s()
        if not 0 <= frames <= _MAX_LOST_FRAMES:
            frames, step_s = 1, self._period_s
        elif self._period_s and frames:
            expected_s = frames * self._period_s
            step_s += wrap_s * max(0, round((expected_s - step_s) / wrap_s))
            if abs(step_s - expected_s) > 1 + expected_s:  # a damaged stamp
                step_s = expected_s
        if frames == 1:
            self._period_s += (step_s - self._period_s) * (0.1 if self._period_s else 1.0)
        self._frame += max(frames, 1)  # sub-frames share a frame number
        rate = self._settings.scan_rate
        self._time_s = self._frame / rate if rate else self._time_s + step_s

    def _configured_period_s(self) -> float:
        if self._period_s:
            return self._period_s
        commands = config_commands(self.config) if self.config else []
        try:
            return next(float(line.split()[5]) for line in commands if line.startswith("frameCfg")) / 1000
        except (StopIteration, IndexError, ValueError):
            raise InputError(self._path, None, "its packets have no times; give --ti-config or --scan-rate") from None

    def _scan(self, packet: Packet) -> Scan:
        usable = (abs(packet.points[:, :4]) < _MAX_VALUE).all(axis=1)
        if not usable.all():
            self.skipped["unusable point"] += int(np.count_nonzero(~usable))
        right, forward, up, doppler, strength = packet.points[usable].T
        if packet.sdk == 2:
            self._bin_mps = self._bin_mps or (doppler_bin_mps(self.config) if self.config else np.nan)
            doppler = doppler * self._bin_mps
        sign = 1 if self._settings.doppler_positive == "receding" else -1
        points = np.column_stack([*to_polar(forward, -right, up), sign * doppler])
        return Scan(self._frame, self._time_s, points, strength)


def read_capture(path: Path, data: bytes, settings: RadarReadSettings) -> Recording:
    beside = [path.with_suffix(".cfg")] if path.with_suffix(".cfg").is_file() else list(path.parent.glob("*.cfg"))
    config = settings.ti_config or (beside[0] if len(beside) == 1 else None)
    decoder = ScanDecoder(path, settings, config)
    scans = decoder.feed(data)
    decoder.parser.finish()
    if not scans:
        raise InputError(
            path,
            None,
            "holds no whole packet of TI's out-of-box or people-tracking demo, with the 40-byte header of SDK 2 or 3",
        )
    files = (path, config) if config else (path,)
    return Recording.of_scans(
        scans,
        reading=decoder.reading,
        skipped=decoder.skipped,
        files=files,
        max_doppler_mps=configured_max_doppler(config),
    )
