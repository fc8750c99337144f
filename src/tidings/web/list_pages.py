"""The pages over many months: the list of forecasts, a site's history, the scorecard and the downloads."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from tidings.concepts.months import Month
from tidings.concepts.periods import SEASON, Period
from tidings.concepts.predictands import DEGREE_DAYS, PREDICTANDS, TEMPERATURE, named, stored_as
from tidings.errors import InputError, NotFoundError
from tidings.forecast.site_forecast import Forecast
from tidings.geography import stations
from tidings.publish import pages, trigger_accounts
from tidings.publish.drawing import charts
from tidings.publish.exports import tables
from tidings.publish.reports import scorecard
from tidings.publish.words import rules, wording
from tidings.skill import backtests, track_record
from tidings.store import registry
from tidings.store.database import queries
from tidings.store.database.connection import Database
from tidings.store.home import Home
from tidings.store.standing import Kind, Revision
from tidings.web.parameters import OpenHome, Selection, SelectionQuery
from tidings.web.rendering import page, stored_predictands, stored_windows, threshold_problem

router = APIRouter(include_in_schema=False)
PAGE_ROWS = 30


def _degree_days(home: Home) -> list[tuple[str, str]]:
    """Each one's name and title, if there are temperatures for them to follow from."""
    has_temperature = TEMPERATURE.name in dict(stored_predictands(home))
    return [(name, one.title) for name, one in DEGREE_DAYS.items() if has_temperature]


def _filters(home: Home, selection: Selection) -> dict[str, Any]:
    """What the form of filters needs. If they cannot be used, `problem` says why and the form is kept."""
    form = {
        "selection": selection,
        "places": queries.places(home.database),
        "models": registry.listed(home),
        "predictands": stored_predictands(home),
        "degree_days": _degree_days(home),
        "windows": stored_windows(home),
    }
    try:
        where = selection.filter(home)
        window = selection.model_copy(update={"time_of_year": None}).filter(home).window or SEASON
        periods = [Period.centred(12 + centre, window.months) for centre in window.centres]
        times = [(period.centre.number, period.time_of_year) for period in periods if not window.is_named]
        return form | {"where": where, "window": window, "times": times, "problem": None, "status": 200}
    except InputError as error:
        return form | {
            "where": None,
            "times": [],
            "problem": error.cause,
            "status": 404 if isinstance(error, NotFoundError) else 400,
        }


@lru_cache(maxsize=256)
def _count(database: Database, where: queries.Filter, version: tuple[Any, ...]) -> int:
    """Counting decades of forecasts takes a hundred times as long as showing a page of them."""
    return queries.count(database, where)


def _revision_causes(home: Home, rows: list[Forecast]) -> dict[tuple[Month, int], str]:
    """Why each later revision differs from the one before it, by SST month and number."""
    if not any(row.origin.revision > 1 for row in rows):
        return {}
    first, last = (end(row.sst_month for row in rows) for end in (min, max))
    stored = queries.revisions(home.database, first, last, predictand=stored_as(rows[0].predictand.name).name)
    return {(one.month, one.number): _revision_cause(one, stored) for one in stored if one.number > 1}


def _revision_cause(revision: Revision, stored: list[Revision]) -> str:
    earlier = [one for one in stored if one.month == revision.month and one.number < revision.number]
    # A revision of the service follows the service's last one, and not a trial that came between them.
    before = max(earlier, key=lambda one: (not one.trial, one.number))
    if before.trial and not revision.trial:
        return "the first from the model in service"
    if revision.model != before.model:
        return f"another model, {revision.model}"
    if revision.digest != before.digest:
        return "revised ocean data"
    return "revised observations" if before.has_all_of(revision.guidance) else "new dynamical guidance"


def charted_lead(home: Home, where: queries.Filter) -> int | None:
    """The lead that comes closest to the headline's, of those that the filter finds."""
    window = where.window or SEASON
    for lead in sorted(where.leads or window.leads, key=lambda lead: abs(lead - window.headline_lead)):
        own = replace(where, leads=[lead], all_revisions=False, opportunities=False)
        if list(queries.columns(home.database, own, ["lead"], newest_first=True, limit=1)):
            return lead
    return None


def shown_forecasts(
    home: Home, selection: Selection, where: queries.Filter, **paging: Any
) -> list[tuple[Forecast, list[tables.Chance]]]:
    """Newest first, as degree days if those are chosen, and with the chance of each threshold."""
    rows = queries.rows(home.database, where, newest_first=True, **paging)
    table = selection.asked.table(home, rows, where.predictand)
    return [(row.as_forecast(), chances) for row, chances in tables.split(table)]


def _record(home: Home, where: queries.Filter) -> track_record.Tally:
    return track_record.tally(
        list(queries.forecasts(home.database, queries.track_record(home.database, where)))
    )


