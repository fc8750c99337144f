"""CLIMAT reports as DWD publishes them: a line for each station and month, after WMO's code FM 71."""

import csv
import math
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import pandas as pd

from tidings.concepts.months import Month
from tidings.concepts.predictands import RAINFALL, TEMPERATURE
from tidings.errors import InputError

FIRST_MONTH = Month.of(2003, 3)
# A month is about 0.7 MB, so this is all of them in one file, with room to spare.
MAX_BYTES = 2**29
# The titles of the columns repeat, so they are known by position. A temperature's sign comes before it.
MEAN, MAXIMUM, MINIMUM = 9, 13, 15
RAIN, WET_DAYS = 19, 21
DAYS_WITHOUT_TEMPERATURE, DAYS_WITHOUT_RAIN = 27, 32
TRACE = 9999
MOST_DAYS_MISSING = {TEMPERATURE.name: 10, RAINFALL.name: 5}
# In °C: how far a month's mean may lie from the middle of its mean maximum and minimum.
FURTHEST_FROM_THE_MIDDLE = 4
_REPORT = re.compile(r"""["']?\d{4}["' ]*([;,\t|])["' ]*\d\d?["' ]*\1["' ]*\d{4,5}["' ]*\1""")

# By predictand: a row for each month, and a column for each station's id.
type Reports = dict[str, pd.DataFrame]


def file_name(month: Month) -> str:
    return f"CLIMAT_RAW_{month.year}{month.number:02d}.txt"


def _lines(path: Path) -> Iterable[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from file


def holds_reports(path: Path) -> bool:
    return any(map(_separator, islice(_lines(path), 50)))


def _separator(line: str) -> str | None:
    """None unless it is a report that runs past its rainfall: one that is cut off may end within a number."""
    match = _REPORT.match(line)
    return match[1] if match and line.count(match[1]) > RAIN else None


def read(paths: Iterable[Path]) -> Reports:
    for path in (paths := list(paths)):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path.name} is over {MAX_BYTES >> 20} MB, which is too large for CLIMAT reports."
            )
    return parse(line for path in paths for line in _lines(path))


def parse(lines: Iterable[str]) -> Reports:
    """A value that its own report contradicts is left out. Of two reports, the later stands."""
    values: dict[str, dict[int, dict[str, float]]] = {TEMPERATURE.name: {}, RAINFALL.name: {}}
    for line in lines:
        if not (separator := _separator(line)):
            continue
        cells = [cell.strip("' ") for cell in next(csv.reader([line], delimiter=separator))]
        cells += [""] * DAYS_WITHOUT_RAIN
        numbers = [float(cell) if cell.isdecimal() else math.nan for cell in cells[: DAYS_WITHOUT_RAIN + 1]]
        if 1 <= numbers[1] <= 12:
            month = Month.of(int(numbers[0]), int(numbers[1]))
            station = f"WMO{numbers[2]:05.0f}"
            values[TEMPERATURE.name].setdefault(month, {})[station] = _temperature(numbers)
            values[RAINFALL.name].setdefault(month, {})[station] = _rainfall(numbers)
    return {name: pd.DataFrame.from_dict(own, "index", float).sort_index() for name, own in values.items()}


def _temperature(numbers: list[float]) -> float:
    mean, highest, lowest = (
        {0.0: 0.1, 1.0: -0.1}.get(numbers[at - 1], math.nan) * numbers[at] for at in (MEAN, MAXIMUM, MINIMUM)
    )
    is_contradicted = lowest < highest and abs(mean - (highest + lowest) / 2) > FURTHEST_FROM_THE_MIDDLE
    is_partial = numbers[DAYS_WITHOUT_TEMPERATURE] > MOST_DAYS_MISSING[TEMPERATURE.name]
    return math.nan if is_contradicted or is_partial else round(mean, 1)


def _rainfall(numbers: list[float]) -> float:
    """A wet day has at least 1 mm."""
    total = 0 if numbers[RAIN] == TRACE else numbers[RAIN]
    is_partial = numbers[DAYS_WITHOUT_RAIN] > MOST_DAYS_MISSING[RAINFALL.name]
    return math.nan if numbers[WET_DAYS] > total + 1 or is_partial else total
