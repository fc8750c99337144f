"""From an area's forecast to a town's: its station's climate, moved by the area's signal.

docs/method.md has the method, and how its settings were chosen.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tidings.concepts.periods import Period
from tidings.concepts.predictands import Predictand
from tidings.concepts.predictors import PREDICTORS, Delay
from tidings.forecast import values
from tidings.forecast.distribution import Distribution, Normal
from tidings.forecast.model import Model
from tidings.forecast.sites import Site
from tidings.geography.stations import Station

# How far a station follows its area's signal, in standard deviations.
FOLLOWS_TEMPERATURE = 0.8
FOLLOWS_RAIN_OF_A_CELL = 0.66
FOLLOWS_RAIN_OF_AN_AREA = 0.45
# A few extreme years swell a station's sd, so that a normal curve with it would be too wide in the middle.
NARROWING = 0.98
# The sd, in °C, of how far a station's own warming strays from its area's trend.
DRIFT_SD = 0.15
# The variance that each year after its last report adds to that, as towns grow and stations move.
DRIFT_A_YEAR = 0.01
# A town is flagged if its area is, and its own chance is over this. Rainfall is too seldom so sure to test.
FLAG_CONFIDENCE = 0.69
NEVER = 1.0
SMALLEST_SD = 0.05


class Climate(NamedTuple):
    """Transformed, as (period, station)."""

    normal: np.ndarray
    sd: np.ndarray


def flag_confidence(predictand: Predictand) -> float:
    return NEVER if predictand.is_total else FLAG_CONFIDENCE


def climate_of(own: Sequence[Station], periods: Sequence[Period], predictand: Predictand) -> Climate:
    """A total is taken as a gamma variable, whose cube root is close to normal (Wilson and Hilferty 1931)."""
    months = np.array([[period.months] for period in periods])
    is_within = (np.arange(12) - np.array([[period.first] for period in periods])) % 12 < months
    total = is_within @ np.array([station.normal for station in own]).T
    variance = is_within @ np.array([station.sd for station in own]).T ** 2
    sd = np.sqrt(variance * months ** np.array([station.persistence for station in own]))
    if not predictand.is_total:
        return Climate(total / months, sd / months)
    variation = sd / np.maximum(total, 0.1)
    root = np.cbrt(total)
    return Climate(root * (1 - variation**2 / 9).clip(0), np.maximum(root * variation / 3, SMALLEST_SD))


def _warming(
    model: Model, periods: Sequence[Period], positions: np.ndarray, own: Sequence[Station]
) -> tuple[np.ndarray, np.ndarray]:
    """The trend's rise from the stations' normal years to the model's, and its sd within the model's."""
    baselines = [model.statistics.climates[period.months].baseline for period in periods]
    slopes = np.array(
        [
            (trend.slope.values[period.centre % 12] if "month" in trend.slope.dims else trend.slope.values)
            for trend, period in zip(baselines, periods, strict=True)
        ]
    )[:, positions]

    def since_start(years: range) -> np.ndarray:
        return (np.array(years) + 0.5 - baselines[0].start).clip(0)

    models = since_start(model.card.normal_years)
    theirs = {years: since_start(years).mean() for years in {station.normal_years for station in own}}
    rise = models.mean() - np.array([theirs[station.normal_years] for station in own])
    return slopes * rise, abs(slopes) * models.std()


def at_stations(
    model: Model, periods: Sequence[Period], towns: Sequence[Site], area: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Every number of the towns' forecasts, from those of their areas. All are (period, town).

    The numbers of a town that has no area are not read.
    """
    predictand = model.card.quantity
    own = [town.station for town in towns if town.station]
    positions = np.array([town.position or 0 for town in towns])
    has_area = np.array([town.position is not None for town in towns])
    has_signal = has_area & ~area["dry_season"]
    normal, sd = climate_of(own, periods, predictand)

    baseline = Distribution(area["normal_value"] + area["trend"], area["trend_sd"], predictand).transformed
    outlook = Distribution(area["normal_value"] + area["departure"], area["sd"], predictand).transformed
    if predictand.is_total:
        follows = np.where(model.domain.is_area[positions], FOLLOWS_RAIN_OF_AN_AREA, FOLLOWS_RAIN_OF_A_CELL)
        gain = np.where(has_signal, follows * sd / baseline.sd, 0)
        unknown = sd**2 / [station.years for station in own]  # the normal is the mean of a sample
        trend = warming_sd = np.zeros_like(sd)
    else:
        # A station that varies more than its area does so for reasons of its own.
        sd = NARROWING * sd
        gain = FOLLOWS_TEMPERATURE * np.minimum(sd / baseline.sd, 1)
        age = np.array([[period.centre.year] for period in periods]) - [station.last_year for station in own]
        unknown = (
            np.array([station.level_sd for station in own]) ** 2 + DRIFT_SD**2 + DRIFT_A_YEAR * age.clip(0)
        )
        trend = area["trend"]
        rise, warming_sd = _warming(model, periods, positions, own)
        normal = normal + rise
    per_root = np.where(has_signal, predictand.slope(baseline.mean, outlook.mean), 1)
    parts = {one.name: gain * area[one.name] / np.where(per_root > 0, per_root, np.inf) for one in PREDICTORS}
    explained = gain**2 * (baseline.sd**2 - outlook.sd**2).clip(0)
    forecast = Normal(trend + sum(parts.values()), np.sqrt(sd**2 - explained + unknown))

    normal_sd = np.hypot(sd, warming_sd)
    is_dry = predictand.is_dry(normal, np.array([[period.months] for period in periods]))
    fields = {
        name: np.where(is_dry, np.nan, chance)
        for name, chance in values.chances(forecast, trend, normal_sd).items()
    }
    is_sure = 0.5 + abs(fields["p_warm"] - 0.5) > flag_confidence(predictand)
    fields |= parts | {
        "opportunity": is_sure & (area["opportunity"] > 0),
        "departure": forecast.mean,
        "sd": forecast.sd,
        "trend": trend,
        "mean": normal + forecast.mean,
        "temperature": np.full_like(sd, np.nan) if predictand.is_total else normal + forecast.mean,
        "delay": np.where(has_signal, area["delay"], Delay.ABSENT),
        "has_signal": has_signal,
        "guidance_set": np.where(has_signal, area["guidance_set"], 0),
    }
    if predictand.root > 1:
        fields |= values.untransformed(fields, predictand)
    return fields | values.derived(fields, Normal(normal, normal_sd), np.sqrt(sd**2 + unknown), predictand)
