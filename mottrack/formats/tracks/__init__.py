"""Finished tracks of any sensor."""
