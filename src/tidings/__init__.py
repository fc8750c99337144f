"""Tidings: seasonal temperature forecasts from the state of the ocean. See `tidings.api`."""
