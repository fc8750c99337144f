"""The questions that the command line, the web view and the Python interface ask. Light to import."""

import difflib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Select, func, or_, select

from tidings.concepts.messages import Code, Message
from tidings.concepts.months import Month
from tidings.concepts.periods import LENGTHS, MONTH, SEASON, Period, Window
from tidings.concepts.predictands import TEMPERATURE
from tidings.errors import NotFoundError
from tidings.forecast.site_forecast import Forecast
from tidings.geography.places import Place, by_name, clean_name, name_key
from tidings.store import standing
from tidings.store.database import schema
from tidings.store.database.connection import Database
from tidings.store.database.forecast_row import ForecastRow
from tidings.store.standing import Kind, Revision

_FEW_SITES = 10
_VIEW = schema.all_forecasts_view.c


@dataclass(frozen=True)
class Filter:
    """The current forecasts, and held ones where there is none. With a model, that model's own.

    `of_record` picks those that are scored instead, and `all_revisions` or `revision` any revision. `current`
    leaves out held ones and trials. `or_withdrawn` keeps the months that have nothing else. A `window` of
    None is all of them. `at_stations` keeps the forecasts that are for a town's station.
    """

    sites: Sequence[str] = ()
    first: Month | None = None
    last: Month | None = None
    leads: Sequence[int] = ()
    opportunities: bool = False
    kind: Kind | None = None
    model: str | None = None
    revision: int | None = None
    all_revisions: bool = False
    scored: bool = False
    current: bool = False
    of_record: bool = False
    or_withdrawn: bool = False
    state: standing.State | None = None
    predictand: str = TEMPERATURE.name
    window: Window | None = SEASON
    at_stations: bool = False


def selection(where: Filter, fields: Sequence[str]) -> Select[Any]:
    named = select(schema.models.c.id).where(
        or_(schema.models.c.id == where.model, schema.models.c.name == where.model)
    )
    is_one_revision = not (where.all_revisions or where.revision or where.current)
    window = where.window or SEASON
    clauses = [
        (True, _VIEW.predictand == where.predictand),
        (True, _VIEW.window.in_([window.months] if where.window else LENGTHS)),
        (window.is_named, _VIEW.centre.endswith(f"-{window.centres[0] + 1:02d}")),
        (where.sites, _VIEW.site.in_(where.sites)),
        (where.first, _VIEW.sst_month >= str(where.first)),
        (where.last, _VIEW.sst_month <= str(where.last)),
        (where.leads, _VIEW.lead.in_(where.leads)),
        (where.opportunities, _VIEW.opportunity),
        (where.kind, _VIEW.kind == where.kind),
        (where.model, _VIEW.model.in_(named)),
        (where.revision, _VIEW.revision == where.revision),
        (where.state, _VIEW.state == where.state),
        (where.current, _VIEW.is_current),
        (where.at_stations, _VIEW.station.is_not(None)),
        (where.scored, _VIEW.observed.is_not(None) & ~_VIEW.in_training & (_VIEW.state != "held")),
        (where.scored, _VIEW.has_signal & ~_VIEW.dry_season),
        (is_one_revision and where.of_record, _VIEW.listed_in_model if where.model else _VIEW.listed),
        (is_one_revision and not where.of_record, _VIEW.shown_in_model if where.model else _VIEW.shown),
        (is_one_revision and not where.or_withdrawn, _VIEW.state != "withdrawn"),
    ]
    return select(*(_VIEW[name] for name in fields)).where(*(clause for wanted, clause in clauses if wanted))


