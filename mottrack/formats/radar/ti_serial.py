"""Scans from a TI mmWave sensor's serial port, as they arrive."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mottrack.errors import InputError, needs_extra
from mottrack.formats.radar.ti_capture import ScanDecoder, config_commands
from mottrack.recording import Scan

_CONTROL_BAUD, _POLL_S, _FIRST_PACKET_S = 115_200, 0.1, 10.0


def is_serial_port(path: Path) -> bool:
    return path.is_char_device() or re.fullmatch(r"(\\\\\.\\)?COM\d+\\?", str(path), re.IGNORECASE) is not None


def open_port(path: Path, baud: int, timeout_s: float = _POLL_S) -> Any:
    with needs_extra("serial", "reading a serial port"):
        import serial
    try:
        return serial.Serial(str(path), baud, timeout=timeout_s, write_timeout=2)
    except (serial.SerialException, ValueError) as error:
        raise InputError(path, None, f"cannot be opened as a serial port: {error}") from None


def send_config(control: Path, config: Path) -> None:
    """Start the sensor, a command at a time. Its console answers each with `Done` or an error, then a prompt."""
    with open_port(control, _CONTROL_BAUD, 1.0) as port:
        for command in config_commands(config):
            port.write(command.encode() + b"\n")
            answer = " ".join(port.read_until(b":/>").decode("latin-1").split())
            if not answer or "Error" in answer or "not recognized" in answer:
                raise InputError(control, None, f"answered {answer[:100] or 'nothing'} to `{command}` of {config.name}")


def live_scans(port: Any, decoder: ScanDecoder, duration_s: float | None, copy: bytearray | None) -> Iterator[Scan]:
    """Until the duration has passed or the port is gone. copy: takes the bytes as they come."""
    began, started = time.monotonic(), False
    while (elapsed_s := time.monotonic() - began) < (duration_s or math.inf):
        if not started and elapsed_s > _FIRST_PACKET_S:
            break
        try:
            data = port.read(max(1, port.in_waiting))
        except OSError:  # unplugged; pyserial's errors are OSErrors
            decoder.skipped["lost connection"] += 1
            break
        if copy is not None:
            copy += data
        scans = decoder.feed(data)
        started = started or bool(scans)
        yield from scans
    if not started:
        cause = "sent no TI packet; check that it is the data port, --baud, and that the sensor has been started"
        raise InputError(port.port, None, cause)
