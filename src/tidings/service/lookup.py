"""From the names that people type to what is stored. Light to import, until a forecast file is needed."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.errors import InputError, NotFoundError
from tidings.forecast.card import SHIPPED, model_folder, read_card
from tidings.geography import countries, towns
from tidings.geography.places import Place, by_name, name_key, named_place
from tidings.months import Month
from tidings.predictands import TEMPERATURE
from tidings.store import events, named_sites, queries, registry, standing
from tidings.store.home import Home
from tidings.windows import of_length

if TYPE_CHECKING:
    from tidings.forecast.sites import Site
    from tidings.publish.issue import Issue

log = logging.getLogger(__name__)


def add_configured_sites(home: Home) -> None:
    """A site that was just added to the settings has its past at once, not from the next run."""
    if home.settings.sites and queries.month_span(home.database):
        named_sites.add(home, home.settings.places)


def add_sites(home: Home, names: Sequence[str], predictand: str) -> list[str]:
    """Make sites of the configured places, and of the towns and countries named. Returns the stored names."""
    add_configured_sites(home)
    if not (names and queries.month_span(home.database)):
        return list(names)
    places, stored = [known_place(home, name) for name in names], by_name(queries.places(home.database))
    for place in places:
        if name_key(place.name) not in stored:
            issue_at(home, place, None, predictand=predictand)  # one that has no forecast is refused
            named_sites.add(home, [place])
            log.info("%s is now one of the stored sites.", place.name)
        elif not list(
            queries.forecasts(
                home.database, queries.Filter([place.name], predictand=predictand, window=None), limit=1
            )
        ):
            try:
                issue_at(home, place, None, predictand=predictand)
            except InputError as error:
                log.warning("%s", error)
    return [place.name for place in places]


def resolved(home: Home, where: queries.Filter, *, folders: bool = True) -> queries.Filter:
    """The filter with its sites and model as they are stored. In an empty home, any name matches nothing.

    A model brings its own predictand.

    With `folders`, a model may be given by its folder, which is not for a visitor of the web view to do.
    """
    if where.first and where.last and where.first > where.last:
        raise InputError(f"The range from {where.first} to {where.last} runs backwards.")
    if where.window:
        of_length(where.window).check_leads(where.leads)
    known = queries.places(home.database) if where.sites else []
    if known:
        where = replace(where, sites=[queries.find_place(known, name).name for name in where.sites])
    named = registry.named(home, where.model) if where.model else []
    named = [row for row in named if row.predictand == where.predictand] or named
    if where.model and not named:
        if where.model not in SHIPPED and not (folders and Path(where.model).is_dir()):
            raise NotFoundError(
                f"There is no model {where.model!r}.", "`tidings models list` shows those there are."
            )
        card = read_card(model_folder(where.model))
        return replace(where, model=card.id, predictand=card.predictand)
    return replace(where, predictand=named[-1].predictand) if named else where


def known_place(home: Home, name: str) -> Place:
    """A configured or stored site, or else a country or a town."""
    known = [*home.settings.places, *queries.places(home.database)]
    try:
        return queries.find_place(known, name)
    except NotFoundError:
        place = named_place(name)
        if place.country:
            return place._replace(name=countries.by_code()[place.country].name)
        if towns.meant_by(place.name) or not queries.closest_site(known, name):
            return towns.located(place)
        raise


def newest_withdrawal(home: Home, predictand: str) -> events.Event | None:
    """The withdrawal of the predictand's newest published month, if nothing has taken its place."""
    since = next(iter(queries.shown_months(home.database, predictand)), None)
    published = {
        month: own for month, own in events.by_month(home.database, since).items() if predictand in own
    }
    last = published[max(published)][predictand][-1] if published else None
    return last if last and last.kind == "withdrawn" else None


