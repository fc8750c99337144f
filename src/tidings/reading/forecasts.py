"""The stored forecasts that answer a request. Light to import, until a forecast file is needed.

A `Choice` picks a revision of one month, for any place. A `Filter` picks the rows of named sites.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from tidings.concepts.months import Month
from tidings.concepts.periods import Window
from tidings.concepts.predictands import (
    DEGREE_DAYS,
    PREDICTANDS,
    TEMPERATURE,
    DegreeDays,
    Predictand,
    stored_as,
)
from tidings.concepts.thresholds import Typed
from tidings.errors import InputError, NotFoundError
from tidings.forecast.site_forecast import Forecast
from tidings.geography.places import Place, by_name, name_key
from tidings.publish.exports import tables
from tidings.reading import names
from tidings.store import named_sites, registry, standing
from tidings.store.database import events, queries, triggers
from tidings.store.database.forecast_row import ForecastRow
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.store.trigger_states import Ledger

if TYPE_CHECKING:
    from tidings.forecast.sites import Site
    from tidings.publish.issue import Issue

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """By default, the current revision of the newest month, or else the one that is held.

    `revision` picks one by its number, `model` that model's own, and `of_record` the one that is scored.
    Nothing that is held is `for_readers`. If the newest month was withdrawn, the choice is refused, unless
    `or_earlier` accepts the month before.
    """

    month: Month | None = None
    predictand: str = TEMPERATURE.name
    revision: int | None = None
    model: str | None = None
    of_record: bool = False
    for_readers: bool = False
    or_earlier: bool = False


class Asked(NamedTuple):
    """What is wanted of the stored rows, as it was typed."""

    predictand: str = TEMPERATURE.name
    base: str | None = None
    thresholds: Typed = Typed()

    def degree_days(self, home: Home) -> DegreeDays | None:
        return home.settings.degree_days(self.predictand, self.base)

    def quantity(self, stored_as: str) -> Predictand:
        """A model that is named brings its own predictand."""
        return DEGREE_DAYS.get(self.predictand) or PREDICTANDS[stored_as]

    def table(self, home: Home, rows: Iterable[ForecastRow], stored_as: str) -> tables.Table:
        thresholds = self.thresholds.parsed(self.quantity(stored_as), home.settings.units)
        return tables.of_forecasts(rows, thresholds, self.degree_days(home))


def table(home: Home, where: queries.Filter, asked: Asked) -> tables.Table:
    """The rows of a filter whose names are resolved."""
    if asked.predictand in DEGREE_DAYS:
        _require_stations(home, where)
    return asked.table(home, queries.rows(home.database, where), where.predictand)


def trigger_checks(home: Home) -> tables.Table:
    """Every stored check. One `counts` if it is of the present rule, and of a forecast that stands."""
    ledger = Ledger(home)
    checks = triggers.checks(home.database)
    named = {trigger.name: trigger for trigger in ledger.rules}

    def counts(check: triggers.Check) -> bool:
        trigger = named.get(check.trigger)
        return bool(trigger and check in ledger.state(trigger, check.period, check.sst_month).checks)

    rows = ([*triggers.as_stored(check).values(), counts(check)] for check in checks)
    return tables.Table([*triggers.Check._fields, "counts"], rows)


def forecasts_in(rows: tables.Table) -> list[Forecast]:
    return [row.as_forecast() for row, _ in tables.split(rows)]


def _require_stations(home: Home, where: queries.Filter) -> None:
    """Refuse if a site that is named, or else every site, has forecasts and none of them at a station."""
    for narrowed in [replace(where, sites=[name]) for name in where.sites] or [where]:
        if not list(queries.rows(home.database, narrowed, limit=1)):
            for row in queries.rows(home.database, replace(narrowed, at_stations=False), limit=1):
                raise _no_degree_days(row)


def _no_degree_days(row: ForecastRow) -> InputError:
    return InputError(
        f"Degree days are for a town's weather station, and this forecast for {row.site} is for "
        f"{row.area or 'an area or a series'}.",
        "Name a station for the site, or for each site of the group, in tidings.toml. Forecasts that are "
        "already stored take it after `tidings sites forget`.",
    )


def newest_withdrawal(home: Home, predictand: str) -> events.Event | None:
    """The withdrawal of the predictand's newest published month, if nothing has taken its place."""
    since = next(iter(queries.shown_months(home.database, predictand)), None)
    published = {
        month: histories
        for month, histories in events.by_month(home.database, since).items()
        if predictand in histories
    }
    last = published[max(published)][predictand][-1] if published else None
    return last if last and last.kind == "withdrawn" else None


def revisions(home: Home, choice: Choice, *, folders: bool = True) -> list[Revision]:
    """Those that may answer, the best first. `folders` is as in `names.resolved`."""
    if choice.model:
        return [_of_model(home, choice, folders=folders)]
    if not (choice.month or choice.or_earlier) and (withdrawal := newest_withdrawal(home, choice.predictand)):
        raise NotFoundError(
            f"The newest {choice.predictand} forecast, from the SST of {withdrawal.month}, was withdrawn: "
            f"{str(withdrawal.reason).rstrip('.')}. For an earlier one, name its month."
        )
    return queries.candidates(
        home.database,
        choice.month,
        choice.revision,
        predictand=choice.predictand,
        for_readers=choice.for_readers,
        of_record=choice.of_record,
    )


