"""The message that takes an outlook back."""

from collections.abc import Sequence

from tidings.publish import archive, pages
from tidings.publish.issue import Issue
from tidings.publish.words import notices
from tidings.store import standing
from tidings.store.database import queries
from tidings.store.database.events import Event
from tidings.store.home import Home


class Retraction:
    """`withdrawals` are of one month."""

    def __init__(self, home: Home, withdrawals: Sequence[Event]) -> None:
        self._home = home
        self._withdrawals = withdrawals
        self._stored = queries.of_month(home.database, withdrawals[0].month, predictand=None)
        first = withdrawals[0]
        self._revision = next(
            one for one in self._stored if (one.predictand, one.number) == (first.predictand, first.revision)
        )

    @property
    def title(self) -> str:
        issue = Issue(self._home, self._revision)
        what = notices.quantities(self._withdrawals)
        issuer = self._home.settings.issuer.name
        return f"Withdrawn: the {issuer} {what} outlook for {issue.period(issue.horizon()).name}"

    def text(self, *, brief: bool = False) -> str:
        return pages.render(
            "retraction.txt",
            withdrawals=notices.told(self._withdrawals, self._stored),
            standing=notices.quantities(standing.edition(self._stored)),
            link=archive.url_of_month(self._home, self._revision.month),
        )
