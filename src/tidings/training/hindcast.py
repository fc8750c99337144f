"""The past, forecast by fits that did not see it: as if live, or by cross-validation."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.periods import Horizon, Window
from tidings.errors import InputError
from tidings.forecast.anomalies import as_maps
from tidings.forecast.model import Model
from tidings.forecast.predict import predict
from tidings.ingest.records import Observed, SstRecord
from tidings.progress import progress
from tidings.skill import track_record
from tidings.training.fit import fit_model
from tidings.training.plans import Fold, Plan

log = logging.getLogger(__name__)
REFIT_YEARS = 5
LEFT_OUT_MONTHS = 36
_KEPT = ["mean", "sd", "opportunity", "p_warm", "departure", "trend", "trend_sd", "normal_sd", "temperature"]
_COMPARED = ["unguided_departure", "unguided_sd", "alone_departure", "alone_sd"]
type Mapper = Callable[..., Iterable[Any]]


class Block(NamedTuple):
    """The SST months that one fit forecasts from."""

    fold: Fold
    months: np.ndarray


class Hindcast(NamedTuple):
    """One window's transformed `forecasts`, over (time, site, lead). `site` holds positions in the record.

    They are NaN for a site whose record was too short for a fit, and at a lead that misses a named season.
    Each sees the observations up to its own SST month.
    """

    window: Window
    forecasts: xr.Dataset
    blocks: Sequence[Block]

    @property
    def is_cross_validated(self) -> bool:
        return bool(self.blocks[0].fold.left_out)


def as_if_live(
    sst: SstRecord,
    observed: Observed,
    first: Month,
    last: Month,
    plan: Plan,
    *,
    refit_years: int = REFIT_YEARS,
    mapper: Mapper = map,
) -> list[Hindcast]:
    """For each of the plan's windows. A refit sees nothing from its own January on."""
    return _hindcasts(sst, observed, plan, live_blocks(sst, first, last, plan, refit_years), mapper)


