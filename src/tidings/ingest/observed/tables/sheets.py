"""The cells of a table, with its header and the captions above it.

The rows of data begin at the first one that holds a date and a number, as the next one does. The header is
the row above them that titles a date or the months, or else the nearest one, unless the user declares it.
"""

import csv
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import IO, TextIO

import numpy as np
import pandas as pd

from tidings.concepts import units
from tidings.errors import InputError
from tidings.ingest import titles
from tidings.ingest.declarations import Layout
from tidings.ingest.observed.tables import dates
from tidings.ingest.observed.tables.cells import as_numbers, with_blanks_filled, with_thousands

HEAD_LINES = 300
TOP_ROWS = 30
CELLS_AT_ONCE = 1_000_000
# A wider table has its dates among its first columns, and only those are kept as text.
TEXT_COLUMNS = 40
SPARE_COLUMNS = 20
_NEARLY_A_NUMBER = r"\W?\d+[.,]\d+\W|-?[\d.,]+\s*(in|inch|inches|cm|[CFK])"
_FULL_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?|\d+[/.]\d+[/.]\d+")


class NoDataError(InputError):
    """A sheet or file has no rows of data."""


def no_header(name: str, *, by_year: bool) -> NoDataError:
    example = "year,Jan-Dec" if by_year else "month,year,value or date,Oslo,Bergen"
    return NoDataError(f"{name} has no header.", f"Title its columns in order, as in --columns {example}.")


@dataclass
class Sheet:
    """`numbers` (line, column) is as `as_numbers` gives it.

    `side_rows` lie under the header.
    """

    name: str
    captions: str
    header: list[str]
    side_rows: list[list[str]]
    is_spaced: bool
    numbers: pd.DataFrame = field(default_factory=pd.DataFrame)
    text: pd.DataFrame = field(default_factory=pd.DataFrame)

    def find(self, role: str) -> int | None:
        """The column whose title comes earliest among those of a role."""
        keys = [titles.key(title) for title in self.header[:TEXT_COLUMNS]]
        return next((keys.index(word) for word in titles.ROLES[role].split() if word in keys), None)

    def called(self, typed: str, option: str) -> int:
        """The column that an option names, by its title or else by its number."""
        keys = [titles.key(title) for title in self.header[:TEXT_COLUMNS]]
        if titles.key(typed) in keys:
            return keys.index(titles.key(typed))
        if typed.isdecimal() and 1 <= int(typed) <= len(keys):
            return int(typed) - 1
        raise NoDataError(
            f"{self.name} has no column {typed!r} for {option}: its titles are {self.listed_titles}.",
            "If they are not, give --header-row or --columns.",
        )

    def has_numbers(self, column: int) -> bool:
        """Numbers that cannot be read count too: they are an error, and no column of remarks."""
        if column in self.numbers and np.isfinite(self.numbers[column].to_numpy()[:100_000]).any():
            return True
        return column in self.text and bool(
            self.text[column].cat.categories[:50].str.fullmatch(_NEARLY_A_NUMBER).any()
        )

    @property
    def listed_titles(self) -> str:
        return ", ".join(map(repr, self.header[:8])) + (" and more" if self.header[8:] else "")


def _separator(lines: list[str]) -> str:
    """The separator of the last lines. A comma is tried last, because it may be a decimal one."""
    last = [re.sub(r'"[^"]*"', "", line) for line in lines if re.search(r"\d", line)][-15:]
    spaced = sum(bool(re.search(r"\d +-?\d+,\d", line)) for line in last) > len(last) / 2
    return next(
        (
            mark
            for mark in ("\t;|" if spaced else "\t;|,")
            if sum(mark in line for line in last) > len(last) / 2
        ),
        " ",
    )


def _first_row_of_data(rows: list[list[str]]) -> int | None:
    """Most tables begin near the top, and looking for dates in every cell of the head is slow."""
    near_the_top = _first_among(rows[:TOP_ROWS]) if rows[TOP_ROWS:] else None
    return near_the_top if near_the_top in range(TOP_ROWS - 1) else _first_among(rows)


