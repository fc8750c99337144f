"""Which message each recipient is owed for a month. Light to import."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from tidings.months import Month
from tidings.settings import Recipient
from tidings.store import corrections, deliveries, queries, standing
from tidings.store.corrections import Replacement
from tidings.store.deliveries import Delivery
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.windows import LONGEST_LEAD

# A month that is older than this is not news, even if it is the newest that the source has.
NEWS_MONTHS = 3


class Owed(NamedTuple):
    """A message that is due: the bulletin of `edition` or, if that is empty, a retraction of `withdrawn`.

    `before` is what the recipient has had of each predictand.
    """

    recipient: Recipient
    month: Month
    edition: Sequence[Revision]
    before: dict[str, Delivery]
    replaces: Sequence[Replacement] = ()
    withdrawn: Sequence[Revision] = ()

    @property
    def follows_up(self) -> bool:
        """Whether the recipient has heard of this month already."""
        return any(delivery.state not in ("skipped", "failed") for delivery in self.before.values())

    @property
    def is_correction(self) -> bool:
        return any(replaced.is_correction for replaced in self.replaces)


def for_month(
    home: Home, month: Month, recipients: Sequence[Recipient], *, again: bool = False
) -> Iterator[Owed]:
    """One bulletin a month, and after it only a correction or a retraction, unless `again` is set."""
    revisions = queries.revisions(home.database, month, month, predictand=None)
    stored, edition = {(one.predictand, one.number): one for one in revisions}, standing.edition(revisions)
    current, delivered = {one.predictand: one for one in edition}, deliveries.of_month(home.database, month)
    replacement = cache(partial(corrections.replacement, home))
    for recipient in recipients:
        before, replaces, withdrawn = delivered.get(recipient.label, {}), [], []
        for predictand, delivery in before.items():
            earlier, was_retracted = stored[predictand, delivery.revision], delivery.state == "retracted"
            if predictand not in current:
                if earlier.state == "withdrawn" and (delivery.may_have_arrived or (again and was_retracted)):
                    withdrawn.append(earlier)
            elif was_retracted and earlier.state != "withdrawn":
                replaces.append(Replacement(earlier, "Its withdrawal has been undone.", True))
            elif earlier != current[predictand] and delivery.state != "failed":
                replaces.append(replacement(earlier, current[predictand]))
        due = Owed(recipient, month, edition, before, replaces, withdrawn)
        had = {predictand for predictand, delivery in before.items() if delivery.state != "failed"}
        # A predictand that they have not had is news if it is the main one, or if the operator has released
        # it.
        is_news = any(one.predictand not in had and (one == edition[0] or one.changed_at) for one in edition)
        if edition and (is_news or again or due.is_correction):
            yield due
        elif withdrawn:
            yield due._replace(edition=(), replaces=())


def newest_month(home: Home) -> Month | None:
    """The newest month that has been published."""
    return max((one.month for one in queries.of_the_service(home.database) if one.is_published), default=None)


def at_present(home: Home, *, even_if_old: bool = False) -> list[Owed]:
    """All that is owed for the newest month, and what withdrawals call for in the months before."""
    recipients, newest = home.settings.recipients, newest_month(home)
    if not recipients or newest is None:
        return []
    is_news = even_if_old or Month.current() - newest <= NEWS_MONTHS
    recent = queries.revisions(home.database, newest.plus(-LONGEST_LEAD), newest, predictand=None)
    changed = {one.month for one in recent if one.changed_at}
    return [
        owed
        for month in sorted({*changed, newest})
        for owed in for_month(home, month, recipients)
        if (month == newest and is_news) or (month in changed and owed.follows_up)
    ]
