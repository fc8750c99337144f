"""From two records to a calibrated model in memory. Nothing outside its fold is learned from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.periods import MONTH
from tidings.concepts.predictors import Delay
from tidings.errors import InputError
from tidings.forecast import recent
from tidings.forecast.card import Card, Data
from tidings.forecast.guidance import SCALES_DEGREES
from tidings.forecast.model import Model
from tidings.forecast.recent import Recent
from tidings.forecast.statistics import Calibration, Climate, Neighbours, Statistics
from tidings.geography.domains import Grid
from tidings.ingest.records import Observed, SstRecord
from tidings.ingest.sst.products import STAND_INS
from tidings.recipes import Recipe
from tidings.training import baseline, coverage, guidance_blending
from tidings.training.blending import blend
from tidings.training.calibration import FlagRule, calibrate, spread_of
from tidings.training.cases import Fit, FittedNetwork
from tidings.training.plans import Fold, Plan
from tidings.training.preparation import Normals, Prepared, prepare, without_outliers, years_in_words


class Fitted(NamedTuple):
    """`dead` is as in `Fit`. A plan that compares predictors also gives a model of `guidance_alone`."""

    model: Model
    dead: np.ndarray
    guidance_alone: Model | None


def _calibrated(
    prepared: Prepared, fit: Fit, latest: Recent | None, delay: Delay, recipe: Recipe
) -> xr.Dataset:
    """The blend and the calibration of each horizon, for forecasts whose observations have this delay."""
    cases = prepared.cases
    pooling = prepared.pooling
    area = prepared.area
    tuning = cases.predictand.tuning
    of_land = [latest.features.transpose("view", "site", "feature", "time").values] if latest else []
    by_horizon = []
    rule = FlagRule(recipe.lowest_threshold, recipe.flag_hit_rate_for(cases.predictand))
    for position, horizon in enumerate(cases.horizons):
        score = np.ascontiguousarray(fit.held_out(position).swapaxes(1, 2)[:, :, None], np.float32)
        target = cases.target(horizon).where(latest.delay == delay) if latest else cases.target(horizon)
        weights, signal = blend([score, *of_land], target, pooling, area, tuning)
        normal = prepared.climates[horizon.months].normal.roll(month=-horizon.lead)
        is_dry = cases.predictand.is_dry(normal, horizon.months)
        calibrated = partial(calibrate, pooling=pooling, area=area, is_dry=is_dry, rule=rule)
        tables = calibrated(signal, target, spread_of(signal, target, tuning.sd_inflation))
        tables["slope"] = weights.isel(predictor=0) * ~fit.dead[:, position]
        if prepared.guidance:
            tables = xr.concat(
                _with_guidance(prepared, position, tables, signal, target, calibrated), "guidance"
            )
        by_horizon.append(tables.assign(memory=weights.isel(predictor=slice(1, None))))
    return xr.concat(by_horizon, "horizon").transpose(..., "horizon")


def _with_guidance(
    prepared: Prepared,
    position: int,
    unguided: xr.Dataset,
    signal: xr.DataArray,
    target: xr.DataArray,
    calibrated: Callable[..., xr.Dataset],
) -> Iterator[xr.Dataset]:
    """One horizon's tables for each set of guidance. A set that it never uses has the unguided ones."""
    assert prepared.guidance
    guided = prepared.guidance.guided
    dims = ("site", "guidance_feature")
    none = np.zeros((prepared.area.size, len(SCALES_DEGREES) + 1), np.float32)
    for chosen, members in enumerate(guided.sets):
        if not guided.is_usable[chosen, position].any():
            yield unguided.assign(land_slope=xr.ones_like(unguided["slope"]), guidance_weights=(dims, none))
            continue
        rows, features = prepared.guidance.features(chosen, position, prepared.cases.months)
        is_served = xr.DataArray(guided.serves[list(members)].any(0), dims="site")
        before = signal.isel(time=rows)
        known = target.isel(time=rows).where(is_served)
        weights, after = guidance_blending.blend(features, before, known, prepared.pooling, prepared.area)
        spread = unguided["spread"] * guidance_blending.narrowing(after, before, known, prepared.pooling)
        yield calibrated(after, known, spread, usual_threshold=float(unguided["threshold"])).assign(
            slope=unguided["slope"] * weights.kept,
            land_slope=("site", weights.kept),
            guidance_weights=(dims, weights.guidance),
        )


def _by_delay(
    prepared: Prepared, fit: Fit, observed: Observed, recipe: Recipe, neighbours: Neighbours, needed: set[int]
) -> dict[Delay, xr.Dataset]:
    """A calibration for each delay of the observations. One that is not `needed` is left at zero."""
    months = prepared.cases.months
    by_delay = dict[Delay, xr.Dataset]()
    seen = recent.months_seen(months[0], months[-1])
    z = recent.standardised(prepared.climates[MONTH.months], observed, seen).astype(np.float32)
    for delay in Delay:
        if delay not in {Delay.UP_TO_DATE, *needed}:
            by_delay[delay] = xr.zeros_like(by_delay[Delay.UP_TO_DATE])
        elif delay == Delay.ABSENT:
            by_delay[delay] = _calibrated(prepared, fit, None, delay, recipe)
        else:
            latest = recent.predictors(neighbours, z, months, late=delay > Delay.UP_TO_DATE)
            by_delay[delay] = _calibrated(prepared, fit, latest, delay, recipe)
            del latest  # a fit's largest array, of which there need never be two
    return by_delay


