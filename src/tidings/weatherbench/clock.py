"""Time as integer ticks: months in a monthly series, and minutes in any finer one."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import cftime
import numpy as np

from tidings.concepts.months import Month
from tidings.errors import InputError

HOUR = 60
DAY = 24 * HOUR
type Period = Literal["week", "month"]
SLOTS: dict[Period | None, int] = {None: 1, "week": 53, "month": 12}

_MINUTES = {"d|days?": DAY, "h|hrs?|hours?": HOUR, "min|mins|minutes?": 1, "w|wks?|weeks?": 7 * DAY}
_MINUTES_IN_FILES = {"s|secs?|seconds?": Fraction(1, 60), "ns|nanoseconds?": Fraction(1, 60 * 10**9)}
_MONTHS = {"mo|mon|mos|months?": 1, "y|yrs?|years?": 12}
_LONGEST_LEAD = 10**9


def parse_years(text: str) -> range:
    """Read 1979-2015, or a single year."""
    match = re.fullmatch(r"\s*([1-9]\d{3})\s*(?:(?:[-–—:]|\.\.)\s*([1-9]\d{3})\s*)?", text)
    if match and (years := range(int(match[1]), int(match[2] or match[1]) + 1)):
        return years
    raise InputError(f"{text!r} is not a range of years. Write the first and the last, such as 1979-2015.")


def years_name(years: range) -> str:
    return f"{years[0]}–{years[-1]}" if len(years) > 1 else str(years[0])


def minutes(dates: np.ndarray) -> np.ndarray:
    """The ticks of cftime dates. The seconds are rounded off, because float stamps are not exact."""
    ticks = (d.toordinal() * DAY + d.hour * HOUR + d.minute + (d.second >= 30) for d in dates)
    return np.fromiter(ticks, np.int64, len(dates))


def calendar_of(dates: np.ndarray) -> str:
    """Real calendars number their days alike, so they count as one."""
    return "standard" if dates[0].calendar in ("proleptic_gregorian", "julian") else dates[0].calendar


@dataclass(frozen=True)
class Clock:
    monthly: bool
    calendar: str = "standard"

    def ticks_in(self, unit: str) -> Fraction | None:
        """None if that is no unit of this clock: a month is no number of days, nor a day of months."""
        sizes = _MONTHS if self.monthly else _MINUTES | _MINUTES_IN_FILES
        found = (size for names, size in sizes.items() if re.fullmatch(names, unit.strip().lower()))
        return next(map(Fraction, found), None)

    def parse_leads(self, text: str) -> list[int]:
        """Read 3d, 72h, 3mo or a list such as 3d,5d. The result ascends."""
        advice = "The data is monthly: write 3mo or 1y." if self.monthly else "Write 6h, 3d or 2w."
        leads = set()
        for typed in text.split(","):
            match = re.fullmatch(r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*([A-Za-z]+)\s*", typed)
            ticks = Fraction(match[1]) * (self.ticks_in(match[2]) or 0) if match else Fraction(0)
            if not 0 < ticks < _LONGEST_LEAD or ticks.denominator != 1:
                raise InputError(f"{typed.strip()!r} is not a lead for this data. {advice}")
            leads.add(int(ticks))
        return sorted(leads)

    def span_name(self, ticks: int) -> str:
        """'3d', '6h' or '3mo'."""
        units = {"mo": 1} if self.monthly else {"d": DAY, "h": HOUR, "min": 1}
        return next(f"{ticks // size}{unit}" for unit, size in units.items() if ticks % size == 0)

    def time_name(self, tick: int) -> str:
        if self.monthly:
            return str(Month(tick))
        return f"{self._day(tick).strftime('%Y-%m-%d')} {tick % DAY // HOUR:02d}:{tick % HOUR:02d}"

    def year(self, tick: int) -> int:
        return Month(tick).year if self.monthly else self._day(tick).year

    def start(self, year: int, month: int = 1) -> int:
        """The first tick of a year, or of one of its months."""
        if self.monthly:
            return Month.of(year, month)
        return cftime.datetime(year, month, 1, calendar=self.calendar).toordinal() * DAY

    def slots(self, ticks: np.ndarray, period: Period | None) -> np.ndarray:
        """The calendar month or the ISO week of each tick, counted from 0. With no period, all are 0."""
        if period is None:
            return np.zeros_like(ticks)
        years = range(self.year(ticks.min()) - 1, self.year(ticks.max()) + 2)
        if period == "month":
            months = [self.start(year, month) for year in years for month in range(1, 13)]
            return (np.searchsorted(months, ticks, "right") - 1) % 12
        # Day numbers divide by 7 on Mondays, and an ISO week belongs to the year that has its Thursday.
        thursdays = ticks - ticks % (7 * DAY) + 3 * DAY
        new_years = np.array([self.start(year) for year in years])
        return (thursdays - new_years[np.searchsorted(new_years, thursdays, "right") - 1]) // (7 * DAY)

    def _day(self, tick: int) -> cftime.datetime:
        return cftime.datetime.fromordinal(int(tick) // DAY, calendar=self.calendar)
