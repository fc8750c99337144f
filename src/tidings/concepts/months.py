"""Calendar months, and the dates by which a month's data is expected."""

import re
from datetime import UTC, datetime

from tidings.errors import InputError

NAMES = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
DUE_DAY = 10
OVERDUE_DAY = 25


def now() -> datetime:
    """The only clock. Call it as `months.now()`, so that a replay can set the date."""
    return datetime.now(UTC)


class Month(int):
    """A month as `12 * year + number - 1`: arrays of months are integers, and `% 12` is 0 in January."""

    @classmethod
    def of(cls, year: int, number: int) -> Month:
        return cls(12 * year + number - 1)

    @classmethod
    def current(cls) -> Month:
        today = now()
        return cls.of(today.year, today.month)

    @classmethod
    def parse(cls, text: str) -> Month:
        """Read 1997-12, and its unambiguous spellings: 1997/12, 199712, 1997-12-01, 12/1997, Dec 1997."""
        typed = text.strip().lower()
        for pattern in (
            r"(?P<year>\d{4})[-/. ](?P<month>\d\d?)([-/. ]\d\d?)?",
            r"(?P<year>\d{4})(?P<month>\d\d)",
            r"(?P<month>\d\d?|[a-z]{3,})[-/., ]+(?P<year>\d{4})",
            r"(?P<year>\d{4})[-/. ](?P<month>[a-z]{3,})",
        ):
            if (match := re.fullmatch(pattern, typed)) and int(match["year"]) in range(1000, 9000):
                for number, name in enumerate(NAMES, 1):
                    if match["month"].lstrip("0") == str(number) or name.lower().startswith(match["month"]):
                        return cls.of(int(match["year"]), number)
        raise InputError(f"{text!r} is not a month. Write it as YYYY-MM, such as 1997-12.")

    @property
    def year(self) -> int:
        return self // 12

    @property
    def number(self) -> int:
        return self % 12 + 1

    @property
    def name(self) -> str:
        return f"{NAMES[self % 12]} {self.year}"

    @property
    def due(self) -> datetime:
        """When this month's data is usually out."""
        return self.plus(1).day(DUE_DAY)

    @property
    def overdue(self) -> datetime:
        """When it is late enough to look for this month's data at another provider."""
        return self.plus(1).day(OVERDUE_DAY)

    def day(self, day: int = 1) -> datetime:
        return datetime(self.year, self.number, day, tzinfo=UTC)

    def plus(self, months: int) -> Month:
        return Month(self + months)

    def through(self, last: int) -> list[Month]:
        return [Month(month) for month in range(self, last + 1)]

    def __repr__(self) -> str:
        return f"{self.year:04d}-{self.number:02d}"
