"""From two records to the statistics that need no network, and the cases that one is trained on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.periods import MONTH, offsets
from tidings.errors import InputError
from tidings.forecast import anomalies
from tidings.forecast.distribution import SMALLEST_SD
from tidings.forecast.seasonality import Trend, in_months, monthly_means, monthly_sds, timeline
from tidings.forecast.statistics import Climate, Ocean
from tidings.ingest.records import Observed, SstRecord
from tidings.recipes import Recipe
from tidings.training import baseline, guidance_sources
from tidings.training.cases import Cases
from tidings.training.plans import Plan
from tidings.training.pooling import Pooling

log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    """The statistics that need no network, and the cases for one. `area` weighs the sites."""

    ocean: Ocean
    climates: dict[int, Climate]
    cases: Cases
    pooling: Pooling
    area: xr.DataArray
    guidance: guidance_sources.Fitted | None = None


class Normals(NamedTuple):
    """The years of the ocean's normal, and of the predictand's."""

    ocean: range
    predictand: range

    @classmethod
    def of(cls, plan: Plan, observed: Observed, first: Month, last: Month) -> Normals:
        """Without a trend the normal has all the years, so that no signal means no favoured tercile."""
        if plan.normal:
            _check_normal(plan.normal, first, last)
            return cls(plan.normal, plan.normal)
        decades = baseline.normal_years(last)
        return cls(
            decades, decades if observed.predictand.has_trend else range(first.year, last.plus(1).year)
        )


def without_outliers(sst: SstRecord) -> SstRecord:
    """Leave out the months that a model of the others would hold, so that none of them widens its range."""
    maps = anomalies.as_maps(sst.values, sst.months)
    extents = anomalies.extent(maps - baseline.hinge_trend(maps).at(maps["time"]))
    outside = anomalies.is_outside(extents, extents.quantile(0.98, "time"))
    for month in sst.months[outside]:
        log.warning("Left out the SST of %s: it is far outside the range of the other months.", Month(month))
    return replace(sst, months=sst.months[~outside], values=sst.values[~outside]) if outside.any() else sst


def _ocean(
    sst: SstRecord, recipe: Recipe, years: range, *, is_relative: bool, keeps_warming: bool
) -> tuple[Ocean, xr.DataArray]:
    """Also gives the (view, time, cell) maps that the network sees."""
    values = anomalies.as_maps(sst.values, sst.months)
    trend = recipe.module("trainer").trend(values)
    maps = (values - trend.at(values["time"])).astype(np.float32)
    patterns, detectors = baseline.warming_fingerprints(maps, trend.slope)
    ocean = Ocean(
        trend=trend,
        normal=baseline.normal_mean(values, trend, years),
        extent=anomalies.extent(maps).max("time"),
        warming_pattern=patterns,
        warming_detector=detectors,
        mean=monthly_means(values) if is_relative else None,
        keeps_warming=xr.DataArray(True) if keeps_warming else None,
    )
    if is_relative:
        maps = anomalies.predictor(ocean, values).astype(np.float32)
    return ocean, xr.concat([maps, anomalies.without_warming(ocean, maps).astype(np.float32)], "view")


def _follows_warming(sst: SstRecord, observed: Observed, plan: Plan) -> bool:
    """For a record of seasons, which has no land part to carry slow changes. Its first season decides."""
    window = next(iter(plan.leads))
    lead = window.headline_lead
    rows = np.flatnonzero((sst.months + lead) % 12 == window.centres[0])
    values = observed.periods(window.months, timeline(sst.months[rows] + lead)).values
    is_known = np.isfinite(values).any(1)
    return baseline.follows_warming(sst.values[rows[is_known]].reshape(is_known.sum(), -1), values[is_known])


def prepare(
    sst: SstRecord,
    observed: Observed,
    plan: Plan,
    normals: Normals | None = None,
    centres: Mapping[int, Sequence[int]] | None = None,
) -> Prepared:
    """By default the `normals` and `centres` are the plan's for these records."""
    trainer = plan.recipe.module("trainer")
    predictand = observed.predictand
    first = Month(sst.months[0])
    last = Month(sst.months[-1])
    normals = normals or Normals.of(plan, observed, max(first, observed.first_month), last)
    centres = centres or plan.centres(observed)
    is_relative = not predictand.has_trend
    keeps_warming = (
        is_relative and centres.get(MONTH.months) != MONTH.centres and _follows_warming(sst, observed, plan)
    )
    ocean, maps = _ocean(
        sst, plan.recipe, normals.ocean, is_relative=is_relative, keeps_warming=keeps_warming
    )
    time = timeline(np.arange(max(first, observed.first_month), last + 1))
    area = xr.DataArray(observed.domain.area_weights, dims="site")
    climates = {}
    departures = {}
    pooling = None
    for months, learned in centres.items():
        values = observed.periods(months, time)
        if len(learned) < 12:
            values = values.where((time % 12).isin(learned))
        plain = trainer.trend(values, area) if predictand.has_trend else baseline.climatology(values)
        if pooling is None:
            residuals = values - plain.at(time)
            pooling = Pooling(residuals / in_months(monthly_sds(residuals).clip(SMALLEST_SD), time))
        if predictand.has_trend:
            trend, scale = trainer.refine(plain, values, pooling)
        else:
            trend = plain
            scale = baseline.smooth_sds(values)
        scale = scale.clip(SMALLEST_SD)
        departures[months] = ((values - trend.at(time)) / in_months(scale, time)).astype(np.float32)
        offset = predictand.combine([np.roll(observed.offset, -shift, 0) for shift in offsets(months)])
        climates[months] = Climate(
            baseline=Trend(
                trend.level.transpose(..., "site"), trend.slope.transpose(..., "site"), trend.start
            ),
            scale=scale.transpose("month", "site"),
            normal=baseline.normal_mean(values, trend, normals.predictand).transpose("month", "site"),
            normal_sd=baseline.normal_sd(values, scale, normals.predictand).transpose("month", "site"),
            offset=xr.DataArray(offset, dims=("month", "site")),
        )
    assert pooling
    cases = Cases(maps, departures, plan.horizons, predictand)
    return Prepared(ocean, climates, cases, pooling, area, guidance_sources.fit(plan, cases, observed.domain))


def years_in_words(years: range) -> str:
    return f"{years[0]}–{years[-1]}"


def _check_normal(chosen: range, first: Month, last: Month) -> None:
    covered = len(range(max(chosen.start, first.year), min(chosen.stop, last.plus(1).year)))
    if chosen.stop > last.plus(1).year or covered < baseline.FEWEST_YEARS:
        raise InputError(
            f"The normal {years_in_words(chosen)} must end within the training record, {first} to {last}, "
            f"and share {baseline.FEWEST_YEARS} years with it."
        )
