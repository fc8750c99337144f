"""The months in a column of dates, spelled as people and spreadsheets spell them."""

import re
from datetime import date, timedelta
from itertools import pairwise

from tidings.errors import InputError
from tidings.months import NAMES, Month

_SPREADSHEET_EPOCH = date(1899, 12, 30)
_CLOCK = re.compile(r"[ t]\d\d?:\d\d.*")
_NUMERIC = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)")


def month_number(text: str) -> int | None:
    """1 for '1', '01', 'Jan' or 'January'."""
    word = text.lower().rstrip(".").removesuffix(".0").lstrip("0")
    for number, name in enumerate(NAMES, 1):
        if word == str(number) or (len(word) > 2 and name.lower().startswith(word)):
            return number
    return None


def _full_year(digits: str) -> int:
    """Two digits mean the latest such year that has begun."""
    this_year = Month.current().year
    return int(digits) if len(digits) == 4 else this_year - (this_year - int(digits)) % 100


def _read(text: str, day_first: bool, decimal_years: bool) -> Month | None:
    text = _CLOCK.sub("", text.lower().lstrip("'"))
    year = number = ""
    if match := _NUMERIC.fullmatch(text):
        year, number = match[3], match[2 if day_first else 1]
    elif decimal_years and (match := re.fullmatch(r"(\d{4})([.,]\d+)?", text)):
        return Month(int(float(text.replace(",", ".")) * 12 + 0.1))
    elif re.fullmatch(r"\d{5}(\.\d+)?", text):
        day = _SPREADSHEET_EPOCH + timedelta(float(text))
        return Month.of(day.year, day.month)
    elif match := re.fullmatch(r"(\d{4})[-/. ]*m?(\d\d?|[a-z]{3,})(?:[-/. ]*\d\d?\.?)?", text):
        year, number = match[1], match[2]
    elif (match := re.fullmatch(r"(\d\d?)[-/. ](\d{4})", text)) or (
        match := re.fullmatch(
            r"(?:[a-z]+day,? )?(?:\d\d?\w*[-/. ]+)?([a-z]{3,})[-/.,' ]*(?:\d\d?\w*,? )?(\d{4}|\d\d)", text
        )
    ):
        number, year = match[1], match[2]
    found = month_number(number)
    return Month.of(_full_year(year), found) if found and _full_year(year) >= 1600 else None


def is_date(text: str) -> bool:
    return any(_read(text, day_first, decimal_years=day_first) for day_first in (False, True))


def read_dates(lines: dict[str, int], name: str) -> dict[str, Month]:
    """The month of each distinct date. `lines` gives the first line of each, in the file's order.

    01/02/1950 is read in the order that the whole column allows; where both orders work and differ, it is
    an error.
    """
    decimal_years = any(re.fullmatch(r"\d{4}[.,](\d{3,}|[2-9]\d|1[3-9])", text) for text in lines)
    readings = [[_read(text, day_first, decimal_years) for text in lines] for day_first in (False, True)]
    best = max(readings, key=lambda months: (-months.count(None), len(set(months))))
    dates = {}
    for (text, line), month in zip(lines.items(), best, strict=True):
        if month is None:
            raise InputError(f"{name}, line {line}: {text!r} is not a month. Write dates as YYYY-MM.")
        dates[text] = month
    if readings[0] != readings[1] and all(None not in r and len(set(r)) == len(set(best)) for r in readings):
        text = next(text for text, one, other in zip(lines, *readings, strict=True) if one != other)
        raise InputError(f"{name}, line {lines[text]}: {text!r} could be day or month first. Write YYYY-MM.")
    short = [month for text, month in dates.items() if not re.search(r"\d{4}", text)]
    if any(abs(later - earlier) > 12 * 90 for earlier, later in pairwise(short)):
        raise InputError(f"{name}: with two-digit years the century is unclear. Write dates as YYYY-MM.")
    return dates
