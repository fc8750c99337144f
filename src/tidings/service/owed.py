"""Which message each recipient is owed for a month. Light to import."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tidings.months import LEADS, Month
from tidings.settings import Recipient
from tidings.store import corrections, deliveries, queries, standing
from tidings.store.corrections import Replacement
from tidings.store.deliveries import Delivery
from tidings.store.home import Home
from tidings.store.standing import Revision

# A month that is older than this is not news, even if it is the newest that the source has.
NEWS_MONTHS = 3


class Owed(NamedTuple):
    """The bulletin of `revision`; or, if that is withdrawn, word of the withdrawal."""

    recipient: Recipient
    revision: Revision
    before: Delivery | None
    replaces: Replacement | None = None

    @property
    def is_retraction(self) -> bool:
        return self.revision.state == "withdrawn"

    @property
    def follows_up(self) -> bool:
        """Whether the recipient has heard of this month already."""
        return self.before is not None and self.before.state not in ("skipped", "failed")


def for_month(
    home: Home, month: Month, recipients: Sequence[Recipient], *, again: bool = False
) -> Iterator[Owed]:
    """One bulletin a month, and after it only a correction or a retraction, unless `again` is set."""
    stored = {one.number: one for one in queries.revisions(home.database, month, month)}
    current, delivered = standing.current(list(stored.values())), deliveries.of_month(home.database, month)
    replacements = {
        number: corrections.replacement(home, stored[number], current)
        for number in {delivery.revision for delivery in delivered.values()}
        if current and number != current.number
    }
    for recipient in recipients:
        before = delivered.get(recipient.label)
        if current is None:
            has_it = before and (before.may_have_arrived or (again and before.state == "retracted"))
            if before and has_it and stored[before.revision].state == "withdrawn":
                yield Owed(recipient, stored[before.revision], before)
        elif before is None or before.state == "failed":
            yield Owed(recipient, current, before)
        else:
            replaces = replacements.get(before.revision)
            if before.state == "retracted" and not (replaces and replaces.is_correction):
                replaces = Replacement(stored[before.revision], "Its withdrawal has been undone.", True)
            if again or (replaces and replaces.is_correction):
                yield Owed(recipient, current, before, replaces)


def newest_month(home: Home) -> Month | None:
    """The newest month that has been published."""
    return max((one.month for one in queries.revisions(home.database) if one.is_published), default=None)


def at_present(home: Home, *, even_if_old: bool = False) -> list[Owed]:
    """All that is owed for the newest month, and what withdrawals call for in the months before."""
    recipients, newest = home.settings.recipients, newest_month(home)
    if not recipients or newest is None:
        return []
    is_news = even_if_old or Month.current() - newest <= NEWS_MONTHS
    recent = queries.revisions(home.database, newest.plus(-LEADS[-1]), newest)
    changed = {one.month for one in recent if one.changed_at}
    return [
        owed
        for month in sorted({*changed, newest})
        for owed in for_month(home, month, recipients)
        if (month == newest and is_news) or (month in changed and owed.follows_up)
    ]
