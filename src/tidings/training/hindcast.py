"""The past, forecast as if live: each refit sees nothing from its own January on."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.errors import InputError
from tidings.forecast.anomalies import as_maps
from tidings.forecast.predict import predict
from tidings.ingest.records import Observed, SstRecord
from tidings.progress import progress
from tidings.skill import track_record
from tidings.training.fit import Plan, fit_model

log = logging.getLogger(__name__)
REFIT_YEARS = 5
_KEPT = ["mean", "sd", "opportunity", "p_warm", "departure", "trend", "trend_sd", "normal_sd"]


def hindcast(
    sst: SstRecord,
    observed: Observed,
    first: Month,
    last: Month,
    plan: Plan,
    *,
    refit_years: int = REFIT_YEARS,
    mapper: Callable[..., Iterable[Any]] = map,
) -> xr.Dataset:
    """Transformed forecasts over (time, site, lead), for horizons of one window. `site` holds positions in
    `observed`.

    They are NaN for a site whose record was still too short at a refit. Each sees the observations up to its
    own SST month.
    """
    months = sst.months[(sst.months >= first) & (sst.months <= last)]
    if first > last or first < sst.months[0] or last > sst.months[-1] or not months.size:
        raise InputError(
            f"The hindcast from {first} to {last} must run forwards, within the SST record: "
            f"{Month(sst.months[0])} to {Month(sst.months[-1])}."
        )
    refits = 12 * (first.year + (months // 12 - first.year) // refit_years * refit_years)
    blocks = [(Month(refit), months[refits == refit]) for refit in np.unique(refits)]
    longest_first = mapper(partial(_block, sst, observed, plan), blocks[::-1])
    parts = list(progress(longest_first, "Refitting", len(blocks)))[::-1]
    if (late := np.setdiff1d(np.arange(len(observed.sites)), parts[0]["site"])).size:
        log.warning(
            "%d series are too short or constant at the first refit, such as %s.",
            late.size,
            observed.sites[late[0]],
        )
    return xr.concat(parts, "time", join="outer", fill_value={"opportunity": False})


def _block(sst: SstRecord, observed: Observed, plan: Plan, block: tuple[Month, np.ndarray]) -> xr.Dataset:
    refit, months = block
    model, _ = fit_model(sst, observed, refit.plus(-1), plan, only_for=months)
    maps = as_maps(sst.values[np.isin(sst.months, months)], months)
    forecasts = predict(model, maps, [()] * months.size, observed.on(model.domain))
    quoted = track_record.quoted_hit_rates(model, forecasts["time"], forecasts["delay"])
    positions = [observed.domain.position_of(site) for site in model.sites]
    kept = (
        forecasts[_KEPT]
        .assign(quoted_hit_rate=quoted)
        .swap_dims(horizon="lead")
        .drop_vars(["window", "withheld"])
    )
    return kept.assign_coords(site=positions, refit=("time", np.full(months.size, refit)))
