"""The questions that the command line, the web view and the Python interface ask. Light to import."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from sqlalchemy import Select, func, or_, select

from tidings.errors import NotFoundError
from tidings.geography.places import Place, clean_name
from tidings.months import Month
from tidings.store import schema
from tidings.store.database import Database

Kind = Literal["live", "backfill"]
_FEW_SITES = 10
_VIEW = schema.forecast_view.c
FIELDS = tuple(name for name in _VIEW.keys() if name != "of_record_in_model")  # noqa: SIM118


@dataclass(frozen=True)
class Filter:
    """Forecasts of record, unless `all_revisions` or `revision` is set. With a model, that model's own."""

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

    def track_record(self) -> "Filter":
        """Only what counts in one: verified, of record, and outside its model's training period."""
        return replace(self, scored=True, all_revisions=False, revision=None)


def _select(where: Filter, fields: Sequence[str]) -> Select[Any]:
    named = select(schema.models.c.id).where(
        or_(schema.models.c.id == where.model, schema.models.c.name == where.model)
    )
    clauses = [
        (where.sites, _VIEW.site.in_(where.sites)),
        (where.first, _VIEW.sst_month >= str(where.first)),
        (where.last, _VIEW.sst_month <= str(where.last)),
        (where.leads, _VIEW.lead.in_(where.leads)),
        (where.opportunities, _VIEW.opportunity),
        (where.kind, _VIEW.kind == where.kind),
        (where.model, _VIEW.model.in_(named)),
        (where.revision, _VIEW.revision == where.revision),
        (where.scored, _VIEW.observed.is_not(None) & ~_VIEW.in_training),
        (
            not (where.all_revisions or where.revision),
            _VIEW.of_record_in_model if where.model else _VIEW.of_record,
        ),
    ]
    return select(*(_VIEW[name] for name in fields)).where(*(clause for wanted, clause in clauses if wanted))


def forecasts(
    database: Database,
    where: Filter,
    *,
    fields: Sequence[str] = FIELDS,
    newest_first: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[Any]:
    """Matching rows by month, site, lead and revision.

    A large result is read a year at a time. No connection stays open while the caller works, since a stalled
    download would then lock SQLite against the service.
    """
    month = _VIEW.sst_month.desc() if newest_first else _VIEW.sst_month
    query = _select(where, fields).order_by(month, _VIEW.site, _VIEW.lead, _VIEW.revision)
    if limit or 0 < len(where.sites) <= _FEW_SITES:
        yield from database.rows(query.limit(limit).offset(offset))
    elif span := month_span(database):
        years = range((where.first or span[0]).year, min(where.last or span[1], span[1]).year + 1)
        for year in reversed(years) if newest_first else years:
            yield from database.rows(query.where(_VIEW.sst_month.between(f"{year}-01", f"{year}-12")))


def places(database: Database) -> list[Place]:
    rows = database.rows(select(schema.sites).order_by(schema.sites.c.name))
    return [Place(row.name, None if row.lat is None else (row.lat, row.lon)) for row in rows]


def find_place(known: Sequence[Place], name: str) -> Place:
    """The site of this name, in any letter case."""
    name = clean_name(name)
    by_name = {place.name.casefold(): place for place in known} | {place.name: place for place in known}
    if place := by_name.get(name) or by_name.get(name.casefold()):
        return place
    close = difflib.get_close_matches(name, [place.name for place in known], 1)
    held = ", ".join(place.name for place in known[:10]) + ", …" * (len(known) > 10)
    hint = (
        f"Did you mean {close[0]!r}?"
        if close
        else f"The sites are {held}."
        if held
        else "None is stored yet."
    )
    raise NotFoundError(f"There is no site {name!r}. {hint}")


class Revision(NamedTuple):
    month: Month
    number: int
    model: str
    kind: Kind
    in_training: bool
    trial: bool
    withheld: str | None
    issued_at: Any
    grid: str
    digest: str
    source: str
    products: str
    fallback: bool

    @property
    def bulletin(self) -> str:
        """The file name of its bulletin."""
        return f"{self.month}.html" if self.number == 1 else f"{self.month}-r{self.number}.html"


def revisions(database: Database, first: Month | None = None, last: Month | None = None) -> list[Revision]:
    """By month, and in each month the revision of record first."""
    table, sst = schema.revisions.c, schema.sst_months.c
    columns = (
        table.revision,
        table.model,
        table.kind,
        table.in_training,
        table.trial,
        table.withheld,
        table.issued_at,
        table.grid,
    )
    query = (
        select(table.sst_month, *columns, sst.digest, sst.source, sst.products, sst.fallback)
        .select_from(schema.revisions.join(schema.sst_months))
        .where(table.sst_month.between(str(first or "0000-00"), str(last or "9999-99")))
        .order_by(table.sst_month, table.precedence)
    )
    return [Revision(Month.parse(month), *rest) for month, *rest in database.rows(query)]


def month_span(database: Database) -> tuple[Month, Month] | None:
    """The first and the newest SST month."""
    month = schema.revisions.c.sst_month
    first, last = database.rows(
        select(*(select(end(month)).scalar_subquery() for end in (func.min, func.max)))
    )[0]
    return (Month.parse(first), Month.parse(last)) if first else None


def revision(database: Database, month: Month | None = None, number: int | None = None) -> Revision:
    """A revision of a month: by default the one of record, of the newest month."""
    if not (span := month_span(database)):
        raise NotFoundError("No forecast is stored yet. Issue one with `tidings run`.")
    month = month or span[1]
    for found in revisions(database, month, month):
        if number in (None, found.number):
            return found
    what = f"revision {number} of {month}" if number else f"forecast from the SST of {month}"
    raise NotFoundError(f"There is no {what}. The stored months run from {span[0]} to {span[1]}.")


def stored_months(database: Database) -> list[Month]:
    """Newest first."""
    month = schema.revisions.c.sst_month
    return [
        Month.of(int(text[:4]), int(text[5:]))
        for (text,) in database.rows(select(month).distinct().order_by(month.desc()))
    ]


def served(stored: Sequence[Revision], in_service: str) -> list[Revision]:
    """Those that readers may be sent: not trials of another model, and not dated in the future."""
    current = Month.current()
    return [one for one in stored if (not one.trial or one.model == in_service) and one.month <= current]
