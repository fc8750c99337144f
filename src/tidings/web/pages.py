"""The HTML pages. Every view is a plain URL, and works without scripts."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from tidings.errors import InputError, NotFoundError
from tidings.forecast import sites
from tidings.geography.domains import Grid
from tidings.geography.oceans import leading_regions
from tidings.predictands import PREDICTANDS
from tidings.publish import archive, charts, maps, outlooks, overview, pages, scorecard
from tidings.publish.bulletin import Bulletin, Part
from tidings.publish.issue import Issue
from tidings.publish.wording import Degrees
from tidings.service import status
from tidings.store import queries, registry, standing
from tidings.store.home import Home
from tidings.web.parameters import OpenHome, Selection, SelectionQuery, ViewQuery

router = APIRouter(include_in_schema=False)
PAGE_ROWS = 60


def url(path: str, **parameters: Any) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value}, doseq=True, safe=",")
    return f"{path}?{query}" if query else path


def page(request: Request, name: str, code: int = 200, **context: Any) -> HTMLResponse:
    home: Home = request.app.state.home
    asked = {key: [v for v in request.query_params.getlist(key) if v] for key in request.query_params}

    def here(path: str = request.url.path, **changes: Any) -> str:
        """This view's parameters, with some changed."""
        return url(path, **(asked | changes))

    shared = {
        "url": url,
        "here": here,
        "path": request.url.path,
        "sample": home.is_sample,
        "predictands": [] if code != 200 else _stored_predictands(home),
        "degrees": Degrees(home.settings.units),
    }
    return HTMLResponse(pages.render(f"web/{name}.html", **shared, **context), code)


def _stored_predictands(home: Home) -> list[tuple[str, str]]:
    stored = {row.predictand for row in registry.listed(home)}
    return [(name, predictand.title) for name, predictand in PREDICTANDS.items() if name in stored]


def shown_sites(issue: Issue) -> list[sites.Site]:
    """The configured sites; with none, those that have been named so far."""
    home = issue.home
    places = home.settings.places if issue.model.card.gridded else ()
    return sites.covered(issue.model, places or queries.places(home.database))


def _month_view(issue: Issue, view: ViewQuery) -> dict[str, Any]:
    revision, (window, lead) = issue.revision, view.horizon(issue)
    return {
        "revision": revision,
        "card": issue.model.card,
        "uses_recent": issue.model.uses_recent,
        "windows": issue.model.windows,
        "window": window,
        "leads": issue.model.leads(window),
        "lead": lead,
        "view": view,
        "months": sorted(
            {revision.month, *queries.shown_months(issue.home.database, revision.predictand)}, reverse=True
        ),
        "fixed": {
            "month": str(revision.month),
            "revision": revision.number,
            "predictand": revision.predictand,
            "window": window.months,
            "lead": lead,
        },
    }


@router.get("/")
def front(request: Request, home: OpenHome, view: ViewQuery) -> HTMLResponse:
    if not queries.month_span(home.database):
        return page(request, "empty")
    issue = view.issue(home)
    shown, horizon, domain = shown_sites(issue), view.horizon(issue), issue.model.domain
    rows = issue.forecasts(shown)
    later = (
        []
        if view.month
        else queries.revisions(home.database, issue.revision.month.plus(1), predictand=view.predictand)
    )
    return page(
        request,
        "front",
        **_month_view(issue, view),
        rows=[rows[site.name, horizon] for site in shown],
        world=overview.shares(issue, horizon) if issue.model.card.gridded else None,
        withdrawn_since=next((one for one in reversed(later) if one.state == "withdrawn"), None),
        frame=maps.frame_of(domain) if isinstance(domain, Grid) else None,
        step=max(domain.steps),
    )