def _assembled(
    prepared: Prepared,
    fit: Fit,
    recipe: Recipe,
    by_delay: Mapping[Delay, xr.Dataset],
    neighbours: Neighbours | None,
) -> tuple[Statistics, FittedNetwork]:
    weights = dict(fit.weights)
    horizons = prepared.cases.horizons
    if neighbours:
        weights["memory"] = np.hstack(
            [by_delay[one]["memory"].values for one in (Delay.UP_TO_DATE, Delay.ONE_MONTH)]
        )
    elif recipe.uses_recent:
        weights["memory"] = np.zeros(
            (prepared.area.size, 2 * len(recent.FEATURES), len(horizons)), np.float32
        )
    tables = xr.concat([one.drop_vars("memory") for one in by_delay.values()], "delay")
    if prepared.guidance:
        own = tables["guidance_weights"].transpose("guidance", "delay", "site", "horizon", ...).values
        weights["guidance_weights"] = np.repeat(own, len(Delay) // len(by_delay), 1)
        weights["guidance_loadings"] = prepared.guidance.loadings
        tables = tables.drop_vars("guidance_weights")
    statistics = Statistics(
        ocean=prepared.ocean,
        climates=prepared.climates,
        horizons=horizons,
        calibration=Calibration(least_delay=min(by_delay), **{str(name): tables[name] for name in tables}),
        neighbours=neighbours,
        guided=prepared.guidance.guided if prepared.guidance else None,
    )
    return statistics, FittedNetwork(recipe, weights)


def _of_guidance_alone(prepared: Prepared, fit: Fit, recipe: Recipe) -> tuple[Statistics, FittedNetwork]:
    silent = fit._replace(held_out=lambda position: 0 * fit.held_out(position), dead=np.ones_like(fit.dead))
    return _assembled(
        prepared, fit, recipe, {Delay.ABSENT: _calibrated(prepared, silent, None, Delay.ABSENT, recipe)}, None
    )


def _delays_met(monthly: Climate, observed: Observed, sst_months: np.ndarray | None) -> set[int]:
    if sst_months is None:
        return set(Delay)
    z = recent.standardised(monthly, observed, recent.months_seen(sst_months[0], sst_months[-1]))
    return set(np.unique(recent.delays(z, sst_months)).tolist())


def _from_month(first: int, prepared: Prepared, fit: Fit) -> tuple[Prepared, Fit]:
    """SST from before the observations has shaped the ocean's patterns. It would only slow a calibration."""
    rows = slice(np.searchsorted(prepared.cases.months, first), None)
    cases = prepared.cases._replace(maps=prepared.cases.maps.isel(time=rows))
    return prepared._replace(cases=cases), fit._replace(held_out=lambda at: fit.held_out(at)[:, rows])


def fit_model(
    sst: SstRecord, whole: Observed, fold: Fold, plan: Plan, *, only_for: np.ndarray | None = None
) -> Fitted:
    """Fit to the months of the fold that both records have.

    A hindcast names the SST months that the model is `only_for`, which spares calibrations that they do not
    use.
    """
    recipe = plan.recipe
    past = whole.until(fold.until)
    last = Month(min(past.last_month if past.months.size else fold.until, sst.months[-1]))
    sst = sst.until(last)
    if sst.months.size < 12 * baseline.FEWEST_YEARS or not past.months.size:
        raise InputError(
            f"The records are too short: through {last} they do not share the {baseline.FEWEST_YEARS} years "
            "that training needs."
        )
    start = sst.months[0]
    sst = without_outliers(sst.without(fold.left_out))
    observed = fold._replace(until=last).seen(whole)
    centres = plan.centres(observed)
    observed, left_out = coverage.usable_series(observed, sst.months, centres)
    first = Month(max(start, past.on(observed.domain).first_month))
    normals = Normals.of(plan, observed, first, last)
    prepared = prepare(sst, observed, plan, normals, centres)
    fit = recipe.module("trainer").fit(prepared.cases, plan.seed)
    prepared, fit = _from_month(observed.first_month - 12, prepared, fit)

    if recipe.uses_recent and centres.get(MONTH.months) == MONTH.centres:
        neighbours = prepared.pooling.nearest(prepared.area)
        needed = _delays_met(prepared.climates[MONTH.months], whole.on(observed.domain), only_for)
        by_delay = _by_delay(prepared, fit, observed, recipe, neighbours, needed)
    else:
        neighbours = None
        by_delay = {Delay.ABSENT: _calibrated(prepared, fit, None, Delay.ABSENT, recipe)}
    statistics, network = _assembled(prepared, fit, recipe, by_delay, neighbours)
    card = Card(
        name=plan.name,
        predictand=observed.predictand.name,
        recipe=recipe.name,
        architecture=fit.architecture,
        seed=plan.seed,
        leads={window.key: tuple(leads) for window, leads in plan.leads.items()},
        sst=Data(title=sst.title, products=sst.products, terms=sst.terms),
        observed=Data(title=observed.title, products=(observed.product,), terms=observed.terms),
        gridded=isinstance(observed.domain, Grid),
        starter=not STAND_INS.isdisjoint(sst.products) or observed.is_stand_in,
        trained_from=str(first),
        trained_until=str(last),
        normal=years_in_words(normals.predictand),
        normal_is_chosen=plan.normal is not None,
        sst_normal=None if normals.ocean == normals.predictand else years_in_words(normals.ocean),
        left_out={**observed.left_out, **left_out},
        smaller_than_a_cell=observed.smaller_than_a_cell,
        asked=plan.asked,
        guidance=tuple(source.name for source in statistics.guided.sources) if statistics.guided else (),
    )
    model = Model(card, statistics, observed.domain, network)
    if not (plan.compares_predictors and prepared.guidance):
        return Fitted(model, fit.dead, None)
    statistics, network = _of_guidance_alone(prepared, fit, recipe)
    return Fitted(model, fit.dead, replace(model, statistics=statistics, network=network))
