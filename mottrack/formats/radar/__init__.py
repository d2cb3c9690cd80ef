"""Radar recordings, TI's sensors, and the calibration of a radar and a camera."""
