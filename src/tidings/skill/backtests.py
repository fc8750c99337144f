"""How a rule would have done, year by year."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.skill import seasonal
from tidings.skill.independence import FEWEST_TO_JUDGE
from tidings.skill.intervals import Estimate, wilson

type Outcome = Literal["hit", "miss", "false alarm", "quiet"]
OUTCOMES: tuple[Outcome, ...] = ("hit", "miss", "false alarm", "quiet")


class Case(NamedTuple):
    """One forecast. A year `was_bad` if it passed the threshold. That is None until it is `observed`."""

    sst_month: Month
    period: Period
    threshold: float
    chance: float
    usual_chance: float
    observed: float | None
    was_bad: bool | None

    @property
    def lead(self) -> int:
        return self.period.centre - self.sst_month

    def outcome(self, level: float) -> Outcome | None:
        """Under a rule that fires at this chance."""
        if self.was_bad is None:
            return None
        if self.chance >= level:
            return "hit" if self.was_bad else "false alarm"
        return "miss" if self.was_bad else "quiet"


class Backtest(NamedTuple):
    """`subject` is what was forecast and measured, and `stands_in` if that is a town's area.

    The values of the `cases` are in the predictand's units. They `are_anomalies` if the record's are.
    """

    subject: str
    stands_in: bool
    are_anomalies: bool
    cases: Sequence[Case]

    def as_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_json(cls, stored: str) -> Backtest:
        subject, stands_in, are_anomalies, rows = json.loads(stored)
        cases = [
            Case(Month(month), Period(Month(first), months), *rest) for month, (first, months), *rest in rows
        ]
        return cls(subject, stands_in, are_anomalies, cases)


def yearly(cases: Sequence[Case], level: float) -> list[Case]:
    """For each season, the first forecast that fires, or else the one that comes closest."""
    ordered = sorted(cases, key=lambda case: (case.period, case.sst_month))
    by_season = groupby(ordered, lambda case: case.period)
    return [max(forecasts, key=lambda case: min(case.chance, level)) for _, forecasts in by_season]


class Share(NamedTuple):
    part: int
    whole: int

    @property
    def rate(self) -> Estimate:
        return wilson(self.part / self.whole, self.whole) if self.whole else Estimate(np.nan, np.nan, np.nan)

    @property
    def can_be_judged(self) -> bool:
        return self.whole >= FEWEST_TO_JUDGE


class Scores(NamedTuple):
    """Over the years that have been observed."""

    counts: Counter[Outcome]

    @classmethod
    def of(cls, cases: Sequence[Case], level: float) -> Scores:
        return cls(Counter(filter(None, (case.outcome(level) for case in yearly(cases, level)))))

    @property
    def caught(self) -> Share:
        """Of the bad years."""
        return Share(self.counts["hit"], self.counts["hit"] + self.counts["miss"])

    @property
    def false_alarms(self) -> Share:
        """Of the alerts."""
        return Share(self.counts["false alarm"], self.counts["hit"] + self.counts["false alarm"])

    @property
    def fired(self) -> Share:
        """Of the years."""
        return Share(self.false_alarms.whole, self.counts.total())


def roc_area(cases: Sequence[Case]) -> Estimate:
    """Of each year's highest chance. It is NaN unless there are both bad years and others."""
    years = [case for case in yearly(cases, 1) if case.was_bad is not None]
    chances = np.array([case.chance for case in years])
    was_bad = np.array([case.was_bad for case in years], bool)
    if was_bad.all() or not was_bad.any():
        return Estimate(np.nan, np.nan, np.nan)
    # Ranks give each chance a step of the curve to itself, so that the area is exact.
    distinct, ranks = np.unique(chances, return_inverse=True)
    when = {"sst_month": np.array([case.period.first for case in years]), "weight": np.ones(len(years))}
    return seasonal.roc(when, seasonal.Event((ranks + 0.5) / distinct.size, was_bad), distinct.size)[2]
