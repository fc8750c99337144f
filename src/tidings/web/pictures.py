"""The maps and charts of the pages: the bulletin's own figures."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response

from tidings.errors import NotFoundError
from tidings.forecast import sites
from tidings.publish import outlooks
from tidings.publish.drawing import charts, logos
from tidings.publish.outlooks import Outlook
from tidings.publish.overview import Overview
from tidings.publish.words.numerals import Amounts
from tidings.store.home import Home
from tidings.web.list_pages import charted_lead, shown_forecasts
from tidings.web.outlook_pages import home_places
from tidings.web.parameters import OpenHome, SelectionQuery, View, ViewQuery

router = APIRouter(prefix="/pictures", include_in_schema=False)
CHARTED_MONTHS = 120


def _png(content: bytes) -> Response:
    return Response(content, media_type="image/png", headers={"Cache-Control": "private, max-age=60"})


@router.get("/logo.png")
def logo(home: OpenHome) -> Response:
    if not (content := logos.logo(home)):
        raise NotFoundError("No logo is set.")
    return _png(content)


@router.get("/world.png")
def world(home: OpenHome, view: ViewQuery) -> Response:
    issue = view.issue(home)
    shown = sites.covered(issue.model, home_places(home))
    return _png(Overview(issue, view.horizon(issue)).draw(view.layer, shown)[0])


def _outlook(home: Home, view: View) -> Outlook:
    issue, site = view.issue_at_place(home)
    return outlooks.of_sites(issue, [site], view.horizon(issue), with_past=False)[0]


@router.get("/relevance.png")
def relevance(home: OpenHome, view: ViewQuery) -> Response:
    outlook = _outlook(home, view)
    return _png(outlook.relevance_map(outlook.headline.horizon))


@router.get("/ahead.png")
def ahead(home: OpenHome, view: ViewQuery) -> Response:
    return _png(_outlook(home, view).chart(home.settings.units))


@router.get("/history.png")
@router.get("/history-narrow.png")
def history(request: Request, home: OpenHome, selection: SelectionQuery) -> Response:
    """One site and lead: the range that was asked for, or else the last ten years."""
    where = selection.filter(home)
    where = replace(where, sites=where.sites[:1], all_revisions=False, opportunities=False)
    if not (where.sites and (lead := charted_lead(home, where))):
        raise NotFoundError("There are no forecasts to chart. Name a site.")
    limit = None if where.first else CHARTED_MONTHS
    rows = [row for row, _ in shown_forecasts(home, selection, replace(where, leads=[lead]), limit=limit)]
    # An area's values are never drawn in one line with a station's.
    rows = [row for row in rows if (row.station, row.area) == (rows[0].station, rows[0].area)]
    amounts = Amounts.of(rows[0].predictand, home.settings.units)
    return _png(charts.history(rows, amounts, narrow="narrow" in request.url.path))
