"""Where each trigger stands in a season: the one account that alerts, pages and `status` give.

Only a forecast that is live and issued can fire a trigger. Light to import.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.concepts.rules import Rule
from tidings.settings import Trigger
from tidings.store import standing
from tidings.store.database import queries, triggers
from tidings.store.database.triggers import Check
from tidings.store.home import Home
from tidings.store.standing import Revision


class Step(NamedTuple):
    """An SST month from which a trigger is checked. Without a `check`, it has a reason `why_not`.

    It `is_missed` if the check should have been made by now.
    """

    month: Month
    revision: Revision | None
    check: Check | None
    why_not: str = ""
    is_missed: bool = False


class State(NamedTuple):
    """`steps` are those that are due or under way, and `to_come` the SST months of the others."""

    trigger: Trigger
    rule: Rule
    period: Period
    steps: Sequence[Step]
    to_come: Sequence[Month]

    @property
    def checks(self) -> list[Check]:
        return [step.check for step in self.steps if step.check]

    @property
    def fires(self) -> bool:
        """By its latest check."""
        return any(check.fired for check in self.checks[-1:])

    @property
    def has_fired(self) -> bool:
        return any(check.fired for check in self.checks)

    @property
    def is_unknown(self) -> bool:
        """Whether the latest check that was due has not been made."""
        settled = [step for step in self.steps if step.check or step.is_missed]
        return bool(settled) and settled[-1].is_missed


class Ledger:
    """The home's triggers, with all that is stored of them."""

    def __init__(self, home: Home) -> None:
        self._settings = home.settings
        self.rules = {trigger: home.settings.rule_of(trigger) for trigger in home.settings.triggers}
        self.revisions = defaultdict[tuple[str | None, str | None], list[Revision]](list)
        self.checks = defaultdict[tuple[str, str], dict[tuple[Month, int], Check]](dict)
        if not self.rules:
            return
        for revision in queries.revisions(home.database, predictand=None):
            self.revisions[revision.predictand, str(revision.month)].append(revision)
        for check in triggers.checks(home.database):
            self.checks[check.trigger, check.rule][check.sst_month, check.revision] = check

    def states(self, month: Month | None = None) -> list[State]:
        """In the season that is running or next: at present, or as the bulletin of an SST month has it."""
        month = month or Month.current().plus(-1)
        return [self.state(trigger, rule.period_after(month), month) for trigger, rule in self.rules.items()]

    def state(self, trigger: Trigger, period: Period, until: Month) -> State:
        rule = self.rules[trigger]
        due = rule.sst_months(period)
        steps = [self._step(trigger, month) for month in due if month <= until]
        return State(trigger, rule, period, steps, [month for month in due if month > until])

    def earlier(self, state: State) -> list[State]:
        """The seasons before this one in which its rule was checked, the latest first."""
        periods = {check.period for check in self.checks[state.trigger.name, state.rule.key].values()}
        past = (
            self.state(state.trigger, one, one.last)
            for one in sorted(periods, reverse=True)
            if one < state.period
        )
        return [one for one in past if one.checks]

    def _step(self, trigger: Trigger, month: Month) -> Step:
        rule = self.rules[trigger]
        stored = [one for one in self.revisions[rule.predictand.name, str(month)] if not one.trial]
        is_late = months.now() >= month.plus(1).day(self._settings.schedule.overdue_day)
        if revision := standing.current([one for one in stored if one.kind == "live"]):
            check = self.checks[trigger.name, rule.key].get((month, revision.number))
            if check and not check.problem:
                return Step(month, revision, check)
            why = check.problem if check else "The next poll checks it, and so does `tidings send`."
            return Step(month, revision, None, str(why), bool(check) or is_late)
        if not stored:
            why = (
                "That ocean data is late, or no forecast was made from it."
                if is_late
                else "It is not out yet."
            )
            return Step(month, None, None, why, is_late)
        if standing.awaiting_release(stored):
            return Step(month, None, None, "Its forecast is held.", is_late)
        if standing.current(stored):
            return Step(month, None, None, "Its forecast is a backfill, made too late to act on.", True)
        return Step(month, None, None, "Its forecast was withdrawn.", True)
