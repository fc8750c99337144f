"""The health of the triggers. Their silence must never pass for good news."""

import shlex
from collections.abc import Iterator, Sequence

from tidings.delivery import owed_alerts
from tidings.errors import TidingsError
from tidings.service.finding import Finding
from tidings.store import registry
from tidings.store.database import runs, triggers
from tidings.store.home import Home
from tidings.store.trigger_states import Ledger, State

BACKTEST_JOB = "backtest"
TOPIC = "Trigger"


def missed(state: State) -> str:
    step = next(step for step in reversed(state.steps) if step.is_missed)
    what = f"{state.trigger.name} was not checked for {state.period.name}"
    return f"{what} from the SST of {step.month}. {step.why_not}"


def findings(home: Home) -> Iterator[Finding]:
    if not (states := Ledger(home).states()):
        return
    obstacles = dict(_obstacles(home, states))
    for state in states:
        name = state.trigger.name
        if any(step.is_missed for step in state.steps):
            yield Finding(TOPIC, missed(state), state.is_unknown)
        if name in obstacles:
            yield Finding(TOPIC, f"{name} cannot be checked. {obstacles[name]}", True)
        elif state.checks:
            verdict = "fires" if state.fires else "does not fire"
            month = state.checks[-1].sst_month
            yield Finding(TOPIC, f"{name} {verdict} for {state.period.name}, by the SST of {month}.")
        elif not state.is_unknown:
            first = state.rule.sst_months(state.period)[0]
            yield Finding(TOPIC, f"{name} is checked for {state.period.name} from the SST of {first}.")
    yield from _untested(home, states)
    yield from _undelivered(home, states)


def _obstacles(home: Home, states: Sequence[State]) -> Iterator[tuple[str, str]]:
    """What the models in service lack, so that it is known before a check is due."""
    from tidings.store import trigger_sites  # numpy is slow to import
    from tidings.store.files import models

    known = trigger_sites.known_places(home)
    in_service = registry.predictands_in_service(home)
    for state in states:
        predictand = state.rule.predictand
        try:
            if predictand not in in_service:
                raise TidingsError(f"No model of {predictand.name} is in service.")
            model = models.in_folder(registry.in_service(home, predictand, checked=False))
            trigger_sites.site_of(state.rule, model, known)
        except TidingsError as error:
            yield state.trigger.name, str(error)


def _untested(home: Home, states: Sequence[State]) -> Iterator[Finding]:
    tested = triggers.backtests(home.database)
    causes = {
        key: run.detail for run in runs.of_job(home.database, BACKTEST_JOB) for key in run.subject.split()
    }
    for state in states:
        if state.rule.key not in tested:
            name = state.trigger.name
            cause = causes.get(state.rule.key) or "The next poll makes one."
            advice = (
                f"`tidings backtest --trigger {shlex.quote(name)}` makes one from the files that you name."
            )
            yield Finding(TOPIC, f"{name} has no past record to quote. {cause} {advice}")


def _undelivered(home: Home, states: Sequence[State]) -> Iterator[Finding]:
    told = triggers.told(home.database)
    for due in owed_alerts.at_present(home):
        text = f"{due.recipient.label} has not been told of {due.state.trigger.name}: {due.news}."
        advice = "The next poll sends that, or `tidings send` now."
        yield Finding(TOPIC, " ".join(filter(None, [text, due.before.detail, advice])), True)
    for state in states:
        name = state.trigger.name
        for recipient in state.trigger.recipients:
            if (last := told.get((name, state.period, recipient.label))) and last.state == "unconfirmed":
                advice = f"If it did not arrive, use `tidings send --trigger {shlex.quote(name)}`."
                yield Finding(
                    TOPIC, f"{recipient.label} may not have been told of {name}. {last.detail} {advice}", True
                )
