"""Which message each recipient of a trigger is owed. Light to import."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from tidings.settings import Contact
from tidings.store.database import triggers
from tidings.store.database.triggers import Told
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.store.trigger_states import Ledger, State

type News = Literal["fired", "fires again", "no longer fires", "withdrawn", "repeated"]


class OwedAlert(NamedTuple):
    """`withdrawn` is the forecast behind their last message, if that has been taken back."""

    recipient: Contact
    state: State
    news: News
    before: Told
    withdrawn: Revision | None = None


def _news(state: State, told: Told, *, is_withdrawn: bool) -> News | None:
    """One message when it fires. After that, only what would otherwise leave the recipient misled."""
    if told.fired is None:
        return "fired" if state.fires else "no longer fires" if state.has_fired else None
    if not told.fired:
        return "fires again" if state.fires else None
    return "withdrawn" if is_withdrawn else None if state.fires else "no longer fires"


def at_present(home: Home, repeated: str | None = None) -> Iterator[OwedAlert]:
    """For the seasons that have not ended. Or else the state of the trigger that is to be `repeated`."""
    ledger = Ledger(home)
    told = triggers.told(home.database) if ledger.rules else {}
    for state in ledger.states():
        name = state.trigger.name
        if repeated not in (None, name):
            continue
        for label, recipient in {one.label: one for one in state.trigger.recipients}.items():
            before = told.get((name, state.period, label), Told())
            behind = (
                one
                for one in ledger.revisions[before.predictand, before.sst_month]
                if one.number == before.revision
            )
            withdrawn = next((one for one in behind if one.state == "withdrawn"), None)
            if news := _news(state, before, is_withdrawn=bool(withdrawn)) or (
                "repeated" if repeated else None
            ):
                yield OwedAlert(recipient, state, news, before, withdrawn)
