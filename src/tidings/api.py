"""The Python interface: stored forecasts as pandas and xarray objects. docs/database.md has examples."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from tidings.concepts import periods, predictands, thresholds
from tidings.concepts.months import Month
from tidings.errors import NotFoundError
from tidings.forecast import lrp
from tidings.forecast.recent import months_seen
from tidings.geography.places import parse_place
from tidings.publish.exports import tables
from tidings.publish.reports import scorecard as scorecards
from tidings.publish.reports import site_skill
from tidings.reading import forecasts as reading
from tidings.reading import names
from tidings.store.database import queries, schema
from tidings.store.files import recent_files
from tidings.store.home import Home
from tidings.store.standing import Kind

__all__ = ["forecasts", "grid", "place", "recent_observations", "relevance", "scorecard", "skill", "triggers"]
_NUMBERS = [
    *schema.CHANCES, *schema.MEASURES, *schema.EDGES,
    "temperature", "observed", "land", "guidance", "percent_of_normal", "temperature_q10", "temperature_q90",
    *(name.format(side) for side in ("above", "below") for name in thresholds.COLUMNS if "words" not in name),
]  # fmt: skip


def _month(text: str | None) -> Month | None:
    return Month.parse(text) if text else None


def _choice(
    month: str | None,
    predictand: str,
    revision: int | None = None,
    model: str | None = None,
    of_record: bool = False,
) -> reading.Choice:
    return reading.Choice(_month(month), predictands.named(predictand).name, revision, model, of_record)


def _typed(threshold: float | str | None) -> str | None:
    return (
        threshold
        if threshold is None or isinstance(threshold, str)
        else f"{threshold:f}".rstrip("0").rstrip(".")
    )


def _thresholds(
    above: float | str | None, below: float | str | None, actual: bool | None
) -> thresholds.Typed:
    return thresholds.Typed(_typed(above), _typed(below), actual)


def forecasts(
    site: str | Sequence[str] = (),
    *,
    predictand: str = "temperature",
    window: int | None = None,
    season: str | None = None,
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
    actual: bool | None = None,
    base: float | str | None = None,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """The rows that `tidings forecasts` prints. A town or country that is not yet a site becomes one.

    With `actual=True` a threshold is a temperature, and with `actual=False` a departure of any size.
    """
    opened = Home(home, create=False)
    asked = reading.Asked(
        predictands.readable(predictand).name, _typed(base), _thresholds(above, below, actual)
    )
    where = queries.Filter(
        sites=reading.add_sites(opened, [site] if isinstance(site, str) else site, asked.predictand),
        first=_month(first),
        last=_month(last),
        leads=[lead] if isinstance(lead, int) else lead,
        opportunities=opportunities,
        kind=kind,
        model=model,
        all_revisions=all_revisions,
        current=current,
        of_record=of_record,
        predictand=asked.predictand,
        window=periods.chosen(window, season),
    )
    return _frame(reading.table(opened, names.resolved(opened, where), asked))


def _frame(table: tables.Table) -> pd.DataFrame:
    """A column of numbers is of floats even if all of them are unknown."""
    frame = pd.DataFrame(table.rows, columns=table.columns)
    return frame.astype(dict.fromkeys(frame.columns.intersection(_NUMBERS), float))


def place(
    site: str,
    month: str | None = None,
    *,
    predictand: str = "temperature",
    window: int | None = None,
    season: str | None = None,
    revision: int | None = None,
    model: str | None = None,
    of_record: bool = False,
    above: float | str | None = None,
    below: float | str | None = None,
    actual: bool | None = None,
    base: float | str | None = None,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """One month's forecasts for any place, stored as a site or not. `site` is a name, or 'NAME=LAT,LON'."""
    choice = _choice(month, predictands.stored_as(predictand).name, revision, model, of_record)
    issue, found = reading.issue_at(Home(home, create=False), choice, parse_place(site))
    asked = reading.Asked(
        predictands.readable(predictand).name, _typed(base), _thresholds(above, below, actual)
    )
    return _frame(reading.at_place(issue, found, periods.chosen(window, season), asked))


def skill(
    site: str | Sequence[str] = (),
    month: str | None = None,
    *,
    predictand: str = "temperature",
    window: int | None = None,
    season: str | None = None,
    model: str | None = None,
    by_season: bool = False,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """The rows that `tidings skill` exports."""
    opened = Home(home, create=False)
    sites = [site] if isinstance(site, str) else site
    names.add_configured_sites(opened)
    found = reading.issues_covering(opened, _choice(month, predictand, model=model), sites)
    return _frame(
        (site_skill.by_season if by_season else site_skill.table)(found, periods.chosen(window, season))
    )


def grid(
    month: str | None = None,
    *,
    predictand: str = "temperature",
    window: int | None = None,
    season: str | None = None,
    revision: int | None = None,
    model: str | None = None,
    of_record: bool = False,
    above: float | str | None = None,
    below: float | str | None = None,
    actual: bool | None = None,
    home: Path | str | None = None,
) -> xr.Dataset:
    """A month's forecasts for every cell or series, with its SST. By default the newest, as it stands."""
    choice = _choice(month, predictand, revision, model, of_record)
    issue = reading.issue(Home(home, create=False), choice)
    return issue.grid(periods.chosen(window, season), _thresholds(above, below, actual))


def recent_observations(
    month: str | None = None,
    *,
    predictand: str = "temperature",
    revision: int | None = None,
    model: str | None = None,
    of_record: bool = False,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """The monthly observations that a forecast was given, as they stood then: a column for each cell or
    series.
    """
    issue = reading.issue(Home(home, create=False), _choice(month, predictand, revision, model, of_record))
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
    window: int | None = None,
    season: str | None = None,
    lead: int | None = None,
    rule: lrp.Rule = "z",
    revision: int | None = None,
    model: str | None = None,
    of_record: bool = False,
    home: Path | str | None = None,
) -> xr.DataArray:
    """Each ocean cell's share of a forecast's `ocean` part. `site` is a name, or 'NAME=LAT,LON'."""
    choice = _choice(month, predictand, revision, model, of_record)
    issue, found = reading.issue_at(Home(home, create=False), choice, parse_place(site))
    return issue.relevance(found, issue.exact_horizon(periods.chosen(window, season), lead), rule)


def scorecard(
    site: str | Sequence[str] = (),
    *,
    predictand: str = "temperature",
    window: int | None = None,
    season: str | None = None,
    model: str | None = None,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """The track record's scores with their 90% intervals, indexed by kind, forecast and score.

    `attrs["withdrawn"]` counts the forecasts that are left out because they were withdrawn.
    """
    opened = Home(home, create=False)
    sites = [site] if isinstance(site, str) else site
    where = names.resolved(
        opened,
        queries.Filter(
            sites,
            model=model,
            predictand=predictands.named(predictand).name,
            window=periods.chosen(window, season),
        ),
    )
    rows = scorecards.as_rows(scorecards.by_kind(opened.database, where))
    table = pd.DataFrame(rows, columns=scorecards.COLUMNS).set_index(["kind", "forecast", "score"])
    table.attrs["withdrawn"] = queries.count_withdrawn(opened.database, where)
    return table


def triggers(*, home: Path | str | None = None) -> pd.DataFrame:
    """Every check of the triggers."""
    return _frame(reading.trigger_checks(Home(home, create=False)))
