"""Holding each trigger against the live forecasts at which it is due."""

import logging
from collections.abc import Callable
from functools import cache, partial

from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.concepts.periods import Horizon
from tidings.errors import InputError, TidingsError
from tidings.geography.places import Place
from tidings.publish import outlooks, threshold_chances
from tidings.publish.issue import Issue
from tidings.store.database import triggers
from tidings.store.database.triggers import Check
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.store.trigger_sites import known_places, site_of
from tidings.store.trigger_states import Ledger, State

log = logging.getLogger(__name__)
# A forecast can still be live when a short season has ended, this many months after its SST.
LONGEST_LIVE_MONTHS = 2


def check_all(home: Home) -> None:
    """Make the checks that are lacking. One that met a problem is tried again."""
    if not home.settings.triggers:
        return
    now = Month.current()
    with home.lock():
        ledger = Ledger(home)
        states = {
            (state.trigger, state.period): ledger.state(state.trigger, state.period, now)
            for back in range(1, LONGEST_LIVE_MONTHS + 1)
            for state in ledger.states(now.plus(-back))
        }
        issue_of: Callable[[Revision], Issue] = cache(partial(Issue, home))
        known = known_places(home)
        made = [
            _check(state, step.revision, issue_of, known)
            for state in states.values()
            for step in state.steps
            if step.revision and not step.check
        ]
        if new := [check for check in made if not _is_known(check, ledger)]:
            triggers.keep_checks(home.database, new)
    for check in new:
        if check.problem:
            log.warning(
                "The trigger %s could not be checked from %s. %s",
                check.trigger,
                check.sst_month,
                check.problem,
            )
        elif check.fired:
            log.info("The trigger %s fires for %s.", check.trigger, check.period.name)


def _is_known(check: Check, ledger: Ledger) -> bool:
    """Whether it has met the same problem as before."""
    before = ledger.checks[check.trigger, check.rule].get((check.sst_month, check.revision))
    return bool(before and before.problem == check.problem)


def _check(
    state: State, revision: Revision, issue_of: Callable[[Revision], Issue], known: dict[str, Place]
) -> Check:
    rule = state.rule
    horizon = Horizon.of(state.period, revision.month)
    check = Check(state.trigger.name, rule.key, revision.month, revision.number, state.period, months.now())
    try:
        issue = issue_of(revision)
        site = issue.as_stored(site_of(rule._replace(leads=(horizon.lead,)), issue.model, known))
        row = outlooks.rows_at(issue, [site])[site.name, horizon]
        if rule.degree_days and not row.station:
            raise InputError(f"The stored forecast for {site.name} is not for a weather station.")
    except TidingsError as error:
        return check._replace(problem=error.cause)
    (odds,) = threshold_chances.of([row], rule.threshold, rule.degree_days)
    if odds.chance is None:
        return check._replace(problem=f"There is no chance of a value {odds.in_words}.")
    if not row.has_signal:
        return check._replace(problem=f"The model has no signal for {site.name} at this time of year.")
    return check._replace(
        fired=odds.chance >= rule.chance,
        site=site.name,
        forecast_for=site.subject,
        in_words=odds.in_words,
        threshold=odds.value,
        chance=odds.chance,
        usual_chance=odds.usual_chance,
        baseline_chance=odds.baseline_chance,
    )
