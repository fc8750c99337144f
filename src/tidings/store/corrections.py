"""Withdrawing and releasing revisions, and telling a correction from an ordinary revision."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import update

from tidings import months
from tidings.errors import InputError
from tidings.forecast.record import Forecast
from tidings.months import Month
from tidings.predictands import TEMPERATURE
from tidings.store import queries, schema, standing
from tidings.store.home import Home
from tidings.store.standing import Revision

# Revised SST corrects a forecast if it moves one of a site's chances by this much.
MATERIAL_CHANGE = 0.15
_STEEPEST = 0.4  # the most that a chance moves for each standard deviation that a forecast does
MAX_REASON = 500


class Replacement(NamedTuple):
    """Why one revision takes the place of `earlier`. Only a correction is sent to that one's readers."""

    earlier: Revision
    why: str
    is_correction: bool


def withdraw(
    home: Home, month: Month, reason: str, number: int | None = None, predictand: str | None = None
) -> list[Revision]:
    """Take back one revision, or all of the month that are issued or held: an older one may be as wrong."""
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= MAX_REASON or not reason.isprintable():
        raise InputError(f"Readers are told the reason, so give one of 1 to {MAX_REASON} characters.")
    stored = _of_month(home, month, number, predictand)
    chosen = [one for one in stored if one.state in ("issued", "held") or (number and one.state == "trial")]
    if not chosen:
        raise standing.why_not_shown(stored)
    if number and not predictand:
        chosen += _from_the_same_sst(home, chosen[0])
    return _change(home, [one._replace(state="withdrawn", reason=reason) for one in chosen])


def release(
    home: Home, month: Month, number: int | None = None, predictand: str | None = None
) -> list[Revision]:
    """Issue the month's held revision. A withdrawn one is restored only when its number is given."""
    stored = _of_month(home, month, number, predictand)
    chosen = stored if number else standing.all_awaiting_release(stored)
    if not chosen or chosen[0].state not in ("held", "withdrawn"):
        states = ", ".join(f"revision {one.number}: {one.state}" for one in stored)
        advice = " To restore a withdrawn one, give --revision." if "withdrawn" in states else ""
        raise InputError(f"Nothing of {month} is waiting to be released ({states}).{advice}")
    if number and not predictand:
        chosen += _from_the_same_sst(home, chosen[0])
    return _change(
        home, [one._replace(state="trial" if one.trial else "issued", reason=None) for one in chosen]
    )


def _of_month(home: Home, month: Month, number: int | None, predictand: str | None) -> list[Revision]:
    """Each predictand numbers its own revisions, so a number is that of temperature unless another
    is named.
    """
    return queries.of_month(
        home.database, month, number, predictand=predictand or (TEMPERATURE.name if number else None)
    )


def _from_the_same_sst(home: Home, revision: Revision) -> list[Revision]:
    """The other predictands' revisions that share its SST map and its state, and so should share its fate.

    There are none if another issued revision of its own predictand has that map, since the map is then not at
    fault.
    """
    stored = queries.revisions(home.database, revision.month, revision.month, predictand=None)
    same = [one for one in stored if one != revision and one.digest == revision.digest and not one.trial]
    if revision.trial or any(one.predictand == revision.predictand and one.state == "issued" for one in same):
        return []
    return [
        one
        for one in same
        if one.predictand != revision.predictand
        and (one.state, one.reason) == (revision.state, revision.reason)
    ]


def _change(home: Home, revisions: list[Revision]) -> list[Revision]:
    changed = [one._replace(changed_at=months.now()) for one in revisions]
    with home.lock(), home.database.writing() as connection:
        for one in changed:
            values = {name: getattr(one, name) for name in ("state", "reason", "changed_at", "precedence")}
            row = update(schema.revisions).filter_by(
                sst_month=str(one.month), predictand=one.predictand, revision=one.number
            )
            connection.execute(row, values)
    return changed


def replacement(home: Home, earlier: Revision, later: Revision) -> Replacement:
    if earlier.state == "withdrawn":
        return Replacement(earlier, f"It was withdrawn: {str(earlier.reason).rstrip('.')}.", True)
    if earlier.model != later.model and earlier.digest == later.digest:
        return Replacement(earlier, "Another model has gone into service.", False)
    change = _largest_change(home, earlier, later)
    cause = "The ocean data was revised" + ("" if earlier.model == later.model else " and the model is new")
    why = f"{cause}, which moved the chances by up to {100 * change:.0f} points."
    return Replacement(earlier, why, change >= MATERIAL_CHANGE)


def replaced_by(home: Home, later: Revision, revisions: Sequence[Revision]) -> Replacement | None:
    """What a revision replaces among those of its month: the last one before it that was published."""
    before = [
        one
        for one in revisions
        if one.is_published and one.predictand == later.predictand and one.number < later.number
    ]
    if not before or not later.is_published:
        return None
    return replacement(home, max(before, key=lambda one: one.number), later)


def all_replaced_by(
    home: Home, edition: Sequence[Revision], revisions: Sequence[Revision]
) -> list[Replacement]:
    return [found for one in edition if (found := replaced_by(home, one, revisions))]


def _largest_change(home: Home, earlier: Revision, later: Revision) -> float:
    """The most that a chance moved, as far as the ocean's part can account for that.

    The later revision may also have seen newer observations, and those alone call for no correction.
    """

    def forecasts(one: Revision) -> dict[tuple[str, int, int], Forecast]:
        own = queries.Filter(
            first=one.month, last=one.month, revision=one.number, predictand=one.predictand, window=None
        )
        return {(row.site, row.window, row.lead): row for row in queries.forecasts(home.database, own)}

    def change(old: Forecast, new: Forecast) -> float:
        if new.dry_season or old.dry_season:
            return 0
        moved = max(abs(getattr(new, name) - getattr(old, name)) for name in schema.CHANCES)
        return float(min(moved, _STEEPEST * abs(new.ocean - old.ocean) / new.sd))

    before, after = forecasts(earlier), forecasts(later)
    return max((change(before[key], after[key]) for key in before.keys() & after.keys()), default=0)
