"""A hindcast beside what happened, and beside the simple forecasts that it has to beat."""

import numpy as np
import xarray as xr

from tidings.concepts.windows import Window
from tidings.forecast.seasonality import in_months, monthly_sds, timeline
from tidings.ingest.records import Observed
from tidings.skill import seasonal
from tidings.training import baseline

RECENT_YEARS = 15


def with_outcomes(forecasts: xr.Dataset, observed: Observed, window: Window) -> xr.Dataset:
    """Add what happened, and the reference forecasts, all as departures from the normal."""
    observed = observed.only(forecasts["site"].values)
    lead = xr.DataArray(forecasts["lead"].values, dims="lead")
    centres = timeline(forecasts["time"].values) + lead
    refits = forecasts["refit"].values
    references = xr.concat(
        [
            _of_refit(observed, window, refit, centres.isel(time=refits == refit), lead)
            for refit in np.unique(refits)
        ],
        "time",
    )
    total = count = xr.zeros_like(references["trend"])
    for years in range(1, RECENT_YEARS + 1):
        earlier = observed.periods(window, centres - 12 * years)
        total, count = total + earlier.fillna(0), count + earlier.notnull()
    absolute = {
        "observed": observed.periods(window, centres),
        "trend": references["trend"],
        "persistence": references["persistence"],
        "recent": (total / count.clip(1)).where(count > 0, references["trend"]),
    }
    normal = forecasts["mean"] - forecasts["departure"]
    scored = forecasts.assign(
        {name: values - normal for name, values in absolute.items()} | {"trend_sd": references["trend_sd"]}
    )
    places = {
        "site_lat": observed.domain.lat,
        "site_lon": observed.domain.lon,
        "weight": observed.domain.area_weights,
    }
    return scored.assign_coords({name: ("site", values) for name, values in places.items()}).transpose(
        "time", "site", "lead"
    )


def _of_refit(
    observed: Observed, window: Window, refit: int, centres: xr.DataArray, lead: xr.DataArray
) -> xr.Dataset:
    """The trend is the plain hinged one for every recipe, so that their gains compare.

    Persistence is trend + b e, where e is the error of the last period that had ended by the SST month, and b
    the regression of errors on those that far before them in the training years.
    """
    past, half = observed.until(refit - 1), window.months // 2
    time = timeline(past.months)
    values = past.periods(window, time)
    area = xr.DataArray(observed.domain.area_weights, dims="site")
    line = (
        baseline.hinge_trend(values, area) if observed.predictand.has_trend else baseline.climatology(values)
    )
    errors = (values - line.at(time)).fillna(0)
    lagged = xr.concat([(errors * errors.shift(time=one + half)).sum("time") for one in lead.values], "lead")
    last_ended = centres["time"] - half
    latest = (observed.periods(window, last_ended) - line.at(last_ended)).fillna(0)
    trend = line.at(centres)
    return xr.Dataset(
        {
            "trend": trend,
            "trend_sd": in_months(monthly_sds(values - line.at(time)), centres),
            "persistence": trend + latest * lagged / (errors**2).sum("time").clip(1e-9),
        }
    )


def as_cases(scored: xr.Dataset) -> seasonal.Cases:
    """The forecasts that have an outcome and are not for a dry season, flattened for scoring."""
    kept = np.isfinite((scored["observed"] + scored["p_warm"]).values)
    names = {"time": "sst_month", "site": "position"}
    return {
        names.get(str(name), str(name)): values.set_dims(scored["mean"].sizes).values[kept]
        for name, values in scored.variables.items()
    }
