"""Withdrawing and releasing revisions, and telling a correction from an ordinary revision."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import update

from tidings import months
from tidings.errors import InputError
from tidings.months import Month
from tidings.store import queries, schema, standing
from tidings.store.home import Home
from tidings.store.standing import Revision

# Revised SST corrects a forecast if it moves one of a site's chances by this much.
MATERIAL_CHANGE = 0.15
MAX_REASON = 500
_CHANCES = ("p_warm", "p_below", "p_near", "p_above")


class Replacement(NamedTuple):
    """Why one revision takes the place of `earlier`. Readers who have that one are owed only a correction."""

    earlier: Revision
    why: str
    is_correction: bool


def withdraw(home: Home, month: Month, reason: str, number: int | None = None) -> list[Revision]:
    """Take back one revision, or all of the month that are issued or held: an older one may be as wrong."""
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= MAX_REASON or not reason.isprintable():
        raise InputError(f"Readers are told the reason, so give one of 1 to {MAX_REASON} characters.")
    stored = queries.of_month(home.database, month, number)
    chosen = [one for one in stored if one.state in ("issued", "held") or (number and one.state == "trial")]
    if not chosen:
        raise standing.why_not_shown(stored)
    return _change(home, [one._replace(state="withdrawn", reason=reason) for one in chosen])


def release(home: Home, month: Month, number: int | None = None) -> Revision:
    """Issue the month's held revision. A withdrawn one is restored only when its number is given."""
    stored = queries.of_month(home.database, month, number)
    chosen = stored[0] if number else standing.awaiting_release(stored)
    if chosen is None or chosen.state not in ("held", "withdrawn"):
        states = ", ".join(f"revision {one.number}: {one.state}" for one in stored)
        advice = " To restore a withdrawn one, give --revision." if "withdrawn" in states else ""
        raise InputError(f"Nothing of {month} is waiting to be released ({states}).{advice}")
    return _change(home, [chosen._replace(state="trial" if chosen.trial else "issued", reason=None)])[0]


def _change(home: Home, revisions: list[Revision]) -> list[Revision]:
    changed = [one._replace(changed_at=months.now()) for one in revisions]
    with home.lock(), home.database.writing() as connection:
        for one in changed:
            values = {name: getattr(one, name) for name in ("state", "reason", "changed_at", "precedence")}
            row = update(schema.revisions).filter_by(sst_month=str(one.month), revision=one.number)
            connection.execute(row, values)
    return changed


def replacement(home: Home, earlier: Revision, later: Revision) -> Replacement:
    if earlier.state == "withdrawn":
        return Replacement(earlier, f"It was withdrawn: {str(earlier.reason).rstrip('.')}.", True)
    if earlier.model != later.model:
        return Replacement(earlier, "Another model has gone into service.", False)
    change = _largest_change(home, earlier, later)
    why = f"The ocean data was revised, which moved the chances by up to {100 * change:.0f} points."
    return Replacement(earlier, why, change >= MATERIAL_CHANGE)


def replaced_by(home: Home, later: Revision, revisions: Sequence[Revision]) -> Replacement | None:
    """What a revision replaces among those of its month: the last one before it that was published."""
    before = [one for one in revisions if one.is_published and one.number < later.number]
    if not before or not later.is_published:
        return None
    return replacement(home, max(before, key=lambda one: one.number), later)


def _largest_change(home: Home, *pair: Revision) -> float:
    before, after = (
        {
            (site, lead): chances
            for site, lead, *chances in queries.forecasts(
                home.database,
                queries.Filter(first=one.month, last=one.month, revision=one.number),
                fields=("site", "lead", *_CHANCES),
            )
        }
        for one in pair
    )
    shared = before.keys() & after.keys()
    return max(
        (abs(x - y) for key in shared for x, y in zip(before[key], after[key], strict=True)), default=0
    )
