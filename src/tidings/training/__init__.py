"""Fitting, calibrating and exporting models, and forecasting the past with them."""
