"""A column of names whose title is not known, so that two gauges are never joined into one series."""

import shlex

import pandas as pd

from tidings.errors import InputError
from tidings.ingest import titles
from tidings.ingest.declarations import NO_SITE_COLUMN
from tidings.ingest.observed.tables.dating import Roles
from tidings.ingest.observed.tables.sheets import TEXT_COLUMNS, Sheet

# Titles of a column of sites, each of which may have several gauges.
_AREAS = ("location", "place", "city", "state", "region", "country")
FEWEST_ROWS_FOR_A_NUMBER = 12


def unknown_column(sheet: Sheet, roles: Roles, days: pd.Series, by_month: list[int]) -> Roles:
    """It is that of the sites if dates recur, or if it stands before a year's months.

    Otherwise its names may be gauges in turn, or only remarks, and the user must say which.
    """
    known = [sheet.text[roles[role]][days.index] for role in ("site", "variable") if role in roles]
    site_title = sheet.header[roles["site"]] if "site" in roles else NO_SITE_COLUMN
    lacks_gauges = "site" not in roles or titles.key(site_title) in _AREAS
    counts = {}
    for at, title in enumerate(sheet.header[:TEXT_COLUMNS]):
        are_numbers = sheet.has_numbers(at)
        is_unknown_text = not are_numbers and titles.read(title).quantity != titles.OTHER
        if at not in roles.values() and (titles.is_of_gauges(title) or (lacks_gauges and is_unknown_text)):
            cells = sheet.text[at][days.index]
            if _number_gauges(cells, known) if are_numbers else _name_gauges(cells, days, known):
                counts[at] = cells.nunique()
    if not counts:
        return {}
    column = max(counts, key=counts.__getitem__)
    names = sheet.text[column][days.index]
    dates_recur = pd.concat([days, *known], axis=1).duplicated().mean() > 0.1
    if (dates_recur or (by_month and column < min(by_month))) and (names != "").all():
        return {"site": column}
    title = sheet.header[column] or str(column + 1)
    first, second, *_ = filter(None, names.unique())
    raise InputError(
        f"{sheet.name} has {first!r} and {second!r} under {title!r}, which may be different sites. If so, "
        f"give --site-column {shlex.quote(title)}. If not, give --site-column {shlex.quote(site_title)}."
    )


def _varies(cells: pd.Series, within: list[pd.Series]) -> bool:
    names = cells[cells != ""]
    return bool((names.groupby(within, observed=True).nunique().max() if within else names.nunique()) > 1)


def _number_gauges(cells: pd.Series, known: list[pd.Series]) -> bool:
    """A gauge's number fills one long run of rows, as its readings do not."""
    filled = cells[cells != ""]
    runs = (filled != filled.shift()).sum()
    return bool(runs == filled.nunique() <= len(filled) / FEWEST_ROWS_FOR_A_NUMBER) and _varies(cells, known)


def _name_gauges(cells: pd.Series, days: pd.Series, known: list[pd.Series]) -> bool:
    """Names are neither different in every row, as labels of dates are, nor tied to the time of year.

    A column that is mostly empty holds flags, unless it starts in the first row, as merged cells do.
    """
    if (cells == "").mean() > 0.5:
        return cells.iloc[0] != "" and _varies(cells, known)
    return cells.nunique() <= len(cells) / 2 and _varies(cells, [days.dt.month, *known])
