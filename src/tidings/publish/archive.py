"""The index and the Atom feed of the bulletins: with them, a folder that any web server can host."""

import re
import uuid
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tidings import files
from tidings.publish import pages
from tidings.store import corrections, queries, standing
from tidings.store.home import Home
from tidings.store.standing import Revision

FEED_ENTRIES = 24
# Where a stored bulletin of any release takes a notice, and the notice that it has, if any.
_NOTICE = re.compile(r'(<main id="main">\n)(<!-- standing -->.*?<!-- /standing -->\n)?', re.S)


class Entry(NamedTuple):
    """A month of the archive. `shown` is its current revision, or else the last one that was withdrawn.

    `event` names its withdrawals and corrections. It is part of the feed entry's id, so that those reach
    readers as news and an ordinary revision does not.
    """

    shown: Revision
    others: list[Revision]
    event: str


def write(home: Home) -> None:
    with home.lock():
        stored = queries.revisions(home.database, predictand=None)
        published = [one for one in stored if one.is_published]
        months = [list(group) for _, group in groupby(published, lambda revision: revision.month)][::-1]
        for revisions in months:
            _mark_superseded(home, revisions)
        months = [revisions for revisions in months if _written(home, revisions)]
        if not months:
            return
        entries = [_entry(home, revisions, in_feed=at < FEED_ENTRIES) for at, revisions in enumerate(months)]
        base = (home.settings.archive_url or "").rstrip("/")
        # The first revision ever stored never changes, and no other home has it.
        origin = min(one.issued_at for one in stored).isoformat()
        context = {
            "base": base and f"{base}/",
            "sample": home.is_sample,
            "urn": lambda name: uuid.uuid5(uuid.NAMESPACE_URL, f"tidings:{origin}:{name}").urn,
        }
        files.write(home.bulletins / "index.html", pages.render("archive.html", entries=entries, **context))
        feed = entries[:FEED_ENTRIES]
        updated = max(entry.shown.changed_at or entry.shown.issued_at for entry in feed)
        files.write(
            home.bulletins / "feed.xml", pages.render("feed.xml", entries=feed, updated=updated, **context)
        )


def _written(home: Home, revisions: list[Revision]) -> list[Revision]:
    return [one for one in revisions if (home.bulletins / one.bulletin).exists()]


def _entry(home: Home, revisions: list[Revision], *, in_feed: bool) -> Entry:
    revisions = sorted(revisions, key=lambda one: (one.number, one.predictand))
    written, events = _written(home, revisions), []
    shown = next(iter(standing.edition(written)), written[-1])
    for one in revisions if in_feed else ():
        replaced = corrections.replaced_by(home, one, revisions)
        if (replaced and replaced.is_correction) or one.state == "withdrawn":
            events.append(f"{one.predictand} {one.number} {one.state}")
    return Entry(shown, [one for one in written if one != shown], " ".join(events))


def _mark_superseded(home: Home, revisions: list[Revision]) -> None:
    """A bulletin keeps its words. One that no longer stands gets a notice above them."""
    if not any(one.changed_at or one.number > 1 or one.state == "withdrawn" for one in revisions):
        return
    current = next(iter(standing.edition(revisions)), None)
    link = current.bulletin if current and (home.bulletins / current.bulletin).exists() else None
    for one in revisions:
        path = home.bulletins / one.bulletin
        for copy in (path, *home.bulletins.glob(f"{path.stem}_*.html")):
            if copy.exists():
                files.write(copy, with_notice(copy, one, current, link))


def with_notice(path: Path, revision: Revision, current: Revision | None, link: str | None) -> str:
    """A stored bulletin, under a notice if it is not `current`, to which `link` leads."""
    notice = pages.render("superseded.html", revision=revision, current=current, link=link).strip()
    marked = f"<!-- standing -->{notice}<!-- /standing -->\n" if notice else ""
    return _NOTICE.sub(lambda found: found[1] + marked, path.read_text(encoding="utf-8"), count=1)
