"""The UART packets of TI's out-of-box and tracking demos, SDK 2 and 3, from bytes that arrive in any pieces."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from mottrack.geometry.projection import to_cartesian

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
_HEADER = struct.Struct("<7I")  # version, length, platform, frame, cycles, points, TLVs
_SHORT_HEADER, _LONG_HEADER, _MAX_LENGTH = 36, 40, 1 << 21
_POINTS, _SIDE_INFORMATION, _SPHERICAL_POINTS, _COMPRESSED_POINTS = 1, 7, 1000, 1020  # TI's types of TLV
_COMPRESSED_POINT = np.dtype(
    [("elevation", "i1"), ("azimuth", "i1"), ("doppler", "<i2"), ("range", "<u2"), ("snr", "<u2")]
)
_UNITS = struct.Struct("<5f")  # of those fields, before the points
_SDK2_POINT = np.dtype([("range_bin", "<u2"), ("doppler_bin", "<i2"), ("peak", "<u2"), ("position", "<i2", 3)])


@dataclass(frozen=True, slots=True, eq=False)
class Packet:
    """points: (n, 5) x right, y forward and z up in m; Doppler, in m/s with SDK 3 and in bins with SDK 2; strength."""

    sdk: int
    platform: int
    frame: int
    cycles: int
    points: np.ndarray


class PacketParser:
    """Holds at most one packet's bytes. `skipped` counts the packets that were cut or damaged.

    unsupported: sound packets of a kind that cannot be read, by its description.
    """

    def __init__(self) -> None:
        self.unsupported: Counter[str] = Counter()
        self._buffer = bytearray()
        self.skipped: Counter[str] = Counter()

    def feed(self, data: bytes) -> list[Packet]:
        """The packets that `data` completes."""
        buffer = self._buffer
        packets: list[Packet] = []
        buffer += data
        while (start := buffer.find(MAGIC)) >= 0:
            del buffer[:start]
            if len(buffer) < _SHORT_HEADER:
                return packets
            length = _HEADER.unpack_from(buffer, len(MAGIC))[1]
            # Where bytes were lost, the next packet begins inside what this one claims as its own.
            whole = _SHORT_HEADER <= length <= _MAX_LENGTH and buffer.find(MAGIC, 1, length + len(MAGIC) - 1) < 0
            if whole and len(buffer) < length:
                return packets
            packet = _decode(bytes(buffer[:length])) if whole else None
            if not isinstance(packet, Packet):
                self.skipped["cut or damaged packet"] += 1
                self.unsupported.update([packet] if packet else [])
                del buffer[:1]
            else:
                packets.append(packet)
                del buffer[: length - len(MAGIC) + 1]  # its last bytes may be the start of a magic word
        del buffer[: 1 - len(MAGIC)]
        return packets

    def finish(self) -> None:
        """Count a packet that the end of the stream cut off."""
        if MAGIC in self._buffer:
            self.skipped["cut or damaged packet"] += 1
        self._buffer.clear()


def _decode(data: bytes) -> Packet | str | None:
    """None unless every length agrees with the others. For a sound packet of another kind, its description."""
    version, _, platform, frame, cycles, count, blocks = _HEADER.unpack_from(data, len(MAGIC))
    sdk = version >> 24
    place = _SHORT_HEADER if sdk == 2 and platform & 0xFF00 == 0x1400 else _LONG_HEADER
    if blocks > 64:
        return None
    payloads = {}
    for _ in range(blocks):
        if place + 8 > len(data):
            return None
        kind, size = struct.unpack_from("<2I", data, place)
        payloads[kind], place = data[place + 8 : place + 8 + size], place + 8 + size
    if not 0 <= len(data) - place < 32:
        return None
    if sdk not in (2, 3):
        return f"packets of SDK {sdk}, with TLVs of the types {_listed(payloads)}"
    if _COMPRESSED_POINTS in payloads or _SPHERICAL_POINTS in payloads:
        points = _spherical_points(payloads)
        return None if points is None else Packet(3, platform, frame, cycles, points)
    if count and _POINTS not in payloads:
        return f"packets whose points are in none of the TLVs that can be read, but among the types {_listed(payloads)}"
    payload, side = payloads.get(_POINTS, b""), payloads.get(_SIDE_INFORMATION, b"")
    if count == 0:
        return Packet(sdk, platform, frame, cycles, np.empty((0, 5)))
    if len(payload) != (16 * count if sdk == 3 else 4 + _SDK2_POINT.itemsize * count):
        return None
    points = np.full((count, 5), np.nan)
    if sdk == 3:
        with np.errstate(invalid="ignore"):  # damaged bytes can be signalling NaNs
            points[:, :4] = np.frombuffer(payload, "<f4").reshape(count, 4)
        if len(side) == 4 * count:
            points[:, 4] = np.frombuffer(side, "<i2")[::2] / 10
    else:
        rows, fraction_bits = np.frombuffer(payload, _SDK2_POINT, offset=4), struct.unpack_from("<H", payload, 2)[0]
        if fraction_bits > 15:
            return None
        points[:, :3] = rows["position"] / 2.0**fraction_bits
        points[:, 3], points[:, 4] = rows["doppler_bin"], rows["peak"]
    return Packet(sdk, platform, frame, cycles, points)


def _listed(payloads: Mapping[int, bytes]) -> str:
    return ", ".join(map(str, payloads)) or "none"


def _spherical_points(payloads: Mapping[int, bytes]) -> np.ndarray | None:
    """As the tracking demos send them, with the azimuth positive to the right."""
    with np.errstate(all="ignore"):  # damaged bytes can be any float
        if (payload := payloads.get(_COMPRESSED_POINTS)) is not None:
            if len(payload) < _UNITS.size or (len(payload) - _UNITS.size) % _COMPRESSED_POINT.itemsize:
                return None
            rows, units = np.frombuffer(payload, _COMPRESSED_POINT, offset=_UNITS.size), _UNITS.unpack_from(payload)
            elevation, azimuth, doppler, distance, snr = (structured_to_unstructured(rows, float) * units).T
        else:
            if len(payload := payloads[_SPHERICAL_POINTS]) % 16:
                return None
            distance, azimuth, elevation, doppler = np.frombuffer(payload, "<f4").reshape(-1, 4).astype(float).T
            side = payloads.get(_SIDE_INFORMATION, b"")
            snr = np.frombuffer(side, "<i2")[::2] / 10 if 4 * len(side) == len(payload) else distance * np.nan
        forward, right, up = to_cartesian(np.column_stack([distance, azimuth, elevation])).T
    return np.column_stack([right, forward, up, doppler, snr])
