"""From two records to a calibrated model in memory. Nothing after the last training month is read."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.errors import InputError
from tidings.forecast import anomalies
from tidings.forecast.card import Card, Data, Recipe
from tidings.forecast.model import Model
from tidings.geography import grid
from tidings.ingest.products import OFFSET_HADISST
from tidings.ingest.records import Observed, SstRecord
from tidings.months import HEADLINE_LEAD, LEADS, Month
from tidings.training import baseline, outlook, paper
from tidings.training.calibration import calibrate
from tidings.training.cases import Cases, Fit

log = logging.getLogger(__name__)
RECIPES = {"outlook": (outlook.fit, baseline.hinge_trend), "paper": (paper.fit, baseline.paper_trend)}
DEFAULT_LEADS = {"outlook": LEADS, "paper": (HEADLINE_LEAD,)}


class Trained(NamedTuple):
    model: Model
    fit: Fit


def usable_series(observed: Observed, months: np.ndarray) -> tuple[Observed, dict[str, str]]:
    """The series that can be learned from in these months, and why each of the others cannot."""
    seasons = observed.seasons(months)
    years = baseline.monthly_sums(months, np.isfinite(seasons)).min(0)
    varies = baseline.monthly_sds(months, seasons).min(0) > 1e-4
    reasons = {
        site: f"too short: some seasons are complete in only {count} of the years {Month(months[0]).year}–"
        f"{Month(months[-1]).year}, and {baseline.FEWEST_YEARS} are needed"
        if count < baseline.FEWEST_YEARS
        else "constant: it does not vary from year to year"
        for site, count, varied in zip(observed.sites, years, varies, strict=True)
        if count < baseline.FEWEST_YEARS or not varied
    }
    if len(reasons) == len(observed.sites):
        site, reason = next(iter(reasons.items()))
        raise InputError(f"There is nothing to train on. The record of {site} is {reason}.")
    return observed.only(np.flatnonzero([site not in reasons for site in observed.sites])), reasons


def without_outliers(sst: SstRecord) -> SstRecord:
    """Leave out the months that a model of the others would hold, so that none of them widens its range."""
    flat = sst.values.reshape(len(sst.months), -1)
    extents = anomalies.extent(flat - baseline.hinge_trend(sst.months, flat).at(sst.months))
    outside = anomalies.is_outside(extents, np.quantile(extents, 0.98, 0))
    for month in sst.months[outside]:
        log.warning("Left out the SST of %s: it is far outside the range of the other months.", Month(month))
    return replace(sst, months=sst.months[~outside], values=sst.values[~outside]) if outside.any() else sst


def prepare(
    sst: SstRecord, observed: Observed, recipe: Recipe, leads: Sequence[int]
) -> tuple[xr.Dataset, Cases]:
    """The statistics that need no network, and the cases for one."""
    months, fit_trend = sst.months, RECIPES[recipe][1]
    years = baseline.normal_years(Month(months[-1]))
    flat = sst.values.reshape(len(months), -1)
    ocean = fit_trend(months, flat)
    maps = flat - ocean.at(months)
    patterns, detectors = baseline.warming_fingerprints(maps, ocean.slope)

    seasons = observed.seasons(months)
    land = fit_trend(months, seasons, grid.area_weights(observed.lat))
    scale = baseline.monthly_sds(months, seasons - land.at(months)).clip(1e-4)
    centres = months[:, None] + np.array([0, *leads])
    departures = ((observed.seasons(centres) - land.at(centres)) / scale[centres % 12]).swapaxes(1, 2)

    def on_grid(values: np.ndarray, *dims: str) -> tuple[tuple[str, ...], np.ndarray]:
        return (*dims, "lat", "lon"), values.reshape(*values.shape[:-1], *grid.SHAPE)

    by_season = {
        "baseline_level": land.level,
        "scale": scale,
        "normal": baseline.normal_mean(months, seasons, land, years),
        "normal_sd": baseline.normal_sd(months, seasons, scale, years),
        "offset": sum(np.roll(observed.offset, shift, 0) for shift in (-1, 0, 1)) / 3,
    }
    statistics = xr.Dataset(
        {
            "sst_level": on_grid(ocean.level, "month"),
            "sst_slope": on_grid(ocean.slope),
            "sst_normal": on_grid(baseline.normal_mean(months, flat, ocean, years), "month"),
            "sst_extent": ("measure", anomalies.extent(maps).max(0)),
            "warming_pattern": on_grid(patterns, "warming"),
            "warming_detector": on_grid(detectors, "warming"),
            "baseline_slope": ("site", land.slope),
            "site_lat": ("site", observed.lat),
            "site_lon": ("site", observed.lon),
        }
        | {name: (("month", "site"), values) for name, values in by_season.items()},
        {"month": np.arange(1, 13), "site": list(observed.sites), "lead": list(leads), **grid.COORDINATES},
        {"trend_start": land.start},
    )
    steady = anomalies.without_warming(statistics, maps)
    return statistics, Cases(months, maps, steady, departures[..., 1:], departures[..., 0])


def fit_model(
    sst: SstRecord,
    observed: Observed,
    until: Month,
    *,
    recipe: Recipe,
    leads: Sequence[int],
    seed: int = 0,
    name: str = "hindcast",
) -> Trained:
    """Fit to the months through `until` that both records have."""
    last = min(until, observed.last_month, sst.months[-1])
    sst = without_outliers(sst.until(last))
    if sst.months.size < 12 * baseline.FEWEST_YEARS:
        raise InputError(
            f"The records are too short: there are {sst.months.size} SST months through {Month(last)}, "
            f"and training needs {baseline.FEWEST_YEARS} years."
        )
    observed, left_out = usable_series(observed.until(last), sst.months)
    statistics, cases = prepare(sst, observed, recipe, leads)
    fit = RECIPES[recipe][0](cases, seed)
    statistics.update(calibrate(cases, fit, grid.area_weights(observed.lat)))
    years = baseline.normal_years(Month(sst.months[-1]))
    first_observed = observed.months[np.isfinite(observed.values).any(1)][0]
    card = Card(
        name=name,
        recipe=recipe,
        architecture=fit.architecture,
        seed=seed,
        sst=Data(title=sst.title, products=sst.products, terms=sst.terms),
        observed=Data(title=observed.title, products=(observed.product,), terms=observed.terms),
        gridded=observed.gridded,
        starter=OFFSET_HADISST in sst.products or "clipped" in observed.title,
        trained_from=str(Month(max(sst.months[0], first_observed))),
        trained_until=str(Month(last)),
        normal=f"{years[0]}–{years[-1]}",
        left_out=left_out,
    )
    return Trained(Model(card, statistics, fit.network), fit)
