"""Look-ahead for whole runs, from any sensor: link broken tracks, undo swaps, drop junk, fill gaps and smooth."""
