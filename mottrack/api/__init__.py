"""What users call on a whole recording. The commands are thin calls of the same functions."""
