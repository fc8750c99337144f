"""From two records to a calibrated model in memory. Nothing after the last training month is read."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.windows import SEASON, WINDOWS, Horizon
from tidings.errors import InputError
from tidings.forecast import anomalies, recent
from tidings.forecast.card import Card, Data
from tidings.forecast.distribution import SMALLEST_SD
from tidings.forecast.model import Model
from tidings.forecast.recent import Delay, Recent
from tidings.forecast.seasonality import in_months, monthly_means, monthly_sds, monthly_sums, timeline
from tidings.geography.domains import Grid
from tidings.ingest.observed.checks import SILENT_MONTHS
from tidings.ingest.records import Observed, SstRecord
from tidings.ingest.sst.products import STAND_INS
from tidings.recipes import Recipe
from tidings.training import baseline
from tidings.training.blending import blend
from tidings.training.calibration import FlagRule, calibrate
from tidings.training.cases import Cases, Fit, FittedNetwork
from tidings.training.pooling import Pooling

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """What to fit. `normal` gives the normal's years, where they are not to be the latest three decades."""

    recipe: Recipe
    horizons: Sequence[Horizon]
    normal: range | None = None
    seed: int = 0
    name: str = "hindcast"


class Prepared(NamedTuple):
    """The statistics that need no network, and the cases for one."""

    statistics: xr.Dataset
    cases: Cases
    pooling: Pooling


def usable_series(observed: Observed, months: np.ndarray) -> tuple[Observed, dict[str, str]]:
    """The series that can be learned from in these months, and why each of the others cannot."""
    seasons = observed.periods(SEASON, timeline(months))
    years = monthly_sums(seasons.notnull()).min("month").values.astype(int)
    is_total, varies = observed.predictand.is_total, monthly_sds(seasons) > SMALLEST_SD
    varies = varies.any("month") if is_total else varies.all("month")  # a season may never have rain
    is_silent = (
        np.isnan(observed.at(months[-SILENT_MONTHS:])).all(0) & is_total & isinstance(observed.domain, Grid)
    )
    span = f"{Month(max(months[0], observed.first_month)).year}–{Month(months[-1]).year}"
    reasons = {}
    for site, count, varied, silent in zip(observed.sites, years, varies.values, is_silent, strict=True):
        if count < baseline.FEWEST_YEARS:
            needed = f"{baseline.FEWEST_YEARS} are needed"
            reasons[site] = (
                f"too short: some seasons are complete in only {count} of the years {span}, and {needed}"
            )
        elif silent:
            reasons[site] = "silent: its gauges have stopped reporting"
        elif not varied:
            reasons[site] = "constant: it does not vary from year to year"
    domain = observed.domain
    needed_sites = [
        site for site in domain.names if not (isinstance(domain, Grid) and site in domain.country_codes)
    ]
    if reasons.keys() >= set(needed_sites):
        site, reason = next(iter(reasons.items()))
        raise InputError(f"There is nothing to train on. The record of {site} is {reason}.")
    return observed.only(np.flatnonzero([site not in reasons for site in observed.sites])), reasons


def without_outliers(sst: SstRecord) -> SstRecord:
    """Leave out the months that a model of the others would hold, so that none of them widens its range."""
    maps = anomalies.as_maps(sst.values, sst.months)
    extents = anomalies.extent(maps - baseline.hinge_trend(maps).at(maps["time"]))
    outside = anomalies.is_outside(extents, extents.quantile(0.98, "time"))
    for month in sst.months[outside]:
        log.warning("Left out the SST of %s: it is far outside the range of the other months.", Month(month))
    return replace(sst, months=sst.months[~outside], values=sst.values[~outside]) if outside.any() else sst


def _ocean_statistics(
    sst: SstRecord, recipe: Recipe, years: range, *, is_relative: bool
) -> tuple[xr.Dataset, xr.DataArray]:
    values = anomalies.as_maps(sst.values, sst.months)
    trend = recipe.module("trainer").trend(values)
    maps = (values - trend.at(values["time"])).astype(np.float32)
    patterns, detectors = baseline.warming_fingerprints(maps, trend.slope)
    statistics = xr.Dataset(
        {
            "sst_level": trend.level,
            "sst_slope": trend.slope,
            "sst_normal": baseline.normal_mean(values, trend, years),
            "sst_extent": anomalies.extent(maps).max("time"),
            "warming_pattern": patterns,
            "warming_detector": detectors,
        },
        attrs={"trend_start": trend.start},
    )
    if is_relative:
        statistics["sst_mean"] = monthly_means(values)
        maps = anomalies.predictor(statistics, values).astype(np.float32)
    return statistics, xr.concat(
        [maps, anomalies.without_warming(statistics, maps).astype(np.float32)], "view"
    )


