"""The default chain, in which a track has an extent and takes many points."""
