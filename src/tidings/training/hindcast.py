"""The past, forecast as if live: each refit sees nothing from its own January on."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tidings.errors import InputError
from tidings.forecast.card import Recipe
from tidings.forecast.predict import predict
from tidings.geography import grid
from tidings.ingest.records import Observed, SstRecord
from tidings.months import Month
from tidings.progress import progress
from tidings.skill import seasonal
from tidings.training import baseline
from tidings.training.fit import fit_model

log = logging.getLogger(__name__)
REFIT_YEARS = 5
RECENT_YEARS = 15
_KEPT = ["mean", "sd", "opportunity", "p_warm", "departure", "normal_sd"]


def hindcast(
    sst: SstRecord,
    observed: Observed,
    first: Month,
    last: Month,
    *,
    recipe: Recipe,
    leads: Sequence[int],
    refit_years: int = REFIT_YEARS,
    mapper: Callable[..., Iterable[Any]] = map,
) -> xr.Dataset:
    """Forecasts over (sst_month, site, lead); NaN for a site whose record was still too short at a refit."""
    months = sst.months[(sst.months >= first) & (sst.months <= last)]
    if first > last or first < sst.months[0] or last > sst.months[-1] or not months.size:
        raise InputError(
            f"The hindcast from {first} to {last} must run forwards, within the SST record: "
            f"{Month(sst.months[0])} to {Month(sst.months[-1])}."
        )
    refits = 12 * (first.year + (months // 12 - first.year) // refit_years * refit_years)
    blocks = [(Month(refit), months[refits == refit]) for refit in np.unique(refits)]
    results = mapper(partial(_block, sst, observed, recipe, leads), blocks)
    parts = list(progress(results, "Refitting", len(blocks)))
    sites = [site for site in observed.sites if any(site in part.indexes["site"] for part in parts)]
    if missing := [site for site in observed.sites if site not in parts[0].indexes["site"]]:
        log.warning(
            "%d series are too short or constant at the first refit, such as %s.", len(missing), missing[0]
        )
    return xr.concat(
        [part.reindex(site=sites, fill_value={"opportunity": False}) for part in parts], "sst_month"
    )


def _block(
    sst: SstRecord, observed: Observed, recipe: Recipe, leads: Sequence[int], block: tuple[Month, np.ndarray]
) -> xr.Dataset:
    refit, months = block
    model = fit_model(sst, observed, refit.plus(-1), recipe=recipe, leads=leads).model
    forecasts = predict(model, sst.values[np.isin(sst.months, months)], months, [()] * months.size)
    return forecasts[_KEPT].assign_coords(refit=("sst_month", np.full(months.size, refit)))


def with_outcomes(forecasts: xr.Dataset, observed: Observed) -> xr.Dataset:
    """Add what happened, and the reference forecasts, all as departures from the normal.

    The trend is the hinged one for either recipe, so that their gains compare. Persistence adds to the
    trend its own last error, damped by the lagged regression of the training years. It and the recent mean
    see land temperatures through the SST month, which the network does not.
    """
    positions = np.flatnonzero(np.isin(observed.sites, forecasts["site"].values))
    observed = observed.only(positions)
    months, leads = forecasts["sst_month"].values, forecasts["lead"].values
    weights = grid.area_weights(observed.lat)
    centres = months[:, None] + leads
    trend, trend_sd, persistence = (np.empty((*centres.shape, len(weights))) for _ in range(3))
    for refit in np.unique(forecasts["refit"]):
        past, now = observed.until(refit - 1), forecasts["refit"].values == refit
        seasons = past.seasons(past.months)
        line = baseline.hinge_trend(past.months, seasons, weights)
        errors = np.nan_to_num(seasons - line.at(past.months))
        damping = np.array([(errors[lead + 1 :] * errors[: -lead - 1]).sum(0) for lead in leads])
        latest = np.nan_to_num(observed.seasons(months[now] - 1) - line.at(months[now] - 1))
        trend[now] = line.at(centres[now])
        trend_sd[now] = baseline.monthly_sds(past.months, seasons - line.at(past.months))[centres[now] % 12]
        persistence[now] = trend[now] + latest[:, None] * damping / (errors**2).sum(0).clip(1e-9)
    total, count = np.zeros_like(trend), np.zeros_like(trend)
    for years in range(1, RECENT_YEARS + 1):
        earlier = observed.seasons(centres - 12 * years)
        total, count = total + np.nan_to_num(earlier), count + np.isfinite(earlier)
    normal = forecasts["mean"] - forecasts["departure"]
    dims = ("sst_month", "lead", "site")
    absolute = {
        "observed": observed.seasons(centres),
        "trend": trend,
        "persistence": persistence,
        "recent": np.where(count > 0, total / count.clip(1), trend),
    }
    departures = {name: xr.DataArray(values, dims=dims) - normal for name, values in absolute.items()}
    scored = forecasts.assign(departures | {"trend_sd": (dims, trend_sd)})
    return scored.assign_coords(
        site_lat=("site", observed.lat), site_lon=("site", observed.lon), position=("site", positions)
    ).transpose("sst_month", "site", "lead")


def as_cases(scored: xr.Dataset) -> seasonal.Cases:
    """The forecasts that have an outcome, flattened for scoring."""
    kept = np.isfinite((scored["observed"] + scored["mean"]).values)
    scored = scored.assign(weight=("site", grid.area_weights(scored["site_lat"].values)))
    names = [*map(str, scored.data_vars), "sst_month", "lead", "refit", "site_lat", "site_lon", "position"]
    return {name: scored[name].variable.set_dims(scored["mean"].sizes).values[kept] for name in names}
