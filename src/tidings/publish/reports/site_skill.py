"""Each site's track record as a table: in its model's held-out years, and as verified since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.periods import Horizon, Period, Window
from tidings.errors import NotFoundError
from tidings.forecast import downscaling
from tidings.forecast.model import Model
from tidings.forecast.sites import Site
from tidings.publish.exports.tables import Table
from tidings.publish.issue import Issue
from tidings.publish.reports import scorecard, season_scores
from tidings.skill import by_site, skill_file, town_record, track_record
from tidings.skill.track_record import Tally
from tidings.store.database import queries

type Covered = Sequence[tuple[Issue, Sequence[Site]]]
COIN = 0.5
COLUMNS = (
    "site", "predictand", "window", "record", "lead", "period", "years",
    "right", "forecasts", "hit_rate", "low", "high",
    "flags_right", "flags", "flag_hit_rate", "flag_low", "flag_high",
    "coin_hit_rate", "expected_flag_hit_rate", "skilled", "model", "station", "area",
)  # fmt: skip
ABOUT = {
    "record": (
        "held out: years left out of the model's fit. towns: the same, at many stations like this town's. "
        "live, backfill: stored forecasts, since verified."
    ),
    "right, forecasts, hit_rate": "How many forecasts had the right side of the baseline, of how many.",
    "low, high": "The hit rate's 90% interval. Empty if there are too few forecasts to judge.",
    "flags_right to flag_high": "The same for the opportunities alone.",
    "lead": "Months from the SST month to the middle of the period. Empty for all the leads together.",
    "station, area": "What the forecasts are for, unless that is the site itself.",
    "coin_hit_rate": "The hit rate to compare with: that of a coin.",
    "expected_flag_hit_rate": (
        "What a bulletin quotes: the site's own rate, shrunk towards that of all sites."
    ),
}


def table(covered: Covered, window: Window | None) -> Table:
    """By default in the window of the headline."""
    return Table(COLUMNS, [row for group in _with_windows(covered, window) for row in _rows(*group)])


def _with_windows(covered: Covered, window: Window | None) -> list[tuple[Issue, Sequence[Site], Window]]:
    """An earlier model may lack a season. That is an error only if they all do."""
    having = [(issue, sites) for issue, sites in covered if not window or issue.model.leads(window)]
    return [(issue, sites, _window(issue, window)) for issue, sites in having or covered]


def _window(issue: Issue, window: Window | None) -> Window:
    issue.model.require(window := window or issue.window_of(issue.horizon()))
    return window


def _verified(issue: Issue, sites: Sequence[Site], window: Window) -> queries.Filter:
    revision = issue.revision
    model = revision.model if revision.trial else None
    where = queries.Filter(
        [site.name for site in sites], model=model, predictand=revision.predictand, window=window
    )
    return queries.track_record(issue.home.database, where)


def by_season(covered: Covered, window: Window | None) -> Table:
    """RPSS, ROC area and correlation: in the model's hindcast, and of the forecasts that are verified."""
    rows = []
    for issue, sites, chosen in _with_windows(covered, window):
        if (stored := _stored_scores(issue)) is not None:
            # The hindcast is of areas, so it goes under their names.
            areas = {site.stand_in or site.name: site.position for site in sites if site.position is not None}
            rows += _of_record("hindcast", season_scores.in_window(stored, chosen), areas)
        where = replace(
            _verified(issue, sites, chosen), leads=[chosen.nearest_lead(issue.model.leads(chosen))]
        )
        for kind, cases in scorecard.cases_by_kind(issue.home.database, where).items():
            names, positions = np.unique(cases["site"], return_inverse=True)
            scores = by_site.scores(
                {**cases, "position": positions}, has_trend=issue.model.card.quantity.has_trend
            )
            rows += _of_record(kind, scores, {name: position for position, name in enumerate(names)})
    return Table(("site", "record", *season_scores.COLUMNS[1:]), rows)


def _of_record(record: str, scores: xr.Dataset, positions: dict[str, int]) -> list[list[Any]]:
    return [[site, record, *rest] for site, *rest in season_scores.rows(scores, positions)]


def _stored_scores(issue: Issue) -> xr.Dataset | None:
    return skill_file.load(issue.home.models / issue.revision.model)


