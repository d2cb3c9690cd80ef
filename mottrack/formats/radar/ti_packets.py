"""The UART packets of TI's mmWave out-of-box demos, SDK 2 and 3, from bytes that arrive in any pieces."""

from __future__ import annotations

import struct
from collections import Counter
from dataclasses import dataclass

import numpy as np

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
_HEADER = struct.Struct("<7I")  # version, length, platform, frame, cycles, points, TLVs
_SHORT_HEADER, _LONG_HEADER, _MAX_LENGTH = 36, 40, 1 << 21
_POINTS, _SIDE_INFORMATION = 1, 7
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
    """Holds at most one packet's bytes. `skipped` counts the packets that were cut or damaged."""

    def __init__(self) -> None:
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
            if packet is None:
                self.skipped["cut or damaged packet"] += 1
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


def _decode(data: bytes) -> Packet | None:
    """None unless every length agrees with the others."""
    version, _, platform, frame, cycles, count, blocks = _HEADER.unpack_from(data, len(MAGIC))
    sdk = version >> 24
    place = _SHORT_HEADER if sdk == 2 and platform & 0xFF00 == 0x1400 else _LONG_HEADER
    if sdk not in (2, 3) or blocks > 64:
        return None
    payloads = {}
    for _ in range(blocks):
        if place + 8 > len(data):
            return None
        kind, size = struct.unpack_from("<2I", data, place)
        payloads[kind], place = data[place + 8 : place + 8 + size], place + 8 + size
    if not 0 <= len(data) - place < 32:
        return None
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
