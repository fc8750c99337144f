"""Email over SMTP. No error here repeats a secret."""

import io
import os
import smtplib
import ssl
import zipfile
from collections.abc import Callable
from contextlib import closing, suppress
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
from typing import TYPE_CHECKING, Any

from tidings.concepts import months
from tidings.deadlines import hanging_up_after, within
from tidings.errors import InputError, UnavailableError, UnconfirmedError
from tidings.settings import Mail, split_address
from tidings.store.home import Home

if TYPE_CHECKING:
    from tidings.publish.bulletin import Bulletin

CONNECT_SECONDS = 30
MESSAGE_SECONDS = 180
# A larger table is zipped, so that a message stays under 5 MB.
LARGEST_PLAIN_CSV = 2 * 10**6
PASSWORD = "TIDINGS_SMTP_PASSWORD"


class ServerDownError(UnavailableError):
    """The mail server cannot be reached or logged in to, so no other message would get through either."""


def settings_of(home: Home) -> Mail:
    if home.settings.mail is None:
        raise InputError("Sending email needs a [mail] section in tidings.toml, with host and sender.")
    return home.settings.mail


def _set_text(message: EmailMessage, header: str, text: str) -> None:
    """The library decodes what looks like an encoded word, line breaks included, so such text is encoded."""
    if "=?" in text:
        message.set_raw(header, Header(text, "utf-8", header_name=header).encode())
    else:
        message[header] = text


def _mailbox(typed: str) -> str:
    """One mailbox, with its name quoted so that a comma in it does not make two."""
    name, address = split_address(typed)
    quoted = name.replace("=?", "= ?").replace("\\", "\\\\").replace('"', '\\"')
    return f'"{quoted}" <{address}>' if name else address


def compose(sender: str, to: str, subject: str, text: str, bulletin: Bulletin | None = None) -> EmailMessage:
    """One message for one recipient. Maps are attached inline, because mail clients drop data URLs."""
    domain = split_address(sender)[1].rpartition("@")[2]
    message = EmailMessage()
    message["From"] = _mailbox(sender)
    message["To"] = _mailbox(to)
    _set_text(message, "Subject", subject)
    message["Date"] = format_datetime(months.now())
    message["Message-ID"] = make_msgid(domain=domain)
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
        _attach_figures(message, bulletin)
    return message


def _attach_figures(message: EmailMessage, bulletin: Bulletin) -> None:
    content = bulletin.figures_as_csv()
    name = f"outlook_{bulletin.revision.month}"
    if len(content) <= LARGEST_PLAIN_CSV:
        message.add_attachment(content, "text", "csv", filename=f"{name}.csv", params={"charset": "utf-8"})
        return
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{name}.csv", content)
    message.add_attachment(packed.getvalue(), "application", "zip", filename=f"{name}.zip")


def _log_in(home: Home, mail: Mail) -> smtplib.SMTP:
    security = mail.security or ("tls" if mail.port == 465 else "starttls")
    port = mail.port or {"tls": 465, "starttls": 587, "none": 25}[security]
    trust = ssl.create_default_context(cafile=home.locate(mail.ca_file))
    if security == "tls":
        server: smtplib.SMTP = smtplib.SMTP_SSL(mail.host, port, timeout=MESSAGE_SECONDS, context=trust)
    else:
        server = smtplib.SMTP(mail.host, port, timeout=MESSAGE_SECONDS)
    try:
        if security == "starttls":
            server.starttls(context=trust)
        if mail.username:
            server.login(mail.username, os.environ[PASSWORD])
    except BaseException:
        server.close()
        raise
    return server


def connect(home: Home) -> smtplib.SMTP:
    mail = settings_of(home)
    if mail.username and PASSWORD not in os.environ:
        raise InputError(f"The mail password is not set. Put it in the environment variable {PASSWORD}.")
    try:
        return within(CONNECT_SECONDS, lambda: _log_in(home, mail))
    except smtplib.SMTPAuthenticationError, UnicodeError:
        fault = f"refused the login. Check username and {PASSWORD}."
    except TimeoutError:
        fault = f"did not answer within {CONNECT_SECONDS} seconds."
    except OSError as error:
        fault = f"failed: {error}"
    raise ServerDownError(f"The mail server {mail.host} {fault}")


def send(home: Home, message: EmailMessage, on_sending: Callable[[], None] = lambda: None) -> None:
    """`on_sending` is called once the server has asked for the content, just before that goes out.

    A connection that breaks before then has delivered nothing. One that breaks after may have.
    """
    host = settings_of(home).host
    content_sent = False
    with closing(connect(home)) as server:
        write = server.send

        def write_and_note(data: Any) -> None:
            nonlocal content_sent
            if isinstance(data, bytes):  # smtplib passes commands as text, and the content as bytes
                on_sending()
                content_sent = True
            write(data)

        vars(server)["send"] = write_and_note
        assert server.sock
        with hanging_up_after(MESSAGE_SECONDS, server.sock.fileno()):
            try:
                server.send_message(message)
            except smtplib.SMTPRecipientsRefused as error:
                code = next(iter(error.recipients.values()))[0]
                raise UnavailableError(f"The mail server {host} refused the address ({code}).") from None
            except OSError as error:
                if content_sent and not isinstance(error, smtplib.SMTPDataError):
                    raise UnconfirmedError(
                        f"The mail server {host} hung up before it confirmed the message."
                    ) from None
                raise UnavailableError(f"The mail server {host} failed: {error}") from None
            with suppress(OSError):  # a failed goodbye does not undo the delivery
                server.quit()
