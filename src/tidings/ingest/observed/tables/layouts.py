"""Series from a table.

Three layouts are read: wide (a date, then a column for each site), long (a date, a site, and values), and a
row for each year with a column for each month. The rows may be days or dekads.
"""

import re

import numpy as np
import pandas as pd

from tidings.concepts import units
from tidings.errors import InputError
from tidings.geography.places import clean_name, name_key
from tidings.ingest import titles
from tidings.ingest.declarations import NO_SITE_COLUMN
from tidings.ingest.observed import seasons
from tidings.ingest.observed.tables import dating, positions, site_columns
from tidings.ingest.observed.tables.cells import TRACE
from tidings.ingest.observed.tables.sheets import TEXT_COLUMNS, Sheet
from tidings.ingest.readings import Readings, Request, WrongQuantityError
from tidings.ingest.titles import Title

# Titles that are also the codes of places: Idaho, Missouri, London.
_ALSO_PLACES = ("id", "mo", "mm", "dd", "dy", "yr", "lat", "lon", "long", "mon", "mes", "dia", "tag", "ano")
ROWS_COMPARED = 4000


def read(sheet: Sheet, request: Request, stem: str = "") -> Readings:
    """`stem` names the series of a table that has a row for each year, and no column of sites."""
    by_month = dating.month_columns(sheet)
    roles = _roles(sheet, request, has_months=bool(by_month))
    days = dating.days_of(sheet, roles, has_months=bool(by_month))
    _check_widths(sheet, days.index)
    periods = dating.periods_of(sheet, roles, days)
    if not request.layout.site_column:
        roles |= site_columns.unknown_column(sheet, roles, days, by_month)
    sites = _labels(sheet, roles["site"], days.index) if "site" in roles else None
    if "variable" in roles:
        labels = _labels(sheet, roles["variable"], days.index)
        offered = [_with_key(titles.read(label), sheet.captions) for label in labels.cat.categories]
        chosen = request.choose(offered, sheet.name, one=sites is not None)
        days = days[labels.isin([title.text for title in chosen])]
        sites = labels if sites is None else sites
    normals = []
    if by_month:
        values = pd.concat(
            column for _, column in _values(sheet, by_month, days.index, request).items()
        ).to_frame(stem)
        days = pd.concat([days + pd.DateOffset(months=month) for month in range(12)])
        found = []
    else:
        columns = _value_columns(sheet, {*roles.values()})
        if sites is None and not request.variable:
            normals = _normals(sheet, columns, days)
            columns = {title: at for title, at in columns.items() if title not in normals}
        found = request.choose(list(columns), sheet.name, one=sites is not None)
        by_text = {title.text: at for title, at in columns.items()}
        values = _values(sheet, [by_text[title.text] for title in found], days.index, request)
        values.columns = [title.site or re.sub(r"\s*[(\[].*", "", title.text) for title in found]
        if values.columns.has_duplicates:
            raise InputError(f"{sheet.name} has two columns for the same site. Choose one with --variable.")
    if (sites is None or values.shape[1] > 1) and days.is_unique:
        table = values.set_axis(days.to_numpy()).sort_index()
    else:
        table = _by_day_and_site(sheet.name, days, values, None if sites is None else sites[days.index])
    length = 1 if by_month else None
    if periods:
        table, length = seasons.by_centre(table, [periods[day] for day in table.index], sheet.name)
    variables = chosen if "variable" in roles else []
    said = [title.text for title in (*found, *variables)]
    if not any(titles.read(text).quantity for text in said):
        request.check_captions(sheet.captions, sheet.name)
    points = positions.in_rows(sheet)
    if {"lat", "lon"} <= roles.keys() and (sites is not None or table.shape[1] == 1):
        lines = days.index.unique()
        site_of_line = pd.Series(table.columns[0], lines) if sites is None else sites[lines]
        points = positions.in_columns(sheet, roles["lat"], roles["lon"], site_of_line)
    layout = "a row for each year" if by_month else "wide" if sites is None else "long"
    return Readings(
        table.rename(columns=clean_name),
        f"table, {layout}",
        _unit(sheet, [title for title in variables if title.unit] or found, roles, days.index, request),
        description=" ".join([sheet.captions, *said]),
        positions=points,
        remarks=tuple(
            f"{title.text!r} is the same every year, so it is taken for a normal and left out."
            for title in normals
        ),
        period_months=length,
        longer_period=titles.longer_period(said, sheet.captions, sheet.header),
    )


