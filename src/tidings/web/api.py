"""The JSON API and the downloads."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import create_model

from tidings.forecast import cf
from tidings.publish import scorecard
from tidings.service import lookup
from tidings.store import exports, issued, queries, schema
from tidings.text import file_stem
from tidings.web.parameters import OpenHome, SelectionQuery, ViewQuery

router = APIRouter(prefix="/api")
_OPTIONAL = ("temperature", "observed", "withheld", "reason", "observed_to")
_FIELDS: dict[str, Any] = {
    column.name: (kind | None if column.name in _OPTIONAL else kind, ...)
    for column in schema.all_forecasts_view.c
    if column.name in queries.FIELDS
    for kind in [getattr(column.type, "impl", column.type).python_type]
}
Forecast = create_model("Forecast", **_FIELDS)


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}


def _in_blocks(lines: Iterator[str]) -> Iterator[str]:
    """The server changes threads for every piece of a streamed reply."""
    while block := "".join(islice(lines, 2000)):
        yield block


@router.get("/sites")
def sites(home: OpenHome) -> list[dict[str, str | float | None]]:
    """The named sites. A series has no position."""
    return [
        {"name": place.name} | dict(zip(("lat", "lon"), place.point or (None, None), strict=True))
        for place in queries.places(home.database)
    ]


@router.get("/forecasts", response_model=list[Forecast])  # type: ignore[valid-type]
def forecasts(home: OpenHome, selection: SelectionQuery) -> Response:
    """The named sites' forecasts, as JSON. Temperatures are °C from the normal."""
    rows = queries.forecasts(home.database, selection.filter(home))
    return StreamingResponse(_in_blocks(exports.as_json(rows)), media_type="application/json")


@router.get("/forecasts.csv", response_class=Response)
def forecasts_csv(home: OpenHome, selection: SelectionQuery) -> Response:
    """The same forecasts, as CSV."""
    where = selection.filter(home)
    name = f"{file_stem(where.sites[0])}_forecasts.csv" if len(where.sites) == 1 else "forecasts.csv"
    lines = exports.as_csv(queries.forecasts(home.database, where))
    return StreamingResponse(_in_blocks(lines), media_type="text/csv", headers=_attachment(name))


@router.get("/place")
def place(home: OpenHome, view: ViewQuery) -> list[dict[str, Any]]:
    """One month's forecasts for any position on land, or for a site."""
    issue, site = lookup.issue_at(home, view.place, view.sst_month, view.revision, for_readers=True)
    return [vars(row) for row, _, _ in issue.outlooks([site])[0].seasons]


@router.get("/scorecard")
def scores(home: OpenHome, selection: SelectionQuery, response: Response) -> list[dict[str, Any]]:
    """The track record's scores, with counts and 90% intervals. A header counts withdrawn forecasts."""
    where = selection.filter(home)
    response.headers["Tidings-Withdrawn"] = str(queries.count_withdrawn(home.database, where))
    return scorecard.as_rows(scorecard.by_kind(home.database, where))


@router.get("/grid.nc", response_class=Response)
def grid(home: OpenHome, view: ViewQuery) -> Response:
    """One month's forecasts for every cell, with its SST, as CF netCDF."""
    revision = queries.shown(home.database, view.sst_month, view.revision)
    content = cf.encode(issued.grid_of(home, revision))
    return Response(
        content,
        media_type="application/x-netcdf",
        headers=_attachment(f"tidings_{revision.month}_r{revision.number}.nc"),
    )


@router.get("/relevance.nc", response_class=Response)
def relevance(home: OpenHome, view: ViewQuery) -> Response:
    """The relevance map of one forecast, as netCDF."""
    issue, site = lookup.issue_at(home, view.place, view.sst_month, view.revision, for_readers=True)
    name = f"{file_stem(site.name)}_{issue.revision.month}_lead{view.lead}.nc"
    content = cf.encode(issue.relevance(site, view.lead).to_dataset())
    return Response(content, media_type="application/x-netcdf", headers=_attachment(name))
