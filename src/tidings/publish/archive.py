"""The index and the Atom feed of the bulletins: with them, a folder that any web server can host."""

import uuid
from itertools import groupby

from tidings import files
from tidings.publish import pages
from tidings.store import queries
from tidings.store.home import Home

FEED_ENTRIES = 24


def write(home: Home) -> None:
    """A month is one entry of the feed, so that a revision does not reach readers as news."""
    with home.lock():
        stored = queries.revisions(home.database)
        written = [one for one in stored if (home.bulletins / one.bulletin).exists()]
        months = [list(group) for _, group in groupby(written, lambda revision: revision.month)][::-1]
        if not months:
            return
        entries = [revisions[0] for revisions in months[:FEED_ENTRIES]]
        base = (home.settings.archive_url or "").rstrip("/")
        # The first revision ever stored never changes, and no other home has it.
        origin = min(one.issued_at for one in stored).isoformat()
        context = {
            "base": base and f"{base}/",
            "sample": home.is_sample,
            "urn": lambda name: uuid.uuid5(uuid.NAMESPACE_URL, f"tidings:{origin}:{name}").urn,
        }
        files.write(home.bulletins / "index.html", pages.render("archive.html", months=months, **context))
        files.write(home.bulletins / "feed.xml", pages.render("feed.xml", entries=entries, **context))
