"""The periods that are forecast: running seasons, single months and named seasons. Light to import."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from tidings.concepts.months import NAMES, Month
from tidings.errors import InputError

LENGTHS = range(1, 7)
LONGEST_LEAD = 7


def offsets(months: int) -> range:
    """The months of a period of this length, counted from its centre: the earlier, if it has two."""
    return range(-((months - 1) // 2), months // 2 + 1)


@lru_cache(maxsize=256)
def _abbreviated(months: str) -> str:
    return re.sub(r"([A-Z][a-z]{2})[a-z]*", r"\1", months)


class Period(NamedTuple):
    first: Month
    months: int

    @classmethod
    def centred(cls, centre: int, months: int) -> Period:
        return cls(Month(centre + offsets(months)[0]), months)

    @classmethod
    def parse(cls, text: str) -> Period:
        """Read 2022-06, 2022-06/2022-09, or 2022-06/09 as CPT writes it."""
        start, _, end = text.partition("/")
        first = Month.parse(start)
        if end.strip().isdecimal() and int(end) in range(1, 13):
            months = (int(end) - first.number) % 12 + 1
        else:
            months = Month.parse(end or start) - first + 1
        if months not in LENGTHS:
            raise InputError(f"{text!r} is not a period of one to six months.")
        return cls(first, months)

    @property
    def centre(self) -> Month:
        return self.first.plus(-offsets(self.months)[0])

    @property
    def last(self) -> Month:
        return self.first.plus(self.months - 1)

    @property
    def season(self) -> Window:
        """The named season of which this is one year."""
        return Window(self.months, self.first.number)

    @property
    def name(self) -> str:
        """'March 1998', 'February–April 1998' or 'December 1997–February 1998'."""
        first = self.first
        last = self.last
        if first == last:
            return first.name
        return f"{NAMES[first % 12] if first.year == last.year else first.name}–{last.name}"

    @property
    def short_name(self) -> str:
        return _abbreviated(self.name)

    @property
    def time_of_year(self) -> str:
        """'Feb–Apr', or 'Mar'."""
        return "–".join(dict.fromkeys(NAMES[month % 12][:3] for month in (self.first, self.last)))

    def __str__(self) -> str:
        return "/".join(dict.fromkeys(map(str, (self.first, self.last))))


class Horizon(NamedTuple):
    """A period as a network sees it: its length, and the months from the SST month to its centre."""

    months: int
    lead: int

    @classmethod
    def of(cls, period: Period, sst_month: Month) -> Horizon:
        return cls(period.months, period.centre - sst_month)

    def period(self, sst_month: int) -> Period:
        return Period.centred(sst_month + self.lead, self.months)


class Window(NamedTuple):
    """The periods of one length: running through the year, or a named season that has a month to `start`."""

    months: int
    start: int | None = None

    @property
    def is_named(self) -> bool:
        return self.start is not None

    @property
    def name(self) -> str:
        """'seasons', 'months' or 'Jun–Sep'."""
        if self.start is None:
            return "months" if self.months == 1 else "seasons"
        return Period(Month(self.start - 1), self.months).time_of_year

    @property
    def key(self) -> str:
        """As it is typed: '3', '1' or 'Jun-Sep'."""
        return self.name.replace("–", "-") if self.is_named else str(self.months)

    @property
    def leads(self) -> range:
        """Those at which the period starts after the SST month. Running months are forecast less far."""
        return range(1 - offsets(self.months)[0], (3 if self == MONTH else LONGEST_LEAD) + 1)

    @property
    def headline_lead(self) -> int:
        return 1 if self == MONTH else 3

    @property
    def centres(self) -> list[int]:
        """The calendar months, from 0 for January, on which its periods are centred."""
        if self.start is None:
            return list(range(12))
        return [Period(Month(self.start - 1), self.months).centre % 12]

    def includes(self, period: Period) -> bool:
        return period.months == self.months and self.start in (None, period.first.number)

    def horizons(self, leads: Iterable[int], sst_month: int) -> list[Horizon]:
        """Those of the leads at which one of its periods follows this SST month."""
        return [Horizon(self.months, lead) for lead in leads if (sst_month + lead) % 12 in self.centres]

    def nearest_lead(self, among: Iterable[int], wanted: int | None = None) -> int:
        """The lead that comes closest to the one wanted, or to the headline's."""
        return min(among, key=lambda lead: abs(lead - (wanted or self.headline_lead)))

    def check_leads(self, leads: Sequence[int]) -> None:
        for lead in leads:
            if lead not in self.leads:
                raise InputError(
                    f"There is no lead {lead}: the leads of {self.name} run from {self.leads[0]} to "
                    f"{self.leads[-1]}."
                )


SEASON = Window(3)
MONTH = Window(1)
RUNNING = (SEASON, MONTH)


def running(months: int) -> Window:
    if Window(months) not in RUNNING:
        raise InputError(
            f"There is no window of {months} months. Choose 3 for seasons, or 1 for single months, "
            "or name a season such as Jun-Sep."
        )
    return Window(months)


def season(text: str) -> Window:
    """Read a named season: Jun-Sep, June to September, JJAS, or one month."""
    typed = text.strip().lower()
    ends = [_month_number(word) for word in re.split(r"\s*(?:[-–—/_]|\bto\b|\s)\s*", typed)]
    initials = "".join(name[0] for name in NAMES * 2).lower()
    if len(ends) <= 2 and all(ends):
        start = ends[0]
        months = (ends[-1] - ends[0]) % 12 + 1
    elif len(typed) > 1 and typed in initials:
        start = initials.index(typed) + 1
        months = len(typed)
    else:
        raise InputError(f"{text!r} is not a season. Write its first and last month, as Jun-Sep, or as JJAS.")
    if months not in LENGTHS:
        raise InputError(f"The season {text!r} is {months} months long, and the most is {LENGTHS[-1]}.")
    return Window(months, start)


def _month_number(word: str) -> int:
    """0 if the word is no month."""
    stem = word.rstrip(".")
    numbers = (number for number, name in enumerate(NAMES, 1) if name.lower().startswith(stem))
    return next(numbers, 0) if len(stem) >= 3 else 0


def window(text: str) -> Window:
    """The reverse of `Window.key`."""
    return running(int(text)) if text.strip().isdecimal() else season(text)


def chosen(months: int | None, named: str | None) -> Window | None:
    """The window of the options `window` and `season`, if either is given."""
    if months is not None and named:
        raise InputError("Give a window or a season, and not both.")
    return season(named) if named else None if months is None else running(months)
