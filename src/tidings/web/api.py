"""The JSON API and the downloads."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import create_model

from tidings.forecast import cf, record
from tidings.publish import outlooks, scorecard
from tidings.store import exports, queries
from tidings.text import file_stem
from tidings.web.parameters import OpenHome, SelectionQuery, ViewQuery
from tidings.windows import WINDOWS, Horizon

router = APIRouter(prefix="/api")
_FIELDS: dict[str, Any] = {name: (kind, ...) for name, kind in record.Forecast.__annotations__.items()}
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
    issue, site = view.issue_at_place(home)
    (outlook,) = outlooks.of_sites(issue, [site])
    return [period.forecast._asdict() for period in outlook.by_window[view.horizon(issue).window]]


@router.get("/scorecard")
def scores(home: OpenHome, selection: SelectionQuery, response: Response) -> list[dict[str, Any]]:
    """The track record's scores, with counts and 90% intervals. A header counts withdrawn forecasts."""
    where = selection.filter(home)
    response.headers["Tidings-Withdrawn"] = str(queries.count_withdrawn(home.database, where))
    return scorecard.as_rows(scorecard.by_kind(home.database, where))


@router.get("/grid.nc", response_class=Response)
def grid(home: OpenHome, view: ViewQuery) -> Response:
    """One month's forecasts for every cell, with its SST, as CF netCDF."""
    issue = view.issue(home)
    revision, content = issue.revision, cf.encode(issue.grid(WINDOWS[view.window]))
    return Response(
        content,
        media_type="application/x-netcdf",
        headers=_attachment(f"tidings_{revision.month}_{revision.predictand}_r{revision.number}.nc"),
    )


@router.get("/relevance.nc", response_class=Response)
def relevance(home: OpenHome, view: ViewQuery) -> Response:
    """The relevance map of one forecast, as netCDF."""
    issue, site = view.issue_at_place(home)
    horizon = Horizon(WINDOWS[view.window], view.lead) if view.lead else view.horizon(issue)
    name = f"{file_stem(site.name)}_{issue.revision.month}_lead{horizon.lead}.nc"
    content = cf.encode(issue.relevance(site, horizon).to_dataset())
    return Response(content, media_type="application/x-netcdf", headers=_attachment(name))
