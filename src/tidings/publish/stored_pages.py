"""The bulletins in a home's folder: what each one carries, and the notices and links that are put into it."""

import hashlib
import html
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from markupsafe import escape

from tidings.concepts.months import Month
from tidings.geography.places import Place
from tidings.publish import pages
from tidings.publish.words import notices
from tidings.store import standing
from tidings.store.database import events
from tidings.store.home import Home
from tidings.store.standing import Revision

# A bulletin's title, summary, stamp and links all stand before its first picture, within this many bytes.
HEAD_BYTES = 2**15
# Where a stored bulletin of any release takes a notice, and the notice that it has, if any.
_NOTICE = re.compile(r'(<main id="main">\n)(<!-- standing -->.*?<!-- /standing -->\n)?', re.S)
_LINKS = re.compile(r"(?<=<!-- links -->).*?(?=<!-- /links -->)", re.S)


class StoredPage(NamedTuple):
    """A bulletin is named after the first of its `revisions`."""

    path: Path
    revisions: list[Revision]
    head: str

    @property
    def suffix(self) -> str:
        """What its name says of the sites that a command named: '_Nairobi'. The home's own has none."""
        return "".join(self.path.stem.partition("_")[1:])

    def meta(self, name: str) -> str:
        found = re.search(f'<meta name="{name}" content="([^"]*)">', self.head)
        return html.unescape(found[1]) if found else ""

    @property
    def heading(self) -> str:
        """One that was written before 0.3.0 gives only its <h1>, which names no opportunity."""
        element = re.search(r"<h1>([^<]*)</h1>", self.head)
        return self.meta("tidings-heading") or (html.unescape(element[1]) if element else "")

    @property
    def links(self) -> str:
        found = _LINKS.search(self.head)
        return found[0] if found else ""

    def tells_of(self, revisions: Sequence[Revision]) -> bool:
        """Whether it carries just these revisions, and was written when the same of them were withdrawn."""
        return self.revisions == list(revisions) and self.meta("tidings-withdrawn") == withdrawn_label(
            revisions
        )

    def follows_settings(self, home: Home) -> bool:
        """One of 0.1.0 has no stamp, and stays as it was written."""
        return self.meta("tidings-settings") in ("", stamp(home, self.revisions[0].month))

    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    def places(self, known: Sequence[Place]) -> list[Place]:
        """Those of the places that it reports on, in its own order."""
        text = self.text()
        found = {text.find(f">{escape(place.name)}<"): place for place in known}
        return [found[at] for at in sorted(found) if at >= 0]


def stamp(home: Home, month: Month) -> str:
    """A digest of the settings that change how a month's bulletin reads."""
    issuer = home.settings.issuer
    settings = (
        home.settings.units,
        issuer.name,
        issuer.logo,
        issuer.notes.get(str(month)),
        *home.settings.seasons,
        *((one.name, home.settings.rule_of(one).key) for one in home.settings.triggers),
    )
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:12]


def edition_label(revisions: Sequence[Revision]) -> str:
    """What a bulletin records of the revisions that it carries: 'temperature-1 rainfall-2'."""
    return " ".join(one.key for one in revisions)


def withdrawn_label(revisions: Sequence[Revision]) -> str:
    return edition_label([one for one in revisions if one.state == "withdrawn"])


def at(path: Path, stored: Sequence[Revision]) -> StoredPage | None:
    """The bulletin in this file, if there is one of any of a month's `stored` revisions."""
    first = [one for one in stored if one.bulletin == f"{path.stem.partition('_')[0]}.html"]
    if not (first and path.exists()):
        return None
    with path.open(encoding="utf-8", errors="replace") as file:
        page = StoredPage(path, first, file.read(HEAD_BYTES))
    carried = page.meta("tidings-edition").split()  # one of 0.1.0 does not say
    by_key = {one.key: one for one in stored}
    return page._replace(revisions=[by_key[key] for key in carried if key in by_key] or first)


def published(home: Home, stored: Sequence[Revision]) -> dict[Month, list[StoredPage]]:
    """The bulletins of the months of these revisions. Those for the home's own sites come first."""
    by_month = defaultdict(list)
    for revision in stored:
        if revision.is_published:
            by_month[str(revision.month)].append(revision)
    found = defaultdict(list)
    for path in sorted(home.bulletins.glob("*.html"), key=lambda path: ("_" in path.name, path.name)):
        if page := at(path, by_month.get(path.name[:7], ())):
            found[page.revisions[0].month].append(page)
    return dict(found)


def with_notice(
    page: str,
    carried: Sequence[Revision],
    stored: Sequence[Revision],
    histories: events.Histories,
    link: str | None,
    also: Sequence[notices.Notice] = (),
) -> str:
    """A bulletin that carries some of a month's `stored` revisions, with a notice of what does not stand.

    `link` leads to the month's current bulletin.
    """
    own = {one.predictand for one in carried}
    elsewhere = [one for one in events.withdrawals(histories) if one.predictand not in own]
    notice = pages.render(
        "superseded.html",
        notices=[*also, *notices.of_standing(carried, stored)],
        link=link if carried[0].is_published and carried[0] not in standing.edition(stored)[:1] else None,
        withdrawals=notices.told(elsewhere, stored) if carried[0].is_published else [],
        is_withdrawn=carried[0].state == "withdrawn",
    ).strip()
    marked = f"<!-- standing -->{notice}<!-- /standing -->\n" if notice else ""
    return _NOTICE.sub(lambda found: found[1] + marked, page, count=1)


def with_links(page: str, links: str) -> str:
    """A bulletin with these links above it, in place of any that it has."""
    if not _LINKS.search(page):
        page = page.replace('<div class="page">', '<div class="page"><!-- links --><!-- /links -->', 1)
    return _LINKS.sub(lambda _: links, page, count=1)
