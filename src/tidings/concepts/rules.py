"""A rule to act on: so great a chance of a season beyond a threshold. Light to import."""

import hashlib
from typing import NamedTuple

from tidings.concepts.months import NAMES, Month
from tidings.concepts.periods import Period, Window
from tidings.concepts.predictands import DegreeDays, Predictand, stored_as
from tidings.concepts.thresholds import Threshold


class Rule(NamedTuple):
    """It fires if a forecast at any of its `leads` gives the threshold this `chance`, or more."""

    site: str
    season: Window
    threshold: Threshold
    chance: float
    leads: tuple[int, ...]
    degree_days: DegreeDays | None = None

    @property
    def predictand(self) -> Predictand:
        """The one whose model answers for it."""
        return stored_as(self.threshold.predictand.name)

    @property
    def key(self) -> str:
        """It changes with anything that changes when the rule fires."""
        side, kind, value, predictand, _ = self.threshold
        base = self.degree_days and self.degree_days.base
        terms = (self.site, self.season.key, side, kind.name, value, predictand.name, base, self.chance)
        return hashlib.sha256(repr((terms, sorted(self.leads))).encode()).hexdigest()[:12]

    def period_after(self, month: int) -> Period:
        """The season that is running when this month has ended, or else the next."""
        first = Month(month + 2 - self.season.months)
        return Period(first.plus((int(self.season.start or 1) - first.number) % 12), self.season.months)

    def sst_months(self, period: Period) -> list[Month]:
        """Those from which it is checked, in order."""
        return sorted(period.centre.plus(-lead) for lead in self.leads)

    def month_name(self, lead: int) -> str:
        return NAMES[(self.season.centres[0] - lead) % 12]
