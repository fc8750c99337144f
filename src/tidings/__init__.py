"""Tidings: seasonal temperature forecasts from the state of the ocean."""