def _of_model(home: Home, choice: Choice, *, folders: bool) -> Revision:
    month = choice.month
    where = names.resolved(
        home, queries.Filter(model=choice.model, predictand=choice.predictand), folders=folders
    )
    ids = {row.id for row in registry.named(home, str(where.model))}
    stored = queries.revisions(home.database, month, month, predictand=where.predictand)
    of_the_model = [
        revision
        for revision in stored
        if revision.model in ids and choice.revision in (None, revision.number)
    ]
    if not (shown := standing.for_readers(of_the_model, of_record=choice.of_record)):
        raise NotFoundError(
            f"The model {choice.model} has no forecast{f' from the SST of {month}' if month else ' yet'}."
        )
    return max(shown, key=lambda revision: revision.month)


def _issues(home: Home, choice: Choice) -> list[Issue]:
    from tidings.publish.issue import Issue

    return [Issue(home, revision) for revision in revisions(home, choice)]


def issue(home: Home, choice: Choice) -> Issue:
    """Readers get a trial only if they ask for it, or in a home that has nothing else."""
    best = _issues(home, choice)[0]
    if choice.for_readers and not (choice.revision or choice.model):
        queries.require_shown(home.database, best.revision)
    return best


def edition(home: Home, month: Month | None) -> list[Issue]:
    """What a month's bulletin carries, or will once it is approved. By default the newest month's."""
    from tidings.publish.issue import Issue

    newest = max((revision.month for revision in queries.of_the_service(home.database)), default=None)
    stored = queries.of_month(home.database, month or newest, predictand=None)
    carried = (
        standing.edition(stored) or standing.all_awaiting_release(stored) or standing.for_readers(stored)[:1]
    )
    if not carried:
        raise standing.why_not_shown(stored)
    return [Issue(home, revision) for revision in carried]


def issue_at(home: Home, choice: Choice, place: Place | None, *, look_up: bool = True) -> tuple[Issue, Site]:
    """The best of a month's revisions that covers the place.

    With `look_up`, a place that has no position may be a site of that name.
    """
    from tidings.forecast import sites
    from tidings.publish.issue import Issue

    issues = _issues(home, choice)
    predictand = choice.predictand
    is_named = bool(choice.revision or choice.model)
    if place is None:
        raise InputError("Name a town, a country or a site, or give a position such as 47.6,-122.3.")
    if look_up and place.point is None:
        place = names.known_place(home, place.name)
    best = next((issue for issue in issues if sites.covered(issue.model, [place])), None)
    if best is None and not (choice.month or is_named):
        # A trial's own series may have older months only.
        of_the_place = queries.Filter([place.name], predictand=predictand, window=None)
        for row in queries.forecasts(home.database, of_the_place, newest_first=True, limit=1):
            return issue_at(home, replace(choice, month=row.sst_month), place)
    if best and choice.for_readers and best.revision.trial and not is_named:
        every = queries.revisions(home.database, predictand=predictand)
        served = {revision.model: revision for revision in every if not revision.trial}
        if any(sites.covered(Issue(home, revision).model, [place]) for revision in served.values()):
            stored = queries.of_month(home.database, best.revision.month, predictand=predictand)
            if not standing.current(stored):
                raise standing.why_not_shown(stored)
            best = issues[0]  # the current revision, which does not cover the place and says so
    best = best or issues[0]
    return best, sites.locate(best.model, place)


def at_place(issue: Issue, site: Site, window: Window | None, asked: Asked) -> tables.Table:
    """The rows of one window, for any place."""
    from tidings.publish import outlooks

    rows = outlooks.rows_at(issue, [site])
    chosen = [rows[site.name, horizon] for horizon in issue.horizons_in(window)]
    if asked.predictand in DEGREE_DAYS and not chosen[0].station:
        raise _no_degree_days(chosen[0])
    return asked.table(issue.home, chosen, issue.revision.predictand)


def issues_covering(home: Home, choice: Choice, typed: Sequence[str]) -> list[tuple[Issue, list[Site]]]:
    """For a track record: the revisions that answer for these sites, or for all, each with its sites."""
    from tidings.forecast import sites

    places = [names.known_place(home, name) for name in typed] or queries.places(home.database)
    issues = _issues(home, replace(choice, for_readers=True, or_earlier=True))
    covered, uncovered = share_out(issues, places)
    if typed and uncovered:
        sites.locate(issues[-1].model, uncovered[0])  # raises, with the cause
    return covered


def share_out(
    issues: Sequence[Issue], places: list[Place]
) -> tuple[list[tuple[Issue, list[Site]]], list[Place]]:
    """Each revision with the places that it is the first to cover, and the places that none does."""
    from tidings.forecast import sites

    shares = []
    for candidate in issues:
        if covered := sites.covered(candidate.model, places):
            shares.append((candidate, covered))
            done = {site.name for site in covered}
            places = [place for place in places if place.name not in done]
    return shares, places


def add_sites(home: Home, typed: Sequence[str], predictand: str) -> list[str]:
    """Make sites of the configured places, and of the towns and countries named. Returns the stored names."""
    predictand = stored_as(predictand).name
    names.add_configured_sites(home)
    if not (typed and queries.month_span(home.database)):
        return list(typed)
    places = [names.known_place(home, name) for name in typed]
    stored = by_name(queries.places(home.database))
    newest = Choice(predictand=predictand, or_earlier=True)
    for place in places:
        of_the_place = queries.Filter([place.name], predictand=predictand, window=None)
        if name_key(place.name) not in stored:
            issue_at(home, newest, place)  # one that has no forecast is refused
            named_sites.add(home, [place])
            log.info("%s is now one of the stored sites.", place.name)
        elif not list(queries.forecasts(home.database, of_the_place, limit=1)):
            try:
                issue_at(home, newest, place)
            except InputError as error:
                log.warning("%s", error)
    return [place.name for place in places]
