"""Monthly series from CSV as spreadsheets save it.

Three layouts are read: wide (a date, then a column for each site), long (date, site, value), and a row
for each year with a column for each month. The date may be one column, or year and month.
"""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from tidings.errors import InputError
from tidings.geography.places import clean_name
from tidings.ingest.dates import is_date, month_number, read_dates
from tidings.ingest.records import Units
from tidings.ingest.series import Series
from tidings.months import Month

_DATE = ("month", "date", "time", "period", "yearmonth", "yyyymm", "datetime", "timestamp", "mon", "mo")
_YEAR = ("year", "yr", "yyyy")
_SITE = ("site", "name", "sitename", "stationname", "station", "series", "location", "place", "city",
         "state", "region", "country", "variable", "siteid", "stationid", "id")  # fmt: skip
_VALUE = ("value", "temperature", "temp", "tavg", "tmean", "tas", "anomaly", "observed")
_ASIDE = {"day", "note", "notes", "comment", "comments", "lat", "latitude", "lon", "longitude", "elevation",
          "index", "unit", "units", "source"}  # fmt: skip
_GAPS = re.compile(r"|n/?a|nan|null|none|missing|m|#n/a|[-–—.*?]+")
_UNITS = re.compile(r"\s*[(\[]\s*(?:°|º|deg\.?|degrees)?\s*([CFK])\s*[)\]]$|\s*[°º]([CF])$", re.I)
_UNIT_CELL = re.compile(
    r"[(\[]?\s*(?:°|º|deg\.?|degrees)?\s*([CFK])(?:elsius|ahrenheit|elvin)?\s*[)\]]?", re.I
)
_SUMMARY = re.compile(r"#.*|(grand )?totals?|sum|mean|average|(source|note)s?\b.*", re.I)


@dataclass(frozen=True)
class _Table:
    name: str
    header: list[str]
    lines: list[int]
    columns: list[tuple[str, ...]]

    def find(self, words: tuple[str, ...]) -> int | None:
        """The column with the earliest of these titles, whatever its case, spacing or unit."""
        keys = [_key(title) for title in self.header]
        return next((keys.index(word) for word in words if word in keys), None)

    def numbers(self, column: int) -> np.ndarray:
        try:
            return np.fromiter(map(_number, self.columns[column]), float)
        except ValueError as error:
            line = self.lines[self.columns[column].index(error.args[0])]
            raise InputError(
                f"{self.name}, line {line}: {error.args[0]!r} under {self.header[column]!r} is not a "
                "temperature."
            ) from None

    def months(self, *columns: int, suffix: str = "") -> np.ndarray:
        cells = zip(*(self.columns[column] for column in columns), strict=True)
        texts = ["-".join(part.strip().removesuffix(".0") for part in parts) + suffix for parts in cells]
        lines: dict[str, int] = {}
        for text, line in zip(texts, self.lines, strict=True):
            lines.setdefault(text, line)
        dates = read_dates(lines, self.name)
        return np.array([dates[text] for text in texts])


def _key(title: str) -> str:
    return re.sub(r"[\W_]", "", _UNITS.sub("", title).lower())


@lru_cache(maxsize=2**16)
def _number(cell: str) -> float:
    """No temperature needs a thousands separator, so a comma is a decimal one."""
    text = re.sub(r"\s*[°º][cf]?$", "", cell.strip().lower().lstrip("'")).replace("−", "-").replace(",", ".")
    if _GAPS.fullmatch(text):
        return math.nan
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text):
        raise ValueError(cell)
    return float(text) if -99 < float(text) < 999 and float(text) != 99.9 else math.nan


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return True


