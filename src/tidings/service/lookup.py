"""From the names that people type to what is stored. Light to import, until a grid is needed."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.errors import InputError, NotFoundError
from tidings.forecast.card import SHIPPED, model_folder, read_card
from tidings.geography.places import Place
from tidings.months import Month
from tidings.predictands import TEMPERATURE
from tidings.store import named_sites, queries, registry, standing
from tidings.store.home import Home
from tidings.windows import of_length

if TYPE_CHECKING:
    from tidings.forecast.sites import Site
    from tidings.publish.issue import Issue


def add_configured_sites(home: Home) -> None:
    """A site that was just added to the settings has its past at once, not from the next run."""
    if home.settings.sites and queries.month_span(home.database):
        named_sites.add(home, home.settings.places)


def resolved(home: Home, where: queries.Filter, *, folders: bool = True) -> queries.Filter:
    """The filter with its sites and model as they are stored. In an empty home, any name matches nothing.

    With `folders`, a model may be given by its folder, which is not for a visitor of the web view to do.
    """
    if where.first and where.last and where.first > where.last:
        raise InputError(f"The range from {where.first} to {where.last} runs backwards.")
    if where.window:
        of_length(where.window).check_leads(where.leads)
    known = queries.places(home.database) if where.sites else []
    if known:
        where = replace(where, sites=[queries.find_place(known, name).name for name in where.sites])
    if where.model and not any(where.model in (row.id, row.name) for row in registry.listed(home)):
        if where.model not in SHIPPED and not (folders and Path(where.model).is_dir()):
            raise NotFoundError(
                f"There is no model {where.model!r}. `tidings models list` shows those there are."
            )
        return replace(where, model=read_card(model_folder(where.model)).id)
    return where


def issue_at(
    home: Home,
    place: Place | None,
    month: Month | None,
    number: int | None = None,
    *,
    predictand: str = TEMPERATURE.name,
    for_readers: bool = False,
) -> tuple["Issue", "Site"]:
    """The best of a month's revisions that covers the place. `for_readers` is as in `queries.candidates`."""
    from tidings.forecast import sites
    from tidings.publish.issue import Issue

    revisions = queries.candidates(
        home.database, month, number, predictand=predictand, for_readers=for_readers
    )
    if place is None:
        raise InputError("Name a site, or give a position such as 47.6,-122.3.")
    if place.point is None:
        place = queries.find_place([*home.settings.places, *queries.places(home.database)], place.name)
    issues = [Issue(home, revision) for revision in revisions]
    issue = next((one for one in issues if sites.covered(one.model, [place])), None)
    if issue is None and not (month or number):  # a trial's own series may have older months only
        for row in queries.forecasts(
            home.database, queries.Filter([place.name], predictand=predictand), newest_first=True, limit=1
        ):
            return issue_at(
                home, place, Month.parse(row.sst_month), predictand=predictand, for_readers=for_readers
            )
    if issue and for_readers and issue.revision.trial and not number:
        served = {
            one.model: one for one in queries.revisions(home.database, predictand=predictand) if not one.trial
        }
        if any(sites.covered(Issue(home, one).model, [place]) for one in served.values()):
            raise standing.why_not_shown(
                queries.of_month(home.database, issue.revision.month, predictand=predictand)
            )
    issue = issue or issues[0]
    return issue, sites.locate(issue.model, place)
