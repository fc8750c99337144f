"""Climatology, trend and normal, on both sides of the network: what needs no learning."""

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.forecast.seasonality import (
    MONTHS_APART,
    SMOOTH,
    Trend,
    blend_months,
    gaps_as_zero,
    in_months,
    monthly_means,
    monthly_sds,
    monthly_sums,
    timeline,
    years_since,
)
from tidings.geography.oceans import OPEN_OCEAN, OPEN_OCEAN_WEIGHTS
from tidings.training.pooling import Pooling

HINGE_YEAR = 1975
SLOPE_SHRINKAGE = 0.5
SEASONAL_SLOPE_SHARE = 0.5
LEAST_SHARE_OF_WARMING = 0.8
# The slope on the ocean's warmth is shrunk by this many years, and its gain must be so many standard errors.
WARMTH_PRIOR_YEARS = 120
CLEARLY = 2.5
PAPER_MEANS = (Month.of(1980, 1), Month.of(2009, 12))
FEWEST_YEARS = 20
_QUARTER_HALF_QUARTER = np.select([MONTHS_APART == 0, MONTHS_APART == 1], [0.5, 0.25])


def _moments(values: xr.DataArray, start: float) -> tuple[xr.DataArray, ...]:
    """By calendar month, over the values present: the means of x and y, and the centred sums of x² and xy."""
    months = values["time"].values
    years = years_since(start, values["time"]).values
    present = np.isfinite(values.values)
    sums = np.zeros((5, 12, present.shape[1]))
    for month in range(12):
        own = months % 12 == month
        powers = years[own] ** np.arange(3)[:, None]
        sums[:3, month], sums[3:, month] = (
            powers @ present[own],
            powers[:2] @ gaps_as_zero(values.values[own]),
        )
    count, sum_x, sum_xx, sum_y, sum_xy = sums
    with np.errstate(invalid="ignore"):
        mean_x = sum_x / count
        mean_y = sum_y / count
    moments = mean_x, mean_y, np.nan_to_num(sum_xx - mean_x * sum_x), np.nan_to_num(sum_xy - mean_x * sum_y)
    return tuple(xr.DataArray(moment, dims=("month", values.dims[1])) for moment in moments)


def hinge_trend(values: xr.DataArray, area: xr.DataArray | None = None) -> Trend:
    """Monthly means and a line that is flat to 1975, by least squares (Livezey et al. 2007).

    With `area`, each slope is shrunk halfway to the weighted mean slope, and further for a short record.
    """
    mean_x, mean_y, xx, xy = _moments(values, HINGE_YEAR)
    leverage = xx.sum("month").clip(1e-6)
    slope = xy.sum("month") / leverage
    if area is not None:
        common = (slope * area * leverage).sum() / (area * leverage).sum()
        slope = common + (slope - common) * (1 - SLOPE_SHRINKAGE) * leverage / leverage.max()
    return Trend(mean_y - slope * mean_x, slope, HINGE_YEAR)


def climatology(values: xr.DataArray) -> Trend:
    """Monthly means, for a predictand that has no trend."""
    means = monthly_means(values)
    return Trend(means, xr.zeros_like(means), HINGE_YEAR)


def with_seasonal_slopes(trend: Trend, values: xr.DataArray, pooling: Pooling) -> Trend:
    """Let the slope vary through the year, as where winters warm faster than summers.

    The residuals' slope is fitted with month weights exp(cos Δmonth − 1). Its departure from its mean over
    the year is pooled over like sites, and half of that is added.
    """
    mean_x, _, xx, xy = _moments(values - trend.at(values["time"]), trend.start)
    slopes = blend_months(xy, SMOOTH) / blend_months(xx, SMOOTH).clip(1e-6)
    extra = SEASONAL_SLOPE_SHARE * pooling.mean(slopes - slopes.mean("month"))
    return Trend(trend.level - extra * mean_x, extra + trend.slope, trend.start)


def with_least_warming(trend: Trend, values: xr.DataArray) -> Trend:
    """In units of its own sd, no site or month warms by less than 0.8 of what the whole record does.

    Where years vary much, as in northern winters, a few cold ones hide the warming. The forecast would then
    overstate the chance of a very cold period.
    """
    sd = smooth_sds(values - trend.at(values["time"]))
    sd = sd.where(monthly_sums(values.notnull()) > 1)
    rate = float(trend.slope.where(sd.notnull()).mean() / sd.mean())
    if not rate > 0:
        return trend
    extra = (LEAST_SHARE_OF_WARMING * rate * sd - trend.slope).clip(0).fillna(0)
    mean_x, *_ = _moments(values, trend.start)
    return Trend(trend.level - extra * mean_x, trend.slope + extra, trend.start)


