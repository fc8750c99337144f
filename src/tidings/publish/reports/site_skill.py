"""Each site's track record as a table: in its model's held-out years, and as verified since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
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

type Found = Sequence[tuple[Issue, Sequence[Site]]]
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


def table(found: Found, window: Window | None) -> Table:
    """By default in the window of the headline."""
    return Table(COLUMNS, [row for own in _with_windows(found, window) for row in _rows(*own)])


def _with_windows(found: Found, window: Window | None) -> list[tuple[Issue, Sequence[Site], Window]]:
    """An earlier model may lack a season. That is an error only if they all do."""
    having = [(issue, sites) for issue, sites in found if not window or issue.model.leads(window)]
    return [(issue, sites, _window(issue, window)) for issue, sites in having or found]


def _window(issue: Issue, window: Window | None) -> Window:
    issue.model.require(window := window or issue.window_of(issue.horizon()))
    return window


def _verified(issue: Issue, sites: Sequence[Site], window: Window) -> queries.Filter:
    revision = issue.revision
    model = revision.model if revision.trial else None
    own = queries.Filter(
        [site.name for site in sites], model=model, predictand=revision.predictand, window=window
    )
    return queries.track_record(issue.home.database, own)


def by_season(found: Found, window: Window | None) -> Table:
    """RPSS, ROC area and correlation: in the model's hindcast, and of the forecasts that are verified."""
    rows = []
    for issue, sites, own in _with_windows(found, window):
        if (stored := _stored_scores(issue)) is not None:
            # The hindcast is of areas, so it goes under their names.
            areas = {site.stand_in or site.name: site.position for site in sites if site.position is not None}
            rows += _of_record("hindcast", season_scores.in_window(stored, own), areas)
        where = replace(_verified(issue, sites, own), leads=[own.nearest_lead(issue.model.leads(own))])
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
    heading = (
        f"{score.title} of {card.predictand} forecasts for {season.name}, at lead {scores['lead'].item(0)}"
    )
    title = (
        f"{heading}\nA hindcast of {years}, as if live. {season_scores.medians(scores, score, card.quantity)}"
    )
    return season_scores.draw(scores, score, issue.model.domain, title)[0]


def in_brief(whole: Table) -> Table:
    """The columns that fit a terminal."""

    def rate(hits: int, total: int, value: float, low: float | None, high: float) -> str:
        judged = "too few to judge" if low is None else f"{value:.0%}; {low:.0%} to {high:.0%}"
        return f"{hits} of {total} ({judged})" if total else "none"

    rows = [
        (row[0], row[-1], *row[3:7], rate(*row[7:12]), rate(*row[12:17]), f"{COIN:.0%}") for row in whole.rows
    ]
    titles = (
        "site",
        "area",
        "record",
        "lead",
        "period",
        "years",
        "right (90% interval)",
        "flags right",
        "a coin",
    )
    return Table(titles, rows)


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
    for one in queries.forecasts(issue.home.database, _verified(issue, sites, window)):
        for lead in (one.lead, None):
            verified[one.site, one.station, one.origin.kind, lead].append(one)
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
            own = forecasts.get((site.name, horizon)) if (issue.revision.month - month) % 12 == 0 else None
            record = track_record.held_out(model, site, horizon, month, delay, own.guided_by if own else None)
            years = town_record.YEARS if record.towns else f"{card.trained_from[:4]}–{card.trained_until[:4]}"
            counts = [*_numbers(record.every), *_numbers(record.flagged), COIN]
            may_flag = record.flagged.total if record.towns else record.skilled
            quoted = round(record.quoted.value, 4) if may_flag else None
            yield [
                *start,
                "towns" if record.towns else "held out",
                lead,
                "all year" if record.towns else period.time_of_year,
                years,
                *counts,
                quoted,
                record.skilled,
                card.id,
                *subject,
            ]
        for kind in ("live", "backfill"):
            for chosen in (*window.leads, None):
                if rows := verified.get((site.name, station, kind, chosen)):
                    flagged = track_record.tally([one for one in rows if one.opportunity])
                    counts = [*_numbers(track_record.tally(rows)), *_numbers(flagged), COIN]
                    years = f"{rows[0].sst_month.year}–{rows[-1].sst_month.year}"
                    names = "; ".join(dict.fromkeys(one.origin.model for one in rows))
                    yield [
                        *start,
                        kind,
                        chosen,
                        window.name if window.is_named else "all year",
                        years,
                        *counts,
                        None,
                        None,
                        names,
                        *subject,
                    ]