def _roles(sheet: Sheet, request: Request, *, has_months: bool) -> dating.Roles:
    """The columns that hold no values: as the user declares them, or else by their titles."""
    layout = request.layout
    roles = {
        role: at
        for role in titles.ROLES
        if (at := sheet.find(role)) is not None and not _holds_values(sheet, at)
    }
    declared = [sheet.called(column, "--date-column") for column in layout.date_columns]
    if layout.site_column and layout.site_column.lower() == NO_SITE_COLUMN:
        roles.pop("site", None)
    elif layout.site_column:
        site = sheet.called(layout.site_column, "--site-column")
        roles = {role: at for role, at in roles.items() if at != site} | {"site": site}
        if site in declared:
            raise InputError(f"Column {site + 1} of {sheet.name} cannot hold both the dates and the sites.")
    return dating.with_dates(sheet, roles, declared, has_months=has_months)


def _with_key(title: Title, captions: str) -> Title:
    """A code takes its unit from the line above the table that explains it, as in NASA POWER's files."""
    line = re.search(rf"^{re.escape(title.text)}\s.*", captions, re.M)
    return title._replace(unit=title.unit or titles.read(line[0].strip()).unit) if line else title


def _normals(sheet: Sheet, columns: dict[Title, int], days: pd.Series) -> list[Title]:
    """The columns that vary through the year and repeat every year, if there is any other."""
    days = days[:ROWS_COMPARED]
    numbers = sheet.numbers.loc[days.index, list(columns.values())]
    by_date = numbers.groupby([days.dt.month, days.dt.day])
    repeats = (by_date.max() - by_date.min()).max().eq(0) & by_date.count().max().ge(3)
    is_normal = repeats & (numbers.max() > numbers.min())
    return [] if is_normal.all() else [title for title, at in columns.items() if is_normal[at]]


def _holds_values(sheet: Sheet, column: int) -> bool:
    """Whether a column of a wide table is a site whose name happens to be that of a role."""
    site = sheet.find("site")
    is_wide = site is None or titles.key(sheet.header[site]) in _ALSO_PLACES
    if not (is_wide and titles.key(sheet.header[column]) in _ALSO_PLACES and column in sheet.numbers):
        return False
    numbers = sheet.numbers[column][:2000].loc[lambda values: abs(values) < 1000]
    return numbers.nunique() > 12 and bool((numbers % 1).any())


def _labels(sheet: Sheet, column: int, lines: pd.Index) -> pd.Series:
    """Spellings of one name are taken together, under the commonest."""
    cells = sheet.text[column][lines].cat.remove_unused_categories()
    usual = {name_key(text): " ".join(text.split()) for text in reversed(cells.value_counts().index)}
    if "" in usual:
        raise InputError(
            f"{sheet.name}, line {(cells.str.strip() == '').idxmax()}: {sheet.header[column]!r} is missing."
        )
    return cells.map(lambda text: usual[name_key(text)]).astype("category")


def _check_widths(sheet: Sheet, lines: pd.Index) -> None:
    beyond = np.isfinite(sheet.numbers.loc[:, len(sheet.header) :]).sum(axis=1)[lines]
    if beyond.any():
        line = lines[beyond > 0][0]
        advice = (
            "Give each column a title of one word."
            if sheet.is_spaced
            else "With decimal commas, separate the columns by semicolons."
        )
        raise InputError(
            f"{sheet.name}, line {line}: {len(sheet.header) + beyond[line]} values under "
            f"{len(sheet.header)} titles. {advice} If other lines hold the titles or none does, "
            "give --header-row or --columns."
        )
    if sheet.is_spaced:  # the last line may end early, as the current year does
        last_column = min(len(sheet.header) - 1, sheet.text.shape[1] - 1, 12)
        if (short := lines[:-1][sheet.text[last_column][lines[:-1]] == ""]).size:
            raise InputError(
                f"{sheet.name}, line {short[0]}: a value is absent, and spaces do not show which. "
                "Write NA for it."
            )


def _counts_rows(sheet: Sheet, column: int) -> bool:
    """Programs write row numbers with no title, as the first column or any other."""
    return column == 0 or bool((sheet.numbers[column].dropna().diff().dropna() == 1).all())


