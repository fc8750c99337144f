"""Telling the operator, and an outside monitor. Neither relies on the database, which may be what failed."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tidings import files, months
from tidings.errors import TidingsError
from tidings.ingest import download
from tidings.publish import channels
from tidings.service import status
from tidings.store import runs
from tidings.store.home import Home

log = logging.getLogger(__name__)
HEARTBEAT = "TIDINGS_HEARTBEAT_URL"


def tell_operator(home: Home, subject: str, text: str, *, once_per: str) -> None:
    """An alert that cannot be sent is logged, and tried again at the next poll."""
    marker = home.path / "alerts" / hashlib.sha256(once_per.encode()).hexdigest()[:16]
    try:
        operator = home.settings.operator
        if operator is None or marker.exists():
            return
        subject, text = f"Tidings: {subject}", f"{text}\n\n`tidings status` shows the state of the service."
        if operator.email:
            channels.send_mail(
                home, channels.compose(channels.mail_settings(home).sender, operator.email, subject, text)
            )
        else:
            channels.notify(str(operator.url_env), subject, text)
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


def if_overdue(home: Home) -> None:
    if late := status.overdue(home):
        tell_operator(home, "the SST is overdue", late, once_per=late)


def heartbeat() -> None:
    """Sent after a poll that succeeded, so silence also shows a failure that no alert could report."""
    if url := os.environ.get(HEARTBEAT):
        try:
            with download.get(url, accept=(201, 202, 204)):
                pass
        except TidingsError:
            log.warning("The monitor at %s did not take the heartbeat.", HEARTBEAT)  # its path is the secret
