"""Withdrawing and releasing revisions."""

from sqlalchemy import update

from tidings.concepts import months
from tidings.concepts.messages import Code, Message
from tidings.concepts.months import Month
from tidings.concepts.predictands import TEMPERATURE
from tidings.errors import InputError
from tidings.store import standing
from tidings.store.database import events, queries, schema
from tidings.store.home import Home
from tidings.store.standing import Revision

MAX_REASON = 500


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
    return _change(
        home, [one._replace(state="withdrawn", reason=Message.of(Code.QUOTED, text=reason)) for one in chosen]
    )


def release(
    home: Home, month: Month, number: int | None = None, predictand: str | None = None
) -> list[Revision]:
    """Issue the month's held revision. A withdrawn one is restored only when its number is given."""
    stored = _of_month(home, month, number, predictand)
    chosen = stored if number else standing.all_awaiting_release(stored)
    if not chosen or chosen[0].state not in ("held", "withdrawn"):
        states = ", ".join(f"revision {one.number}: {one.state}" for one in stored)
        has_withdrawn = any(one.state == "withdrawn" for one in stored)
        advice = " To restore a withdrawn one, give --revision." if has_withdrawn else ""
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
    return [one for one in same if one.predictand != revision.predictand and _fate(one) == _fate(revision)]


def _fate(revision: Revision) -> tuple[object, ...]:
    """Revisions are alike if they are held for the same kind of cause, or were withdrawn in one act."""
    cause = revision.reason and revision.reason.code
    return revision.state, revision.changed_at if revision.state == "withdrawn" else cause


def _change(home: Home, revisions: list[Revision]) -> list[Revision]:
    now = months.now()
    changed = [one._replace(changed_at=now) for one in revisions]
    with home.lock():
        stored = queries.of_month(home.database, changed[0].month, predictand=None)
        with home.database.writing() as connection:
            for one in changed:
                values = {name: getattr(one, name) for name in ("state", "changed_at", "precedence")}
                row = update(schema.revisions).filter_by(
                    sst_month=str(one.month), predictand=one.predictand, revision=one.number
                )
                connection.execute(row, values | one.in_words | one.as_codes)
            after = {(one.predictand, one.number): one for one in (*stored, *changed)}
            events.record(home, connection, list(after.values()))
    return changed
