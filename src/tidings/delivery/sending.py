"""Sending what recipients are owed, and keeping the record of it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from email.message import EmailMessage
from functools import cache, partial

from tidings import files
from tidings.concepts.months import Month
from tidings.delivery import chat, mail, owed
from tidings.delivery.owed import Owed
from tidings.delivery.retraction import Retraction
from tidings.errors import InputError, TidingsError, UnavailableError, UnconfirmedError
from tidings.publish import bulletin_files
from tidings.publish.bulletin import Bulletin
from tidings.publish.issue import Issue
from tidings.settings import Recipient
from tidings.store import standing
from tidings.store.database import deliveries, queries
from tidings.store.database.deliveries import Delivery
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.text import file_stem

log = logging.getLogger(__name__)
type Message = Bulletin | Retraction
EXAMPLE_READER = "reader@example.org"
EXAMPLE_SENDER = "tidings@example.org"


def named_recipients(home: Home, typed: Sequence[str]) -> list[Recipient]:
    """The recipients that --to names, each with its own settings if it has any."""
    configured = {one.label.lstrip("$").lower(): one for one in home.settings.recipients}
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
    if not due and not standing.edition(stored) and (to or not any(one.is_published for one in stored)):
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


def _email_of(message: Message, to: Recipient, sender: str) -> EmailMessage:
    page = message if isinstance(message, Bulletin) else None
    email = mail.compose(sender, str(to.email), message.title, message.text(), page)
    if page and to.pdf:
        email.add_attachment(page.pdf(), "application", "pdf", filename=f"outlook_{page.revision.month}.pdf")
    return email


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
    sender = home.settings.mail.sender if home.settings.mail else EXAMPLE_SENDER
    message_for = _messages(home)
    for due in (*pending, *others):
        message = message_for(due)
        recipient = due.recipient
        path = home.previews / f"{due.month}_{file_stem(recipient.label)}"
        if recipient.email:
            path = path.with_name(f"{path.name}.eml")
            content = bytes(_email_of(message, recipient, sender))
        else:
            path = path.with_name(f"{path.name}.txt")
            content = message.text(brief=True).encode()
        files.write(path, content)
        if due.before and due in others:
            action = f"Would not send again ({next(iter(due.before.values())).state})"
        else:
            action = "Would send" if to or _is_wanted(due, message) else "Would not send (no opportunity)"
        yield f"{action} to {recipient.label}: {message.title}\n{path}"


def send(home: Home, month: Month | None, to: Sequence[Recipient] = (), *, again: bool = False) -> list[Owed]:
    """As `tidings send`. One who is named in `to` gets the bulletin even without an opportunity."""
    with home.lock("delivery"):
        return _send_all(home, _due(home, month, to, again=again), named=bool(to))


def deliver(home: Home, *, only_follow_ups: bool = False) -> list[Owed]:
    """Send all that is owed at present, and return it."""
    with home.lock("delivery"):
        pending = [due for due in owed.at_present(home) if due.follows_up or not only_follow_ups]
        return _send_all(home, pending, named=False)


def _record(home: Home, due: Owed, state: deliveries.State, detail: str = "") -> None:
    """If a correction or a retraction fails, the earlier state is kept, so that it is tried again."""
    attempts = max((delivery.attempts for delivery in due.before.values()), default=0) + 1
    after = {
        name: delivery._replace(attempts=attempts, detail=detail) for name, delivery in due.before.items()
    }
    if state != "failed" or not after:
        after |= {one.predictand: Delivery(one.number, state, attempts, detail) for one in due.edition}
        for name in (event.predictand for event in due.withdrawals):
            after[name] = Delivery(due.before[name].revision, "retracted", attempts, detail)
    deliveries.record(home.database, due.month, due.recipient.label, after)


def _send_all(home: Home, pending: Sequence[Owed], *, named: bool) -> list[Owed]:
    """One failure does not stop the others. A mail server that is down is tried only once."""
    sent = []
    failures = list[tuple[Owed, TidingsError]]()
    message_for = _messages(home)
    for month in {due.month for due in pending if due.edition and home.settings.archive_url}:
        bulletin_files.write_missing(home, [month])  # each message links to it
    for due in pending:
        outage = next((error for _, error in failures if isinstance(error, mail.ServerDownError)), None)
        try:
            if outage and due.recipient.email:
                raise outage
            message = message_for(due)
            if not (named or _is_wanted(due, message)):
                _record(home, due, "skipped")
                continue
            on_sending = partial(_record, home, due, "unconfirmed", "It was interrupted.")
            if due.recipient.email:
                mail.send(home, _email_of(message, due.recipient, mail.settings_of(home).sender), on_sending)
            else:
                chat.send(str(due.recipient.url_env), message.title, message.text(brief=True), on_sending)
        except TidingsError as error:
            failures.append((due, error))
            _record(home, due, "unconfirmed" if isinstance(error, UnconfirmedError) else "failed", str(error))
        else:
            _record(home, due, "sent")
            sent.append(due)
            log.info("Sent %s to %s.", due.month, due.recipient.label)
    if failures:
        may_pass = any(isinstance(error, UnavailableError) for _, error in failures)
        raise (UnavailableError if may_pass else TidingsError)(
            " ".join(_fate(*failure) for failure in failures)
        )
    return sent


def _fate(due: Owed, error: TidingsError) -> str:
    fate = "may or may not have reached" if isinstance(error, UnconfirmedError) else "did not reach"
    return f"The message for {due.month} {fate} {due.recipient.label}: {error}"


def summary(sent: Sequence[Owed]) -> str:
    groups: dict[str, list[str]] = {}
    for due in sent:
        what = "a correction of " if any(event.kind == "corrected" for event in due.news) else ""
        what = what if due.edition else "the withdrawal of "
        groups.setdefault(f"{what}{due.month}", []).append(due.recipient.label)
    return " ".join(f"Sent {what} to {', '.join(labels)}." for what, labels in groups.items())
