"""The Python interface: stored forecasts as pandas and xarray objects. docs/database.md has examples."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from tidings.forecast import lrp
from tidings.geography.places import parse_place
from tidings.months import HEADLINE_LEAD, Month
from tidings.publish import scorecard as scorecards
from tidings.service import lookup
from tidings.store import issued, queries, schema
from tidings.store.home import Home
from tidings.store.standing import Kind

__all__ = ["forecasts", "grid", "relevance", "scorecard"]


def _month(text: str | None) -> Month | None:
    return Month.parse(text) if text else None


def forecasts(
    site: str | Sequence[str] = (),
    *,
    first: str | None = None,
    last: str | None = None,
    lead: int | Sequence[int] = (),
    opportunities: bool = False,
    kind: Kind | None = None,
    model: str | None = None,
    all_revisions: bool = False,
    current: bool = False,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """The rows that `tidings forecasts` prints."""
    opened = Home(home, create=False)
    lookup.add_configured_sites(opened)
    where = queries.Filter(
        sites=[site] if isinstance(site, str) else site, first=_month(first), last=_month(last),
        leads=[lead] if isinstance(lead, int) else lead, opportunities=opportunities, kind=kind, model=model,
        all_revisions=all_revisions, current=current,
    )  # fmt: skip
    table = pd.DataFrame(
        queries.forecasts(opened.database, lookup.resolved(opened, where)), columns=queries.FIELDS
    )
    return table.astype(dict.fromkeys((*schema.MEASURES, "temperature", "observed"), float))


def grid(
    month: str | None = None, *, revision: int | None = None, home: Path | str | None = None
) -> xr.Dataset:
    """A month's forecasts for every cell or series, with its SST. By default the newest, of record."""
    opened = Home(home, create=False)
    return issued.grid_of(opened, queries.revision(opened.database, _month(month), revision))


def relevance(
    site: str,
    month: str | None = None,
    *,
    lead: int = HEADLINE_LEAD,
    rule: lrp.Rule = "z",
    revision: int | None = None,
    home: Path | str | None = None,
) -> xr.DataArray:
    """Each ocean cell's share of a forecast's ocean signal. `site` is a name, or 'NAME=LAT,LON'."""
    issue, found = lookup.issue_at(Home(home, create=False), parse_place(site), _month(month), revision)
    return issue.relevance(found, lead, rule)


def scorecard(
    site: str | Sequence[str] = (), *, model: str | None = None, home: Path | str | None = None
) -> pd.DataFrame:
    """The track record's scores with their 90% intervals, indexed by kind, forecast and score.

    `attrs["withdrawn"]` counts the forecasts that are left out because they were withdrawn.
    """
    opened = Home(home, create=False)
    where = lookup.resolved(
        opened, queries.Filter(sites=[site] if isinstance(site, str) else site, model=model)
    )
    rows = scorecards.as_rows(scorecards.by_kind(opened.database, where))
    table = pd.DataFrame(rows, columns=scorecards.COLUMNS).set_index(["kind", "forecast", "score"])
    table.attrs["withdrawn"] = queries.count_withdrawn(opened.database, where)
    return table
