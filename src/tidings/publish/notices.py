"""What readers are told when a forecast is withdrawn or replaced."""

from collections.abc import Sequence
from typing import NamedTuple

from tidings.predictands import PREDICTANDS, TEMPERATURE
from tidings.publish import pages
from tidings.store.corrections import Replacement
from tidings.store.standing import Revision


def withdrawal(revision: Revision) -> str:
    what = PREDICTANDS[revision.predictand].title.lower()
    return (
        f"Please do not use the {what} outlook that was issued on {revision.issued_at:%Y-%m-%d} "
        f"from the ocean of {revision.month.name}. It was withdrawn: {str(revision.reason).rstrip('.')}."
    )


def replacement(replaced: Replacement) -> str:
    earlier = replaced.earlier
    opening = "This is a correction. It replaces" if replaced.is_correction else "This replaces"
    what = "" if earlier.predictand == TEMPERATURE.name else f" of {earlier.predictand}"
    return f"{opening} revision {earlier.number}{what}, of {earlier.issued_at:%Y-%m-%d}. {replaced.why}"


class Retraction(NamedTuple):
    """The message that takes a bulletin back."""

    revisions: Sequence[Revision]
    issuer: str

    @property
    def title(self) -> str:
        return f"Withdrawn: the {self.issuer} outlook from the ocean of {self.revisions[0].month.name}"

    def text(self, *, brief: bool = False) -> str:
        return pages.render("retraction.txt", withdrawals=map(withdrawal, self.revisions))
