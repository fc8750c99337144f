"""Writing a month's bulletin to the home.

One bulletin carries every predictand, and is named after the first.
"""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from tidings import files
from tidings.geography.places import Place
from tidings.months import Month
from tidings.progress import progress
from tidings.publish import archive
from tidings.publish.bulletin import Bulletin
from tidings.publish.issue import Issue
from tidings.store import corrections, queries, standing
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.text import file_stem


def path_of(home: Home, first: Revision, named: Sequence[Place] = ()) -> Path:
    """An unpublished bulletin goes to previews/, outside the folder that a web server may host.

    A bulletin for sites that a command named gets its own file, so it does not replace the published one.
    """
    path = (home.bulletins if first.is_published else home.previews) / first.bulletin
    return (
        path.with_stem(f"{path.stem}_{file_stem(' '.join(place.name for place in named))}") if named else path
    )


def write(home: Home, revisions: Sequence[Revision], named: Sequence[Place] = ()) -> Path:
    """The bulletin of these revisions of one month.

    If any of them is issued, it carries the month's current revision of every predictand instead.
    """
    stored = queries.revisions(home.database, revisions[0].month, revisions[0].month, predictand=None)
    if any(one.state == "issued" for one in revisions):
        revisions = standing.edition(stored)
    replaces = corrections.all_replaced_by(home, revisions, stored)
    path = path_of(home, revisions[0], named)
    page = Bulletin([Issue(home, one) for one in revisions], named, replaces=replaces).html()
    files.write(path, archive.with_links(page, archive.links_of(path)))
    return path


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
        if wanted and not archive.is_up_to_date(home, path_of(home, wanted[0], named), wanted[0].month):
            missing.append(wanted)
    for wanted in progress(missing, "Writing bulletins", len(missing)):
        write(home, wanted, named)
    archive.write(home)


def after_change(home: Home, changed: Sequence[Revision]) -> Path | None:
    """Bring the published bulletin of a month into line with revisions that are new, withdrawn or released.

    A stored bulletin keeps its words, unless it lacks a predictand that stands or carries one that does not.
    """
    stored = queries.revisions(home.database, changed[0].month, changed[0].month, predictand=None)
    edition, path = standing.edition(stored), None
    if edition:
        path = path_of(home, edition[0])
        if not archive.carries(path, edition):
            write(home, edition)
    archive.write(home)
    return path
