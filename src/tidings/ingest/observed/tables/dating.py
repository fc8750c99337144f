"""The date of each row of a table, from one column or from several."""

import re

import numpy as np
import pandas as pd

from tidings.concepts.periods import Period
from tidings.errors import InputError
from tidings.ingest.observed.tables import dates
from tidings.ingest.observed.tables.sheets import NoDataError, Sheet, no_header

type Roles = dict[str, int]
LONGEST_MONTH = pd.Timedelta(days=45)
LONGEST_PERIOD_DAYS = 366
_END = re.compile(r"(?<![a-z])(ende?(date|time)?|to|until|last)(?![a-z])", re.I)
_SUMMARY = r"#.*|(grand )?totals?|sum|mean|average|median|normals?|(max|min)(imum)?|(source|note)s?\b.*"


def month_columns(sheet: Sheet) -> list[int]:
    """January to December, where each has a column."""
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
    return columns


def with_dates(sheet: Sheet, titled: Roles, declared: list[int], *, has_months: bool) -> Roles:
    """The roles of the columns, with either a `date`, or a `year` and whatever divides it."""
    sample = sheet.text[np.isfinite(sheet.numbers).any(axis=1)][:50].astype(str)
    columns = sample.columns[: len(sheet.header)]
    years = [at for at in columns if sample[at].str.fullmatch(r"\s*(1[6-9]|20)\d\d(\.0)?\s*").mean() > 0.5]
    roles = dict(titled)
    if len(declared) == 1 and declared[0] not in years:
        return _with_end(sheet, sample, _with(roles, date=declared[0]))
    if declared:
        divisions = [at for at in declared if at not in (roles.get("dekad"), roles.get("day of the year"))]
        roles = _with(roles, **dict(zip(("year", "month", "day"), divisions, strict=False)))
    elif has_months and years and roles.get("year") not in years:  # YEAR may be the year's mean
        roles = _with(roles, year=years[0]) if len(years) == 1 else {}
    elif not has_months:
        # Beside a column of years, only a column with a date's title is a date. One of sites is tried last.
        starts_first = sorted(columns, key=lambda at: bool(_END.search(sheet.header[at])))
        untitled = [*(at for at in starts_first if at not in roles.values()), roles.get("site")]
        for at in [roles.get("date"), roles.get("month"), *([] if "year" in roles else untitled)]:
            if at is not None and dates.are_dates(sample[at]).mean() >= 0.5:
                return _with_end(sheet, sample, _with(roles, date=at))
    roles.pop("date", None)
    if "week or pentad" in roles and not roles.keys() & {"day", "day of the year"}:
        step = sheet.header[roles["week or pentad"]].lower()
        raise InputError(f"{sheet.name} has a row for each {step}. Give one for each day, dekad or month.")
    if "year" in roles and (has_months or roles.keys() & {"month", "day of the year", "dekad"}):
        return roles
    raise _undated(sheet, has_years="year" in roles or 0 in years, has_months=has_months)


def _with(roles: Roles, **columns: int) -> Roles:
    """A column has one role."""
    return {role: at for role, at in roles.items() if at not in columns.values()} | columns


def _with_end(sheet: Sheet, sample: pd.DataFrame, roles: Roles) -> Roles:
    """A second column of dates may say when each row's period ends."""
    for at, title in zip(sample, sheet.header, strict=False):
        if at != roles["date"] and _END.search(title) and _moves_with(sample[at], sample[roles["date"]]):
            return _with(roles, end=at)
    return roles


def _moves_with(ends: pd.Series, starts: pd.Series) -> bool:
    """A period's end follows its start. The day of an update, or of a station's closing, lies anywhere."""
    return any(
        (end - start).dt.days.between(0, LONGEST_PERIOD_DAYS).mean() >= 0.5
        for end, start in zip(dates.readings(ends), dates.readings(starts), strict=True)
    )


