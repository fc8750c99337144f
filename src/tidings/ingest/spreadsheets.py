"""Monthly series from CSV as spreadsheets save it.

Three layouts are read: wide (a date, then a column for each site), long (date, site, value), and a row
for each year with a column for each month. The date may be one column, or year and month.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tidings.errors import InputError
from tidings.geography.places import clean_name, name_key
from tidings.ingest.dates import is_date, month_number
from tidings.ingest.series import Series
from tidings.ingest.tables import DATE, UNIT_CELL, UNITS, YEAR, Table, is_number, key, read_table
from tidings.months import Month
from tidings.units import PER_DEGREE, Units

_SITE = ("site", "name", "sitename", "stationname", "station", "series", "location", "place", "city",
         "state", "region", "country", "variable", "siteid", "stationid", "id")  # fmt: skip
_VALUE = ("value", "temperature", "temp", "tavg", "tmean", "tas", "anomaly", "observed")
_ASIDE = {"day", "note", "notes", "comment", "comments", "lat", "latitude", "lon", "longitude", "elevation",
          "index", "unit", "units", "source"}  # fmt: skip
# No month is this far from the same month's median, unless it is a code for a gap.
OUTLIER_DEGREES, OUTLIER_DEVIATIONS = 35, 15


def read(text: str, name: str, units: Units | None) -> list[Series]:
    table = read_table(text, name)
    year, site = table.find(YEAR), table.find(_SITE)
    site = None if site is not None and table.varies_like_data(site) else site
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
    units = _units(table, list(columns), text, units)
    if site is None:
        parts = {UNITS.sub("", title): (months, values, lines) for title, values in columns.items()}
    else:
        (values,) = columns.values()
        parts = {label: (months[at], values[at], lines[at]) for label, at in _groups(sites, lines, name)}
    return [_series(name, label, *part, units) for label, part in parts.items()]


def _units(table: Table, titles: list[str], text: str, given: Units | None) -> Units | None:
    """°F if the titles, a column of units, the values or a caption say so."""
    labels = [match[1].upper() if (match := UNITS.search(title)) else None for title in titles]
    column = table.find(("unit", "units"))
    cells = (
        [UNIT_CELL.fullmatch(cell.strip()) for cell in set(table.columns[column])]
        if column is not None
        else []
    )
    stated = {*labels, *(cell[1].upper() for cell in cells if cell), given} - {None, "K"}
    stated |= {"F"} if "°F" in text or "ºF" in text else set()
    if len(stated) > 1:
        raise InputError(f"{table.name} is said to be in both °C and °F. Give every series in the same unit.")
    if "F" in labels and None in labels and not given:
        raise InputError(f"{table.name} marks only some columns as °F. Mark them all, or add --units F.")
    return "F" if stated == {"F"} else None


def _date_columns(table: Table, year: int | None) -> tuple[int, ...]:
    named = [at for at, title in enumerate(table.header) if key(title) in DATE]
    for at in [*named, *range(len(table.header))]:
        if at != year and is_date(table.columns[at][0].strip()):
            return (at,)
        if at in named and year is not None:
            return year, at
    if year is not None:
        return (year,)
    raise InputError(f"{table.name}, line {table.lines[0]}: no month found. Write dates as YYYY-MM.")


def _value_columns(table: Table, taken: set[int | None], long: bool) -> dict[str, np.ndarray]:
    found = [
        at
        for at, title in enumerate(table.header)
        if at not in taken
        and (
            key(title) not in (*_ASIDE, *_SITE, *DATE)
            or (not long and table.varies_like_data(at) and len(title) <= 3)
        )
        and any(is_number(cell) and cell.strip() for cell in table.columns[at])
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
    if len({UNITS.sub("", title) for title in titles}) < len(titles):
        raise InputError(f"{table.name} has two columns with the same title. Rename one.")
    return {table.header[at]: table.numbers(at) for at in found}


def _groups(sites: np.ndarray, lines: np.ndarray, name: str) -> Iterator[tuple[str, list[int]]]:
    """The rows of each site. Spellings that differ only in case, Unicode form or a full stop are one site."""
    groups: dict[str, list[int]] = {}
    for at, label in enumerate(sites.tolist()):
        if not label:
            raise InputError(f"{name}, line {lines[at]}: the site is missing.")
        groups.setdefault(name_key(label), []).append(at)
    return ((Counter(sites[rows].tolist()).most_common(1)[0][0], rows) for rows in groups.values())


def _series(
    name: str, label: str, months: np.ndarray, values: np.ndarray, lines: np.ndarray, units: Units | None
) -> Series:
    present, listed_until = np.flatnonzero(np.isfinite(values)), min(months.max(), Month.current())
    order = present[np.argsort(months[present], kind="stable")]
    months, values, lines = months[order], values[order], lines[order]
    if (clash := np.flatnonzero((np.diff(months) == 0) & (np.diff(values) != 0))).size:
        raise InputError(
            f"{name}, lines {lines[clash[0]]} and {lines[clash[0] + 1]}: {label!r} has two values for "
            f"{Month(months[clash[0]])}. Give one mean a month."
        )
    if months.size and months[-1] > Month.current():
        raise InputError(f"{name}, line {lines[-1]}: {Month(months[-1])} is in the future.")
    if values.size and np.ptp(values) > OUTLIER_DEGREES:
        medians = np.array(
            [np.median(own) if (own := values[months % 12 == n]).size else 0 for n in range(12)]
        )
        away = abs(values - medians[months % 12])
        if away.max() > max(OUTLIER_DEGREES * PER_DEGREE[units or "C"], OUTLIER_DEVIATIONS * np.median(away)):
            raise InputError(
                f"{name}, line {lines[away.argmax()]}: "
                f"{values[away.argmax()]:g} is too far from the other values "
                f"of {label!r}. If it marks a gap, leave the cell empty."
            )
    kelvin = values.size and values.min() > 150
    return Series(
        clean_name(label),
        months,
        values,
        "K" if kelvin else "F" if units == "F" else "C",
        listed_until=listed_until,
    )
