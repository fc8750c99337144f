"""A rule's past: a hindcast as if live, read at one site in the way that a live forecast is."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.periods import Horizon, Period, Window
from tidings.concepts.rules import Rule
from tidings.errors import InputError
from tidings.forecast import degree_days, downscaling, sites
from tidings.forecast.exceedance import Distributions
from tidings.forecast.model import Model
from tidings.forecast.seasonality import timeline
from tidings.geography.places import Place, by_name, name_key, parse_place
from tidings.geography.stations import Station
from tidings.ingest.guidance import Guidance
from tidings.ingest.observed.checks import warnings_about
from tidings.ingest.records import Observed, SstRecord
from tidings.progress import progress
from tidings.recipes import Recipe
from tidings.skill.backtests import Backtest, Case
from tidings.store import rows
from tidings.store.files import forecast_files
from tidings.store.files.station_outcomes import Measured
from tidings.store.home import Home
from tidings.training import baseline, coverage, hindcast
from tidings.training.plans import Plan

log = logging.getLogger(__name__)
USUAL_YEARS = 30
# A station's climate needs this many years of the season from before a fit.
FEWEST_STATION_YEARS = 10


class Records(NamedTuple):
    """With `reports`, a town is forecast at its station and held against them. Without, its area is."""

    sst: SstRecord
    observed: Observed
    reports: Measured | None = None
    guidance: Sequence[Guidance] = ()


def usual_span(sst: SstRecord, observed: Observed) -> tuple[Month, Month]:
    """The last 30 whole years of SST, or as many as leave the first fit enough."""
    last_year = Month(min(sst.months[-1], observed.last_month)).plus(1).year - 1
    earliest = Month(max(sst.months[0], observed.first_month)).year + baseline.FEWEST_YEARS + 2
    return Month.of(min(max(last_year + 1 - USUAL_YEARS, earliest), last_year), 1), Month.of(last_year, 12)


class Job(NamedTuple):
    """`span` is the first and the last SST month."""

    home: Home
    records: Records
    recipe: Recipe
    span: tuple[Month, Month]
    refit_years: int = hindcast.REFIT_YEARS
    mapper: hindcast.Mapper = map

    def of_rule(self, rule: Rule) -> Backtest:
        (result,) = self.of_rules([rule])
        if isinstance(result, InputError):
            raise result
        return result

    def of_rules(self, rules: Sequence[Rule]) -> list[Backtest | InputError]:
        """Each rule's past, or why it has none. They share the fits, so they must be of one predictand."""
        sst, observed, _, guidance = self.records
        results = dict[Rule, Backtest | InputError]()
        places = dict[Rule, Place]()
        leads = dict[Window, list[int]]()
        for rule in rules:
            try:
                coverage.chosen_windows(observed, [rule.season])
                places[rule] = _place(self.home, observed, rule.site)
                leads[rule.season] = sorted({*leads.get(rule.season, ()), *rule.leads})
            except InputError as error:
                results[rule] = error
        if places:
            plan = Plan(self.recipe, leads, name=f"of {observed.title}", guidance=guidance)
            blocks = hindcast.live_blocks(sst, *self.span, plan, self.refit_years)
            fits = self.mapper(partial(_of_block, self.records, plan, places), blocks[::-1])
            newest_first = list(progress(fits, "Refitting", len(blocks)))
            results |= {rule: _joined([fit[rule] for fit in newest_first]) for rule in places}
        return [results[rule] for rule in rules]


def _place(home: Home, observed: Observed, typed: str) -> Place:
    """It is refused before any fit if the record has nothing for it."""
    named = parse_place(typed)
    if reason := observed.left_out.get(named.name):
        raise InputError(f"The record of {named.name} is {reason}.")
    known = by_name([*home.places, *home.settings.group_places])
    group = known.get(name_key(named.name))
    place = group if group and group.members else sites.placed(observed.domain, named, known)
    position = observed.domain.locate(place, f"of {observed.title}")
    for warning in warnings_about(observed.only(np.array([position]))):
        log.warning("%s", warning)
    return place


def _joined(newest_first: Sequence[Backtest | InputError]) -> Backtest | InputError:
    """An early fit may lack the site's series. Its years are left out, and no other series stands in."""
    made = [part for part in newest_first if isinstance(part, Backtest) and part.cases]
    if not made:
        errors = (part for part in newest_first if isinstance(part, InputError))
        return next(errors, InputError("None of these SST months leads to the season."))
    for error in {str(part) for part in newest_first if isinstance(part, InputError)}:
        log.warning("Some years are left out. %s", error)
    alike = [part for part in made if part.subject == made[0].subject]
    return made[0]._replace(cases=sorted(case for part in alike for case in part.cases))


def _of_block(
    records: Records, plan: Plan, places: Mapping[Rule, Place], block: hindcast.Block
) -> dict[Rule, Backtest | InputError]:
    model, predicted = hindcast.fit_and_forecast(records.sst, records.observed, plan, block)
    forecasts = dict(zip(map(Month, block.months), forecast_files.by_month(model, predicted), strict=True))
    results = dict[Rule, Backtest | InputError]()
    for rule, place in places.items():
        try:
            results[rule] = _Fit(records, model, rule, place).backtest(forecasts)
        except InputError as error:
            results[rule] = error
    return results


