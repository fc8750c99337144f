"""The index and the Atom feed of the bulletins, and the links between them.

With them, the folder of bulletins is a site that any web server can host.
"""

import uuid
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from tidings import files
from tidings.concepts.months import Month
from tidings.publish import pages, stored_pages
from tidings.publish.stored_pages import StoredPage
from tidings.publish.words import notices
from tidings.store import standing
from tidings.store.database import events, queries
from tidings.store.home import Home
from tidings.store.standing import Revision

FEED_ENTRIES = 24


class Entry(NamedTuple):
    """A month of the archive. `shown` is its current bulletin, or else the last one that was withdrawn.

    `name` makes the feed entry's id. It changes with each event that is news, so that feed readers show it.
    """

    shown: StoredPage
    others: list[StoredPage]
    name: str
    label: str
    title: str
    news: list[str]
    summary: str
    updated: datetime


def write(home: Home) -> None:
    with home.lock():
        stored = queries.revisions(home.database, predictand=None)
        revisions = {month: list(own) for month, own in groupby(stored, lambda one: one.month)}
        histories = events.by_month(home.database)
        written = stored_pages.published(home, stored)
        months = sorted(written.keys() & histories.keys(), reverse=True)
        if not months:
            return
        entries = [_entry(written[month], revisions[month], histories[month]) for month in months]
        for later, month, earlier in zip([None, *entries], months, [*entries[1:], None], strict=False):
            links = pages.render("archive_links.html", earlier=earlier, later=later).strip()
            _mark(written[month], revisions[month], histories[month], links)
        _write_index_and_feed(home, entries, min(one.issued_at for one in stored).isoformat())


def url_of_month(home: Home, month: Month) -> str | None:
    """Where the month's bulletin is hosted, if it is."""
    stored = queries.revisions(home.database, month, month, predictand=None)
    written = stored_pages.published(home, stored).get(month)
    if not (written and (base := home.settings.archive_url)):
        return None
    return f"{base.rstrip('/')}/{quote(_shown(written, stored).path.name)}"


def _write_index_and_feed(home: Home, entries: list[Entry], origin: str) -> None:
    """`origin` is when the first revision was stored. It never changes, and no other home has it."""
    base = (home.settings.archive_url or "").rstrip("/")
    feed = entries[:FEED_ENTRIES]
    context = {
        "base": base and f"{base}/",
        "sample": home.is_sample,
        "issuer": home.settings.issuer,
        "urn": lambda name: uuid.uuid5(uuid.NAMESPACE_URL, f"tidings:{origin}:{name}").urn,
    }
    updated = max(entry.updated for entry in feed)
    files.write(home.bulletins / "index.html", pages.render("archive.html", entries=entries, **context))
    files.write(
        home.bulletins / "feed.xml", pages.render("feed.xml", entries=feed, updated=updated, **context)
    )


def _shown(written: Sequence[StoredPage], stored: Sequence[Revision]) -> StoredPage:
    """The page that comes closest to the month's current edition."""
    edition = standing.edition(stored)

    def closeness(page: StoredPage) -> tuple[bool, bool, int, int]:
        first = page.revisions[0]
        return first in edition[:1], first.state != "withdrawn", len(page.revisions), first.number

    return max(written, key=closeness)


def _entry(written: Sequence[StoredPage], stored: Sequence[Revision], histories: events.Histories) -> Entry:
    shown = _shown(written, stored)
    month = shown.revisions[0].month
    carried = {one.predictand for one in shown.revisions}
    latest = [events.last_news(history) for history in histories.values()]
    news = [
        one for one in latest if one.kind != "issued" and (one.kind != "added" or one.predictand in carried)
    ]
    newest = max(news, key=lambda one: one.id, default=None)
    is_withdrawn = shown.revisions[0].state == "withdrawn"
    return Entry(
        shown=shown,
        others=[
            page
            for page in written
            if page.suffix == shown.suffix and page.revisions[0] not in shown.revisions
        ],
        name=f"{month} {newest.id}" if newest else str(month),
        label="Withdrawn: "
        if is_withdrawn
        else notices.label([one for one in news if newest and one.kind == newest.kind]),
        title=shown.heading or f"Outlook from {month.name}",
        news=notices.told(news, stored),
        summary="" if is_withdrawn else shown.meta("description"),
        updated=max(history[-1].at for history in histories.values()),
    )


def _mark(
    written: Sequence[StoredPage], stored: Sequence[Revision], histories: events.Histories, links: str
) -> None:
    """Give a month's pages their links, and a notice if they no longer stand."""
    has_changed = any(history[1:] or history[0].kind == "added" for history in histories.values())
    current = [page for page in written if page.revisions[0] in standing.edition(stored)[:1]]
    for page in written:
        if has_changed or page.links != links:
            own = [one for one in current if one.suffix == page.suffix] or current
            link = quote(own[0].path.name) if own else None
            # Both stand above the heading. The rest can be ten megabytes, and is not decoded.
            top, heading, rest = page.path.read_bytes().partition(b"<h1")
            marked = stored_pages.with_notice(top.decode(), page.revisions, stored, histories, link)
            files.write(page.path, stored_pages.with_links(marked, links).encode() + heading + rest)
