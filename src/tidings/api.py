"""The Python interface: stored forecasts as pandas and xarray objects. docs/database.md has examples."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from tidings import predictands, windows
from tidings.errors import NotFoundError
from tidings.forecast import lrp
from tidings.forecast.recent import months_seen
from tidings.forecast.sites import Site
from tidings.geography.places import parse_place
from tidings.months import Month
from tidings.publish import exports, outlooks, site_skill
from tidings.publish import scorecard as scorecards
from tidings.publish.issue import Issue
from tidings.service import lookup
from tidings.store import queries, recent_files, schema
from tidings.store.home import Home
from tidings.store.standing import Kind

__all__ = ["forecasts", "grid", "place", "recent_observations", "relevance", "scorecard", "skill"]
_NUMBERS = [
    *schema.CHANCES, *schema.MEASURES, *schema.EDGES,
    "temperature", "observed", "land", "percent_of_normal", "chance_above", "chance_below",
]  # fmt: skip


def _month(text: str | None) -> Month | None:
    return Month.parse(text) if text else None


def forecasts(
    site: str | Sequence[str] = (),
    *,
    predictand: str = "temperature",
    window: int = 3,
    first: str | None = None,
    last: str | None = None,
    lead: int | Sequence[int] = (),
    opportunities: bool = False,
    kind: Kind | None = None,
    model: str | None = None,
    all_revisions: bool = False,
    current: bool = False,
    of_record: bool = False,
    above: float | str | None = None,
    below: float | str | None = None,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """The rows that `tidings forecasts` prints. A town or country that is not yet a site becomes one."""
    opened = Home(home, create=False)
    where = queries.Filter(
        sites=lookup.add_sites(
            opened, [site] if isinstance(site, str) else site, predictands.named(predictand).name
        ),
        first=_month(first),
        last=_month(last),
        leads=[lead] if isinstance(lead, int) else lead,
        opportunities=opportunities,
        kind=kind,
        model=model,
        all_revisions=all_revisions,
        current=current,
        of_record=of_record,
        predictand=predictands.named(predictand).name,
        window=window,
    )
    where = lookup.resolved(opened, where)
    thresholds = (
        None
        if value is None
        else exports.threshold(
            value if isinstance(value, str) else f"{value:f}", predictands.named(where.predictand)
        )
        for value in (above, below)
    )
    return _frame(exports.of_forecasts(queries.forecasts(opened.database, where), *thresholds))


def _frame(table: exports.Table) -> pd.DataFrame:
    """A column of numbers is of floats even if all of them are unknown."""
    frame = pd.DataFrame(table.rows, columns=table.columns)
    return frame.astype(dict.fromkeys(frame.columns.intersection(_NUMBERS), float))


def place(
    site: str,
    month: str | None = None,
    *,
    predictand: str = "temperature",
    window: int = 3,
    revision: int | None = None,
    of_record: bool = False,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """One month's forecasts for any place, stored as a site or not. `site` is a name, or 'NAME=LAT,LON'."""
    length = windows.of_length(window)
    issue, found = _issue_at(site, month, revision, of_record, predictand, home)
    issue.model.require(length)
    forecasts = outlooks.forecasts_at(issue, [found]).values()
    return _frame(exports.of_forecasts(one for one in forecasts if one.period == length))


def skill(
    site: str | Sequence[str] = (),
    month: str | None = None,
    *,
    predictand: str = "temperature",
    window: int = 3,
    model: str | None = None,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """The rows that `tidings skill` prints."""
    opened, sites = Home(home, create=False), [site] if isinstance(site, str) else site
    lookup.add_configured_sites(opened)
    found = lookup.issues_covering(opened, sites, _month(month), predictands.named(predictand).name, model)
    return _frame(site_skill.table(found, windows.of_length(window)))


def _issue(
    month: str | None, revision: int | None, of_record: bool, predictand: str, home: Path | str | None
) -> Issue:
    opened, name = Home(home, create=False), predictands.named(predictand).name
    lookup.refuse_stale_default(opened, _month(month), name)
    found = queries.candidates(opened.database, _month(month), revision, predictand=name, of_record=of_record)
    return Issue(opened, found[0])


def _issue_at(
    site: str,
    month: str | None,
    revision: int | None,
    of_record: bool,
    predictand: str,
    home: Path | str | None,
) -> tuple[Issue, Site]:
    opened, name = Home(home, create=False), predictands.named(predictand).name
    lookup.refuse_stale_default(opened, _month(month), name)
    return lookup.issue_at(
        opened, parse_place(site), _month(month), revision, predictand=name, of_record=of_record
    )


def grid(
    month: str | None = None,
    *,
    predictand: str = "temperature",
    window: int = 3,
    revision: int | None = None,
    of_record: bool = False,
    home: Path | str | None = None,
) -> xr.Dataset:
    """A month's forecasts for every cell or series, with its SST. By default the newest, as it stands."""
    return _issue(month, revision, of_record, predictand, home).grid(windows.of_length(window))


def recent_observations(
    month: str | None = None,
    *,
    predictand: str = "temperature",
    revision: int | None = None,
    of_record: bool = False,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """The monthly observations that a forecast was given, as they stood then: a column for each cell or
    series.
    """
    issue = _issue(month, revision, of_record, predictand, home)
    if not issue.revision.recent:
        raise NotFoundError(f"The forecast from {issue.revision.label} used no observations.")
    observed = recent_files.load(issue.home, issue.model, issue.revision.recent)
    seen = months_seen(issue.revision.month, issue.revision.month)
    return pd.DataFrame(
        observed.at(seen), pd.Index([str(Month(one)) for one in seen], name="month"), observed.sites
    )


def relevance(
    site: str,
    month: str | None = None,
    *,
    predictand: str = "temperature",
    window: int = 3,
    lead: int | None = None,
    rule: lrp.Rule = "z",
    revision: int | None = None,
    of_record: bool = False,
    home: Path | str | None = None,
) -> xr.DataArray:
    """Each ocean cell's share of a forecast's `ocean` part. `site` is a name, or 'NAME=LAT,LON'."""
    length = windows.of_length(window)
    issue, found = _issue_at(site, month, revision, of_record, predictand, home)
    return issue.relevance(found, windows.Horizon(length, lead or issue.horizon(length).lead), rule)


def scorecard(
    site: str | Sequence[str] = (),
    *,
    predictand: str = "temperature",
    window: int = 3,
    model: str | None = None,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """The track record's scores with their 90% intervals, indexed by kind, forecast and score.

    `attrs["withdrawn"]` counts the forecasts that are left out because they were withdrawn.
    """
    opened, sites = Home(home, create=False), [site] if isinstance(site, str) else site
    where = lookup.resolved(
        opened,
        queries.Filter(sites, model=model, predictand=predictands.named(predictand).name, window=window),
    )
    rows = scorecards.as_rows(scorecards.by_kind(opened.database, where))
    table = pd.DataFrame(rows, columns=scorecards.COLUMNS).set_index(["kind", "forecast", "score"])
    table.attrs["withdrawn"] = queries.count_withdrawn(opened.database, where)
    return table