class _Fit:
    """One rule under one fit."""

    def __init__(self, records: Records, model: Model, rule: Rule, place: Place) -> None:
        self.model = model
        self.rule = rule
        self.reports = records.reports
        self.town = sites.locate(model, place)
        station = self.town.station
        if (self.reports or rule.degree_days) and not station:
            need = "degree days" if rule.degree_days else "stations' reports"
            raise InputError(f"{place.name} has no weather station, which {need} are for.")
        if self.reports and station:
            known = _as_known_by(model.card.last_month, station, self.reports, rule)
            self.site = self.town._replace(station=known)
        else:
            self.site = self.town._replace(station=None)
        if self.site.position is None:
            raise InputError(f"The record has too few years for {place.name}.")
        position = records.observed.domain.position_of(model.sites[self.site.position])
        self.area = records.observed.only(np.array([position]))

    def backtest(self, forecasts: Mapping[Month, Mapping[str, np.ndarray]]) -> Backtest:
        cases = []
        are_anomalies = False
        for month, stored in forecasts.items():
            for horizon in self.rule.season.horizons(self.rule.leads, month):
                table = rows.fields_at(self.model, month, stored, [horizon], [self.site])
                fields = {name: float(field.item()) for name, field in table.items()}
                are_anomalies = (
                    bool(np.isnan(fields["temperature"])) and not self.rule.threshold.predictand.is_total
                )
                cases.append(self._case(month, horizon, fields))
        stands_in = bool(self.site.stand_in and not self.site.station)
        return Backtest(self.site.subject, stands_in, are_anomalies, cases)

    def _of_area(self, centres: Sequence[int]) -> np.ndarray:
        """On the record's own scale."""
        periods = self.area.periods(self.rule.season.months, timeline(np.array(centres)))
        return np.asarray(self.area.predictand.untransform(periods.values[:, 0]))

    def _to_temperature(self, period: Period, fields: Mapping[str, float]) -> float:
        """What turns the area's record into temperatures. Degree days are at the level of the station."""
        if not (self.rule.degree_days and (station := self.town.station)):
            return fields["temperature"] - fields["mean"]
        usual = self._of_area([12 * year + period.centre % 12 for year in station.normal_years])
        if np.isnan(usual).all():
            raise InputError("The record has none of the years of the station's normal.")
        normal = downscaling.climate_of([station], [period], self.area.predictand).normal.item()
        return float(normal - np.nanmean(usual))

    def _case(self, month: Month, horizon: Horizon, fields: dict[str, float]) -> Case:
        period = horizon.period(month)
        threshold = self.rule.threshold
        predictand = self.area.predictand
        normal = 0.0  # what lies between the deciles' scale and that of the observations
        if self.reports and self.site.station:
            observed = float(self.reports.of(self.site.station, [period])[0])
            normal = 0 if predictand.is_total else fields["temperature"] - fields["departure"]
        else:
            observed = float(self._of_area([period.centre])[0])
            if not predictand.is_total:
                shift = self._to_temperature(period, fields)
                fields["temperature"] = fields["mean"] + shift
                observed += np.nan_to_num(shift)
                normal = fields["mean"] - fields["departure"] + np.nan_to_num(shift)
        if self.rule.degree_days and self.town.station:
            curve = degree_days.Curve(self.town.station, period, self.rule.degree_days)
            odds = degree_days.distributions(fields, curve).odds(threshold)
            observed = float(curve(observed).round())
            normal = 0
        else:
            odds = Distributions.of(fields, predictand).odds(threshold)
        if np.isnan(odds.chance):
            if threshold.is_relative:
                season = self.rule.season.name
                raise InputError(f"{season} usually has too little there to take a share of. Give an amount.")
            raise InputError(
                "The record has only anomalies. Give a percentile, or a departure from the normal."
            )
        level = round(float(odds.value + normal), 4)
        seen = None if np.isnan(observed) else round(float(observed), 4)
        was_bad = None if seen is None else threshold.is_passed(seen, level)
        chance = round(float(odds.chance), 6)
        usual = round(float(odds.usual_chance), 6)
        return Case(month, period, level, chance, usual, seen, was_bad)


def _as_known_by(last: Month, station: Station, reports: Measured, rule: Rule) -> Station:
    """With the climate of its own earlier reports, since its published normals know the later years."""
    seasons = list(_seasons_until(last, rule, int(reports.reports.index.min())))
    monthly = [Period(month, 1) for season in seasons for month in season.first.through(season.last)]
    values = (reports.of(station, monthly) if monthly else np.empty(0)).reshape(-1, rule.season.months)
    is_whole = np.isfinite(values).all(1)
    if is_whole.sum() < FEWEST_STATION_YEARS:
        raise InputError(
            f"The station {station.id} needs {FEWEST_STATION_YEARS} whole seasons of reports "
            "from before a fit."
        )
    values = values[is_whole]
    years = [season.centre.year for season, whole in zip(seasons, is_whole, strict=True) if whole]
    calendar = np.arange(seasons[0].first, seasons[0].last + 1) % 12
    normal, sd = np.zeros((2, 12))
    normal[calendar] = values.mean(0)
    sd[calendar] = values.std(0, ddof=1)
    together = values.sum(1).var(ddof=1) / max((sd**2).sum(), 1e-9)
    return replace(
        station,
        normal=normal,
        sd=sd,
        persistence=float(np.log(max(together, 1e-9)) / np.log(max(rule.season.months, 2))),
        level_sd=float(values.mean(1).std(ddof=1) / np.sqrt(len(years))),
        years=len(years),
        last_year=years[-1],
        normal_years=range(years[0], years[-1] + 1),
    )


def _seasons_until(last: Month, rule: Rule, first: int) -> Iterator[Period]:
    period = rule.period_after(first)
    while period.last <= last:
        yield period
        period = rule.period_after(period.last)
