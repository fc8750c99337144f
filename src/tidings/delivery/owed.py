"""Which message each recipient is owed for a month. Light to import."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tidings.concepts.months import Month
from tidings.concepts.periods import LONGEST_LEAD
from tidings.settings import Recipient
from tidings.store import standing
from tidings.store.database import deliveries, events, queries
from tidings.store.database.deliveries import Delivery
from tidings.store.database.events import Event
from tidings.store.home import Home
from tidings.store.standing import Revision

# A month that is older than this is not news, even if it is the newest that the source has.
NEWS_MONTHS = 3


class Owed(NamedTuple):
    """A message that is due: the bulletin of `edition` or, if that is empty, a retraction.

    `before` is what the recipient has had of each predictand, and `news` what has happened since.
    """

    recipient: Recipient
    month: Month
    edition: Sequence[Revision]
    before: dict[str, Delivery]
    news: Sequence[Event]

    @property
    def follows_up(self) -> bool:
        """Whether the recipient has heard of this month already."""
        return any(delivery.state not in ("skipped", "failed") for delivery in self.before.values())

    @property
    def withdrawals(self) -> list[Event]:
        return [event for event in self.news if event.kind == "withdrawn"]


def _missed(
    history: Sequence[Event], delivery: Delivery | None, revisions: Sequence[Revision]
) -> Event | None:
    """What one recipient has yet to hear of one predictand, however many events that sums up."""
    last = events.last_news(history)
    if last.kind == "withdrawn":
        return last if delivery and delivery.may_have_arrived else None
    if not delivery or delivery.state == "failed":
        return last._replace(kind="issued")
    for had in revisions:
        if (had.predictand, had.number, had.state) == (last.predictand, delivery.revision, "withdrawn"):
            return history[-1]._replace(kind="corrected", replaces=had.number, reason=str(had.reason))
    return last if delivery.state == "retracted" or delivery.revision < last.revision else None


def for_month(
    home: Home, month: Month, recipients: Sequence[Recipient], *, again: bool = False
) -> Iterator[Owed]:
    """One bulletin a month, and after it only a message for an event that is news, unless `again` is set."""
    revisions = queries.revisions(home.database, month, month, predictand=None)
    edition = standing.edition(revisions)
    histories = events.of_month(home.database, month)
    delivered = deliveries.of_month(home.database, month)
    for recipient in recipients:
        before = delivered.get(recipient.label, {})
        missed = (_missed(history, before.get(name), revisions) for name, history in histories.items())
        news = [event for event in missed if event]
        if again:
            untold = before.keys() - {event.predictand for event in news}
            repeated = (*events.behind(histories, edition), *events.withdrawals(histories))
            news += [event for event in repeated if event.predictand in untold]
        due = Owed(recipient, month, edition, before, news)
        if due.follows_up:
            added = [event._replace(kind="added") if event.kind == "issued" else event for event in news]
            due = due._replace(news=added)
        if edition and (again or len(news) > len(due.withdrawals)):
            yield due
        elif due.withdrawals:
            yield due._replace(edition=())


def newest_month(home: Home) -> Month | None:
    """The newest month that has been published."""
    stored = queries.of_the_service(home.database)
    return max((revision.month for revision in stored if revision.is_published), default=None)


def at_present(home: Home, *, even_if_old: bool = False) -> list[Owed]:
    """All that is owed for the newest month, and what withdrawals call for in the months before."""
    recipients = home.settings.recipients
    newest = newest_month(home)
    if not recipients or newest is None:
        return []
    is_news = even_if_old or Month.current() - newest <= NEWS_MONTHS
    recent = queries.revisions(home.database, newest.plus(-LONGEST_LEAD), newest, predictand=None)
    if home.settings.schedule.approve:  # a backfill, or a month from before that was set, has had no approval
        is_news &= any(revision.month == newest and revision.changed_at for revision in recent)
    changed = {revision.month for revision in recent if revision.changed_at}
    return [
        owed
        for month in sorted({*changed, newest})
        for owed in for_month(home, month, recipients)
        if (month == newest and is_news) or (month in changed and owed.follows_up)
    ]
