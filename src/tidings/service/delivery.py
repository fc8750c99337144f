"""One bulletin a month to each recipient, and never two."""

import logging
from collections.abc import Callable, Iterator, Sequence
from email.message import EmailMessage
from functools import partial
from typing import Any

from tidings import files
from tidings.errors import InputError, TidingsError, UnavailableError
from tidings.forecast import sites
from tidings.months import Month
from tidings.publish import channels
from tidings.publish.bulletin import Bulletin
from tidings.publish.outlooks import Issue
from tidings.settings import Recipient
from tidings.store import deliveries, queries, registry
from tidings.store.home import Home
from tidings.text import file_stem

log = logging.getLogger(__name__)


def bulletin_for(issue: Issue, recipient: Recipient) -> Bulletin:
    configured = issue.home.settings.places
    known = [*configured, *queries.places(issue.home.database)][::-1]
    wanted = [queries.find_place(known, name) for name in recipient.sites]
    return Bulletin(issue, sites.choose(issue.model, wanted, configured), recipient.units)


def email_of(bulletin: Bulletin, to: str, sender: str) -> EmailMessage:
    return channels.compose(sender, to, bulletin.title, bulletin.text(), bulletin)


def _send(home: Home, bulletin: Bulletin, recipient: Recipient, on_sending: Callable[[], None]) -> None:
    if recipient.email:
        message = email_of(bulletin, recipient.email, channels.mail_settings(home).sender)
        channels.send_mail(home, message, on_sending)
    else:
        channels.notify(str(recipient.url_env), bulletin.title, bulletin.text(brief=True), on_sending)


def named_recipients(home: Home, typed: Sequence[str]) -> list[Recipient]:
    """Those that --to names, each with its own settings if it has any."""
    configured = {one.label.lstrip("$").lower(): one for one in home.settings.recipients}
    try:
        return [configured.get(name.strip().lstrip("$").lower()) or Recipient(email=name) for name in typed]
    except ValueError:
        raise InputError("--to takes one email address, or the url_env of a configured recipient.") from None


def _issue_of(home: Home, month: Month) -> Issue:
    """The revision of record, unless that only tried another model."""
    served = queries.served(queries.revisions(home.database, month, month), registry.id_in_service(home))
    return Issue(home, served[0] if served else queries.revision(home.database, month))


def _waiting(delivery: Any) -> bool:
    return delivery is None or delivery.state == "failed"


def _wants(recipient: Recipient, bulletin: Bulletin) -> bool:
    return bulletin.has_opportunity or not recipient.only_opportunities


def preview(home: Home, month: Month, to: Sequence[Recipient] = (), *, again: bool = False) -> Iterator[str]:
    """Write each message to a file, and say what `deliver` would do with it."""
    issue = _issue_of(home, month)
    earlier = deliveries.of_month(home.database, month)
    sender = home.settings.mail.sender if home.settings.mail else "tidings@example.org"
    if not (recipients := to or home.settings.recipients):
        yield "There are no recipients. The message would be:"
    for recipient in recipients or [Recipient(email="reader@example.org")]:
        bulletin = bulletin_for(issue, recipient)
        path = (
            home.path
            / "previews"
            / f"{month}_{file_stem(recipient.label)}.{'eml' if recipient.email else 'txt'}"
        )
        files.write(
            path,
            bytes(email_of(bulletin, recipient.email, sender))
            if recipient.email
            else bulletin.text(brief=True),
        )
        if not (again or _waiting(earlier.get(recipient.label))):
            action = f"Would not send again ({earlier[recipient.label].state})"
        else:
            action = "Would send" if to or _wants(recipient, bulletin) else "Would not send (no opportunity)"
        yield f"{action} to {recipient.label}: {bulletin.title}\n{path}"


def deliver(home: Home, month: Month, to: Sequence[Recipient] = (), *, again: bool = False) -> list[str]:
    """Send the month's bulletin of record to those who still lack it, and say who got it.

    One who is named in `to` gets it even without an opportunity. One failure does not stop the others.
    """
    sent, failures = [], dict[str, TidingsError]()
    with home.lock("delivery"):
        issue = _issue_of(home, month)
        earlier = deliveries.of_month(home.database, month)
        for recipient in to or home.settings.recipients:
            before = earlier.get(recipient.label)
            if not (again or _waiting(before)):
                continue
            attempts = before.attempts + 1 if before else 1
            record = partial(
                deliveries.record, home.database, issue.revision, recipient.label, attempts=attempts
            )
            try:
                bulletin = bulletin_for(issue, recipient)
                if not (to or _wants(recipient, bulletin)):
                    record("skipped")
                    continue
                _send(home, bulletin, recipient, partial(record, "unconfirmed", detail="It was interrupted."))
            except TidingsError as error:
                failures[recipient.label] = error
                # A failed resend must not queue the bulletin again for one who may already have it.
                unsure = isinstance(error, channels.UnconfirmedError)
                state: deliveries.State = "unconfirmed" if unsure else "failed"
                record(state if _waiting(before) else earlier[recipient.label].state, detail=str(error))
            else:
                record("sent")
                sent.append(recipient.label)
                log.info("Sent %s to %s.", month, recipient.label)
    if failures:
        passing = any(isinstance(error, UnavailableError) for error in failures.values())
        causes = " ".join(f"{label}: {error}" for label, error in failures.items())
        raise (UnavailableError if passing else InputError)(f"The bulletin of {month} did not reach {causes}")
    return sent
