"""Sending what recipients are owed, and keeping the record of it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from tidings.concepts.months import Month
from tidings.delivery import owed, posting, trigger_alerts
from tidings.delivery.owed import Owed
from tidings.delivery.posting import Message, Post
from tidings.delivery.retraction import Retraction
from tidings.errors import InputError, NotFoundError
from tidings.publish import bulletin_files
from tidings.publish.bulletin import Bulletin
from tidings.publish.issue import Issue
from tidings.settings import Recipient
from tidings.store import standing
from tidings.store.database import deliveries, queries
from tidings.store.database.deliveries import Delivery
from tidings.store.home import Home
from tidings.store.standing import Revision

EXAMPLE_READER = "reader@example.org"


def named_recipients(home: Home, typed: Sequence[str]) -> list[Recipient]:
    """The recipients that --to names, each with its own settings if it has any."""
    configured = {known.label.lstrip("$").lower(): known for known in home.settings.recipients}
    named = {}
    for text in typed:
        try:
            recipient = configured.get(text.strip().lstrip("$").lower()) or Recipient(email=text)
        except ValueError:
            raise InputError(
                "--to takes one email address, or the url_env of a configured recipient."
            ) from None
        named[recipient.label] = configured.get(recipient.label, recipient)
    return list(named.values())


def _due(home: Home, month: Month | None, to: Sequence[Recipient], *, again: bool) -> list[Owed]:
    """What `tidings send` means by these options. A month that may not be sent is refused, with the cause."""
    sent_month = month or owed.newest_month(home) or queries.candidates(home.database, None)[0].month
    if month or to or again:
        due = list(owed.for_month(home, sent_month, to or home.settings.recipients, again=again or bool(to)))
    else:
        due = owed.at_present(home, even_if_old=True)
    stored = queries.of_month(home.database, sent_month, predictand=None)
    was_published = any(revision.is_published for revision in stored)
    if not due and not standing.edition(stored) and (to or not was_published):
        raise standing.why_not_shown(stored)
    return due


def _messages(home: Home) -> Callable[[Owed], Message]:
    issue_of: Callable[[Revision], Issue] = cache(partial(Issue, home))

    def message_for(due: Owed) -> Message:
        if not due.edition:
            return Retraction(home, due.withdrawals)
        known = [*home.places, *queries.places(home.database)][::-1]
        wanted = [queries.find_place(known, name) for name in due.recipient.sites]
        issues = [issue_of(revision) for revision in due.edition]
        return Bulletin(
            issues, wanted, due.recipient.units, news=due.news, degree_days=due.recipient.degree_days
        )

    return message_for


def _is_wanted(due: Owed, message: Message) -> bool:
    """A recipient of opportunities only is also told when one that they were sent no longer stands."""
    has_opportunity = isinstance(message, Bulletin) and message.has_opportunity
    return has_opportunity or due.follows_up or not due.recipient.only_opportunities


def preview(
    home: Home, month: Month | None, to: Sequence[Recipient] = (), *, again: bool = False
) -> Iterator[str]:
    """Write each message to a file, and say what `send` would do with it."""
    recipients = to or home.settings.recipients
    if not recipients:
        yield "There are no recipients. The message would be:"
    pending = _due(home, month, to if recipients else [Recipient(email=EXAMPLE_READER)], again=again)
    waiting = {due.recipient.label for due in pending}
    others = [due for due in _due(home, month, to, again=True) if due.recipient.label not in waiting]
    message_for = _messages(home)
    for due in (*pending, *others):
        message = message_for(due)
        recipient = due.recipient
        path = posting.write_preview(home, message, recipient, str(due.month))
        if due.before and due in others:
            action = f"Would not send again ({next(iter(due.before.values())).state})"
        else:
            action = "Would send" if to or _is_wanted(due, message) else "Would not send (no opportunity)"
        yield f"{action} to {recipient.label}: {message.title}\n{path}"


def preview_alerts(home: Home, repeated: str | None = None) -> Iterator[str]:
    for post in trigger_alerts.posts(home, repeated):
        if message := post.make():
            path = posting.write_preview(home, message, post.to, post.topic)
            yield f"Would send to {post.to.label}: {message.title}\n{path}"


def send(home: Home, month: Month | None, to: Sequence[Recipient] = (), *, again: bool = False) -> list[Post]:
    """As `tidings send`. One who is named in `to` gets the bulletin even without an opportunity."""
    with home.lock("delivery"):
        alerts = [] if to else trigger_alerts.posts(home)
        try:
            due = _due(home, month, to, again=again) if to or home.settings.recipients else []
        except NotFoundError:
            if not alerts:
                raise
            due = []
        return posting.send_all(home, [*alerts, *_posts(home, due, named=bool(to))])


def repeat_alert(home: Home, trigger: str) -> list[Post]:
    with home.lock("delivery"):
        return posting.send_all(home, trigger_alerts.posts(home, trigger))


def deliver(home: Home, *, only_follow_ups: bool = False) -> list[Post]:
    """Send all that is owed at present, and return it."""
    with home.lock("delivery"):
        pending = [due for due in owed.at_present(home) if due.follows_up or not only_follow_ups]
        return posting.send_all(home, [*trigger_alerts.posts(home), *_posts(home, pending, named=False)])


def _record(home: Home, due: Owed, state: deliveries.State, detail: str) -> None:
    """If a correction or a retraction fails, the earlier state is kept, so that it is tried again."""
    attempts = max((delivery.attempts for delivery in due.before.values()), default=0) + 1
    after = {
        name: delivery._replace(attempts=attempts, detail=detail) for name, delivery in due.before.items()
    }
    if state != "failed" or not after:
        after |= {part.predictand: Delivery(part.number, state, attempts, detail) for part in due.edition}
        for name in (event.predictand for event in due.withdrawals):
            after[name] = Delivery(due.before[name].revision, "retracted", attempts, detail)
    deliveries.record(home.database, due.month, due.recipient.label, after)


def _posts(home: Home, pending: Sequence[Owed], *, named: bool) -> list[Post]:
    message_for = _messages(home)
    for month in {due.month for due in pending if due.edition and home.settings.archive_url}:
        bulletin_files.write_missing(home, [month])  # each message links to it

    def if_wanted(due: Owed) -> Message | None:
        message = message_for(due)
        return message if named or _is_wanted(due, message) else None

    return [
        Post(
            due.recipient, str(due.month), _content(due), partial(if_wanted, due), partial(_record, home, due)
        )
        for due in pending
    ]


def _content(due: Owed) -> str:
    if not due.edition:
        return f"the withdrawal of {due.month}"
    is_correction = any(event.kind == "corrected" for event in due.news)
    return f"a correction of {due.month}" if is_correction else str(due.month)
