"""A hindcast beside what happened, and beside the simple forecasts that it has to beat."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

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
_NAMES = {"time": "sst_month", "site": "position"}
_NARROWER = {"f": np.float32, "i": np.int32}


def _with_outcomes(
    forecasts: xr.Dataset, observed: Observed, months: int, fold: Fold, *, with_rivals: bool
) -> xr.Dataset:
    """One fit's forecasts, with what happened and the reference forecasts, as departures from the normal."""
    lead = xr.DataArray(forecasts["lead"].values, dims="lead")
    centres = timeline(forecasts["time"].values) + lead
    references = _of_fit(observed, months, fold, centres, lead)
    absolute = {"observed": observed.periods(months, centres), "trend": references["trend"]}
    if with_rivals:
        recent = _mean_of_recent_years(observed, months, centres).fillna(references["trend"])
        absolute |= {"persistence": references["persistence"], "recent": recent}
    scored = forecasts.assign(
        {name: values - forecasts["normal"] for name, values in absolute.items()}
        | {"trend_sd": references["trend_sd"], "refit": int(fold.until + 1), "window": months}
    )
    places = {
        "site_lat": observed.domain.lat,
        "site_lon": observed.domain.lon,
        "weight": observed.domain.area_weights,
    }
    return scored.assign_coords({name: ("site", values) for name, values in places.items()}).transpose(
        "time", "site", "lead"
    )


def _mean_of_recent_years(observed: Observed, months: int, centres: xr.DataArray) -> xr.DataArray:
    total: Any = 0
    count: Any = 0
    for years in range(1, RECENT_YEARS + 1):
        earlier = observed.periods(months, centres - 12 * years)
        total = total + earlier.fillna(0)
        count = count + earlier.notnull()
    return xr.DataArray(total / count.where(count > 0))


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
            "trend": trend,
            "trend_sd": in_months(monthly_sds(values - line.at(time)), centres),
            "persistence": trend + latest * lagged / (errors**2).sum("time").clip(1e-9),
        }
    )


def as_cases(
    hindcasts: Sequence[Hindcast], observed: Observed, only: Collection[str] | None = None
) -> seasonal.Cases:
    """The forecasts that have an outcome and are not for a dry season, flattened for scoring.

    A large hindcast can be given `only` some of its fields.
    """
    parts = [part for hindcast in hindcasts for part in _flattened(hindcast, observed, only)]
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _flattened(
    hindcast: Hindcast, observed: Observed, only: Collection[str] | None
) -> Iterator[dict[str, np.ndarray]]:
    """Fit by fit."""
    observed = observed.only(hindcast.forecasts["site"].values)
    with_rivals = only is None or not {"recent", "persistence"}.isdisjoint(only)
    for fold, sst_months in hindcast.blocks:
        forecasts = hindcast.forecasts.isel(time=np.isin(hindcast.forecasts["time"].values, sst_months))
        if not forecasts.sizes["time"]:
            continue
        scored = _with_outcomes(forecasts, observed, hindcast.window.months, fold, with_rivals=with_rivals)
        kept = np.isfinite((scored["observed"] + scored["p_warm"]).values)
        fields = {_NAMES.get(str(name), str(name)): values for name, values in scored.variables.items()}
        yield {
            name: values.astype(_NARROWER.get(values.dtype.kind, values.dtype))
            .set_dims(scored["mean"].sizes)
            .values[kept]
            for name, values in fields.items()
            if only is None or name in only
        }
