"""The index and the Atom feed of the bulletins, and the links between them.

With them, the folder of bulletins is a site that any web server can host.
"""

import hashlib
import html
import re
import uuid
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tidings import files
from tidings.months import Month
from tidings.publish import notices, pages
from tidings.store import corrections, queries, standing
from tidings.store.home import Home
from tidings.store.standing import Revision

FEED_ENTRIES = 24
# A bulletin's title, summary, stamp and links all stand before its first picture, within this many bytes.
HEAD_BYTES = 2**15
# Where a stored bulletin of any release takes a notice, and the notice that it has, if any.
_NOTICE = re.compile(r'(<main id="main">\n)(<!-- standing -->.*?<!-- /standing -->\n)?', re.S)
_LINKS = re.compile(r"(?<=<!-- links -->).*?(?=<!-- /links -->)", re.S)


class Entry(NamedTuple):
    """A month of the archive. `shown` is its current revision, or else the last one that was withdrawn.

    `others` are its other revisions, with their files. `event` names its withdrawals and corrections. It is
    part of the feed entry's id, so that those reach readers as news and an ordinary revision does not.
    """

    shown: Revision
    file: str
    title: str
    summary: str
    others: list[tuple[Revision, str]]
    event: str


def stamp(home: Home, month: Month) -> str:
    """A digest of the settings that change how a month's bulletin reads."""
    issuer = home.settings.issuer
    settings = home.settings.units, issuer.name, issuer.logo, issuer.notes.get(str(month))
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:12]


def edition_label(revisions: Sequence[Revision]) -> str:
    """What a bulletin records of the revisions that it carries: 'temperature-1 rainfall-2'."""
    return " ".join(f"{one.predictand}-{one.number}" for one in revisions)


def carries(path: Path, edition: Sequence[Revision]) -> bool:
    """Whether a stored bulletin is of just these revisions.

    One of 0.1.0 is of the one that it is named after.
    """
    return path.exists() and (
        _meta(_head(path), "tidings-edition") or edition_label(edition[:1])
    ) == edition_label(edition)


