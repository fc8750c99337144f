"""The maps and charts of the pages: the bulletin's own figures."""

from dataclasses import replace

from fastapi import APIRouter, Response

from tidings.errors import NotFoundError
from tidings.publish import charts, outlooks, overview
from tidings.publish.wording import Degrees
from tidings.store import queries
from tidings.web.pages import shown_sites
from tidings.web.parameters import OpenHome, SelectionQuery, ViewQuery
from tidings.windows import WINDOWS

router = APIRouter(prefix="/pictures", include_in_schema=False)
CHARTED_MONTHS = 120


def _png(content: bytes) -> Response:
    return Response(content, media_type="image/png", headers={"Cache-Control": "private, max-age=60"})


@router.get("/world.png")
def world(home: OpenHome, view: ViewQuery) -> Response:
    issue = view.issue(home)
    if not issue.model.card.gridded:
        raise NotFoundError(
            f"The model {issue.revision.model} forecasts single series, so it has no world map."
        )
    return _png(overview.draw(issue, view.layer, view.horizon(issue), shown_sites(issue)))


@router.get("/relevance.png")
def relevance(home: OpenHome, view: ViewQuery) -> Response:
    issue, site = view.issue_at_place(home)
    return _png(outlooks.explanation(issue, site, view.horizon(issue)).png)


@router.get("/history.png")
def history(home: OpenHome, selection: SelectionQuery) -> Response:
    """One site and lead: the range that was asked for, or else the last ten years."""
    where = selection.filter(home)
    where = replace(
        where,
        sites=where.sites[:1],
        leads=where.leads[:1] or [WINDOWS[selection.window].headline_lead],
        all_revisions=False,
        opportunities=False,
    )
    limit = None if where.first else CHARTED_MONTHS
    rows = (
        list(queries.forecasts(home.database, where, newest_first=True, limit=limit)) if where.sites else []
    )
    if not rows:
        raise NotFoundError("There are no forecasts to chart. Name a site.")
    return _png(charts.history(rows, Degrees(home.settings.units)))