def _normals(plan: Plan, sst: SstRecord, observed: Observed) -> tuple[range, range]:
    """The years of the ocean's normal, and of the predictand's.

    Without a trend the latter are all the years, so that a forecast with no signal favours no tercile.
    """
    last = Month(sst.months[-1])
    ocean = plan.normal or baseline.normal_years(last)
    whole = range(Month(max(sst.months[0], observed.first_month)).year, last.plus(1).year)
    return ocean, ocean if plan.normal or observed.predictand.has_trend else whole


def prepare(sst: SstRecord, observed: Observed, plan: Plan) -> Prepared:
    trainer, predictand = plan.recipe.module("trainer"), observed.predictand
    ocean_years, years = _normals(plan, sst, observed)
    statistics, maps = _ocean_statistics(sst, plan.recipe, ocean_years, is_relative=not predictand.has_trend)
    time, area = (
        timeline(np.arange(sst.months[0], sst.months[-1] + 1)),
        xr.DataArray(observed.domain.area_weights, dims="site"),
    )
    by_window, departures, pooling = [], {}, None
    for window in WINDOWS.values():  # seasons first: they show best how the sites vary together
        values = observed.periods(window, time)
        plain = trainer.trend(values, area) if predictand.has_trend else baseline.climatology(values)
        if pooling is None:
            residuals = values - plain.at(time)
            pooling = Pooling(residuals / in_months(monthly_sds(residuals).clip(SMALLEST_SD), time))
        if predictand.has_trend:
            trend, scale = trainer.refine(plain, values, pooling)
        else:
            trend, scale = plain, baseline.smooth_sds(values)
        scale = scale.clip(SMALLEST_SD)
        departures[window] = ((values - trend.at(time)) / in_months(scale, time)).astype(np.float32)
        offset = observed.predictand.combine(
            [np.roll(observed.offset, -shift, 0) for shift in window.offsets]
        )
        tables = {
            "baseline_level": trend.level,
            "baseline_slope": trend.slope,
            "scale": scale,
            "normal": baseline.normal_mean(values, trend, years),
            "normal_sd": baseline.normal_sd(values, scale, years),
            "offset": (("month", "site"), offset),
        }
        by_window.append(xr.Dataset(tables).transpose("month", "site").expand_dims(window=[window.months]))
    assert pooling
    statistics.update(xr.concat(by_window, "window"))
    statistics["horizon_window"] = "horizon", [horizon.window.months for horizon in plan.horizons]
    statistics["horizon_lead"] = "horizon", [horizon.lead for horizon in plan.horizons]
    statistics["site_area"] = area
    return Prepared(statistics, Cases(maps, departures, plan.horizons, predictand), pooling)


def _calibrated(
    prepared: Prepared, fit: Fit, latest: Recent | None, delay: Delay, recipe: Recipe
) -> xr.Dataset:
    """The blend and the calibration of each horizon, for forecasts whose observations have this delay."""
    statistics, cases, pooling = prepared
    count = 1 + (latest.features.sizes["feature"] if latest else 0)
    shape = (2, statistics.sizes["site"], count, cases.months.size)
    predictors = xr.DataArray(np.empty(shape, np.float32), dims=("view", "site", "predictor", "time"))
    if latest:
        predictors.values[:, :, 1:] = latest.features.transpose("view", "site", "feature", "time").values
    by_horizon, rule = [], FlagRule(recipe.lowest_threshold, recipe.flag_hit_rate_for(cases.predictand))
    for position, horizon in enumerate(cases.horizons):
        predictors.values[:, :, 0] = fit.held_out(position).swapaxes(1, 2)
        target = cases.target(horizon).where(latest.delay == delay) if latest else cases.target(horizon)
        weights, signal = blend(
            predictors, target, pooling, statistics["site_area"], cases.predictand.tuning.slope_prior
        )
        normal = statistics["normal"].sel(window=horizon.window.months, drop=True).roll(month=-horizon.lead)
        is_dry = cases.predictand.is_dry(normal, horizon.window.months)
        calibration = calibrate(signal, target, pooling, statistics["site_area"], is_dry, rule)
        calibration["calibration_slope"] = weights.isel(predictor=0) * ~fit.dead[:, position]
        by_horizon.append(calibration.assign(memory=weights.isel(predictor=slice(1, None))))
    return xr.concat(by_horizon, "horizon").transpose(..., "horizon")