def refuse_stale_default(home: Home, month: Month | None, predictand: str) -> None:
    """With no month named, a file or a table must not hold an earlier one as if it were the newest."""
    if not month and (withdrawal := newest_withdrawal(home, predictand)):
        raise NotFoundError(
            f"The newest {predictand} forecast, from the SST of {withdrawal.month}, was withdrawn: "
            f"{str(withdrawal.reason).rstrip('.')}. For an earlier one, name its month."
        )


def issue_at(
    home: Home,
    place: Place | None,
    month: Month | None,
    number: int | None = None,
    *,
    predictand: str = TEMPERATURE.name,
    for_readers: bool = False,
    of_record: bool = False,
    look_up: bool = True,
) -> tuple[Issue, Site]:
    """The best of a month's revisions that covers the place.

    `for_readers` and `of_record` are as in `queries.candidates`. With `look_up`, a place that has no position
    may be a site of that name.
    """
    from tidings.forecast import sites
    from tidings.publish.issue import Issue

    revisions = queries.candidates(
        home.database, month, number, predictand=predictand, for_readers=for_readers, of_record=of_record
    )
    if place is None:
        raise InputError("Name a town, a country or a site, or give a position such as 47.6,-122.3.")
    if look_up and place.point is None:
        place = known_place(home, place.name)
    issues = [Issue(home, revision) for revision in revisions]
    issue = next((one for one in issues if sites.covered(one.model, [place])), None)
    if issue is None and not (month or number):  # a trial's own series may have older months only
        for row in queries.forecasts(
            home.database, queries.Filter([place.name], predictand=predictand), newest_first=True, limit=1
        ):
            return issue_at(
                home,
                place,
                Month.parse(row.sst_month),
                predictand=predictand,
                for_readers=for_readers,
                of_record=of_record,
            )
    if issue and for_readers and issue.revision.trial and not number:
        served = {
            one.model: one for one in queries.revisions(home.database, predictand=predictand) if not one.trial
        }
        if any(sites.covered(Issue(home, one).model, [place]) for one in served.values()):
            stored = queries.of_month(home.database, issue.revision.month, predictand=predictand)
            if not standing.current(stored):
                raise standing.why_not_shown(stored)
            issue = issues[0]  # the current revision, which does not cover the place and says so
    issue = issue or issues[0]
    return issue, sites.locate(issue.model, place)


def issues_covering(
    home: Home,
    names: Sequence[str],
    month: Month | None,
    predictand: str,
    model: str | None = None,
    *,
    number: int | None = None,
) -> list[tuple[Issue, list[Site]]]:
    """The month's revisions that answer for these sites, or for all that are stored, each with its sites."""
    from tidings.forecast import sites

    places = [known_place(home, name) for name in names] or queries.places(home.database)
    found = []
    for issue in issues_of(home, month, number, predictand=predictand, model=model):
        if covered := sites.covered(issue.model, places):
            found.append((issue, covered))
            done = {site.name for site in covered}
            places = [place for place in places if place.name not in done]
    if names and places:
        sites.locate(issue.model, places[0])  # raises, with the cause
    return found


def issues_of(
    home: Home,
    month: Month | None,
    number: int | None = None,
    *,
    predictand: str,
    model: str | None = None,
    folders: bool = True,
) -> list[Issue]:
    """The revisions that readers may be shown for a month, the current one first. Or only a model's own."""
    from tidings.publish.issue import Issue

    if not model:
        found = queries.candidates(home.database, month, number, predictand=predictand, for_readers=True)
        return [Issue(home, revision) for revision in found]
    where = resolved(home, queries.Filter(model=model, predictand=predictand), folders=folders)
    ids = {row.id for row in registry.named(home, str(where.model))}
    stored = queries.revisions(home.database, month, month, predictand=where.predictand)
    own = standing.for_readers([one for one in stored if one.model in ids and number in (None, one.number)])
    if not own:
        raise NotFoundError(
            f"The model {model} has no forecast{f' from the SST of {month}' if month else ' yet'}."
        )
    return [Issue(home, max(own, key=lambda one: one.month))]