def live_blocks(sst: SstRecord, first: Month, last: Month, plan: Plan, refit_years: int) -> list[Block]:
    months = _sst_months(sst, first, last, plan)
    refits = 12 * (first.year + (months // 12 - first.year) // refit_years * refit_years)
    return [Block(Fold(Month(refit - 1)), months[refits == refit]) for refit in np.unique(refits)]


def cross_validated(
    sst: SstRecord, observed: Observed, first: Month, last: Month, plan: Plan, *, mapper: Mapper = map
) -> list[Hindcast]:
    """Each year is forecast by a fit to all the record but that year and the two beside it.

    For a running window those are the calendar years around the SST month. For a named season they are the
    36 months around the season, so that its leads share a fit.
    """
    hindcasts = []
    for window, leads in plan.leads.items():
        own = replace(plan, leads={window: leads})
        months = _sst_months(sst, first, last, own)
        middles = months + (window.centres[0] - months) % 12 if window.is_named else months // 12 * 12 + 6
        blocks = [
            Block(
                Fold(
                    Month(sst.months[-1]), range(middle - LEFT_OUT_MONTHS // 2, middle + LEFT_OUT_MONTHS // 2)
                ),
                months[middles == middle],
            )
            for middle in np.unique(middles)
        ]
        hindcasts += _hindcasts(sst, observed, own, blocks, mapper)
    return hindcasts


def _sst_months(sst: SstRecord, first: Month, last: Month, plan: Plan) -> np.ndarray:
    months = sst.months[(sst.months >= first) & (sst.months <= last)]
    if first > last or first < sst.months[0] or last > sst.months[-1] or not months.size:
        raise InputError(
            f"The hindcast from {first} to {last} must run forwards, within the SST record: "
            f"{Month(sst.months[0])} to {Month(sst.months[-1])}."
        )
    is_used = np.zeros(months.size, bool)
    for window, leads in plan.leads.items():
        if not (is_in_reach := _is_in(window, months, leads).any(1)).any():
            raise InputError(
                f"No SST month from {first} to {last} forecasts {window.name} at lead "
                f"{', '.join(map(str, leads))}. --from and --to are SST months, and not the season's."
            )
        is_used |= is_in_reach
    return months[is_used]


def _is_in(window: Window, months: np.ndarray, leads: Sequence[int]) -> np.ndarray:
    """Whether each (SST month, lead) gives one of the window's periods."""
    return np.isin(np.add.outer(months, leads) % 12, window.centres)


def _hindcasts(
    sst: SstRecord, observed: Observed, plan: Plan, blocks: Sequence[Block], mapper: Mapper
) -> list[Hindcast]:
    longest_first = mapper(partial(_forecast_block, sst, observed, plan), blocks[::-1])
    parts = list(progress(longest_first, "Refitting", len(blocks)))[::-1]
    if (late := np.setdiff1d(np.arange(len(observed.sites)), parts[0]["site"])).size:
        log.warning(
            "%d series are too short or constant at the first refit, such as %s.",
            late.size,
            observed.sites[late[0]],
        )
    whole = xr.concat(parts, "time", join="outer", fill_value={"opportunity": False})
    parts.clear()

    if plan.guidance:
        is_guided = (whole["guidance_set"] > 0).any(("site", "horizon")).values
        log.info("Guidance is blended in for %d of the %d SST months.", is_guided.sum(), is_guided.size)

    def of_window(window: Window, leads: Sequence[int]) -> xr.Dataset:
        positions = [plan.horizons.index(Horizon(window.months, lead)) for lead in leads]
        own = whole.isel(horizon=positions).rename(horizon="lead").assign_coords(lead=list(leads))
        if not window.is_named:
            return own
        is_in = xr.DataArray(_is_in(window, own["time"].values, leads), dims=("time", "lead"))
        own = own.where(is_in).assign(opportunity=own["opportunity"] & is_in)
        return own.isel(time=is_in.values.any(1))

    return [Hindcast(window, of_window(window, leads), blocks) for window, leads in plan.leads.items()]


def fit_and_forecast(
    sst: SstRecord, observed: Observed, plan: Plan, block: Block
) -> tuple[Model, xr.Dataset]:
    fold, months = block
    model, _, guidance_alone = fit_model(sst, observed, fold, plan, only_for=months)
    maps = as_maps(sst.values[np.isin(sst.months, months)], months)
    inputs = maps, [()] * months.size, observed.on(model.domain)
    guided = model.statistics.guided
    guidance = guided.checked(plan.guidance, months) if guided else None
    forecasts = predict(model, *inputs, guidance)
    if plan.compares_predictors:
        rivals = {
            "unguided": predict(model, *inputs),
            "alone": predict(guidance_alone or model, *inputs, guidance),
        }
        forecasts = forecasts.assign(
            {f"{name}_{part}": own[part] for name, own in rivals.items() for part in ("departure", "sd")}
        )
    return model, forecasts


def _forecast_block(sst: SstRecord, observed: Observed, plan: Plan, block: Block) -> xr.Dataset:
    model, forecasts = fit_and_forecast(sst, observed, plan, block)
    quoted = track_record.quoted_hit_rates(model, forecasts)
    positions = [observed.domain.position_of(site) for site in model.sites]
    kept = [
        *_KEPT,
        *(["guidance_set"] if plan.guidance else []),
        *(_COMPARED if plan.compares_predictors else []),
    ]
    # The normal is taken before the rounding, which would leave a trace of the forecast in it.
    own = forecasts[kept].assign(quoted_hit_rate=quoted, normal=forecasts["mean"] - forecasts["departure"])
    return own.drop_vars("withheld").assign_coords(site=positions).map(_in_single_precision)


def _in_single_precision(values: xr.DataArray) -> xr.DataArray:
    """As forecast files have their numbers. A fine grid's hindcast has a hundred million of them."""
    return values.astype(np.float32) if values.dtype == np.float64 else values
