"""A hindcast beside what happened, and beside the simple forecasts that it has to beat."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tidings.concepts.periods import offsets
from tidings.forecast.seasonality import in_months, monthly_sds, timeline
from tidings.ingest.records import Observed
from tidings.skill import seasonal
from tidings.training import baseline
from tidings.training.hindcast import Hindcast
from tidings.training.plans import Fold

RECENT_YEARS = 15


def with_outcomes(hindcast: Hindcast, observed: Observed) -> xr.Dataset:
    """Add what happened, and the reference forecasts, all as departures from the normal."""
    forecasts = hindcast.forecasts
    months = hindcast.window.months
    observed = observed.only(forecasts["site"].values)
    lead = xr.DataArray(forecasts["lead"].values, dims="lead")
    centres = timeline(forecasts["time"].values) + lead
    blocks = [(fold, np.isin(forecasts["time"].values, own)) for fold, own in hindcast.blocks]
    references = xr.concat(
        [_of_fit(observed, months, fold, centres.isel(time=own), lead) for fold, own in blocks if own.any()],
        "time",
    )
    total = count = xr.zeros_like(references["trend"])
    for years in range(1, RECENT_YEARS + 1):
        earlier = observed.periods(months, centres - 12 * years)
        total = total + earlier.fillna(0)
        count = count + earlier.notnull()
    absolute = {
        "observed": observed.periods(months, centres),
        "trend": references["trend"],
        "persistence": references["persistence"],
        "recent": (total / count.clip(1)).where(count > 0, references["trend"]),
    }
    normal = forecasts["mean"] - forecasts["departure"]
    scored = forecasts.assign(
        {name: values - normal for name, values in absolute.items()}
        | {"trend_sd": references["trend_sd"], "refit": references["refit"], "window": months}
    )
    places = {
        "site_lat": observed.domain.lat,
        "site_lon": observed.domain.lon,
        "weight": observed.domain.area_weights,
    }
    return scored.assign_coords({name: ("site", values) for name, values in places.items()}).transpose(
        "time", "site", "lead"
    )


def _of_fit(
    observed: Observed, months: int, fold: Fold, centres: xr.DataArray, lead: xr.DataArray
) -> xr.Dataset:
    """The trend is the plain hinged one for every recipe, so that their gains compare.

    Persistence is trend + b e, where e is the error of the last period that had ended by the SST month, and b
    the regression of errors on those that far before them in the training years.
    """
    past = fold.seen(observed)
    half = offsets(months)[-1]
    time = timeline(past.months)
    values = past.periods(months, time)
    area = xr.DataArray(observed.domain.area_weights, dims="site")
    line = (
        baseline.hinge_trend(values, area) if observed.predictand.has_trend else baseline.climatology(values)
    )
    errors = (values - line.at(time)).fillna(0)
    lagged = xr.concat([(errors * errors.shift(time=one + half)).sum("time") for one in lead.values], "lead")
    last_ended = centres["time"] - half
    latest = (observed.periods(months, last_ended) - line.at(last_ended)).fillna(0)
    trend = line.at(centres)
    return xr.Dataset(
        {
            "refit": xr.full_like(centres["time"], fold.until + 1),
            "trend": trend,
            "trend_sd": in_months(monthly_sds(values - line.at(time)), centres),
            "persistence": trend + latest * lagged / (errors**2).sum("time").clip(1e-9),
        }
    )


def as_cases(hindcasts: Sequence[Hindcast], observed: Observed) -> seasonal.Cases:
    """The forecasts that have an outcome and are not for a dry season, flattened for scoring."""
    names = {"time": "sst_month", "site": "position"}

    def flattened(scored: xr.Dataset) -> seasonal.Cases:
        kept = np.isfinite((scored["observed"] + scored["p_warm"]).values)
        return {
            names.get(str(name), str(name)): values.set_dims(scored["mean"].sizes).values[kept]
            for name, values in scored.variables.items()
        }

    return seasonal.joined([flattened(with_outcomes(hindcast, observed)) for hindcast in hindcasts])
