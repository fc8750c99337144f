"""The header and cells of a CSV file, past its titles, blank rows and footers."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tidings.errors import InputError
from tidings.ingest.dates import is_date, read_dates

DATE = ("month", "date", "time", "period", "yearmonth", "yyyymm", "datetime", "timestamp", "mon", "mo")
YEAR = ("year", "yr", "yyyy")
_GAPS = re.compile(r"|n/?a|nan|null|none|missing|m|#n/a|[-–—.*?]+")
_UNIT = r"([CFK])(?:elsius|ahrenheit|elvin)?\s*[)\]]?"
_DEGREES = r"\s*(?:°|º|deg\.?|degrees)?\s*"
# 'Oslo (°F)', 'Oslo °F', 'Oslo deg F' and 'temp_F', but not 'Site_F'.
_AFTER_A_MEASURE = r"(?:(?<=temp)|(?<=temperature)|(?<=tavg)|(?<=value))[_ ]"
UNITS = re.compile(rf"\s*(?:[(\[]{_DEGREES}|[°º]|[_\s]deg(?:rees)?\s?|{_AFTER_A_MEASURE}){_UNIT}$", re.I)
UNIT_CELL = re.compile(rf"[(\[]?{_DEGREES}{_UNIT}", re.I)
_SUMMARY = re.compile(r"#.*|(grand )?totals?|sum|mean|average|(source|note)s?\b.*", re.I)


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    lines: list[int]
    columns: list[tuple[str, ...]]

    def find(self, words: tuple[str, ...]) -> int | None:
        """The column with the earliest of these titles, whatever its case, spacing or unit."""
        keys = [key(title) for title in self.header]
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

    def varies_like_data(self, column: int) -> bool:
        """Whether it has fractions that change. Titles such as ID, MO and LON can also be places."""
        cells = set(self.columns[column])
        return len(cells) > 12 and all(map(is_number, cells)) and any(_number(cell) % 1 > 0 for cell in cells)

    def months(self, *columns: int, suffix: str = "") -> np.ndarray:
        cells = zip(*(self.columns[column] for column in columns), strict=True)
        texts = ["-".join(part.strip().removesuffix(".0") for part in parts) + suffix for parts in cells]
        lines: dict[str, int] = {}
        for text, line in zip(texts, self.lines, strict=True):
            lines.setdefault(text, line)
        dates = read_dates(lines, self.name)
        return np.array([dates[text] for text in texts])


def key(title: str) -> str:
    return re.sub(r"[\W_]", "", UNITS.sub("", title).lower())


@lru_cache(maxsize=2**16)
def _number(cell: str) -> float:
    """No temperature needs a thousands separator, so a comma is a decimal one."""
    text = re.sub(r"\s*[°º][cf]?$", "", cell.strip().lower().lstrip("'")).replace("−", "-").replace(",", ".")
    if _GAPS.fullmatch(text):
        return math.nan
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text):
        raise ValueError(cell)
    return float(text) if -99 < float(text) < 999 and float(text) not in (99.9, 99.99) else math.nan


def is_number(cell: str) -> bool:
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
        len(cells) > 1 and any(map(is_date, cells[:6])) and any(map(is_number, cells)) and not _is_header(row)
    )


def _is_header(row: list[str]) -> bool:
    return sum(bool(cell.strip()) for cell in row) > 1 and any(key(cell) in DATE + YEAR for cell in row[:6])


def _is_units(row: list[str]) -> bool:
    """A row under the header, such as 'YYYY-MM,°F,°F'."""
    cells = [cell.strip().lower() for cell in row]
    return (
        all(UNIT_CELL.fullmatch(cell) or _GAPS.fullmatch(cell) for cell in cells[1:])
        and not is_date(cells[0])
        and key(cells[0]) not in ("month", "date")
    )


def read_table(text: str, name: str) -> Table:
    """The header is the row that names a date column, or else the row above the first data."""
    rows = list(_rows(text, _delimiter(text), name))
    start = next(
        (at for at, (_, row) in enumerate(rows) if _is_data(row) and not row[0].startswith("#")), None
    )
    if start is None:
        raise InputError(f"{name} has no rows with a month and a temperature. See docs/your-own-data.md.")
    if start == 0:
        raise InputError(f"{name} has no header. Add a first row that names the month column and each site.")
    marks = [UNIT_CELL.fullmatch(cell.strip()) for cell in rows[start - 1][1]]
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
    return Table(name, header, [line for line, _ in body], list(zip(*(row for _, row in body), strict=True)))
