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
from tidings.skill import backtests
from tidings.store import registry
from tidings.store.database import queries, track_records
from tidings.store.database.connection import Database
from tidings.store.home import Home
from tidings.store.standing import Kind, Revision
from tidings.web.parameters import OpenHome, Selection, SelectionQuery
from tidings.web.rendering import page, stored_months, stored_predictands, stored_windows, threshold_problem

router = APIRouter(include_in_schema=False)
PAGE_ROWS = 30


def _degree_days(home: Home) -> list[tuple[str, str]]:
    """Each one's name and title, if there are temperatures for them to follow from."""
    has_temperature = TEMPERATURE.name in dict(stored_predictands(home))
    return [(name, kind.title) for name, kind in DEGREE_DAYS.items() if has_temperature]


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
        status = 404 if isinstance(error, NotFoundError) else 400
        return form | {"where": None, "times": [], "problem": error.cause, "status": status}


@lru_cache(maxsize=256)
def _count(database: Database, where: queries.Filter, version: tuple[Any, ...]) -> int:
    """Counting decades of forecasts takes a hundred times as long as showing a page of them."""
    return queries.count(database, where)


def _revision_causes(home: Home, rows: list[Forecast]) -> dict[tuple[Month, int], str]:
    """Why each later revision differs from the one before it, by SST month and number."""
    if not any(row.origin.revision > 1 for row in rows):
        return {}
    months = [row.sst_month for row in rows]
    predictand = stored_as(rows[0].predictand.name).name
    stored = queries.revisions(home.database, min(months), max(months), predictand=predictand)
    later = [revision for revision in stored if revision.number > 1]
    return {(revision.month, revision.number): _revision_cause(revision, stored) for revision in later}


def _revision_cause(revision: Revision, stored: list[Revision]) -> str:
    earlier = [other for other in stored if other.month == revision.month and other.number < revision.number]
    # A revision of the service follows the service's last one, and not a trial that came between them.
    before = max(earlier, key=lambda other: (not other.trial, other.number))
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
        at_lead = replace(where, leads=[lead], all_revisions=False, opportunities=False)
        if list(queries.columns(home.database, at_lead, ["lead"], newest_first=True, limit=1)):
            return lead
    return None


def shown_forecasts(
    home: Home, selection: Selection, where: queries.Filter, **paging: Any
) -> list[tuple[Forecast, list[tables.Chance]]]:
    """Newest first, as degree days if those are chosen, and with the chance of each threshold."""
    rows = queries.rows(home.database, where, newest_first=True, **paging)
    table = selection.asked.table(home, rows, where.predictand)
    return [(row.as_forecast(), chances) for row, chances in tables.split(table)]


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
    station = None
    if rows and rows[0].station:
        station = stations.with_id(rows[0].station, stored_as(rows[0].predictand.name))
    return page(
        request,
        "forecasts",
        **context,
        site=where.sites[0] if where and site else site,
        rows=rows,
        chances=[chances for _, chances in shown],
        station=station,
        as_degree_days=selection.asked.degree_days(home),
        total=total,
        record=track_records.tally(home.database, where) if site and where else None,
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
        by_site={kind: scorecard.by_site(of_kind) for kind, of_kind in cases.items()},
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
    waiting = f"None is verified yet: {len(outside):,} await the end of their period, or its observations."
    if len(outside) < len(rows):
        return f"{waiting} The others are from months that their model was trained on, which never count."
    return waiting


@router.get("/triggers")
def triggers(request: Request, home: OpenHome, name: str | None = None) -> HTMLResponse:
    chosen = name and home.settings.trigger(name).name
    accounts = [
        account for account in trigger_accounts.accounts(home) if not chosen or account.name == chosen
    ]
    return page(request, "triggers", accounts=accounts, chosen=chosen, rules=rules, yearly=backtests.yearly)


@router.get("/data")
def data(request: Request, home: OpenHome) -> HTMLResponse:
    return data_page(request, home)


@router.get("/glossary")
def glossary(request: Request) -> HTMLResponse:
    return page(request, "glossary")


def data_page(request: Request, home: Home, problem: str | None = None, status: int = 200) -> HTMLResponse:
    """With a `problem`, the form that was refused keeps what was typed."""
    return page(
        request,
        "data",
        status,
        problem=problem,
        places=queries.places(home.database),
        predictands=stored_predictands(home),
        degree_days=_degree_days(home),
        usual_base=home.settings.base,
        windows=stored_windows(home),
        months=stored_months(home),
    )
