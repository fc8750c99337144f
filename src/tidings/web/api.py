"""The JSON API and the downloads."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import create_model

from tidings.concepts import predictands
from tidings.concepts.periods import MONTH, SEASON, Window
from tidings.concepts.predictands import TEMPERATURE
from tidings.errors import InputError
from tidings.forecast import cf
from tidings.forecast.relevance import as_netcdf
from tidings.publish.exports import cpt, tables, workbooks
from tidings.publish.reports import scorecard, site_skill
from tidings.reading import forecasts as reading
from tidings.store.database import queries
from tidings.store.database.forecast_row import ForecastRow
from tidings.store.home import Home
from tidings.text import file_stem
from tidings.web.parameters import OpenHome, Selection, SelectionQuery, View, ViewQuery

router = APIRouter(prefix="/api")
_FIELDS: dict[str, Any] = {name: (kind, ...) for name, kind in ForecastRow.__annotations__.items()}
Forecast = create_model("Forecast", **_FIELDS)
_MEDIA_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "nc": "application/x-netcdf",
}


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}


def _file(content: str | bytes, name: str) -> Response:
    return Response(content, media_type=_MEDIA_TYPES[name.rpartition(".")[2]], headers=_attachment(name))


def _in_blocks(lines: Iterator[str]) -> Iterator[str]:
    """The server changes threads for every piece of a streamed reply."""
    while block := "".join(islice(lines, 2000)):
        yield block


def _json(table: tables.Table) -> Response:
    return StreamingResponse(_in_blocks(tables.as_json(table)), media_type="application/json")


@router.get("/sites")
def sites(home: OpenHome) -> list[dict[str, str | float | None]]:
    """The named sites. A country has no position, and a series may have none."""
    return [
        {"name": place.name} | dict(zip(("lat", "lon"), place.point or (None, None), strict=True))
        for place in queries.places(home.database)
    ]


def _table(home: Home, selection: Selection) -> tables.Table:
    return reading.table(home, selection.filter(home), selection.asked)


def _kind(predictand: str, window: Window | None) -> str:
    """The part of a file's name that tells other downloads from those of seasonal temperature."""
    quantity = "" if predictand == TEMPERATURE.name else f"{predictand}_"
    if window is None or window == SEASON:
        return quantity
    return f"{quantity}{'monthly' if window == MONTH else window.key}_"


def _name(selection: Selection, suffix: str) -> str:
    site = f"{file_stem(selection.site[0])}_" if len(selection.site) == 1 else ""
    return f"{site}{_kind(selection.predictand, selection.chosen_window)}forecasts.{suffix}"


@router.get("/forecasts", response_model=list[Forecast])  # type: ignore[valid-type]
def forecasts(home: OpenHome, selection: SelectionQuery) -> Response:
    """The named sites' forecasts, as JSON. Temperatures are °C from the normal, and rainfall is in mm."""
    return _json(_table(home, selection))


@router.get("/forecasts.csv", response_class=Response)
def forecasts_csv(home: OpenHome, selection: SelectionQuery) -> Response:
    """The same forecasts, as CSV."""
    lines = tables.as_csv(_table(home, selection), for_excel=True)
    headers = _attachment(_name(selection, "csv"))
    return StreamingResponse(_in_blocks(lines), media_type=_MEDIA_TYPES["csv"], headers=headers)


@router.get("/forecasts.xlsx", response_class=Response)
def forecasts_workbook(home: OpenHome, selection: SelectionQuery) -> Response:
    """The same forecasts, as an Excel workbook."""
    asked = selection.asked
    quantity = asked.quantity(selection.filter(home).predictand)
    content = workbooks.of_forecasts(
        _table(home, selection), quantity, home.settings.units, asked.degree_days(home)
    )
    return _file(content, _name(selection, "xlsx"))


@router.get("/forecasts.tsv", response_class=Response)
def forecasts_cpt(home: OpenHome, selection: SelectionQuery) -> Response:
    """Their tercile probabilities, as a CPT station file."""
    if selection.above or selection.below:
        raise InputError("A CPT file holds only tercile probabilities. Leave out the value to pass.")
    lines = cpt.as_cpt(home, reading.forecasts_in(_table(home, selection)))
    return _file("".join(lines), _name(selection, "tsv"))


@router.get("/place")
def place(home: OpenHome, view: ViewQuery) -> list[dict[str, Any]]:
    """One month's forecasts for any position on land, or for a site, a town or a country."""
    issue, site = view.as_stored.issue_at_place(home, or_earlier=False)
    view.exact_horizon(issue)  # refuses a lead that the model lacks
    columns, rows = reading.at_place(issue, site, view.window_in(issue), view.asked)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _skill(home: Home, view: View) -> tables.Table:
    table = site_skill.by_season if view.by_season else site_skill.table
    if view.place:
        issue, site = view.issue_at_place(home)
        return table([(issue, [site])], view.window_in(issue) if view.period else view.chosen_window)
    return table(reading.issues_covering(home, view.choice(), []), view.chosen_window)


@router.get("/skill")
def skill(home: OpenHome, view: ViewQuery) -> Response:
    """The held-out and verified record of one place, or of every site."""
    return _json(_skill(home, view))


@router.get("/skill.csv", response_class=Response)
def skill_csv(home: OpenHome, view: ViewQuery) -> Response:
    """The same record, as CSV."""
    content = "".join(tables.as_csv(_skill(home, view), for_excel=True))
    return _file(content, f"{_kind(view.predictand, view.chosen_window)}skill.csv")


@router.get("/scorecard")
def scores(home: OpenHome, selection: SelectionQuery, response: Response) -> list[dict[str, Any]]:
    """The track record's scores, with counts and 90% intervals. A header counts withdrawn forecasts."""
    predictands.named(selection.predictand)  # refuses degree days
    where = selection.filter(home)
    response.headers["Tidings-Withdrawn"] = str(queries.count_withdrawn(home.database, where))
    return scorecard.as_rows(scorecard.by_kind(home.database, where))


@router.get("/triggers")
def triggers(home: OpenHome) -> Response:
    """Every check of the triggers."""
    return _json(reading.trigger_checks(home))


@router.get("/grid.nc", response_class=Response)
def grid(home: OpenHome, view: ViewQuery) -> Response:
    """One month's forecasts for every cell, with its SST, as CF netCDF."""
    issue = view.issue(home, or_earlier=False)
    revision = issue.revision
    window = view.window_in(issue)
    content = cf.encode(issue.grid(window, view.asked.thresholds))
    return _file(
        content, f"tidings_{revision.month}_{_kind(revision.predictand, window)}r{revision.number}.nc"
    )


@router.get("/relevance.nc", response_class=Response)
def relevance(home: OpenHome, view: ViewQuery) -> Response:
    """The relevance map of one forecast, as netCDF."""
    issue, site = view.issue_at_place(home, or_earlier=False)
    horizon = view.exact_horizon(issue)
    revision = issue.revision
    kind = _kind(revision.predictand, issue.window_of(horizon))
    name = f"{file_stem(site.name)}_{revision.month}_{kind}r{revision.number}_lead{horizon.lead}.nc"
    return _file(as_netcdf(issue.relevance(site, horizon)), name)