def paper_trend(values: xr.DataArray, area: xr.DataArray | None = None) -> Trend:
    """The 1980–2009 monthly means, then a straight line through what is left. Nothing is pooled."""
    time = values["time"]
    period = values.sel(time=slice(*PAPER_MEANS))
    enough = monthly_sums(period.notnull()).min("month") >= 10
    means = monthly_means(period).where(enough, monthly_means(values))
    left = values - in_months(means, time)
    start = float(time[0] // 12)
    years = years_since(start, time).where(left.notnull())
    count = left.count("time").clip(1)
    centred = years - years.sum("time") / count
    slope = (centred * left).sum("time") / ((centred**2).sum("time") + 1e-9)
    return Trend(means + (left - slope * years).sum("time") / count, slope, start)


def smooth_sds(residuals: xr.DataArray) -> xr.DataArray:
    """σ²(m) = ¼ s²(m − 1) + ½ s²(m) + ¼ s²(m + 1), since one calendar month's sample variance is noisy.

    A calendar month that the record lacks has no weight.
    """
    is_held = monthly_sums(residuals.notnull()) > 1
    weights = blend_months(is_held, _QUARTER_HALF_QUARTER).clip(1e-6)
    return (blend_months(monthly_sds(residuals) ** 2, _QUARTER_HALF_QUARTER) / weights) ** 0.5


def normal_years(last: Month) -> range:
    """The latest three whole decades: 1991–2020 for training through 2020, or through 2029."""
    end = (last.plus(1).year - 1) // 10 * 10
    return range(end - 29, end + 1)


def _during(years: range, values: xr.DataArray) -> xr.DataArray:
    return values.reindex(time=np.arange(12 * years.start, 12 * years.stop))


def normal_mean(values: xr.DataArray, trend: Trend, years: range) -> xr.DataArray:
    """The mean of each calendar month over `years`. The trend stands in for what is missing."""
    period = _during(years, values)
    return monthly_means(period.fillna(trend.at(timeline(period["time"].values))))


def normal_sd(values: xr.DataArray, otherwise: xr.DataArray, years: range) -> xr.DataArray:
    """The sd of each calendar month over `years`, where enough of them are there."""
    period = _during(years, values)
    sd = monthly_sds(period)
    return sd.where((monthly_sums(period.notnull()) >= FEWEST_YEARS) & (sd > 0), otherwise)


def follows_warming(maps: np.ndarray, values: np.ndarray) -> bool:
    """Whether the ocean's mean warmth clearly helps to forecast these (year, site) values from its (year,
    cell) maps.

    Each later year is forecast from those before it. Cross-validation would only have to interpolate a trend.
    """

    def anomalies(table: np.ndarray) -> np.ndarray:
        return gaps_as_zero(table - gaps_as_zero(table).sum(0) / np.isfinite(table).sum(0).clip(1))

    warmth = anomalies(maps) @ OPEN_OCEAN_WEIGHTS
    z = anomalies(values)
    z /= z.std(0) + 1e-9
    gains = []
    for now in range(len(z) // 2, len(z)):
        earlier = warmth[:now] - warmth[:now].mean()
        slope = earlier @ z[:now] / (earlier.var() * (now + WARMTH_PRIOR_YEARS) + 1e-12)
        error = z[now] - z[:now].mean(0)
        gains.append((error**2 - (error - slope * (warmth[now] - warmth[:now].mean())) ** 2).sum())
    return bool(np.mean(gains) * np.sqrt(len(gains)) > CLEARLY * np.std(gains, ddof=1))


def warming_fingerprints(maps: xr.DataArray, slope: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Two patterns of warming, uniform and shaped like the trend, and the weights that measure each in a map.

    They are regressed together with the maps' leading mode, so that an El Niño is not taken for warming.
    """
    root = np.sqrt(OPEN_OCEAN_WEIGHTS)
    weighted = gaps_as_zero(maps.values.compress(OPEN_OCEAN, 1)) * root[OPEN_OCEAN].astype(np.float32)
    mode = weighted[np.argmax((weighted**2).sum(1))]
    for _ in range(30):  # power iteration: one mode is all that is needed
        mode = weighted.T @ (weighted @ mode)
        mode /= np.linalg.norm(mode) + 1e-30
    patterns = np.stack([np.ones(slope.size), 100 * np.nan_to_num(slope.values)])
    detectors = np.zeros_like(patterns)
    detectors[:, OPEN_OCEAN] = np.linalg.pinv(np.vstack([(patterns * root)[:, OPEN_OCEAN], mode])).T[:2]
    return xr.DataArray(patterns, dims=("warming", "cell")), xr.DataArray(
        detectors * root, dims=("warming", "cell")
    )
