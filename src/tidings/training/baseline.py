"""Climatology, trend and normal, on both sides of the network: what needs no learning."""

import numpy as np

from tidings.forecast.anomalies import Trend, years_since
from tidings.geography.oceans import OPEN_OCEAN, OPEN_OCEAN_WEIGHTS
from tidings.months import Month

HINGE_YEAR = 1975
SLOPE_POOLING = 0.5
PAPER_MEANS = (Month.of(1980, 1), Month.of(2009, 12))
FEWEST_YEARS = 20


def monthly_sums(months: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Totals of (month, …) for each calendar month; NaN adds nothing."""
    return np.stack([np.nansum(values[months % 12 == number], 0) for number in range(12)])


def monthly_means(months: np.ndarray, values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return monthly_sums(months, values) / monthly_sums(months, np.isfinite(values))


def monthly_sds(months: np.ndarray, values: np.ndarray) -> np.ndarray:
    squares = (values - monthly_means(months, values)[months % 12]) ** 2
    return np.sqrt(monthly_sums(months, squares) / (monthly_sums(months, np.isfinite(values)) - 1).clip(1))


def hinge_trend(months: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None) -> Trend:
    """Monthly means and a line that is flat to 1975, by least squares.

    With `weights`, each slope is drawn halfway to the weighted mean slope, and further for a short record.
    """
    years, present = years_since(HINGE_YEAR, months), np.isfinite(values)
    by_month = np.eye(12)[months % 12].T
    moments = np.stack([by_month, by_month * years, by_month * years**2])
    count, sum_x, sum_xx = moments @ present.astype(float)
    sum_y, sum_xy = moments[:2] @ np.where(present, values, 0.0)
    with np.errstate(invalid="ignore"):
        mean_years, means = sum_x / count, sum_y / count
    leverage = np.nansum(sum_xx - mean_years * sum_x, 0).clip(1e-6)
    slope = np.nansum(sum_xy - mean_years * sum_y, 0) / leverage
    if weights is not None:
        common = np.average(slope, weights=weights * leverage)
        slope = common + (slope - common) * (1 - SLOPE_POOLING) * leverage / leverage.max()
    return Trend(means - slope * mean_years, slope, HINGE_YEAR)


def paper_trend(months: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None) -> Trend:
    """The 1980–2009 monthly means, then a straight line through what is left. Nothing is pooled."""
    period = (months >= PAPER_MEANS[0]) & (months <= PAPER_MEANS[1])
    enough = monthly_sums(months[period], np.isfinite(values[period])).min(0) >= 10
    means = np.where(enough, monthly_means(months[period], values[period]), monthly_means(months, values))
    left = values - means[months % 12]
    start = float(months[0] // 12)
    years = np.where(np.isfinite(left), years_since(start, months)[:, None], np.nan)
    count = np.isfinite(left).sum(0).clip(1)
    centred = years - np.nansum(years, 0) / count
    slope = np.nansum(centred * left, 0) / (np.nansum(centred**2, 0) + 1e-9)
    return Trend(means + np.nansum(left - slope * years, 0) / count, slope, start)


def normal_years(last: Month) -> range:
    """The latest three whole decades: 1991–2020 for training through 2020, or through 2029."""
    end = (last.plus(1).year - 1) // 10 * 10
    return range(end - 29, end + 1)


def _during(years: range, months: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    period = np.arange(12 * years.start, 12 * years.stop)
    held = np.full((period.size, values.shape[1]), np.nan)
    held[np.isin(period, months)] = values[np.isin(months, period)]
    return period, held


def normal_mean(months: np.ndarray, values: np.ndarray, trend: Trend, years: range) -> np.ndarray:
    """The mean of each calendar month over `years`. The trend stands in for what is missing."""
    period, held = _during(years, months, values)
    return monthly_means(period, np.where(np.isfinite(held), held, trend.at(period)))


def normal_sd(months: np.ndarray, values: np.ndarray, otherwise: np.ndarray, years: range) -> np.ndarray:
    """The sd of each calendar month over `years`, where enough of them are there."""
    period, held = _during(years, months, values)
    sd = monthly_sds(period, held)
    return np.where((monthly_sums(period, np.isfinite(held)) >= FEWEST_YEARS) & (sd > 0), sd, otherwise)


def warming_fingerprints(maps: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two patterns of warming, uniform and shaped like the trend, and the weights that measure each in a map.

    They are regressed together with the maps' leading mode, so that an El Niño is not taken for warming.
    """
    root = np.sqrt(OPEN_OCEAN_WEIGHTS)
    weighted = (np.nan_to_num(maps) * root)[:, OPEN_OCEAN].astype(np.float32)
    mode = weighted[np.argmax((weighted**2).sum(1))]
    for _ in range(30):  # power iteration: one mode is all that is needed
        mode = weighted.T @ (weighted @ mode)
        mode /= np.linalg.norm(mode) + 1e-30
    patterns = np.stack([np.ones_like(slope), 100 * np.nan_to_num(slope)])
    detectors = np.zeros_like(patterns)
    detectors[:, OPEN_OCEAN] = np.linalg.pinv(np.vstack([(patterns * root)[:, OPEN_OCEAN], mode])).T[:2]
    return patterns, detectors * root
