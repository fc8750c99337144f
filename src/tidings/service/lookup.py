"""From the names that people type to what is stored. Light to import, until a grid is needed."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.errors import InputError, NotFoundError
from tidings.forecast.card import SHIPPED, model_folder, read_card
from tidings.geography.places import Place
from tidings.months import Month
from tidings.store import named_sites, queries, registry
from tidings.store.home import Home

if TYPE_CHECKING:
    from tidings.forecast.sites import Site
    from tidings.publish.outlooks import Issue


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
    home: Home, place: Place | None, month: Month | None, number: int | None = None
) -> tuple["Issue", "Site"]:
    """A month's revision of record among those that cover the place, or the revision `number`."""
    from tidings.forecast import sites
    from tidings.publish.outlooks import Issue

    first = queries.revision(home.database, month, number)
    if place is None:
        raise InputError("Name a site, or give a position such as 47.6,-122.3.")
    if place.point is None:
        place = queries.find_place([*home.settings.places, *queries.places(home.database)], place.name)
    for revision in [first] if number else queries.revisions(home.database, first.month, first.month):
        issue = Issue(home, revision)
        if found := sites.covered(issue.model, [place]):
            return issue, found[0]
    issue = Issue(home, first)
    return issue, sites.locate(issue.model, place)