def _undated(sheet: Sheet, *, has_years: bool, has_months: bool) -> NoDataError:
    is_by_year = has_years and sheet.numbers.shape[1] > 12
    if has_months:
        return NoDataError(f"{sheet.name} has no column of years.", "Name it with --date-column.")
    if not any(re.search(r"[^\W\d]", title) for title in sheet.header[:3]):
        return no_header(sheet.name, by_year=is_by_year)
    if is_by_year:
        return NoDataError(
            f"{sheet.name} has no month column, and its titles are not months.",
            "If a row is a year's months, title them Jan to Dec, or give --columns year,Jan-Dec. "
            "If a column holds the month, give --date-column YEAR,MONTH. Seasons' values cannot be used.",
        )
    cause = "has years, but no month column" if has_years else "has no column of dates"
    return NoDataError(
        f"{sheet.name} {cause} among {sheet.listed_titles}.",
        "Give --date-column DATE or --date-column YEAR,MONTH, or --header-row if those are not its titles. "
        "Values for whole years or seasons cannot be used: give months.",
    )


def days_of(sheet: Sheet, roles: Roles, *, has_months: bool) -> pd.Series:
    """The date of each row of data, by its line. A row of twelve months is dated in January."""
    are_years = "date" not in roles and (has_months or "month" not in roles)
    parts = ["date"] if "date" in roles else ["year"] if are_years else ["year", "month", "day"]
    days = _read(sheet, [roles[part] for part in parts if part in roles], "-01" if are_years else "")
    if are_years and not has_months and "day of the year" in roles:
        lengths = 365 + days.dt.is_leap_year
        return days + pd.to_timedelta(_counted(sheet, roles["day of the year"], lengths), unit="D")
    if "dekad" in roles and (days.dt.day == 1).all():
        dekads = _counted(sheet, roles["dekad"], pd.Series(36, days.index))
        if (dekads % 3).nunique() == 1:
            raise InputError(f"{sheet.name} has only one dekad of each month. Give all three.")
        later = (dekads // 3 * are_years).to_numpy().astype("timedelta64[M]")
        months = pd.Series((days.to_numpy("datetime64[M]") + later).astype("datetime64[s]"), days.index)
        return months + pd.to_timedelta(dekads % 3 * 10, unit="D")
    return days


def _read(sheet: Sheet, parts: list[int], ending: str) -> pd.Series:
    """Each distinct date is read once. Notes, summaries and repeats of the header are passed over."""
    codes = sheet.text.groupby(parts, observed=True, sort=False).ngroup()
    distinct = (
        sheet.text[parts][~codes.duplicated()]
        .astype(str)
        .apply(lambda cells: cells.str.strip().str.removesuffix(".0"))
    )
    if len(parts) > 1:
        distinct[parts[1]] = distinct[parts[1]].map(lambda text: str(dates.month_number(text) or text))
    texts = distinct.agg("-".join, axis=1) + ending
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
        raise InputError(
            f"{sheet.name}, line {unread[0]}: {texts.iloc[codes[unread[0]]]!r} is not a month. "
            "Write dates as YYYY-MM, or give --date-column if they are in another column."
        )
    return days.dropna() if undated.size else days


def _counted(sheet: Sheet, column: int, most: pd.Series) -> pd.Series:
    """A column that counts from 1 up to `most`, as whole numbers from 0."""
    numbers = sheet.numbers[column][most.index]
    if (is_wrong := ~numbers.between(1, most) | (numbers % 1 > 0)).any():
        line = is_wrong.idxmax()
        raise InputError(
            f"{sheet.name}, line {line}: {sheet.header[column]!r} must be from 1 to {most[line]}."
        )
    return numbers.astype(int) - 1


def periods_of(sheet: Sheet, roles: Roles, days: pd.Series) -> dict[pd.Timestamp, Period]:
    """By their dates, if the rows say when they end: as in 1981-06/09, or in a column of their own."""
    if "date" not in roles:
        return {}
    firsts = days.drop_duplicates()
    texts = sheet.text[roles["date"]][firsts.index].astype(str).str.strip()
    if "end" in roles:
        cells = sheet.text[roles["end"]][firsts.index].astype(str).str.strip()
        ends = dates.read_dates(cells, sheet.name)
        if (ends - firsts).median() < LONGEST_MONTH:
            return {}
        # A period that ends on the first day of a month does not include that month.
        ends -= pd.to_timedelta(cells.str.count(r"\d").gt(len("YYYYMM")).astype(int), unit="D")
        texts = firsts.dt.strftime("%Y-%m/") + ends.dt.strftime("%Y-%m").fillna("?")
    elif not texts.str.fullmatch(dates.SEASON).any():
        return {}
    try:
        return dict(zip(firsts, map(Period.parse, texts), strict=True))
    except InputError as error:
        raise InputError(f"{sheet.name}: {error} Give a value for each month.") from None
