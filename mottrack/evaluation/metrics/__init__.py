"""The metrics, on arrays that have been checked and paired."""
