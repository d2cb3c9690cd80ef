"""Flags to a command, and its report to the terminal. The only code that prints or exits."""
