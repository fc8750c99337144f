"""The ways out: email over SMTP, and chat or webhooks through apprise. No error here repeats a secret."""

import logging
import os
import smtplib
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid, parseaddr
from typing import TYPE_CHECKING

from tidings import months
from tidings.errors import InputError, UnavailableError
from tidings.settings import Mail
from tidings.store.home import Home

if TYPE_CHECKING:
    from tidings.publish.bulletin import Bulletin

TIMEOUT_SECONDS = 60
PASSWORD = "TIDINGS_SMTP_PASSWORD"


class UnconfirmedError(UnavailableError):
    """The connection broke after the message went out, so it may or may not have arrived."""


def mail_settings(home: Home) -> Mail:
    if home.settings.mail is None:
        raise InputError("Sending email needs a [mail] section in tidings.toml, with host and sender.")
    return home.settings.mail


def compose(
    sender: str, to: str, subject: str, text: str, bulletin: "Bulletin | None" = None
) -> EmailMessage:
    """One message for one recipient. Maps are attached inline, because mail clients drop data URLs."""
    domain = parseaddr(sender)[1].rpartition("@")[2]
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = sender, to, subject
    message["Date"], message["Message-ID"] = format_datetime(months.now()), make_msgid(domain=domain)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text, cte="quoted-printable")
    if bulletin:
        pictures: list[bytes] = []

        def attach(png: bytes) -> str:
            pictures.append(png)
            return f"cid:map{len(pictures)}@{domain}"

        message.add_alternative(bulletin.html(attach), subtype="html", cte="quoted-printable")
        page = message.get_body(("html",))
        assert isinstance(page, EmailMessage)
        for number, png in enumerate(pictures, 1):
            page.add_related(
                png,
                "image",
                "png",
                cid=f"<map{number}@{domain}>",
                filename=f"map{number}.png",
                disposition="inline",
            )
    return message


def _connect(home: Home, mail: Mail) -> smtplib.SMTP:
    security = mail.security or ("tls" if mail.port == 465 else "starttls")
    port = mail.port or {"tls": 465, "starttls": 587, "none": 25}[security]
    trust = ssl.create_default_context(cafile=home.locate(mail.ca_file))
    if mail.username and PASSWORD not in os.environ:
        raise InputError(f"The mail password is not set. Put it in the environment variable {PASSWORD}.")
    if security == "tls":
        server: smtplib.SMTP = smtplib.SMTP_SSL(mail.host, port, timeout=TIMEOUT_SECONDS, context=trust)
    else:
        server = smtplib.SMTP(mail.host, port, timeout=TIMEOUT_SECONDS)
    try:
        if security == "starttls":
            server.starttls(context=trust)
        if mail.username:
            server.login(mail.username, os.environ[PASSWORD])
    except BaseException:
        server.close()
        raise
    return server


def send_mail(
    home: Home, message: EmailMessage | None, on_sending: Callable[[], None] = lambda: None
) -> None:
    """`on_sending` is called just before anything goes out. With no message, only log in."""
    mail, sending = mail_settings(home), False
    try:
        server = _connect(home, mail)
        try:
            if message:
                on_sending()
                sending = True
                server.send_message(message)
        finally:
            with suppress(OSError):  # a failed goodbye does not undo the delivery
                server.quit()
            server.close()
    except (smtplib.SMTPAuthenticationError, UnicodeError):
        raise UnavailableError(
            f"The mail server {mail.host} refused the login. Check username and {PASSWORD}."
        ) from None
    except smtplib.SMTPRecipientsRefused as error:
        raise UnavailableError(
            f"The mail server {mail.host} refused the address ({next(iter(error.recipients.values()))[0]})."
        ) from None
    except OSError as error:
        if sending and isinstance(error, smtplib.SMTPServerDisconnected):
            raise UnconfirmedError(
                f"The mail server {mail.host} hung up before it confirmed the message."
            ) from None
        raise UnavailableError(f"The mail server {mail.host} failed: {error}") from None


def notify(variable: str, title: str, text: str, on_sending: Callable[[], None] = lambda: None) -> None:
    """Post to the apprise URL in an environment variable."""
    import apprise

    logging.getLogger("apprise").disabled = True  # its warnings quote the URL
    if not (url := os.environ.get(variable)):
        raise InputError(f"The environment variable {variable} is not set.")
    service = apprise.Apprise()
    if not service.add(url):
        raise InputError(f"{variable} does not hold a URL that apprise knows, such as slack://… or jsons://…")
    for target in service:
        target.socket_read_timeout = TIMEOUT_SECONDS
    on_sending()
    started = time.monotonic()
    if not service.notify(text, title, body_format=apprise.NotifyFormat.TEXT):
        if time.monotonic() - started >= TIMEOUT_SECONDS:  # apprise does not say why it failed
            raise UnconfirmedError(f"The service in {variable} did not answer in time.")
        raise UnavailableError(f"The service in {variable} did not accept the message.")