def _first_among(rows: list[list[str]]) -> int | None:
    cells = pd.DataFrame(
        zip_longest(*(row[:TEXT_COLUMNS] for row in rows), fillvalue=""), dtype=str
    ).T.stack()
    numbers = as_numbers(cells)
    # A value such as 1234.56 must not make the others be read as decimal years.
    is_date = dates.are_dates(cells.mask(numbers % 1 > 0, "")) | numbers.between(1600, 2100)
    counts = (np.isfinite(numbers) | is_date).groupby(level=0).sum()
    dated = [
        set(np.flatnonzero(is_date[at])) if not _is_header(row) and not row[0].startswith("#") else set()
        for at, row in enumerate(rows)
    ]
    for at, columns in enumerate(dated):
        has_company = at + 1 == len(rows) or (
            columns & dated[at + 1] and counts[at] >= min(counts[at + 1], len(rows[at]) / 2)
        )
        if (
            columns
            and len(rows[at]) > 1
            and has_company
            and (counts[at] > 1 or (at and _is_header(rows[at - 1])))
        ):
            return at
    return None


def _is_header(row: list[str]) -> bool:
    if any(map(_FULL_DATE.fullmatch, row[:TEXT_COLUMNS])):  # beside 'Mon' for Monday, or 'MO' for Missouri
        return False
    words = [cell for cell in row[:TEXT_COLUMNS] if any(map(str.isalpha, cell))]
    named_months = sum(cell[:1].isalpha() and bool(dates.month_number(cell)) for cell in words)
    return sum(map(bool, row)) > 1 and (
        named_months >= 12 or any(titles.has_role(cell, "year", "month", "date") for cell in words)
    )


def _is_of_fractions(row: list[str]) -> bool:
    """Whether a row holds only decimal numbers. Station numbers can be a header, but positions cannot."""
    return len(row) > 1 and all(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in row[1:])


def position_in(row: list[str]) -> str | None:
    """'lat' or 'lon', for a row that has that label at one end and numbers elsewhere."""
    cells = [cell for cell in row if cell]
    for text, rest in ((cells[0], cells[1:]), (cells[-1], cells[:-1])):
        label = text.rpartition("/")[2]  # as in DATE/LAT
        if titles.has_role(label, "lat", "lon") and not any(
            titles.has_role(one, *titles.ROLES) for one in rest
        ):
            return "lat" if titles.has_role(label, "lat") else "lon"
    return None


def _is_of_station_numbers(row: list[str]) -> bool:
    """Whole numbers after a label, or after a blank, where a row of data would have its date."""
    cells = [cell for cell in row if cell]
    has_no_date = not re.search(r"\d", cells[0]) or (not row[0] and len(cells[0]) == 5)
    return has_no_date and all(re.fullmatch(r"\d{3,}", cell) for cell in cells[1:])


def _is_side_row(row: list[str]) -> bool:
    """Whether a row under the header holds positions, units, dashes or other facts about each column."""
    marks = [units.meant_by(cell) for cell in row[1:] if cell.strip("-")]
    is_format = titles.key(row[0]) in ("yyyymm", "yyyymmdd")
    has_units = (
        any(marks)
        and 2 * marks.count(None) <= len(marks)
        and (all(marks) if is_format else not titles.has_role(row[0], "month", "date", "year"))
    )
    is_fact = position_in(row) or re.match(r"cpt:|(\w+/)?(elev|elv|alt)", next(filter(None, row)), re.I)
    return bool(has_units or is_fact or not titles.key("".join(row)))


def _header_above(rows: list[list[str]], start: int) -> int | None:
    above = [
        at for at in reversed(range(start)) if not _is_side_row(rows[at]) and not _is_of_fractions(rows[at])
    ]
    titled = [at for at in above[:3] if _is_header(rows[at]) and len(rows[at]) >= len(rows[start]) - 2]
    return next(iter(titled or [at for at in above[:1] if not rows[at][0].startswith("#")]), None)


