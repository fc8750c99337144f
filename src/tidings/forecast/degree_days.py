"""A period's degree days at a station, as a function of the period's mean temperature."""

import calendar
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy  # it loads `optimize` on first use, which few runs need
from numpy.typing import ArrayLike
from scipy.special import ndtr

from tidings.concepts.periods import Period
from tidings.concepts.predictands import HEATING, TEMPERATURE, DegreeDays
from tidings.forecast.distribution import Normal
from tidings.forecast.downscaling import climate_of
from tidings.forecast.exceedance import Distributions
from tidings.geography.stations import Station

# With a smaller normal than this a month, there are too few to give chances for.
FEWEST_A_MONTH = 5
_SPAN_CELSIUS = (-150, 150)


class Curve:
    """Σ weight × days × s × (z Φ(z) + φ(z)) over months and stations, after Thom (1954).

    z is how far a month's mean lies beyond the base, in units of s. Every month is as far from its own normal
    as the period is, so s adds how months vary within a period to how days vary within a month.
    """

    def __init__(self, station: Station, period: Period, wanted: DegreeDays) -> None:
        members = [member for member, _ in station.weighted]
        weights = np.array([weight for _, weight in station.weighted])
        months = period.first.through(period.last)
        days = np.array([calendar.monthrange(month.year, month.number)[1] for month in months])
        normal, sd = climate_of(members, [Period(month, 1) for month in months], TEMPERATURE)
        whole = climate_of(members, [period], TEMPERATURE)
        daily_sd = np.array([member.daily_sd for member in members]).T[np.array(months) % 12]
        self.months = period.months
        self.sign = -1 if wanted.predictand == HEATING else 1
        self._days = (days[:, None] * weights).ravel()
        self._beyond = (normal - whole.normal @ weights - wanted.base).ravel()
        self._sd = np.sqrt(daily_sd**2 + ((sd**2).mean(0) - whole.sd**2).clip(0)).ravel()

    def __call__(self, temperature: ArrayLike) -> np.ndarray:
        z = self.sign * (np.asarray(temperature)[..., None] + self._beyond) / self._sd
        return np.asarray((z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi)) @ (self._days * self._sd))

    def temperature_for(self, total: float) -> float:
        """The reverse. A total that no temperature gives has the most extreme one."""
        least, most = _SPAN_CELSIUS[:: self.sign]
        if not self(least) < total < self(most):
            return most if total >= self(most) else least
        return float(scipy.optimize.brentq(lambda temperature: self(temperature) - total, *_SPAN_CELSIUS))


class Totals(NamedTuple):
    """One period's distribution of degree days, from that of its mean temperature.

    Totals are whole numbers, so that a range can hold a month that has none.
    """

    curve: Curve
    temperature: Normal

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    def quantile(self, probability: float) -> float:
        share = probability if self.curve.sign > 0 else 1 - probability
        return float(self.curve(self.temperature.quantile(share)).round())

    def above(self, value: Any) -> float:
        if np.isnan(value):
            return np.nan
        edge = self.curve.temperature_for(max(float(value), 0.5))
        return float(self.temperature.above(edge) if self.curve.sign > 0 else self.temperature.cdf(edge))


def distributions(fields: Mapping[str, Any], curve: Curve) -> Distributions:
    """From the fields of one forecast of temperature, whose normal is known."""
    normal = fields["temperature"] - fields["departure"]
    climate = Totals(curve, Normal(normal, fields["normal_sd"]))
    return Distributions(
        Totals(curve, Normal(fields["temperature"], fields["sd"])),
        Totals(curve, Normal(normal + fields["trend"], fields["trend_sd"])),
        climate,
        0,
        climate.median < FEWEST_A_MONTH * curve.months,
    )
