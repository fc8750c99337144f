"""Chat and webhooks, through apprise. No error here repeats a secret."""

import logging
import os
import re
from collections.abc import Callable

from tidings.deadlines import within
from tidings.errors import InputError, UnavailableError, UnconfirmedError

DEADLINE_SECONDS = 60
# apprise gives the cause of a failure only in its log. These causes show that nothing was posted. A gateway's
# 502 or 504 does not, nor does a dropped connection.
_NOT_POSTED = re.compile(
    r"error=(4\d\d|50[013])\b|NewConnectionError|NameResolutionError|ConnectTimeoutError|CERTIFICATE_VERIFY"
)


def send(variable: str, title: str, text: str, on_sending: Callable[[], None] = lambda: None) -> None:
    """Post to the apprise URL in an environment variable, in parts if the service limits a post's length."""
    import apprise

    if not (url := os.environ.get(variable)):
        raise InputError(f"The environment variable {variable} is not set.")
    private_log = logging.getLogger("apprise")  # its messages quote the URL
    private_log.propagate = False
    private_log.setLevel(logging.DEBUG)
    service = apprise.Apprise()
    if not service.add(url):
        raise InputError(f"{variable} does not hold a URL that apprise knows, such as slack://… or jsons://…")
    for target in service:
        target.socket_read_timeout = DEADLINE_SECONDS
        if "overflow=" not in url:
            target.overflow_mode = apprise.OverflowMode.SPLIT
    logged: list[str] = []

    def post() -> bool:
        return bool(
            service.notify(
                text,
                title,
                body_format=apprise.NotifyFormat.TEXT,
                log_callback=lambda entry, _: logged.append(entry.message),
                log_level=logging.DEBUG,
            )
        )

    on_sending()
    try:
        if within(DEADLINE_SECONDS, post):
            return
    except TimeoutError:
        raise UnconfirmedError(f"The service in {variable} did not answer in time.") from None
    if any(map(_NOT_POSTED.search, logged)) and not any(line.startswith("Sent ") for line in logged):
        raise UnavailableError(f"The service in {variable} did not accept the message.")
    raise UnconfirmedError(f"The service in {variable} did not confirm the message.")