def read(file: TextIO, name: str, layout: Layout, caption: str = "") -> Sheet:
    """`caption` is what is said of the table outside the file, such as the name of its sheet."""
    head = islice(file, HEAD_LINES + (layout.header_row or 0))
    lines = [line.rstrip("\r\n").replace("\xa0", " ") for line in head]
    separator = _separator(lines)
    split = (
        next(
            csv.reader(
                [line.strip() if separator == " " else line], delimiter=separator, skipinitialspace=True
            ),
            [],
        )
        for line in lines
    )
    numbered = [
        (at, [" ".join(cell.split()) for cell in row])
        for at, row in enumerate(split)
        if any(map(str.strip, row))
    ]
    rows = [row for _, row in numbered]
    skipped = sum(at < (layout.header_row or 0) for at, _ in numbered)
    if layout.header_row and layout.header_row - 1 not in dict(numbered):
        raise NoDataError(f"{name} has nothing in row {layout.header_row}.", "Check --header-row.")
    if not rows[skipped:] or (start := _first_row_of_data(rows[skipped:])) is None:
        raise NoDataError(
            f"{name} has no rows with a month and a value.",
            "Dates must run down the table, and every row needs its own. See docs/your-own-data.md.",
        )
    start += skipped
    top = skipped - 1 if skipped else _header_above(rows, start)
    if top is None and not layout.columns:
        raise no_header(name, by_year=len(rows[start]) in (13, 14))
    under = rows[(start if top is None else top + 1) : start]
    side_rows = [row for row in under if _is_side_row(row) or _is_of_station_numbers(row)]
    header = [] if top is None else [cell.lstrip("# ") for cell in rows[top] if cell != "#"]
    if top is not None and separator == " " and len(header) > len(rows[start]):
        phrases = re.split(r"\s{2,}", lines[numbered[top][0]].strip())  # a title may have single spaces in it
        header = phrases if len(phrases) == len(rows[start]) else header
    first_line = numbered[start - len(under) + len(side_rows)][0]
    # With titles that are declared, the row that would be the header may be a caption.
    captions = lines[: first_line if top is None or layout.columns else numbered[top][0]]
    header = list(layout.columns) or header
    sheet = Sheet(name, "\n".join([caption, *captions]), header, side_rows, separator == " ")
    file.seek(0)
    try:
        with tempfile.TemporaryFile("w+", encoding="utf-8") as aligned:
            if separator == " ":
                fullest, _ = max(numbered[start : start + 10], key=lambda line: len(line[1]))
                aligned.writelines(with_blanks_filled(file, lines[fullest]))
                aligned.seek(0)
            width = max(len(header), len(rows[start])) + SPARE_COLUMNS
            parts = list(_blocks(aligned if separator == " " else file, separator, first_line, width))
    except pd.errors.ParserError as error:
        raise InputError(
            f"{name} is not a regular table: {str(error).strip()}. Is a quotation mark left open?"
        ) from None
    sheet.numbers = pd.concat(numbers for numbers, _ in parts)
    joined = {at: pd.api.types.union_categoricals([text[at] for _, text in parts]) for at in parts[0][1]}
    sheet.text = pd.DataFrame(joined, sheet.numbers.index)
    if len(layout.columns) > sheet.numbers.shape[1]:
        raise NoDataError(f"{name} has {sheet.numbers.shape[1]} columns, and --columns has {len(header)}.")
    if layout.columns:
        sheet.numbers = sheet.numbers.iloc[:, : len(header)]
    return sheet


def _blocks(
    file: IO[str], separator: str, first_line: int, width: int
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each distinct cell of a block is read once. Columns that are empty at the right are dropped."""
    for _ in range(first_line):
        file.readline()
    options = {
        "header": None,
        "names": range(width),
        "index_col": False,
        "dtype": object,
        "na_filter": False,
        "skip_blank_lines": False,
    }
    read = pd.Series([], pd.Index([], dtype=str), float)
    for block in pd.read_csv(
        file,
        sep=r"\s+" if separator == " " else separator,
        skipinitialspace=True,
        chunksize=CELLS_AT_ONCE // width + 1,
        **options,
    ):
        codes, distinct = pd.factorize(block.to_numpy().ravel())
        codes = codes.reshape(block.shape)
        lines = block.index + first_line + 1
        read = _as_numbers_after(read, distinct)
        cells = read.index.to_series()
        used = np.flatnonzero((cells != "").to_numpy()[codes].any(0)).max(initial=0) + 1
        numbers = with_thousands(read.to_numpy(), cells, codes[:, :used])[codes[:, :used]]
        text = {
            at: pd.Categorical.from_codes(codes[:, at], read.index).remove_unused_categories()
            for at in range(min(width - SPARE_COLUMNS, TEXT_COLUMNS))
        }
        yield pd.DataFrame(numbers, lines), pd.DataFrame(text)


def _as_numbers_after(earlier: pd.Series, cells: np.ndarray) -> pd.Series:
    """Numbers by their distinct cells. A cell that was read `earlier` is not read, or held in memory, again.

    A long table repeats the same dates in every block.
    """
    at = earlier.index.get_indexer(cells)
    is_new = at < 0
    numbers = np.empty(len(cells))
    numbers[is_new] = as_numbers(pd.Series(cells[is_new], dtype=str))
    numbers[~is_new] = earlier.to_numpy()[at[~is_new]]
    cells[~is_new] = earlier.index.to_numpy()[at[~is_new]]
    return pd.Series(numbers, pd.Index(cells, dtype=str))
