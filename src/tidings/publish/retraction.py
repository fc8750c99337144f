"""The message that takes a bulletin back."""

from collections.abc import Sequence
from typing import NamedTuple

from tidings.publish import pages
from tidings.store.standing import Revision


class Retraction(NamedTuple):
    revisions: Sequence[Revision]

    @property
    def title(self) -> str:
        return f"Withdrawn: the Tidings outlook from the ocean of {self.revisions[0].month.name}"

    def text(self, *, brief: bool = False) -> str:
        return pages.render("retraction.txt", revisions=self.revisions)
