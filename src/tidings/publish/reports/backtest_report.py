"""A back-test as a table, a workbook, or a page for a committee."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tidings import files
from tidings.concepts.rules import Rule
from tidings.publish import pages
from tidings.publish.exports import tables, workbooks
from tidings.publish.words import rules
from tidings.publish.words.numerals import Amounts
from tidings.skill import backtests
from tidings.skill.backtests import Backtest, Scores

COLUMNS = {
    "sst_month": "The month of the ocean data. Of several leads, the first that fired or else the closest.",
    "season": "The period that is forecast.",
    "threshold": "What the rule's threshold came to, from the years before that forecast's fit.",
    "chance": "The forecast chance of passing it, from 0 to 1.",
    "observed": "What happened. Empty if the record lacks it.",
    "outcome": " ".join(f"{name.capitalize()}: {meaning}" for name, meaning in rules.MEANINGS.items()),
    "lead": "Months from the ocean data to the middle of the period.",
    "usual_chance": "The chance of passing the threshold in the normal's years.",
    "units": "Those of the threshold and the observation. Anomalies are on the scale of the record.",
    "forecast_for": "What was forecast and measured.",
}
INTERVALS = "Brackets hold 90% intervals. A bad year is one that passed the threshold."
TRADED_LEVELS = [percent / 100 for percent in range(5, 100, 5)]


class Report:
    def __init__(self, rule: Rule, backtest: Backtest, units: str) -> None:
        self.rule = rule
        self.backtest = backtest
        self.units = units
        self.years = backtests.yearly(backtest.cases, rule.chance)
        self.scores = Scores.of(backtest.cases, rule.chance)
        amounts = Amounts.of(rule.threshold.predictand, units)
        self.amounts = amounts if amounts.predictand.is_total else amounts._replace(digits=2)

    @property
    def in_words(self) -> str:
        return rules.of(self.rule, self.units, self.backtest.subject)

    @property
    def symbol(self) -> str:
        return self.amounts.symbol + (" as the record’s anomalies" if self.backtest.are_anomalies else "")

    @property
    def cautions(self) -> list[str]:
        return list(filter(None, [rules.too_few(self.scores), rules.stand_in(self.rule, self.backtest)]))

    def table(self) -> tables.Table:
        units = self.amounts.predictand.units + (" anomaly" if self.backtest.are_anomalies else "")
        rows = [
            (
                str(year.sst_month), year.period.name, year.threshold, year.chance, year.observed,
                year.outcome(self.rule.chance), year.lead, year.usual_chance, units, self.backtest.subject,
            )
            for year in self.years
        ]  # fmt: skip
        return tables.Table(list(COLUMNS), rows)

    def _values(self) -> np.ndarray:
        """Each year's threshold and observation, in the reader's units."""
        is_difference = self.backtest.are_anomalies or self.amounts.predictand.is_total
        unit = self.amounts.unit.for_differences if is_difference else self.amounts.unit
        return unit.from_base(np.array([(year.threshold, year.observed) for year in self.years], float))

    def in_brief(self) -> tables.Table:
        def written(value: float) -> str:
            return "" if np.isnan(value) else f"{value:z,.{self.amounts.digits}f}"

        rows = [
            (
                str(year.sst_month),
                year.period.short_name,
                written(threshold),
                rules.chance(year.chance, self.rule),
                written(observed),
                year.outcome(self.rule.chance) or "not observed",
            )
            for year, (threshold, observed) in zip(self.years, self._values(), strict=True)
        ]
        return tables.Table(list(COLUMNS)[:6], rows)

    def summary(self) -> list[str]:
        scores = (f"{name}: {words}" for name, words in rules.scores(self.rule, self.backtest).items())
        return [rules.counts(self.scores), *scores, INTERVALS, *self.cautions]

    def as_text(self) -> Iterator[str]:
        yield f"{self.in_words}\nValues are in {self.symbol}.\n\n"
        yield from tables.as_text(self.in_brief(), "")
        yield "".join(f"\n{line}" for line in self.summary()) + "\n"

    def as_workbook(self) -> bytes:
        about = {"Rule": self.in_words, "Years": rules.counts(self.scores)}
        about |= rules.scores(self.rule, self.backtest) | {"Take care": " ".join([INTERVALS, *self.cautions])}
        return workbooks.of_table(self.table(), "Years", about | COLUMNS)

    def write(self, path: Path, other_leads: Backtest | None, credits: str) -> None:
        from tidings.publish.drawing import backtest_charts

        rule = self.rule
        cases = [*self.backtest.cases, *(other_leads.cases if other_leads else ())]
        by_title = {"At any of the rule’s leads": self.backtest.cases} if rule.leads[1:] else {}
        for lead in sorted({case.lead for case in cases}, reverse=True):
            at_lead = [case for case in cases if case.lead == lead]
            by_title[f"From {rule.month_name(lead)} (lead {lead})"] = at_lead
        chances = [case.chance for case in cases]
        lowest = np.quantile(chances, 0.4)
        levels = {level for level in TRADED_LEVELS if lowest <= level <= max(chances)}
        page = pages.render(
            "backtest.html",
            report=self,
            rules=rules,
            intervals=INTERVALS,
            years=backtest_charts.years(rule, self.years, self._values(), self.symbol),
            trade=backtest_charts.trade(rule, by_title),
            areas={title: backtests.roc_area(group) for title, group in by_title.items()},
            traded={
                level: [Scores.of(group, level) for group in by_title.values()]
                for level in sorted({*levels, rule.chance})
            },
            credits=credits,
            source_of=pages.inline,
        )
        files.write(path, page)
