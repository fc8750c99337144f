"""Addresses that may hold a secret. Light to import."""

import re
from urllib.parse import quote, unquote

# People paste passwords unescaped, so a login runs to the last '@', whatever lies between.
_LOGIN = re.compile(r"(?<=://)(?P<user>[^:/?#]*)(?::(?P<password>.*))?@", re.S)


def is_url(source: str) -> bool:
    return "://" in source


def public_name(url: str) -> str:
    """A URL without the parts that can hold a secret: login and query."""
    return re.split(r"[?#]", _LOGIN.sub("", url.strip()))[0]


def with_escaped_login(url: str) -> str:
    """The URL as a parser needs it, so that no part of a password is taken for the host or the path."""

    def escaped(login: re.Match[str]) -> str:
        parts = (quote(unquote(part), safe="") for part in login.groups() if part is not None)
        return f"{':'.join(parts)}@"

    return _LOGIN.sub(escaped, url.strip())