@router.get("/place")
def place(request: Request, home: OpenHome, view: ViewQuery) -> HTMLResponse:
    issue, site = view.issue_at_place(home)
    known = queries.places(home.database)
    # A click in a named site's cell shows that site's record too: it is the same forecast.
    twin = (
        next((one for one in sites.covered(issue.model, known) if one.position == site.position), None)
        if view.at
        else site
    )
    (outlook,) = outlooks.of_sites(
        issue, [site._replace(place=twin.place) if twin else site], view.horizon(issue)
    )
    regions = leading_regions(issue.relevance(site, view.horizon(issue)).values)
    named = twin.name if twin and twin.name in {one.name for one in known} else None
    return page(
        request, "place", **_month_view(issue, view), site=site, outlook=outlook, regions=regions, named=named
    )


def _listing(home: Home, selection: Selection) -> dict[str, Any]:
    """One row more than a page shows tells whether there is a next one, without counting them all."""
    where, offset = selection.filter(home), (selection.page - 1) * PAGE_ROWS
    rows = list(
        queries.forecasts(home.database, where, newest_first=True, limit=PAGE_ROWS + 1, offset=offset)
    )
    return {"rows": rows[:PAGE_ROWS], "more": len(rows) > PAGE_ROWS, "selection": selection, "where": where}


@router.get("/forecasts")
def forecasts(request: Request, home: OpenHome, selection: SelectionQuery) -> HTMLResponse:
    listing = _listing(home, selection)
    return page(
        request,
        "forecasts",
        **listing,
        places=queries.places(home.database),
        models=registry.listed(home),
        history=False,
    )


@router.get("/history")
def history(request: Request, home: OpenHome, selection: SelectionQuery) -> HTMLResponse:
    places = queries.places(home.database)
    if len(selection.site) != 1:
        raise InputError("A history is of one site. Choose it on the front page.")
    queries.find_place(places, selection.site[0])
    return page(
        request,
        "forecasts",
        **_listing(home, selection),
        places=places,
        models=registry.listed(home),
        history=True,
    )


@router.get("/scorecard")
def scores(request: Request, home: OpenHome, selection: SelectionQuery) -> HTMLResponse:
    where = replace(selection.filter(home), opportunities=False)
    cards = scorecard.by_kind(home.database, where)
    diagrams = {kind: pages.inline(charts.reliability(card.reliability)) for kind, card in cards.items()}
    return page(
        request,
        "scorecard",
        cards=cards,
        withdrawn=queries.count_withdrawn(home.database, where),
        diagrams=diagrams,
        selection=selection,
        where=where,
        places=queries.places(home.database),
        models=registry.listed(home),
    )


@router.get("/bulletin")
def bulletin(home: OpenHome, view: ViewQuery) -> HTMLResponse:
    """As it was written; a backfill that has none gets one made on request, and not saved."""
    revision = queries.shown(home.database, view.sst_month, view.revision, predictand=view.predictand)
    edition = standing.edition(queries.of_month(home.database, revision.month, predictand=None))
    carried = edition if revision in edition else [revision]
    if (path := home.bulletins / carried[0].bulletin).exists():
        current = next(iter(edition), None)
        link = url("/bulletin", month=revision.month, predictand=current.predictand) if current else None
        return HTMLResponse(archive.with_notice(path, carried[0], current, link))
    issues = [Issue(home, one) for one in carried]
    if not (parts := [Part(issue, shown) for issue in issues if (shown := shown_sites(issue))]):
        raise NotFoundError(f"The forecast of {revision.month} covers none of the sites.")
    return HTMLResponse(Bulletin(parts).html())


@router.get("/health")
def health(home: OpenHome) -> JSONResponse:
    """`tidings status` for a monitor. The texts can name recipients, so only the topics are given."""
    try:
        found = list(status.findings(home.reread()))
    except InputError as error:
        found = [status.Finding("Settings", str(error), True)]
    unwell = list(dict.fromkeys(one.topic for one in found if one.needs_person))
    return JSONResponse({"ok": not unwell, "attention": unwell}, 503 if unwell else 200)


@router.get("/data")
def data(request: Request) -> HTMLResponse:
    return page(request, "data", api=request.app.openapi()["paths"])


@router.get("/favicon.ico")
def no_icon() -> Response:
    return Response(status_code=204)
