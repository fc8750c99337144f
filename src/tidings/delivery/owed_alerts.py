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
        if state.fires:
            return "fired"
        return "no longer fires" if state.has_fired else None
    if not told.fired:
        return "fires again" if state.fires else None
    if is_withdrawn:
        return "withdrawn"
    return None if state.fires else "no longer fires"


def at_present(home: Home, repeated: str | None = None) -> Iterator[OwedAlert]:
    """For the seasons that have not ended. Or else the state of the trigger that is to be `repeated`."""
    ledger = Ledger(home)
    told = triggers.told(home.database) if ledger.rules else {}
    for state in ledger.states():
        name = state.trigger.name
        if repeated not in (None, name):
            continue
        for label, recipient in {contact.label: contact for contact in state.trigger.recipients}.items():
            before = told.get((name, state.period, label), Told())
            stored = ledger.revisions[before.predictand, before.sst_month]
            behind = next((revision for revision in stored if revision.number == before.revision), None)
            withdrawn = behind if behind and behind.state == "withdrawn" else None
            news = _news(state, before, is_withdrawn=bool(withdrawn))
            if news or repeated:
                yield OwedAlert(recipient, state, news or "repeated", before, withdrawn)
