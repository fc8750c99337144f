"""Series from a table.

Three layouts are read: wide (a date, then a column for each site), long (a date, a site, and values), and a
row for each year with a column for each month. The rows may be days or dekads.
"""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from tidings.concepts import units
from tidings.errors import InputError
from tidings.geography.places import clean_name, name_key
from tidings.ingest import titles
from tidings.ingest.observed.tables import dates, positions
from tidings.ingest.observed.tables.cells import TRACE
from tidings.ingest.observed.tables.sheets import TEXT_COLUMNS, NoDataError, Sheet
from tidings.ingest.readings import Readings, Request, WrongQuantityError
from tidings.ingest.titles import Title

# Titles that are also the codes of places: Idaho, Missouri, London.
_ALSO_PLACES = ("id", "mo", "mm", "dd", "dy", "yr", "lat", "lon", "long", "mon", "mes", "dia", "tag", "ano")
ROWS_COMPARED = 4000
_NEARLY_A_NUMBER = r"\W?\d+[.,]\d+\W|-?[\d.,]+\s*(in|inch|inches|cm|[CFK])"
_ADD_A_HEADER = "Add a first row that names the month column and each site."
_SUMMARY = r"#.*|(grand )?totals?|sum|mean|average|median|normals?|(max|min)(imum)?|(source|note)s?\b.*"


def read(sheet: Sheet, request: Request, stem: str = "") -> Readings:
    """`stem` names the series of a table that has a row for each year, and no column of sites."""
    by_month = _month_columns(sheet)
    roles = {
        role: at
        for role in titles.ROLES
        if (at := sheet.find(role)) is not None and not _holds_values(sheet, at)
    }
    if "pentad" in roles and "day" not in roles:
        raise InputError(f"{sheet.name} has a row for each pentad. Give one for each day, dekad or month.")
    days = _days(sheet, roles, has_months=bool(by_month))
    if (
        by_month
        and "site" not in roles
        and (column := _names_before(sheet, min(by_month), roles, days.index)) is not None
    ):
        roles["site"] = column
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
    )


def _names_before(sheet: Sheet, january: int, roles: dict[str, int], lines: pd.Index) -> int | None:
    """In a table with a row for each year, an unknown column of several names is that of the sites."""
    counts = {
        at: sheet.text[at][lines].nunique()
        for at in range(january)
        if at not in roles.values()
        and titles.read(sheet.header[at]).quantity != titles.OTHER
        and sheet.text[at][lines].str.contains(r"[^\W\d]").all()
    }
    return max((at for at in counts if counts[at] > 1), key=counts.__getitem__, default=None)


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


def _month_columns(sheet: Sheet) -> list[int]:
    """January to December, where each has a column. A year and twelve numbers need no header."""
    if not sheet.header and sheet.text.shape[1] in (13, 14):
        sheet.header = ["year", *map(str, range(1, 13)), "annual"]
    if not sheet.header:
        raise InputError(f"{sheet.name} has no header.", _ADD_A_HEADER)
    if sheet.is_spaced and dates.month_number(sheet.header[0]) == 1:
        sheet.header = ["yyyy", *sheet.header]
    numbers = [dates.month_number(title) for title in sheet.header]
    if not set(numbers) >= set(range(1, 13)):
        return []
    columns = [numbers.index(number) for number in range(1, 13)]
    if {str(day) for day in range(1, 29)} <= set(sheet.header) and sheet.find("month") is not None:
        raise InputError(
            f"{sheet.name} has a column for each day. Give a row for each day, or for each month."
        )
    first = int(np.argmin(columns))
    if first and sorted(columns) == columns[first:] + columns[:first]:
        raise InputError(
            f"{sheet.name} has rows that begin with {sheet.header[columns[first]]!r} and span two "
            "years, so the year of each month is unclear. Let each row run from January to December."
        )
    # The column before January holds the years if no other is titled so. YEAR after December is their mean.
    if sheet.find("year") in (None, columns[-1] + 1) and columns[0] == min(columns) > 0:
        sheet.header[columns[0] - 1] = "yyyy"
    return columns


def _labels(sheet: Sheet, column: int, lines: pd.Index) -> pd.Series:
    """Spellings of one name are taken together, under the commonest."""
    cells = sheet.text[column][lines].cat.remove_unused_categories()
    usual = {name_key(text): " ".join(text.split()) for text in reversed(cells.value_counts().index)}
    if "" in usual:
        raise InputError(
            f"{sheet.name}, line {(cells.str.strip() == '').idxmax()}: {sheet.header[column]!r} is missing."
        )
    return cells.map(lambda text: usual[name_key(text)]).astype("category")


def _are_dates(cells: pd.Series) -> pd.Series:
    month_first, day_first = dates.readings(cells)
    return month_first.notna() | day_first.notna()


def _are_month_names(cells: pd.Series) -> pd.Series:
    return cells.map(dates.month_number).notna() & cells.str.match(r"\s*[^\W\d]")


