"""Sending messages of any kind, so that a kill or a second poll neither loses nor doubles one."""

import logging
from collections.abc import Callable, Sequence
from email.message import EmailMessage
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from tidings import files
from tidings.delivery import chat, mail
from tidings.errors import TidingsError, UnavailableError, UnconfirmedError
from tidings.publish.bulletin import Bulletin
from tidings.settings import Contact, Recipient
from tidings.store.database import deliveries
from tidings.store.home import Home
from tidings.text import file_stem

log = logging.getLogger(__name__)
EXAMPLE_SENDER = "tidings@example.org"


class Message(Protocol):
    @property
    def title(self) -> str: ...

    def text(self, *, brief: bool = False) -> str: ...


class Post(NamedTuple):
    """A message that is owed. `topic` and `content` name it for the operator.

    `make` gives the message, or None if the recipient does not want it. `record` stores what became of it.
    """

    to: Contact
    topic: str
    content: str
    make: Callable[[], Message | None]
    record: Callable[[deliveries.State, str], None]


def _email_of(message: Message, to: Contact, sender: str) -> EmailMessage:
    page = message if isinstance(message, Bulletin) else None
    email = mail.compose(sender, str(to.email), message.title, message.text(), page)
    if page and isinstance(to, Recipient) and to.pdf:
        email.add_attachment(page.pdf(), "application", "pdf", filename=f"outlook_{page.revision.month}.pdf")
    return email


def write_preview(home: Home, message: Message, to: Contact, topic: str) -> Path:
    sender = home.settings.mail.sender if home.settings.mail else EXAMPLE_SENDER
    path = home.previews / f"{file_stem(topic)[:100]}_{file_stem(to.label)}.{'eml' if to.email else 'txt'}"
    files.write(path, bytes(_email_of(message, to, sender)) if to.email else message.text(brief=True))
    return path


def send_all(home: Home, posts: Sequence[Post]) -> list[Post]:
    """One failure does not stop the others. A mail server that is down is tried only once."""
    sent = []
    failures = list[tuple[Post, TidingsError]]()
    for post in posts:
        outage = next((error for _, error in failures if isinstance(error, mail.ServerDownError)), None)
        try:
            if outage and post.to.email:
                raise outage
            if not (message := post.make()):
                post.record("skipped", "")
                continue
            on_sending = partial(post.record, "unconfirmed", "It was interrupted.")
            if post.to.email:
                mail.send(home, _email_of(message, post.to, mail.settings_of(home).sender), on_sending)
            else:
                chat.send(str(post.to.url_env), message.title, message.text(brief=True), on_sending)
        except TidingsError as error:
            failures.append((post, error))
            post.record("unconfirmed" if isinstance(error, UnconfirmedError) else "failed", str(error))
        else:
            post.record("sent", "")
            sent.append(post)
            log.info("Sent %s to %s.", post.content, post.to.label)
    if failures:
        may_pass = any(isinstance(error, UnavailableError) for _, error in failures)
        kind = UnavailableError if may_pass else TidingsError
        raise kind(" ".join(_fate(*failure) for failure in failures))
    return sent


def _fate(post: Post, error: TidingsError) -> str:
    fate = "may or may not have reached" if isinstance(error, UnconfirmedError) else "did not reach"
    return f"The message for {post.topic} {fate} {post.to.label}: {error}"


def summary(sent: Sequence[Post]) -> str:
    groups: dict[str, list[str]] = {}
    for post in sent:
        groups.setdefault(post.content, []).append(post.to.label)
    return " ".join(f"Sent {content} to {', '.join(labels)}." for content, labels in groups.items())