def _calibrations(
    prepared: Prepared, fit: Fit, observed: Observed, recipe: Recipe, only_for: np.ndarray | None
) -> dict[Delay, xr.Dataset]:
    """A calibration for each delay of the observations.

    A delay that none of the months `only_for` meets is left at zero.
    """
    if not recipe.uses_recent:
        return {Delay.ABSENT: _calibrated(prepared, fit, None, Delay.ABSENT, recipe)}
    statistics, months, needed = prepared.statistics, prepared.cases.months, list(Delay)
    if only_for is not None:
        later = recent.standardised(statistics, observed, recent.months_seen(only_for[0], only_for[-1]))
        needed = [Delay.UP_TO_DATE, *np.unique(recent.delays(later, only_for))]
    z = recent.standardised(statistics, observed.until(months[-1]), recent.months_seen(months[0], months[-1]))
    by_delay: dict[Delay, xr.Dataset] = {}
    for delay in Delay:
        if delay not in needed:
            by_delay[delay] = xr.zeros_like(by_delay[Delay.UP_TO_DATE])
            continue
        latest = (
            None
            if delay == Delay.ABSENT
            else recent.predictors(statistics, z, months, late=delay > Delay.UP_TO_DATE)
        )
        by_delay[delay] = _calibrated(prepared, fit, latest, delay, recipe)
    return by_delay


def fit_model(
    sst: SstRecord, whole: Observed, until: Month, plan: Plan, *, only_for: np.ndarray | None = None
) -> tuple[Model, np.ndarray]:
    """Fit to the months through `until` that both records have. Also returns `Fit.dead`.

    A hindcast names the SST months that the model is `only_for`, which spares calibrations that they do not
    use.
    """
    recipe, observed = plan.recipe, whole.until(until)
    last = Month(min(observed.last_month if observed.months.size else until, sst.months[-1]))
    sst = sst.until(last)
    if sst.months.size < 12 * baseline.FEWEST_YEARS or not observed.months.size:
        raise InputError(
            f"The records are too short: through {last} they do not share the {baseline.FEWEST_YEARS} years "
            "that training needs."
        )
    sst = without_outliers(sst)
    observed, left_out = usable_series(observed.until(last), sst.months)
    first = Month(max(sst.months[0], observed.first_month))
    if plan.normal:
        _check_normal(plan.normal, first, last)
    ocean_years, years = _normals(plan, sst, observed)
    prepared = prepare(sst, observed, plan)
    statistics, fit = prepared.statistics, recipe.module("trainer").fit(prepared.cases, plan.seed)

    if recipe.uses_recent:
        statistics.update(prepared.pooling.nearest())
    by_delay, weights = _calibrations(prepared, fit, whole.on(observed.domain), recipe, only_for), fit.weights
    if recipe.uses_recent:
        weights = weights | {
            "memory": np.hstack(
                [by_delay[one]["memory"].values for one in (Delay.UP_TO_DATE, Delay.ONE_MONTH)]
            )
        }
    statistics.update(
        xr.concat(
            [one.drop_vars("memory").expand_dims(delay=[int(delay)]) for delay, one in by_delay.items()],
            "delay",
        )
    )
    card = Card(
        name=plan.name,
        predictand=observed.predictand.name,
        recipe=recipe.name,
        architecture=fit.architecture,
        seed=plan.seed,
        sst=Data(title=sst.title, products=sst.products, terms=sst.terms),
        observed=Data(title=observed.title, products=(observed.product,), terms=observed.terms),
        gridded=isinstance(observed.domain, Grid),
        starter=not STAND_INS.isdisjoint(sst.products) or observed.is_stand_in,
        trained_from=str(first),
        trained_until=str(last),
        normal=f"{years[0]}–{years[-1]}",
        normal_is_chosen=plan.normal is not None,
        sst_normal=None if ocean_years == years else f"{ocean_years[0]}–{ocean_years[-1]}",
        left_out=left_out,
    )
    return Model(card, statistics, observed.domain, FittedNetwork(recipe, weights)), fit.dead


def _check_normal(chosen: range, first: Month, last: Month) -> None:
    covered = len(range(max(chosen.start, first.year), min(chosen.stop, last.plus(1).year)))
    if chosen.stop > last.plus(1).year or covered < baseline.FEWEST_YEARS:
        raise InputError(
            f"The normal {chosen[0]}–{chosen[-1]} must end within the training record, {first} to {last}, "
            f"and share {baseline.FEWEST_YEARS} years with it."
        )