def _date_columns(sheet: Sheet, roles: dict[str, int], *, has_months: bool) -> list[int]:
    """One column of dates, or those of the year, the month and perhaps the day. They are added to `roles`."""
    sample = sheet.text[np.isfinite(sheet.numbers).any(axis=1)][:50].astype(str)

    def first_with(is_wanted: Callable[[pd.Series], pd.Series], among: list[int]) -> int | None:
        """The first of these columns in which at least half of the cells are of the kind wanted."""
        return next(
            (at for at in among if at != roles.get("year") and is_wanted(sample[at]).mean() >= 0.5), None
        )

    others = [at for at in sample.columns if at not in roles.values() or at == roles.get("site")]
    titled = [roles[role] for role in ("date", "month") if role in roles]
    # Beside a column of years, only a column with a date's title is a date. A column of sites is tried last.
    untitled = [] if "year" in roles else sorted(others, key=lambda at: at == roles.get("site"))
    if has_months:
        parts = [roles["year"]]
    elif (date := first_with(_are_dates, [*titled, *untitled])) is not None:
        parts = [date]
        roles["date"] = date
        if roles.get("site") == date:  # as in a first column that is titled ID or STATION
            del roles["site"]
    elif "year" in roles and (month := roles.get("month", first_with(_are_month_names, others))) is not None:
        roles["month"] = month
        parts = [roles[role] for role in ("year", "month", "day") if role in roles]
    elif "year" in roles and roles.keys() & {"day of the year", "dekad"}:
        parts = [roles["year"]]
    elif not any(re.search(r"[^\W\d]", title) for title in sheet.header[:3]):
        raise NoDataError(f"{sheet.name} has no header.", _ADD_A_HEADER)
    elif len(sheet.header) > 12 and sample[0].str.fullmatch(r"\s*\d{4}(\.0)?").all():
        raise NoDataError(
            f"{sheet.name} has a row for each year, and its titles are not months.",
            "Title its columns Year, and Jan to Dec.",
        )
    else:
        raise NoDataError(
            f"{sheet.name} has no month column.",
            "Write dates as YYYY-MM, or title two columns year and month.",
        )
    return parts


def _days(sheet: Sheet, roles: dict[str, int], *, has_months: bool) -> pd.Series:
    """The date of each row of data, by its line. Each distinct date is read once."""
    parts = _date_columns(sheet, roles, has_months=has_months)
    codes = sheet.text.groupby(parts, observed=True, sort=False).ngroup()
    distinct = (
        sheet.text[parts][~codes.duplicated()]
        .astype(str)
        .apply(lambda cells: cells.str.strip().str.removesuffix(".0"))
    )
    if len(parts) > 1:
        distinct[parts[1]] = distinct[parts[1]].map(lambda text: str(dates.month_number(text) or text))
    are_years = parts == [roles.get("year")]
    texts = distinct.agg("-".join, axis=1) + ("-01" if are_years else "")
    days = pd.Series(dates.read_dates(texts, sheet.name).to_numpy()[codes], codes.index)
    undated = days.index[days.isna()]
    labels = sheet.text[0][undated].astype(str).str.strip()
    labels = labels.where(labels != "", sheet.text[parts[0]][undated].astype(str).str.strip())
    is_summary = labels.str.fullmatch(_SUMMARY, case=False)
    repeats_header = sheet.text[parts[0]][undated].astype(str) == sheet.header[parts[0]]
    # Between spaces, a sentence with a number in it is split into cells too.
    numbers_in_a_note = len(sheet.header) / 2 if sheet.is_spaced else 0
    has_values = np.isfinite(sheet.numbers.loc[undated]).sum(axis=1) > numbers_in_a_note
    if (unread := undated[has_values & ~is_summary & ~repeats_header]).size:
        text = texts.iloc[codes[unread[0]]]
        raise InputError(f"{sheet.name}, line {unread[0]}: {text!r} is not a month. Write dates as YYYY-MM.")
    days = days.dropna() if undated.size else days
    _check_widths(sheet, days.index)
    if are_years and not has_months and "day of the year" in roles:
        lengths = 365 + days.dt.is_leap_year
        return days + pd.to_timedelta(_counted(sheet, roles["day of the year"], lengths), unit="D")
    if "dekad" in roles and (days.dt.day == 1).all():
        dekads = _counted(sheet, roles["dekad"], pd.Series(36, days.index))
        months = days.to_numpy("datetime64[M]") + (dekads // 3 * are_years).to_numpy().astype(
            "timedelta64[M]"
        )
        return pd.Series(months.astype("datetime64[s]"), days.index) + pd.to_timedelta(
            dekads % 3 * 10, unit="D"
        )
    return days


def _counted(sheet: Sheet, column: int, most: pd.Series) -> pd.Series:
    """A column that counts from 1 up to `most`, as whole numbers from 0."""
    numbers = sheet.numbers[column][most.index]
    if (is_wrong := ~numbers.between(1, most) | (numbers % 1 > 0)).any():
        line = is_wrong.idxmax()
        raise InputError(
            f"{sheet.name}, line {line}: {sheet.header[column]!r} must be from 1 to {most[line]}."
        )
    return numbers.astype(int) - 1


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
            f"{len(sheet.header)} titles. {advice}"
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
    has_numbers = np.isfinite(sheet.numbers[:100_000]).any()
    columns = {}
    for at, cells in sheet.text.items():  # numbers that cannot be read are an error, and no column of remarks
        has_numbers[at] = (
            has_numbers.get(at) or cells.cat.categories[:50].str.fullmatch(_NEARLY_A_NUMBER).any()
        )
    for at, text in enumerate(sheet.header):
        is_aside = titles.has_role(text, *titles.ROLES) and not _holds_values(sheet, at)
        if at in taken or is_aside or not has_numbers.get(at) or (not text and _counts_rows(sheet, at)):
            continue
        if not text or text in sheet.header[:at]:
            fault = f"has the title {text!r} again" if text else "has no title"
            raise InputError(
                f"{sheet.name}: column {at + 1} {fault}. Give each column a title of its own, in "
                "a single row."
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
                f"{index[day]:%Y-%m-%d}. Give one a month or one a day, and name several "
                "sites in a column called site."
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
