"""Forecasts as tables and files to take away."""
