"""One run for every tracker, on files and live alike: a source of steps, a clock, the loop, and sinks."""
