"""All that is said of a trigger, in its alerts, the bulletin and the web view alike."""

from collections.abc import Sequence
from functools import cached_property

from tidings.concepts.months import Month
from tidings.publish import degree_day_rows
from tidings.publish.words import rules, wording
from tidings.skill import backtests
from tidings.skill.backtests import Backtest, Case
from tidings.store.database import queries, triggers
from tidings.store.database.triggers import Check
from tidings.store.home import Home
from tidings.store.trigger_states import Ledger, State, Step


class Account:
    def __init__(self, home: Home, state: State, earlier: Sequence[State], backtest: str | None) -> None:
        """`backtest` is as it is stored."""
        self._home = home
        self._earlier = earlier
        self._backtest = backtest
        self.state = state
        self.name = state.trigger.name

    @cached_property
    def backtest(self) -> Backtest | None:
        return Backtest.from_json(self._backtest) if self._backtest else None

    @property
    def verdict(self) -> str:
        state = self.state
        if state.fires:
            return "Fired"
        if state.is_unknown:
            return "Could not be checked"
        if state.has_fired:
            return "No longer fires"
        return "Has not fired" if state.checks else "Not checked yet"

    @property
    def rule(self) -> str:
        return rules.of(self.state.rule, self._home.settings.units)

    @property
    def record(self) -> str:
        return rules.record(self.state.rule, self.backtest)

    @property
    def this_season(self) -> list[str]:
        """Its checks, the latest first, and then when the next one is."""
        state = self.state
        latest = state.checks[-1] if state.checks else None
        sentences = [self._in_words(step, in_full=step.check == latest) for step in reversed(state.steps)]
        if state.to_come:
            sentences.append(f"It is next checked from the ocean of {state.to_come[0].name}.")
        return sentences

    def _in_words(self, step: Step, *, in_full: bool) -> str:
        rule = self.state.rule
        if not (check := step.check):
            warning = " This is no sign that all is well." if step.is_missed else ""
            return f"It has not been checked from the ocean of {step.month.name}. {step.why_not}{warning}"
        chance = rules.chance(check.chance or 0, rule)
        result = f"{'reaches' if check.fired else 'is short of'} the rule’s {rules.level(rule)}"
        if not in_full:
            return f"From the ocean of {step.month.name} it was {chance}, which {result}."
        usually = wording.usually(
            check.usual_chance or 0, check.baseline_chance or 0, rule.threshold.predictand
        )
        return (
            f"From the ocean of {step.month.name}, the chance is {chance} ({usually}), which {result}. "
            f"That is the chance of {rules.quantity(rule, self._home.settings.units)} {check.in_words}, "
            f"in {check.forecast_for}, over {check.period.name}."
        )

    @cached_property
    def past(self) -> list[Case]:
        """A case for each earlier season in which it was checked live, the latest first."""
        cases = [self._as_case(check) for state in self._earlier for check in state.checks]
        return backtests.yearly(cases, self.state.rule.chance)[::-1]

    @property
    def past_in_brief(self) -> str:
        told = [f"{case.period.short_name}, {self.outcome(case)}" for case in self.past[:5]]
        return f"Its live seasons: {'; '.join(told)}." if told else ""

    def outcome(self, case: Case) -> str:
        level = self.state.rule.chance
        action = "fired" if case.chance >= level else "not fired"
        return case.outcome(level) or f"{action} and not yet verified"

    def _as_case(self, check: Check) -> Case:
        rule = self.state.rule
        month = check.sst_month
        where = queries.Filter(
            [str(check.site)],
            month,
            month,
            revision=check.revision,
            predictand=rule.predictand.name,
            window=rule.season,
        )
        observed = None
        for row in queries.rows(self._home.database, where, limit=1):
            if rule.degree_days and row.station:
                row = degree_day_rows.of(row, rule.degree_days)
            observed = row.observed
        threshold = check.threshold or 0
        was_bad = None if observed is None else rule.threshold.is_passed(observed, threshold)
        return Case(
            month, check.period, threshold, check.chance or 0, check.usual_chance or 0, observed, was_bad
        )


def accounts(home: Home, month: Month | None = None) -> list[Account]:
    """At present, or as the bulletin of an SST month has them. Those that call for attention come first."""
    if not home.settings.triggers:
        return []
    ledger = Ledger(home)
    stored = {rule: content for rule, (_, content) in triggers.backtests(home.database).items()}
    states = sorted(
        ledger.states(month), key=lambda state: (not state.fires, not state.is_unknown, not state.has_fired)
    )
    return [Account(home, state, ledger.earlier(state), stored.get(state.rule.key)) for state in states]
