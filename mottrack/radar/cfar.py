"""From an FMCW radar's samples to points: a range-Doppler map, cell-averaging CFAR, and the angle of arrival."""

from __future__ import annotations

import numpy as np
from scipy import ndimage, special

from mottrack.errors import MottrackError

_ANGLE_BINS = 512


def range_doppler(samples: np.ndarray, window: bool = True) -> np.ndarray:
    """(range, Doppler, antennas) complex, from (chirps, [antennas,] samples). Zero Doppler is bin `chirps // 2`.

    window: taper both axes, so that a strong target's side lobes do not pass for targets.
    """
    samples = np.asarray(samples)
    if samples.ndim not in (2, 3) or not samples.size or not np.isfinite(samples).all():
        raise MottrackError(f"samples have the shape {samples.shape}; expected finite (chirps, [antennas,] samples)")
    cube = samples.reshape(len(samples), -1, samples.shape[-1]).transpose(2, 0, 1)
    if window:
        cube = cube * np.outer(np.hanning(cube.shape[0]), np.hanning(cube.shape[1]))[:, :, None]
    spectrum = np.fft.fftshift(np.fft.fft2(cube, axes=(0, 1)), axes=1)
    return spectrum if np.iscomplexobj(samples) else spectrum[: len(spectrum) // 2]


def ca_cfar(
    power: np.ndarray,
    guard: tuple[int, int] = (2, 2),
    train: tuple[int, int] = (8, 4),
    false_alarm: float = 1e-6,
    looks: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Which cells of a (range, Doppler) map of linear power stand out, and the noise around each.

    guard, train: cells on each side, in range and Doppler. Doppler wraps around; at the ends of the range there are
    fewer training cells, and the threshold allows for it. looks: how many antennas' powers were summed.
    """
    power = np.asarray(power, dtype=float)
    inner, outer = 2 * np.array(guard) + 1, 2 * np.add(guard, train) + 1
    if power.ndim != 2 or not (np.isfinite(power) & (power >= 0)).all():
        raise MottrackError("the map must be (range, Doppler) of finite linear power, not decibels")
    if min(guard) < 0 or min(train) < 0 or max(train) < 1 or (outer > power.shape).any() or not 0 < false_alarm < 1:
        raise MottrackError(f"guard and train must fit in the map of {power.shape}, and false_alarm lie in 0..1")

    def ring(values: np.ndarray) -> np.ndarray:
        boxes = [
            ndimage.uniform_filter(values, size, mode=("constant", "wrap")) * size.prod() for size in (outer, inner)
        ]
        return boxes[0] - boxes[1]

    cells = np.round(ring(np.ones(power.shape))[:, :1])
    noise = np.maximum(ring(power), 1e-14 * power.max()) / cells  # running sums are no more exact than this
    factor = special.fdtri(2 * looks, 2 * looks * cells, 1 - false_alarm)  # a ratio of two gamma means is F-distributed
    return power > factor * noise, noise


def detect_points(
    samples: np.ndarray, range_bin_m: float, doppler_bin_mps: float, false_alarm: float = 1e-6
) -> np.ndarray:
    """(n, 5) range, azimuth, elevation, Doppler and SNR in dB of the CFAR peaks, strongest first.

    The antennas must stand in a level row, half a wavelength apart, with the phase rising for a target on the left.
    """
    spectrum = range_doppler(samples)
    power = (abs(spectrum) ** 2).sum(axis=2)
    found, noise = ca_cfar(power, false_alarm=false_alarm, looks=spectrum.shape[2])
    cells = np.nonzero(found & (power == ndimage.maximum_filter(power, 3, mode=("constant", "wrap"))))
    beams = abs(np.fft.fft(spectrum[cells], _ANGLE_BINS, axis=1)).argmax(axis=1) * (spectrum.shape[2] > 1)
    azimuth = np.arcsin(2 * np.fft.fftfreq(_ANGLE_BINS)[beams])
    doppler = (cells[1] - power.shape[1] // 2) * doppler_bin_mps
    snr_db = 10 * np.log10(power[cells] / noise[cells])
    return np.column_stack([cells[0] * range_bin_m, azimuth, 0 * azimuth, doppler, snr_db])[np.argsort(-power[cells])]
