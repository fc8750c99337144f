"""The message that takes a bulletin back."""

from typing import NamedTuple

from tidings.publish import pages
from tidings.store.standing import Revision


class Retraction(NamedTuple):
    revision: Revision

    @property
    def title(self) -> str:
        return f"Withdrawn: the Tidings outlook from the ocean of {self.revision.month.name}"

    def text(self, *, brief: bool = False) -> str:
        return pages.render("retraction.txt", revision=self.revision)
