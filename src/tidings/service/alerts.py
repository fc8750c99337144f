"""Telling the operator, and an outside monitor. Neither relies on the database, which may be what failed."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial

from tidings import files
from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.delivery import chat, mail
from tidings.errors import TidingsError, UnconfirmedError
from tidings.ingest import download
from tidings.publish.bulletin import Bulletin
from tidings.publish.issue import Issue
from tidings.service import status, trigger_status
from tidings.settings import Contact
from tidings.store.database import rejected_months, runs
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.store.trigger_states import Ledger

log = logging.getLogger(__name__)
HEARTBEAT = "TIDINGS_HEARTBEAT_URL"
MOST_MONTHS_NAMED = 12
REMINDER_AFTER = timedelta(days=2)


def tell_operator(home: Home, subject: str, text: str, *, once_per: str) -> None:
    _tell(home, lambda: home.settings.operator, subject, text, once_per)


def _tell(
    home: Home,
    whom: Callable[[], Contact | None],
    subject: str,
    text: str,
    once_per: str,
    preview: Callable[[], Bulletin] | None = None,
) -> None:
    """An alert that cannot be sent is logged, and tried again at the next poll."""
    marker = home.path / "alerts" / hashlib.sha256(once_per.encode()).hexdigest()[:16]
    try:
        if (contact := whom()) is None or marker.exists():
            return
        subject = f"Tidings: {subject}"
        text = f"{text}\n\n`tidings status` shows the state of the service."
        if bulletin := preview and preview():
            text += f"\n\n{bulletin.text(brief=not contact.email)}"
        if contact.email:
            sender = mail.settings_of(home).sender
            mail.send(home, mail.compose(sender, contact.email, subject, text, bulletin))
        else:
            chat.send(str(contact.url_env), subject, text)
    except UnconfirmedError as error:
        log.error("The operator may not have been told: %s", error)
    except TidingsError as error:
        log.error("The operator could not be told: %s", error)
        return
    with suppress(OSError):
        files.write(marker, f"{subject}\n")


@contextmanager
def on_failure(home: Home, job: str) -> Iterator[None]:
    """At most one alert a day for each job."""
    try:
        yield
    except Exception as error:
        tell_operator(home, f"{job} failed", runs.describe(error), once_per=f"{job} {months.now().date()}")
        raise


def if_refused(home: Home, refusals: Sequence[str]) -> None:
    """Damaged SST is worth knowing of even when another route stood in for it."""
    for refusal in dict.fromkeys(refusals):
        tell_operator(home, "damaged SST was refused", refusal, once_per=refusal)


def if_observations_refused(home: Home, downloads: Sequence[str]) -> None:
    """Each damaged download, once a month; and the rejected months, whenever they change."""
    for refusal in dict.fromkeys(downloads):
        text = f"{refusal} Any copy from an earlier download stays in use."
        tell_operator(
            home, "a download of observations was refused", text, once_per=f"{refusal} {Month.current()}"
        )
    stored = rejected_months.listed(home.database)
    for predictand in dict.fromkeys(entry.predictand for entry in stored):
        rejected = [entry for entry in stored if entry.predictand == predictand]
        text = "\n\n".join([*map(str, rejected[-MOST_MONTHS_NAMED:]), status.ADVICE_ON_REJECTED_MONTHS])
        subject = f"the observed {predictand} of {rejected[-1].month} was rejected"
        tell_operator(home, subject, text, once_per=f"{predictand} {[entry.month for entry in rejected]}")


def if_not_issued(home: Home) -> None:
    if late := status.overdue(home):
        tell_operator(home, "the SST is overdue", late, once_per=late)
    if held := status.held(home):
        tell_operator(home, "a forecast is held", "\n\n".join(held), once_per=held[-1])


def if_triggers_missed(home: Home) -> None:
    if missed := [trigger_status.missed(state) for state in Ledger(home).states() if state.is_unknown]:
        tell_operator(home, "a trigger could not be checked", "\n\n".join(missed), once_per=" ".join(missed))


def ask_for_approval(home: Home) -> None:
    """Send the approver each preview, and again every few days until it is released."""
    for revisions in status.awaiting_approval(home):
        first = revisions[0]
        reminders = (months.now() - first.issued_at) // REMINDER_AFTER
        _tell(
            home,
            lambda: home.settings.approver or home.settings.operator,
            f"the outlook from {first.month.name} is {'still ' if reminders else ''}awaiting approval",
            f"To approve it, run `tidings release {first.month}`. Until then it goes to nobody else.",
            f"{first.month} {[revision.key for revision in revisions]} {reminders}",
            partial(_preview, home, revisions),
        )


def _preview(home: Home, revisions: Sequence[Revision]) -> Bulletin:
    return Bulletin([Issue(home, revision) for revision in revisions])


def heartbeat() -> None:
    """Sent after a poll that succeeded, so silence also shows a failure that no alert could report."""
    if url := os.environ.get(HEARTBEAT):
        try:
            with download.get(url, accept=(201, 202, 204)):
                pass
        except TidingsError:
            log.warning("The monitor at %s did not take the heartbeat.", HEARTBEAT)  # its path is the secret
