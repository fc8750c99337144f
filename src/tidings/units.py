"""Temperatures in and out of °C, which is what Tidings works in. Light to import."""

from typing import Any, Literal, TypeVar

Units = Literal["C", "F", "K"]
Values = TypeVar("Values", bound=Any)

# What each scale reads at 0 °C, and how many of its degrees make one.
_FREEZING = {"C": 0.0, "F": 32.0, "K": 273.15}
PER_DEGREE = {"C": 1.0, "F": 1.8, "K": 1.0}


def to_celsius(values: Values, units: str) -> Values:
    return (values - _FREEZING[units]) / PER_DEGREE[units]


def from_celsius(values: Values, units: str) -> Values:
    return values * PER_DEGREE[units] + _FREEZING[units]