def draw(issue: Issue, window: Window | None, score: by_site.Score) -> bytes:
    """The map of a named season, or else of the headline's time of year, from the model's hindcast."""
    from tidings.publish.overview import require_map  # drawing is slow to import

    card = issue.model.card
    window = _window(issue, window)
    season = window if window.is_named else issue.period(issue.horizon(window)).season
    require_map(issue)
    if (stored := _stored_scores(issue)) is None:
        raise NotFoundError(
            f"The model {card.id} has no scores by site: it is from an earlier release, or its record was "
            "too short."
        )
    scores = season_scores.in_window(season_scores.in_window(stored, window), season)
    if not scores.sizes["row"]:
        raise NotFoundError(f"The model {card.id} has no scores for {season.name}, which is dry everywhere.")
    years = f"{card.hindcast['from'][:4]}–{card.hindcast['to'][:4]}"
    title = (
        f"{score.title} of {card.predictand} forecasts for {season.name}, at lead {scores['lead'].item(0)}\n"
        f"A hindcast of {years}, as if live. {season_scores.medians(scores, score, card.quantity)}"
    )
    return season_scores.draw(scores, score, issue.model.domain, title)[0]


def in_brief(whole: Table) -> Table:
    """The columns that fit a terminal."""

    def rate(hits: int, total: int, value: float, low: float | None, high: float) -> str:
        judged = "too few to judge" if low is None else f"{value:.0%}; {low:.0%} to {high:.0%}"
        return f"{hits} of {total} ({judged})" if total else "none"

    def brief(values: Sequence[Any]) -> list[Any]:
        row = dict(zip(whole.columns, values, strict=True))
        calls = rate(row["right"], row["forecasts"], row["hit_rate"], row["low"], row["high"])
        flags = rate(
            row["flags_right"], row["flags"], row["flag_hit_rate"], row["flag_low"], row["flag_high"]
        )
        return [*(row[name] for name in labels), calls, flags, f"{COIN:.0%}"]

    labels = ("site", "area", "record", "lead", "period", "years")
    return Table((*labels, "right (90% interval)", "flags right", "a coin"), list(map(brief, whole.rows)))


def _numbers(tally: Tally) -> list[Any]:
    value = round(tally.hits / tally.total, 4) if tally.total else None
    interval = [round(end, 4) for end in tally.rate[1:]] if tally.rate else [None, None]
    return [tally.hits, tally.total, value, *interval]


def _makes_a_call(model: Model, site: Site, period: Period) -> bool:
    """Not without an area, nor where the area or the station is dry."""
    if site.position is None:
        return False
    predictand = model.card.quantity
    normals = [model.statistics.climates[period.months].normal.values[period.centre % 12, site.position]]
    if site.station:
        normals.append(downscaling.climate_of([site.station], [period], predictand).normal.item())
    return not predictand.is_dry(min(normals), period.months)


def _rows(issue: Issue, sites: Sequence[Site], window: Window) -> Iterator[list[Any]]:
    model = issue.model
    card = issue.model.card
    sites = list(map(issue.as_stored, sites))
    forecasts = issue.forecasts(sites)
    verified = defaultdict(list)
    for forecast in queries.forecasts(issue.home.database, _verified(issue, sites, window)):
        for lead in (forecast.lead, None):
            verified[forecast.site, forecast.station, forecast.origin.kind, lead].append(forecast)
    for site in sites:
        start = [site.name, card.predictand, window.months]
        delay = forecasts[site.name, issue.horizons[0]].delay
        station = site.station.id if site.station else None
        subject = [station, None if station else site.stand_in]
        for lead in model.leads(window):
            # Each lead of a named season has its own SST month.
            month = Month(window.centres[0] - lead) if window.is_named else issue.revision.month
            horizon = Horizon(window.months, lead)
            period = horizon.period(month)
            if not _makes_a_call(model, site, period):
                continue
            is_in_season = (issue.revision.month - month) % 12 == 0
            current = forecasts.get((site.name, horizon)) if is_in_season else None
            guided_by = current.guided_by if current else None
            record = track_record.held_out(model, site, horizon, month, delay, guided_by)
            years = town_record.YEARS if record.towns else f"{card.trained_from[:4]}–{card.trained_until[:4]}"
            counts = [*_numbers(record.every), *_numbers(record.flagged), COIN]
            may_flag = record.flagged.total if record.towns else record.skilled
            quoted = round(record.quoted.value, 4) if may_flag else None
            kind = "towns" if record.towns else "held out"
            season = "all year" if record.towns else period.time_of_year
            yield [*start, kind, lead, season, years, *counts, quoted, record.skilled, card.id, *subject]
        season = window.name if window.is_named else "all year"
        for kind, chosen in product(("live", "backfill"), (*window.leads, None)):
            if rows := verified.get((site.name, station, kind, chosen)):
                flagged = track_record.tally([row for row in rows if row.opportunity])
                counts = [*_numbers(track_record.tally(rows)), *_numbers(flagged), COIN]
                years = f"{rows[0].sst_month.year}–{rows[-1].sst_month.year}"
                models = "; ".join(dict.fromkeys(row.origin.model for row in rows))
                yield [*start, kind, chosen, season, years, *counts, None, None, models, *subject]