def _listing(request: Request, home: Home, selection: Selection, site: str | None) -> HTMLResponse:
    context = _filters(home, selection)
    where = context["where"]
    shown = []
    total = downloadable = 0
    if where:
        # A withdrawn month stays in the list, with its reason. A download leaves it out.
        standing = replace(where, sites=tuple(where.sites), leads=tuple(where.leads))
        listed = replace(standing, or_withdrawn=not where.opportunities)
        version = queries.version(home.database)
        total = _count(home.database, listed, version)
        downloadable = _count(home.database, standing, version)
        offset = (selection.page - 1) * PAGE_ROWS
        try:
            shown = shown_forecasts(home, selection, listed, limit=PAGE_ROWS, offset=offset)
        except InputError as error:
            context |= {"problem": threshold_problem(error), "status": 400}
            total = 0
    rows = [forecast for forecast, _ in shown]
    newest = next(iter(rows), None)
    return page(
        request,
        "forecasts",
        **context,
        site=where.sites[0] if where and site else site,
        rows=rows,
        chances=[chances for _, chances in shown],
        station=stations.with_id(newest.station, stored_as(newest.predictand.name))
        if newest and newest.station
        else None,
        as_degree_days=selection.asked.degree_days(home),
        total=total,
        record=_record(home, where) if site and where else None,
        downloadable=downloadable,
        page_rows=PAGE_ROWS,
        last_page=-(-total // PAGE_ROWS),
        causes=_revision_causes(home, rows),
        charted_lead=charted_lead(home, where) if site and rows else None,
    )


@router.get("/forecasts")
def forecasts(request: Request, home: OpenHome, selection: SelectionQuery) -> HTMLResponse:
    return _listing(request, home, selection, None)


@router.get("/history")
def history(request: Request, home: OpenHome, selection: SelectionQuery) -> HTMLResponse:
    if len(selection.site) != 1:
        raise InputError("A history is of one site. Choose it on the front page.")
    return _listing(request, home, selection, selection.site[0])


@router.get("/scorecard")
def scores(request: Request, home: OpenHome, selection: SelectionQuery) -> HTMLResponse:
    named(selection.predictand)  # refuses degree days
    context = _filters(home, selection)
    if not context["where"]:
        return page(request, "scorecard", **context)
    where = replace(context["where"], opportunities=False)
    cases = scorecard.cases_by_kind(home.database, queries.track_record(home.database, where))
    cards = scorecard.of_kinds(cases)
    predictand = PREDICTANDS[where.predictand]
    event = wording.above_baseline(predictand)
    kinds: list[Kind] = [where.kind] if where.kind else ["live", "backfill"]
    return page(
        request,
        "scorecard",
        **context,
        predictand=predictand,
        kinds=kinds,
        cards=cards,
        by_site={kind: scorecard.by_site(own) for kind, own in cases.items()},
        unscored={
            kind: _why_unscored(home, replace(where, kind=kind)) for kind in kinds if kind not in cards
        },
        withdrawn=queries.count_withdrawn(home.database, where),
        diagrams={
            kind: pages.inline(charts.reliability(card.reliability, event)) for kind, card in cards.items()
        },
    )


def _why_unscored(home: Home, where: queries.Filter) -> str:
    fields = ("in_training", "observed", "dry_season", "state")
    rows = list(queries.columns(home.database, where, fields, newest_first=True, limit=20_000))
    outside = [row for row in rows if not row.in_training]
    if not rows:
        return "There are no such forecasts."
    if not outside:
        return (
            "All of these are from months that their model was trained on. It has seen the answers, "
            "so they never count."
        )
    if any(row.observed is not None for row in outside):
        return (
            "Those that are verified are for dry seasons, are held or are trials, and those are not scored."
        )
    also = (
        " The others are from months that their model was trained on, which never count."
        if rows != outside
        else ""
    )
    return f"None is verified yet: {len(outside):,} await the end of their period, or its observations.{also}"


@router.get("/triggers")
def triggers(request: Request, home: OpenHome, name: str | None = None) -> HTMLResponse:
    chosen = name and home.settings.trigger(name).name
    accounts = [one for one in trigger_accounts.accounts(home) if not chosen or one.name == chosen]
    return page(request, "triggers", accounts=accounts, chosen=chosen, rules=rules, yearly=backtests.yearly)


@router.get("/data")
def data(request: Request, home: OpenHome) -> HTMLResponse:
    return data_page(request, home)


@router.get("/glossary")
def glossary(request: Request) -> HTMLResponse:
    return page(request, "glossary")


def data_page(request: Request, home: Home, problem: str | None = None, status: int = 200) -> HTMLResponse:
    """With a `problem`, the form that was refused keeps what was typed."""
    predictands = stored_predictands(home)
    return page(
        request,
        "data",
        status,
        problem=problem,
        places=queries.places(home.database),
        predictands=predictands,
        degree_days=_degree_days(home),
        usual_base=home.settings.base,
        windows=stored_windows(home),
        months=sorted(
            {month for name, _ in predictands for month in queries.shown_months(home.database, name)},
            reverse=True,
        ),
    )
