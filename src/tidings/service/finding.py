"""One line of `tidings status`."""

from typing import NamedTuple


class Finding(NamedTuple):
    topic: str
    text: str
    needs_person: bool = False
