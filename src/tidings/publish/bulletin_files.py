"""Writing a month's bulletin to the home, and keeping the published ones in line with what stands.

One bulletin carries every predictand, and is named after the first. A revision that leaves a bulletin gets a
page of its own, so the archive loses no forecast.
"""

import logging
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from tidings import files
from tidings.concepts.months import Month
from tidings.errors import TidingsError
from tidings.geography.places import Place
from tidings.progress import progress
from tidings.publish import archive, stored_pages, trigger_checks
from tidings.publish.bulletin import Bulletin
from tidings.publish.issue import Issue
from tidings.store import standing
from tidings.store.database import queries
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.text import file_stem

log = logging.getLogger(__name__)


def _path(home: Home, first: Revision, suffix: str) -> Path:
    """An unpublished bulletin goes to previews/, outside the folder that a web server may host."""
    path = (home.bulletins if first.is_published else home.previews) / first.bulletin
    return path.with_stem(path.stem + suffix)


def _suffix(named: Sequence[Place]) -> str:
    """A bulletin for sites that a command named gets its own file, and never replaces the home's own."""
    return f"_{file_stem(' '.join(place.name for place in named))}" if named else ""


def _of_month(home: Home, month: Month) -> list[Revision]:
    return queries.revisions(home.database, month, month, predictand=None)


def _write(home: Home, revisions: Sequence[Revision], places: Sequence[Place], suffix: str) -> Path:
    path = _path(home, revisions[0], suffix)
    stored = _of_month(home, revisions[0].month)
    earlier = stored_pages.at(path, stored)
    trigger_checks.check_all(home)
    page = Bulletin([Issue(home, one) for one in revisions], places).html()
    for one in earlier.revisions if earlier else ():
        if earlier and one.is_published and one not in (*revisions, *standing.edition(stored)):
            _try_to_write(home, [one], earlier.places(queries.places(home.database)), suffix)
    files.write(path, stored_pages.with_links(page, earlier.links) if earlier else page)
    return path


def _try_to_write(home: Home, revisions: Sequence[Revision], places: Sequence[Place], suffix: str) -> None:
    """If a file is lost, or the model covers none of the places, the old page stays under its notice."""
    try:
        _write(home, revisions, places, suffix)
    except TidingsError as error:
        log.warning("A bulletin of %s could not be written again. %s", revisions[0].label, error)


def write(home: Home, revisions: Sequence[Revision], named: Sequence[Place] = ()) -> Path:
    """The bulletin of these revisions of one month.

    If any of them is issued, it carries the month's current revision of every predictand instead.
    """
    if any(one.state == "issued" for one in revisions):
        revisions = standing.edition(_of_month(home, revisions[0].month))
    return _write(home, revisions, named, _suffix(named))


def write_missing(
    home: Home, months: Sequence[Month], named: Sequence[Place] = (), trial: str | None = None
) -> None:
    """For the service's forecasts that stand, or for those of the model with the id `trial`.

    A bulletin is also written again if the units, the issuer or the month's note have changed.
    """
    missing = []
    stored = queries.revisions(home.database, months[0], months[-1], predictand=None)
    for _, group in groupby(stored, lambda one: one.month):
        revisions = list(group)
        if trial:
            wanted = standing.for_readers([one for one in revisions if one.model == trial])[:1]
        else:
            wanted = standing.edition(revisions) or standing.all_awaiting_release(revisions)
        page = stored_pages.at(_path(home, wanted[0], _suffix(named)), revisions) if wanted else None
        if wanted and not (page and page.tells_of(wanted) and page.follows_settings(home)):
            missing.append(wanted)
    for wanted in progress(missing, "Writing bulletins", len(missing)):
        write(home, wanted, named)
    # A `withdraw` or `release` may have been cut short before it reached the pages.
    changed = {one.month for one in queries.revisions(home.database, predictand=None) if one.changed_at}
    after_change(home, sorted(changed))


def after_change(home: Home, months: Sequence[Month]) -> None:
    """Bring the published bulletins of these months, and the archive, into line with what now stands."""
    trigger_checks.check_all(home)
    for month in months:
        _bring_into_line(home, month)
    archive.write(home)


def _bring_into_line(home: Home, month: Month) -> None:
    """Each set of sites gets the current edition, and withdrawn outlooks are parted from the others.

    A withdrawn outlook is written again without its advice. A replaced one keeps its words.
    """
    stored = _of_month(home, month)
    known = queries.places(home.database)
    edition = standing.edition(stored)
    written = stored_pages.published(home, stored).get(month, [])
    lacking = {page.suffix: page.places(known) if page.suffix else [] for page in written if edition}
    for page in written:
        first = page.revisions[0]
        if first in edition[:1]:
            if page.tells_of(edition):
                del lacking[page.suffix]
            continue
        kept = [one for one in page.revisions if (one.state == "withdrawn") == (first.state == "withdrawn")]
        if not page.tells_of(kept):
            _try_to_write(home, kept, page.places(known), page.suffix)
    for suffix, places in lacking.items():
        _try_to_write(home, edition, places, suffix)


def current(home: Home, month: Month) -> Path | None:
    """The month's current bulletin, which is written if it has none."""
    stored = _of_month(home, month)
    if not (edition := standing.edition(stored)):
        return None
    for page in stored_pages.published(home, stored).get(month, []):
        if page.tells_of(edition):
            return page.path
    path = write(home, edition)
    archive.write(home)
    return path
