"""What readers are told when a forecast is withdrawn, replaced, or not an ordinary one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tidings.predictands import PREDICTANDS, TEMPERATURE
from tidings.publish import pages, wording
from tidings.store.corrections import Replacement
from tidings.store.standing import Revision


class Notice(NamedTuple):
    title: str
    text: str


def about(revisions: Sequence[Revision], *, is_sample: bool) -> list[Notice]:
    """For the revisions that one page shows. A notice that holds for only some of them names those."""
    holds_for: dict[Notice, list[str]] = {}
    for revision in revisions:
        for notice in _about_one(revision, is_sample=is_sample):
            holds_for.setdefault(notice, []).append(PREDICTANDS[revision.predictand].title)
    return [
        notice
        if len(titles) == len(revisions)
        else notice._replace(title=f"{wording.listed(titles)}: {notice.title}")
        for notice, titles in holds_for.items()
    ]


def _about_one(revision: Revision, *, is_sample: bool) -> Iterator[Notice]:
    if revision.state == "withdrawn":
        yield Notice(
            "Withdrawn. Do not use this outlook.", f"The reason: {str(revision.reason).rstrip('.')}."
        )
    elif revision.state == "held":
        yield Notice("Held, and not published.", f"That is because {revision.reason}.")
    elif revision.trial:
        yield Notice("A trial.", "It is not from the model and ocean data that are in service.")
    if is_sample:
        yield Notice("This is a sample.", "It is made from bundled data, and is not a current forecast.")
    elif revision.in_training:
        why = (
            "The model was trained on this month, so it has seen the answer. It never counts in the "
            "track record."
        )
        yield Notice("Not a true forecast.", why)
    elif revision.kind == "backfill":
        yield Notice(
            "A backfill.", f"It was made on {revision.issued_at:%Y-%m-%d}, after newer ocean data was due."
        )
    if revision.withheld:
        yield Notice("Treat this month’s outlook with extra care.", f"That is because {revision.withheld}.")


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