def _value_columns(sheet: Sheet, taken: set[int]) -> dict[Title, int]:
    """The columns of numbers that have no other role. A title without a unit takes it from a row of units."""
    marks = next((row for row in sheet.side_rows if any(map(units.meant_by, row))), [])
    marks = (
        [""] * (len(sheet.header) - len(marks) if sheet.is_spaced else 0) + marks + [""] * len(sheet.header)
    )
    columns = {}
    for at, text in enumerate(sheet.header):
        is_aside = titles.has_role(text, *titles.ROLES) and not _holds_values(sheet, at)
        if at in taken or is_aside or not sheet.has_numbers(at) or (not text and _counts_rows(sheet, at)):
            continue
        if not text or text in sheet.header[:at]:
            fault = f"has the title {text!r} again" if text else "has no title"
            raise InputError(
                f"{sheet.name}: column {at + 1} {fault}. Give each column a title of its own, in "
                "a single row. --header-row says which row that is, and --columns gives other titles."
            )
        title = titles.read(text)
        columns[title._replace(unit=title.unit or units.meant_by(marks[at]))] = at
    return columns


def _values(sheet: Sheet, columns: list[int], lines: pd.Index, request: Request) -> pd.DataFrame:
    values = sheet.numbers.reindex(lines, columns=columns)
    if request.predictand.is_total:
        values = values.replace(TRACE, 0.0)
    if (texts := np.argwhere(np.isinf(values.to_numpy()))).size:
        line = lines[texts[0, 0]]
        column = columns[texts[0, 1]]
        cell = repr(sheet.text[column][line]) if column < TEXT_COLUMNS else "the text"
        raise InputError(f"{sheet.name}, line {line}: {cell} under {sheet.header[column]!r} is not a number.")
    return values


def _by_day_and_site(
    name: str, days: pd.Series, values: pd.DataFrame, sites: pd.Series | None
) -> pd.DataFrame:
    """A row that is repeated counts once. Two values for one day and site are an error."""
    index = pd.DatetimeIndex(days.unique()).sort_values()
    column, labels = (0, values.columns) if sites is None else pd.factorize(sites)
    first_cell = (index.get_indexer(days) * len(labels) + column).astype(np.int32)
    table = np.full(len(index) * len(labels), np.nan)
    for at, series in enumerate(values.to_numpy().T):
        is_present = np.isfinite(series)
        cells = first_cell[is_present] + at
        present = series[is_present]
        table[cells] = present
        if (overwritten := table[cells] != present).any():
            cell = cells[overwritten.argmax()]
            lines = days.index[is_present][cells == cell]
            day, site = divmod(cell, len(labels))
            raise InputError(
                f"{name}, lines {lines[0]} and {lines[-1]}: {labels[site]!r} has two values for "
                f"{index[day]:%Y-%m-%d}. Give one a month or one a day. If the rows are of "
                "different sites or days, name their columns with --site-column or --date-column."
            )
    return pd.DataFrame(table.reshape(len(index), -1), index, list(labels))


def _unit(
    sheet: Sheet, found: list[Title], roles: dict[str, int], lines: pd.Index, request: Request
) -> units.Unit | None:
    """The unit that the titles, a column of units or the values state, or else that of the captions."""
    stated = {title.unit for title in found}
    if "units" in roles:
        stated = {units.meant_by(label) for label in sheet.text[roles["units"]][lines].unique()}
    stated |= {
        unit
        for at in sheet.text
        for unit in units.mentioned(" ".join(sheet.text[at][lines[:50]].astype(str)))
        if unit.name == "F"
    }
    named = sorted(unit for unit in stated if unit)
    if any(unit.base != request.predictand.units for unit in named):
        raise WrongQuantityError(request.not_in(named[0], sheet.name))
    if (
        None in {title.unit for title in found}
        and any(title.unit and title.unit.name not in ("C", "mm") for title in found)
        and not request.unit
    ):
        raise InputError(
            f"{sheet.name} marks only some columns as {named[-1].name}. Mark them all, or add --units."
        )
    named = named or [
        unit for unit in units.mentioned(sheet.captions) if unit.base == request.predictand.units
    ]
    if len(named) > 1 and (any(stated) or not request.unit):
        raise InputError(
            f"{sheet.name} is said to be in both {named[0].name} and {named[1].name}. Give every series "
            "in one, and name it once."
        )
    return named[0] if len(named) == 1 else None
