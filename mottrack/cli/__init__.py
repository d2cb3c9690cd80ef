"""Flags to settings to pipeline. The only code that prints or exits."""
