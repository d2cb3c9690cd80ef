"""The box tracker's method, compiled. docs/method.md explains it."""