def _head(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(HEAD_BYTES)


def _meta(head: str, name: str) -> str:
    found = re.search(f'<meta name="{name}" content="([^"]*)">', head)
    return html.unescape(found[1]) if found else ""


def is_up_to_date(home: Home, path: Path, month: Month) -> bool:
    """Whether the bulletin exists, and follows the settings. One of 0.1.0 has no stamp, and only units."""
    if not path.exists():
        return False
    if stored := _meta(_head(path), "tidings-settings"):
        return stored == stamp(home, month)
    return f"°{home.settings.units}" in path.read_text(encoding="utf-8")


def write(home: Home) -> None:
    with home.lock():
        stored = queries.revisions(home.database, predictand=None)
        copies = defaultdict(list)
        for path in sorted(home.bulletins.glob("*.html")):  # the home's own, then those for named sites
            copies[f"{path.stem.partition('_')[0]}.html"].append(path)
        published = (one for one in stored if one.is_published)
        months = [list(group) for _, group in groupby(published, lambda revision: revision.month)][::-1]
        months = [revisions for revisions in months if any(copies[one.bulletin] for one in revisions)]
        if not months:
            return
        entries = [_entry(home, own, copies, in_feed=at < FEED_ENTRIES) for at, own in enumerate(months)]
        for later, revisions, earlier in zip([None, *entries], months, [*entries[1:], None], strict=False):
            _mark_superseded(revisions, copies)
            links = pages.render("archive_links.html", earlier=earlier, later=later).strip()
            for path in (path for one in revisions for path in copies[one.bulletin]):
                if (found := _LINKS.search(_head(path))) and found[0] != links:
                    files.write(path, with_links(path.read_text(encoding="utf-8"), links))
        _write_index_and_feed(home, entries, min(one.issued_at for one in stored).isoformat())


def _write_index_and_feed(home: Home, entries: list[Entry], origin: str) -> None:
    """`origin` is when the first revision was stored. It never changes, and no other home has it."""
    base, feed = (home.settings.archive_url or "").rstrip("/"), entries[:FEED_ENTRIES]
    context = {
        "base": base and f"{base}/",
        "sample": home.is_sample,
        "issuer": home.settings.issuer,
        "urn": lambda name: uuid.uuid5(uuid.NAMESPACE_URL, f"tidings:{origin}:{name}").urn,
    }
    updated = max(entry.shown.changed_at or entry.shown.issued_at for entry in feed)
    files.write(home.bulletins / "index.html", pages.render("archive.html", entries=entries, **context))
    files.write(
        home.bulletins / "feed.xml", pages.render("feed.xml", entries=feed, updated=updated, **context)
    )


def _entry(home: Home, revisions: list[Revision], copies: dict[str, list[Path]], *, in_feed: bool) -> Entry:
    revisions = sorted(revisions, key=lambda one: (one.number, one.predictand))
    written, events = [one for one in revisions if copies[one.bulletin]], []
    shown = next(iter(standing.edition(written)), written[-1])
    for one in revisions if in_feed else ():
        replaced = corrections.replaced_by(home, one, revisions)
        if (replaced and replaced.is_correction) or one.state == "withdrawn":
            events.append(f"{one.predictand} {one.number} {one.state}")
    head = _head(path := copies[shown.bulletin][0])
    title = re.search(r"<title>.*?(outlook for [^<]*)</title>", head)
    return Entry(
        shown,
        path.name,
        html.unescape(title[1]).replace("outlook", "Outlook", 1)
        if title
        else f"Outlook from {shown.month.name}",
        _meta(head, "description"),
        [(one, copies[one.bulletin][0].name) for one in written if one != shown],
        " ".join(events),
    )


def _mark_superseded(revisions: list[Revision], copies: dict[str, list[Path]]) -> None:
    """A bulletin keeps its words. One that no longer stands gets a notice above them."""
    if not any(one.changed_at or one.number > 1 or one.state == "withdrawn" for one in revisions):
        return
    current = next(iter(standing.edition(revisions)), None)
    link = next((path.name for path in copies[current.bulletin]), None) if current else None
    for one in revisions:
        for path in copies[one.bulletin]:
            files.write(path, with_notice(path.read_text(encoding="utf-8"), one, revisions, link))


def with_notice(page: str, revision: Revision, revisions: Sequence[Revision], link: str | None) -> str:
    """The bulletin of one of a month's `revisions`, under a notice of whatever no longer stands.

    `link` leads to the month's current bulletin.
    """
    carried, gone = (
        _meta(page[:HEAD_BYTES], "tidings-edition").split(),
        standing.withdrawn_from_edition(revisions),
    )
    withdrawals = [
        notices.withdrawal(one)
        for one in revisions
        if one.state == "withdrawn"
        and one.predictand != revision.predictand
        and (one in gone or edition_label([one]) in carried)
    ]
    current = next(iter(standing.edition(revisions)), None)
    notice = pages.render(
        "superseded.html", revision=revision, current=current, link=link, withdrawals=withdrawals
    ).strip()
    marked = f"<!-- standing -->{notice}<!-- /standing -->\n" if notice else ""
    return _NOTICE.sub(lambda found: found[1] + marked, page, count=1)


def links_of(path: Path) -> str:
    """The navigation links in a stored bulletin, or ''."""
    found = path.exists() and _LINKS.search(_head(path))
    return found[0] if found else ""


def with_links(page: str, links: str) -> str:
    """A bulletin with these links above it, in place of any that it has."""
    if not _LINKS.search(page):
        page = page.replace('<div class="page">', '<div class="page"><!-- links --><!-- /links -->', 1)
    return _LINKS.sub(lambda _: links, page, count=1)
