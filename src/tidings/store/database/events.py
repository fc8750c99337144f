"""What has happened to each month's forecast of each predictand, as its readers see it. Light to import.

The bulletin, the index, the feed, the mail and `status` all tell this one story.

| Kind      | Means                                                                     |
|-----------|---------------------------------------------------------------------------|
| issued    | The first revision that readers are shown                                 |
| added     | The same, after the month's bulletin was published without it             |
| revised   | Another revision takes over, and differs too little to be news            |
| corrected | Another takes over that differs much, or the one before it was withdrawn  |
| withdrawn | None is left                                                              |
| restored  | One that was withdrawn stands again                                       |
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, insert, select

from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.concepts.periods import LENGTHS
from tidings.concepts.predictands import PREDICTANDS
from tidings.store import standing
from tidings.store.database import schema
from tidings.store.database.connection import Database
from tidings.store.home import Home
from tidings.store.standing import Revision

type Kind = Literal["issued", "added", "revised", "corrected", "withdrawn", "restored"]
# Revised SST corrects a forecast if it moves one of a site's chances by this much.
MATERIAL_CHANGE = 0.15
_STEEPEST = 0.4  # the most that a chance moves for each standard deviation that a forecast does


class Event(NamedTuple):
    """`revision` is the one that stands from then on, or that is withdrawn. It `replaces` another.

    `reason` is that of the withdrawal which the event is, or which it follows from. `change` is the most that
    revised SST or new guidance moved a chance.
    """

    id: int
    month: Month
    predictand: str
    kind: Kind
    revision: int
    at: datetime
    replaces: int | None = None
    reason: str | None = None
    change: float | None = None


type Histories = dict[str, list[Event]]


def _read(connection: Connection, first: Month | None, last: Month | None) -> dict[Month, Histories]:
    table = schema.events.c
    query = select(table.id, table.sst_month, *(table[name] for name in Event._fields[2:]))
    query = query.where(table.sst_month.between(str(first or "0000-00"), str(last or "9999-99")))
    found = defaultdict[Month, Histories](lambda: {name: [] for name in PREDICTANDS})
    for number, month, *rest in connection.execute(query.order_by(table.id)):
        event = Event(number, Month.parse(month), *rest)
        found[event.month][event.predictand].append(event)
    return {
        month: {name: own for name, own in histories.items() if own} for month, histories in found.items()
    }


def by_month(
    database: Database, first: Month | None = None, last: Month | None = None
) -> dict[Month, Histories]:
    """Each predictand's events, oldest first. A month that was never published has none."""
    with database.reading() as connection:
        return _read(connection, first, last)


def of_month(database: Database, month: Month) -> Histories:
    return by_month(database, month, month).get(month, {})


def last_news(history: Sequence[Event]) -> Event:
    return next(event for event in reversed(history) if event.kind != "revised")


def withdrawals(histories: Histories) -> list[Event]:
    """Those that nothing has followed."""
    return [history[-1] for history in histories.values() if history[-1].kind == "withdrawn"]


def behind(histories: Histories, revisions: Sequence[Revision]) -> list[Event]:
    """The events by which these revisions last took another's place, or came back."""
    latest = {(event.predictand, event.revision): event for own in histories.values() for event in own}
    found = (latest.get((one.predictand, one.number)) for one in revisions if one.state != "withdrawn")
    return [event for event in found if event and event.kind in ("revised", "corrected", "restored")]


def record(home: Home, connection: Connection, revisions: Sequence[Revision]) -> None:
    """Add what a change means to readers, in its own transaction.

    `revisions` are all those of the months that it touches, as it leaves them.
    """
    ordered = sorted(revisions, key=lambda one: one.month)
    known = _read(connection, ordered[0].month, ordered[-1].month)
    rows = []
    for month, of_the_month in groupby(ordered, lambda one: one.month):
        histories = known.get(month, {})
        for own in standing.by_predictand(list(of_the_month)):
            predictand = own[0].predictand
            if history := histories.get(predictand):
                event = _following(connection, history, own)
            elif current := standing.current(own):
                is_late = histories and any(home.bulletins.glob(f"{month}*.html"))
                event = {"kind": "added" if is_late else "issued", "revision": current.number}
            else:
                event = None
            if event:
                shared = {"sst_month": str(month), "predictand": predictand, "at": months.now()}
                rows.append(Event._field_defaults | shared | event)
    if rows:
        connection.execute(insert(schema.events), rows)


def _following(
    connection: Connection, history: Sequence[Event], revisions: Sequence[Revision]
) -> dict[str, Any] | None:
    """The fields of the event that the history lacks, if it does not account for the revisions' states."""
    numbered = {one.number: one for one in revisions}
    last = history[-1]
    shown = numbered[last.revision]
    announced = numbered[last_news(history).revision]
    if not (current := standing.current(revisions)):
        if last.kind == "withdrawn":
            return None
        return {"kind": "withdrawn", "revision": shown.number, "reason": str(shown.reason)}

    def event(kind: Kind, replaced: Revision | None = None, **cause: Any) -> dict[str, Any]:
        return {"kind": kind, "revision": current.number, "replaces": replaced and replaced.number} | cause

    if last.kind == "withdrawn":
        return event("restored") if current == shown else event("corrected", shown, reason=last.reason)
    for earlier in (shown, announced):
        if earlier.state == "withdrawn":
            return event("corrected", earlier, reason=str(earlier.reason))
    if current == shown:
        return None
    if any(one.revision == current.number for one in history):
        return event("restored", shown)
    has_new_guidance = current.model == announced.model and not announced.has_all_of(current.guidance)
    if current.digest == announced.digest and not has_new_guidance:
        return event("revised", announced)
    change = _largest_change(connection, announced, current)
    return event("corrected" if change >= MATERIAL_CHANGE else "revised", announced, change=change)


def _largest_change(connection: Connection, earlier: Revision, later: Revision) -> float:
    """The most that a chance moved, as far as the ocean's and the guidance's parts can account for that.

    The later revision may also have seen newer observations, and those alone call for no correction.
    """

    def forecasts(one: Revision) -> dict[tuple[str, int, int], Any]:
        own = {"predictand": one.predictand, "sst_month": str(one.month), "revision": one.number}
        query = select(schema.forecasts).filter_by(dry_season=False, **own)
        rows = connection.execute(query.where(schema.forecasts.c.window.in_(LENGTHS)))
        return {(row.site, row.window, row.lead): row for row in rows}

    def change(old: Any, new: Any) -> float:
        moved = max(abs(getattr(new, name) - getattr(old, name)) for name in schema.CHANCES)
        return float(
            min(moved, _STEEPEST * abs(new.ocean + new.guidance - old.ocean - old.guidance) / new.sd)
        )

    before = forecasts(earlier)
    after = forecasts(later)
    alike = (key for key in before.keys() & after.keys() if before[key].station == after[key].station)
    return max((change(before[key], after[key]) for key in alike), default=0)