def _rows(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from ((reader.line_num, row) for row in reader if any(cell.strip() for cell in row))
    except csv.Error as error:
        raise InputError(f"{name}, line {reader.line_num}: {error}. Is a quotation mark left open?") from None


def _delimiter(text: str) -> str:
    """The separator in the rows of data. Decimal commas make the comma the weakest evidence."""
    lines = [line for line in text.splitlines() if line.strip()]
    middle = [re.sub(r'"[^"]*"', "", line) for line in lines[len(lines) // 2 :][:5]]
    return next((mark for mark in "\t;|," if sum(mark in line for line in middle) > len(middle) / 2), " ")


def _is_data(row: list[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return (
        len(cells) > 1
        and any(map(is_date, cells[:6]))
        and any(map(_is_number, cells))
        and not _is_header(row)
    )


def _is_header(row: list[str]) -> bool:
    return sum(bool(cell.strip()) for cell in row) > 1 and any(
        _key(cell) in _DATE + _YEAR for cell in row[:6]
    )


def _is_units(row: list[str]) -> bool:
    """A row under the header, such as 'YYYY-MM,°F,°F'."""
    cells = [cell.strip().lower() for cell in row]
    return (
        all(_UNIT_CELL.fullmatch(cell) or _GAPS.fullmatch(cell) for cell in cells[1:])
        and not is_date(cells[0])
        and _key(cells[0]) not in ("month", "date")
    )


def _table(text: str, name: str) -> _Table:
    """The header is the row that names a date column, or else the row above the first data."""
    rows = list(_rows(text, _delimiter(text), name))
    start = next(
        (at for at, (_, row) in enumerate(rows) if _is_data(row) and not row[0].startswith("#")), None
    )
    if start is None:
        raise InputError(f"{name} has no rows with a month and a temperature. See docs/your-own-data.md.")
    if start == 0:
        raise InputError(f"{name} has no header. Add a first row that names the month column and each site.")
    marks = [_UNIT_CELL.fullmatch(cell.strip()) for cell in rows[start - 1][1]]
    if start > 1 and _is_units(rows[start - 1][1]):
        del rows[start - 1]
        start -= 1
    else:
        marks = []
    top = next((at for at in reversed(range(start)) if _is_header(rows[at][1])), start - 1)
    header = [" ".join(title.split()) for title in rows[top][1]]
    for at, mark in enumerate(marks[: len(header)]):
        header[at] += f" (°{mark[1]})" if mark else ""
    body = []
    for line, row in rows[top + 1 :]:
        if (_SUMMARY.fullmatch(row[0].strip()) or row == rows[top][1]) and not _is_data(row[1:]):
            continue
        if any(cell.strip() for cell in row[len(header) :]):
            raise InputError(
                f"{name}, line {line}: {len(row)} values under {len(header)} titles. "
                "With decimal commas, separate the columns by semicolons."
            )
        body.append((line, row[: len(header)] + [""] * (len(header) - len(row))))
    return _Table(name, header, [line for line, _ in body], list(zip(*(row for _, row in body), strict=True)))


def read(text: str, name: str, units: Units | None) -> list[Series]:
    table = _table(text, name)
    year, site = table.find(_YEAR), table.find(_SITE)
    by_month = {month_number(title): at for at, title in enumerate(table.header) if month_number(title)}
    lines = np.array(table.lines)
    sites = np.array([" ".join(cell.split()) for cell in table.columns[site]] if site is not None else [])
    if year is not None and len(by_month) == 12:
        months = (table.months(year, suffix="-01")[:, None] + np.arange(12)).ravel()
        columns = {
            Path(name).stem: np.column_stack([table.numbers(by_month[n]) for n in range(1, 13)]).ravel()
        }
        lines, sites = lines.repeat(12), sites.repeat(12)
    else:
        dates = _date_columns(table, year)
        months = table.months(*dates)
        columns = _value_columns(table, {*dates, year, site}, long=site is not None)
    stated = {(m[1] or m[2]).upper() for title in columns if (m := _UNITS.search(title))}
    stated |= {"F"} if "°F" in text or "ºF" in text else set()
    if len(stated - {"K"} | ({units} if units else set())) > 1:
        raise InputError(f"{name} is said to be in both °C and °F. Give every series in the same unit.")
    if site is None:
        parts = {_UNITS.sub("", title): (months, values, lines) for title, values in columns.items()}
    else:
        (values,) = columns.values()
        parts = {label: (months[at], values[at], lines[at]) for label, at in _groups(sites, lines, name)}
    return [
        _series(name, label, *part, units or ("F" if "F" in stated else None))
        for label, part in parts.items()
    ]


def _date_columns(table: _Table, year: int | None) -> tuple[int, ...]:
    named = [at for at, title in enumerate(table.header) if _key(title) in _DATE]
    for at in [*named, *range(len(table.header))]:
        if at != year and is_date(table.columns[at][0].strip()):
            return (at,)
        if at in named and year is not None:
            return year, at
    if year is not None:
        return (year,)
    raise InputError(f"{table.name}, line {table.lines[0]}: no month found. Write dates as YYYY-MM.")


def _value_columns(table: _Table, taken: set[int | None], long: bool) -> dict[str, np.ndarray]:
    found = [
        at
        for at, title in enumerate(table.header)
        if at not in taken
        and _key(title) not in {*_ASIDE, *_SITE, *_DATE}
        and any(_is_number(cell) and cell.strip() for cell in table.columns[at])
        and not re.fullmatch(r"Unnamed: \d+", title)
        and (title or at > 0)
    ]
    if long and len(found) > 1:
        if (value := table.find(_VALUE)) is None:
            choices = ", ".join(table.header[at] for at in found)
            raise InputError(
                f"{table.name}: which of {choices} is the temperature? Call that column 'value'."
            )
        found = [value]
    titles = [table.header[at] for at in found]
    if not found or "" in titles:
        raise InputError(f"{table.name} needs a titled column of temperatures for each site.")
    if len({_UNITS.sub("", title) for title in titles}) < len(titles):
        raise InputError(f"{table.name} has two columns with the same title. Rename one.")
    return {table.header[at]: table.numbers(at) for at in found}


def _groups(sites: np.ndarray, lines: np.ndarray, name: str) -> Iterator[tuple[str, list[int]]]:
    """The rows of each site. Spellings that differ only in case, Unicode form or a full stop are one site."""
    groups: dict[str, list[int]] = {}
    for at, label in enumerate(sites.tolist()):
        if not label:
            raise InputError(f"{name}, line {lines[at]}: the site is missing.")
        groups.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), []).append(at)
    return ((Counter(sites[rows].tolist()).most_common(1)[0][0], rows) for rows in groups.values())


def _series(
    name: str, label: str, months: np.ndarray, values: np.ndarray, lines: np.ndarray, units: Units | None
) -> Series:
    present = np.flatnonzero(np.isfinite(values))
    order = present[np.argsort(months[present], kind="stable")]
    months, values, lines = months[order], values[order], lines[order]
    if (clash := np.flatnonzero((np.diff(months) == 0) & (np.diff(values) != 0))).size:
        raise InputError(
            f"{name}, lines {lines[clash[0]]} and {lines[clash[0] + 1]}: {label!r} has two values for "
            f"{Month(months[clash[0]])}. Give one mean a month."
        )
    if months.size and months[-1] > Month.current():
        raise InputError(f"{name}, line {lines[-1]}: {Month(months[-1])} is in the future.")
    kelvin = values.size and values.min() > 150
    return Series(clean_name(label), months, values, "K" if kelvin else "F" if units == "F" else "C")
