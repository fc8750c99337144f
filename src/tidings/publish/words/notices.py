"""What readers are told when a forecast is withdrawn, replaced, or not an ordinary one."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tidings.concepts.predictands import PREDICTANDS
from tidings.store import standing
from tidings.store.database.events import Event
from tidings.store.standing import Revision
from tidings.text import listed


class Notice(NamedTuple):
    title: str
    text: str


def _gathered(
    revisions: Sequence[Revision], notices_of: Callable[[Revision], Iterator[Notice]]
) -> list[Notice]:
    """For the revisions that one page shows. A notice that holds for only some of them names those."""
    holds_for: dict[Notice, list[str]] = {}
    for revision in revisions:
        for notice in notices_of(revision):
            holds_for.setdefault(notice, []).append(PREDICTANDS[revision.predictand].title)
    return [
        notice
        if len(titles) == len(revisions)
        else notice._replace(title=f"{listed(titles)}: {notice.title}")
        for notice, titles in holds_for.items()
    ]


def of_standing(revisions: Sequence[Revision], stored: Sequence[Revision]) -> list[Notice]:
    """For those that no longer stand, among the `stored` revisions of their month."""
    edition = standing.edition(stored)

    def notices_of(revision: Revision) -> Iterator[Notice]:
        if revision.state == "withdrawn":
            yield Notice("Withdrawn. Do not use this outlook.", f"The reason: {_sentence(revision.reason)}")
        elif revision.state == "issued" and revision not in edition:
            yield Notice("Replaced.", "A later revision has taken the place of this outlook.")

    return _gathered(revisions, notices_of)


def about(revisions: Sequence[Revision], *, is_sample: bool) -> list[Notice]:
    """What is unusual in how they were made."""
    return _gathered(revisions, lambda revision: _about_one(revision, is_sample=is_sample))


def _about_one(revision: Revision, *, is_sample: bool) -> Iterator[Notice]:
    if revision.awaits_approval:
        yield Notice(
            "Awaiting approval.", f"Nothing is published or sent until `tidings release {revision.month}`."
        )
    elif revision.state == "held":
        yield Notice("Held, and not published.", f"That is because {revision.reason}.")
    elif revision.trial:
        yield Notice(
            "A trial.",
            "It is not from the model and ocean data that are in service, and is not for planning.",
        )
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
    for name, path, fault in revision.guidance:
        if fault:
            title = f"Made {'in part ' if path else ''}without the dynamical model {name}."
            yield Notice(title, f"That is because {fault}. The chances allow for that.")
    if revision.withheld:
        yield Notice("Treat this month’s outlook with extra care.", f"That is because {revision.withheld}.")


def _sentence(reason: object) -> str:
    return f"{str(reason).rstrip('.')}."


def quantities(subjects: Sequence[Event | Revision]) -> str:
    """'temperature and rainfall'."""
    return listed([PREDICTANDS[subject.predictand].title.lower() for subject in subjects])


def told(events: Sequence[Event], stored: Sequence[Revision]) -> list[str]:
    """A month's events in words, among its `stored` revisions. Those that read alike are told as one."""
    alike: dict[str, list[Event]] = {}
    for event in events:
        if event.kind != "issued":
            alike.setdefault(_words(event, "", stored), []).append(event)
    return [_words(same[0], quantities(same), stored) for same in alike.values()]


def _words(event: Event, what: str, stored: Sequence[Revision]) -> str:
    numbered = {other.number: other for other in stored if other.predictand == event.predictand}
    revision = numbered[event.revision]
    day = f"{event.at:%Y-%m-%d}"
    if event.kind == "added":
        return f"The {what} outlook was added on {day}."
    if event.kind == "withdrawn":
        return (
            f"Please do not use the {what} outlook from the ocean of {event.month.name}. "
            f"It was withdrawn on {day}: {_sentence(event.reason)}"
        )
    if event.kind == "restored":
        instead = f", in place of revision {event.replaces}" if event.replaces else ""
        return (
            f"The {what} outlook of {revision.issued_at:%Y-%m-%d} stands again{instead}. "
            f"Its withdrawal was undone on {day}."
        )
    earlier = numbered[event.replaces or 0]
    opening = f"This {what} outlook"
    if event.kind == "corrected":
        opening = f"This is a correction of the {what} outlook. It"
    why = _why_replaced(event, earlier, revision)
    return f"{opening} replaces revision {earlier.number}, of {earlier.issued_at:%Y-%m-%d}. {why}"


def _why_replaced(event: Event, earlier: Revision, later: Revision) -> str:
    if event.reason:
        return f"That was withdrawn: {_sentence(event.reason)}"
    has_new_model = earlier.model != later.model
    if event.change is None:
        return "Another model has gone into service." if has_new_model else "It is from the same ocean data."
    has_new_sst = earlier.digest != later.digest
    cause = "The ocean data was revised" if has_new_sst else "The dynamical models’ guidance is new"
    if has_new_model:
        cause += " and the model is new"
    return f"{cause}, which moved the chances by up to {100 * event.change:.0f} points."


def label(events: Sequence[Event]) -> str:
    """What a title begins with: 'Correction: '. Where the events differ, a correction matters most."""
    kinds = {event.kind for event in events}
    if "corrected" in kinds:
        return "Correction: "
    if "restored" in kinds:
        return "Restored: "
    for kind in ("withdrawn", "added"):
        if kind in kinds:
            return f"{quantities([event for event in events if event.kind == kind]).capitalize()} {kind}: "
    return ""