def rows(
    database: Database,
    where: Filter,
    *,
    newest_first: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[ForecastRow]:
    return map(
        ForecastRow._make,
        columns(database, where, ForecastRow._fields, newest_first=newest_first, limit=limit, offset=offset),
    )


def forecasts(database: Database, where: Filter, **paging: Any) -> Iterator[Forecast]:
    """`paging` is as for `rows`."""
    return map(ForecastRow.as_forecast, rows(database, where, **paging))


def stored_window(database: Database, where: Filter, wanted: Window | None) -> Window | None:
    """The window that is `wanted`, or else any, if the filter's sites and model have a forecast in it."""
    own = Filter(
        where.sites, model=where.model, predictand=where.predictand, window=wanted, all_revisions=True
    )
    for months, centre in database.rows(selection(own, ["window", "centre"]).limit(1)):
        return wanted or (MONTH if months == 1 else Period.centred(_month(centre), months).season)
    return None


def columns(
    database: Database,
    where: Filter,
    fields: Sequence[str],
    *,
    newest_first: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[Any]:
    """Matching rows by month, site, lead and revision.

    A large result is read a year at a time. No connection stays open while the caller works, since a stalled
    download would then lock SQLite against the service.
    """
    month = _VIEW.sst_month.desc() if newest_first else _VIEW.sst_month
    query = selection(where, fields).order_by(month, _VIEW.site, _VIEW.lead, _VIEW.revision)
    if limit or 0 < len(where.sites) <= _FEW_SITES:
        yield from database.rows(query.limit(limit).offset(offset))
    elif span := month_span(database):
        years = range((where.first or span[0]).year, min(where.last or span[1], span[1]).year + 1)
        for year in reversed(years) if newest_first else years:
            yield from database.rows(query.where(_VIEW.sst_month.between(f"{year}-01", f"{year}-12")))


def track_record(database: Database, where: Filter) -> Filter:
    """Narrow a filter to what is scored: verified, of record, with a call, and outside its model's training.

    Trials are scored under their own model, or where the sites asked for have nothing else.
    """
    scored = replace(where, scored=True, all_revisions=False, revision=None, current=False, of_record=True)
    issued = Filter(
        sites=where.sites,
        predictand=where.predictand,
        window=where.window,
        all_revisions=True,
        state="issued",
    )
    if not where.model and database.rows(selection(issued, ["site"]).limit(1)):
        return replace(scored, state="issued")
    return scored


def count(database: Database, where: Filter) -> int:
    return int(database.rows(select(func.count()).select_from(selection(where, ["site"]).subquery()))[0][0])


def count_withdrawn(database: Database, where: Filter) -> int:
    return count(database, replace(where, all_revisions=True, current=False, state="withdrawn"))


def version(database: Database) -> tuple[Any, ...]:
    """It changes whenever a forecast is added, withdrawn or released, or a site comes or goes."""
    changes = select(func.count(), func.max(schema.revisions.c.changed_at)).select_from(schema.revisions)
    return (*database.rows(changes)[0], *places(database))


def places(database: Database) -> list[Place]:
    stored = database.rows(select(schema.sites).order_by(schema.sites.c.name))
    return [
        Place(
            row.name,
            None if row.lat is None else (row.lat, row.lon),
            row.country,
            row.station,
            _members(row.members),
        )
        for row in stored
    ]


def _members(stored: str | None) -> tuple[tuple[Place, float], ...]:
    return tuple(
        (Place(name, point and tuple(point), country, station), weight)
        for (name, point, country, station, _), weight in json.loads(stored or "[]")
    )


def stations_of_rows(database: Database, revision: Revision) -> dict[str, str | None]:
    """For each site that has rows of a revision, the station that they are for."""
    table = schema.forecasts.c
    own = {"predictand": revision.predictand, "sst_month": str(revision.month), "revision": revision.number}
    query = select(table.site, table.station).filter_by(**own).where(table.window.in_(LENGTHS)).distinct()
    return dict(map(tuple, database.rows(query)))


def closest_site(known: Sequence[Place], name: str) -> str | None:
    """The name of the site that this one may be a misspelling of."""
    return next(iter(difflib.get_close_matches(clean_name(name), [place.name for place in known], 1)), None)


def find_place(known: Sequence[Place], name: str) -> Place:
    """The site of this name, in any letter case."""
    name = clean_name(name)
    exact = {place.name: place for place in known}
    if place := exact.get(name) or by_name(known).get(name_key(name)):
        return place
    if close := closest_site(known, name):
        hint = f"Did you mean {close!r}?"
    elif known:
        hint = f"The sites are {', '.join(place.name for place in known[:10])}{', …' if known[10:] else ''}."
    else:
        hint = "None is stored yet."
    raise NotFoundError(f"There is no site {name!r}. {hint}")


def revisions(
    database: Database,
    first: Month | None = None,
    last: Month | None = None,
    *,
    predictand: str | None = TEMPERATURE.name,
) -> list[Revision]:
    """By month, and in each month by precedence. A `predictand` of None is all of them."""
    table = schema.revisions.c
    sst = schema.sst_months.c
    fields = (table[name] if name in table else sst[name] for name in Revision._fields[2:])
    query = (
        select(table.sst_month, table.revision, table.reason_code, table.withheld_code, *fields)
        .select_from(schema.revisions.join(schema.sst_months))
        .where(table.sst_month.between(str(first or "0000-00"), str(last or "9999-99")))
        .order_by(table.sst_month, table.precedence)
    )
    query = query.where(table.predictand == predictand) if predictand else query
    return [_revision(*row) for row in database.rows(query)]


def _revision(
    month: str, number: int, reason_code: str | None, withheld_code: str | None, *rest: Any
) -> Revision:
    stored: Any = Revision(_month(month), number, *rest)
    stored = stored._replace(guidance=standing.guidance_from_json(stored.guidance) if stored.guidance else ())
    if not (stored.reason or stored.withheld):
        return stored
    return stored._replace(
        reason=_message(reason_code, stored.reason), withheld=_message(withheld_code, stored.withheld)
    )


def _message(code: str | None, words: str | None) -> Message | None:
    """An earlier release stored only the words."""
    if code:
        return Message.from_json(code)
    return Message.of(Code.QUOTED, text=words) if words else None


def _month(stored: str) -> Month:
    return Month.of(int(stored[:4]), int(stored[5:]))


def of_the_service(database: Database) -> list[Revision]:
    """The revisions that are not trials, of every predictand and in any state, for months that have ended."""
    return [
        one for one in revisions(database, predictand=None) if not one.trial and one.month < Month.current()
    ]


def month_span(database: Database) -> tuple[Month, Month] | None:
    """The first and the newest SST month, in any state."""
    month = schema.revisions.c.sst_month
    first, last = database.rows(
        select(*(select(end(month)).scalar_subquery() for end in (func.min, func.max)))
    )[0]
    return (_month(first), _month(last)) if first else None


def shown_months(database: Database, predictand: str = TEMPERATURE.name) -> list[Month]:
    """The months with an issued revision, newest first. In a home that has only trials, their months."""
    table = schema.revisions.c
    stored = database.rows(
        select(table.sst_month, table.state)
        .filter_by(predictand=predictand)
        .distinct()
        .order_by(table.sst_month.desc())
    )
    state = "trial" if all(row.state == "trial" for row in stored) else "issued"
    return [_month(row.sst_month) for row in stored if row.state == state]


def of_month(
    database: Database,
    month: Month | None,
    number: int | None = None,
    *,
    predictand: str | None = TEMPERATURE.name,
) -> list[Revision]:
    """The revisions of a month, or the one with this number. By default the newest month that is shown."""
    if not (span := month_span(database)):
        raise NotFoundError("No forecast is stored yet.", "Issue one with `tidings run`.")
    month = month or next(iter(shown_months(database, predictand or TEMPERATURE.name)), span[1])
    if found := [
        one
        for one in revisions(database, month, month, predictand=predictand)
        if number in (None, one.number)
    ]:
        return found
    what = f"revision {number} of {month}" if number else f"forecast from the SST of {month}"
    what += "" if predictand in (None, TEMPERATURE.name) else f" for {predictand}"
    own = [one.month for one in revisions(database, predictand=predictand)]
    stored = f"The stored months run from {own[0]} to {own[-1]}." if own else "None is stored yet."
    raise NotFoundError(f"There is no {what}. {stored}")


def candidates(
    database: Database,
    month: Month | None,
    number: int | None = None,
    *,
    predictand: str = TEMPERATURE.name,
    for_readers: bool = False,
    of_record: bool = False,
) -> list[Revision]:
    """The revisions that may answer for a month, the current one first. Readers get no held one."""
    stored = of_month(database, month, number, predictand=predictand)
    if number:
        return stored
    ordered = standing.for_readers if for_readers else standing.for_queries
    if found := ordered(stored, of_record=of_record):
        return found
    raise standing.why_not_shown(stored)


def shown(
    database: Database,
    month: Month | None = None,
    number: int | None = None,
    *,
    predictand: str = TEMPERATURE.name,
) -> Revision:
    """What a page shows for a month. A trial is shown by its number, or in a home that has nothing else."""
    first = candidates(database, month, number, predictand=predictand, for_readers=True)[0]
    if not number:
        require_shown(database, first)
    return first


def require_shown(database: Database, revision: Revision) -> None:
    """Says why not, if its month is not among the `shown_months`."""
    if revision.month not in shown_months(database, revision.predictand):
        raise standing.why_not_shown(of_month(database, revision.month, predictand=revision.predictand))


def known_maps(database: Database) -> dict[str, Month]:
    """The month of each SST map that a standing forecast rests on, by its digest."""
    sst = schema.sst_months.c
    query = (
        select(sst.digest, sst.month).join(schema.revisions).where(schema.revisions.c.state != "withdrawn")
    )
    return {digest: _month(month) for digest, month in database.rows(query)}
