"""The days or months in a column of dates, spelled as people and spreadsheets spell them."""

import re

import pandas as pd

from tidings.concepts import months
from tidings.errors import InputError

# English, Spanish, Portuguese, French and German.
_MONTH_STARTS = (
    "jan ene|feb fev fév|mar mär mrz|apr abr avr|may mai|jun juin|jul juil|"
    "aug ago aoû aou|sep set|oct out okt|nov|dec dic dez déc"
)
_MONTHS = {
    start: number
    for number, starts in enumerate(_MONTH_STARTS.split("|"), 1)
    for start in (str(number), *starts.split())
}
_FORMATS = (
    "%Y %m %d",
    "%Y %m",
    "%m %Y",
    "%Y %b %d",
    "%Y %b",
    "%b %Y",
    "%d %b %Y",
    "%b %d %Y",
    "%d %b %y",
    "%b %y",
)
# A year, a month and a dekad, as the Climate Data Tool writes them.
_DEKAD = r"^((?:18|19|20)\d\d(?:0[1-9]|1[0-2]))([1-3])$"
# A first month and a last, as in 1981-06/09 and 1981-11/1982-03.
SEASON = r"(\d{4}-\d\d?)/[\d-]+"
_EITHER_WAY = (("%m %d %Y", "%m %d %y"), ("%d %m %Y", "%d %m %y"))


def month_number(text: str) -> int | None:
    """1 for '1', '01', 'Jan', 'Enero' or 'Jan Average'. 'Jan-Mar' is no month."""
    _, *later_words = re.split(r"[\W\d_]+", text.strip().lower())
    if any(word in _MONTHS or word.title() in (*months.NAMES, "Sept") for word in later_words):
        return None
    word = text.strip().lower().removesuffix(".0").lstrip("0")
    return _MONTHS.get(word[:4]) or _MONTHS.get(word[:3])


def readings(texts: pd.Series) -> list[pd.Series]:
    """Each text as a day, with the month first and with the day first; NaT where it is no date."""
    plain = (
        texts.str.lower()
        .str.strip("' ")
        .str.replace(f"^{SEASON}$", r"\1", regex=True)
        .str.replace(r"[ t]\d\d?:\d\d.*|^[a-z]+day,? |(?<=\d)(st|nd|rd|th)\b", "", regex=True)
    )
    numbers = pd.to_numeric(plain.str.replace(",", "."), errors="coerce")
    if plain.str.fullmatch(r"\d{4}[.,](\d{3,}|[2-9]\d|1[3-9])").any():  # decimal years, and not 1961.01
        counted = (numbers * 12 + 0.1).dropna().astype(int)
        plain = (
            (counted // 12)
            .astype(str)
            .str.cat((counted % 12 + 1).astype(str), sep=" ")
            .reindex(texts.index, fill_value="")
        )
    if plain.str.fullmatch(_DEKAD).sum() == plain.str.fullmatch(r"\d{7}").sum():
        plain = plain.str.replace(_DEKAD, lambda found: f"{found[1]}{int(found[2]) - 1}1", regex=True)
    words = plain.str.replace(r"^(\d{4})(\d\d)(\d\d)?(?:\.0)?$", r"\1 \2 \3", regex=True).str.replace(
        r"(?<=\d)m(?=\d)|[-/.,' ]+", " ", regex=True
    )
    words = words.str.replace(r"([a-z]{3})[a-z]*", r" \1 ", regex=True).str.split().str.join(" ")
    days = pd.to_datetime(
        numbers.where(numbers.between(10_000, 99_999)), unit="D", origin="1899-12-30"
    ).astype("datetime64[s]")

    def filled(found: pd.Series, formats: tuple[str, ...]) -> pd.Series:
        for form in formats:
            parsed = pd.to_datetime(words[found.isna()], format=form, errors="coerce").astype("datetime64[s]")
            if "%y" in form:  # two digits mean the latest such year that has begun
                parsed = parsed.where(parsed.dt.year <= months.now().year, parsed - pd.DateOffset(years=100))
            found = found.fillna(parsed.where(parsed.dt.year >= 1600))
        return found

    days = filled(days, _FORMATS)
    return [filled(days, formats) for formats in _EITHER_WAY]


def are_dates(texts: pd.Series) -> pd.Series:
    month_first, day_first = readings(texts)
    return month_first.notna() | day_first.notna()


def read_dates(texts: pd.Series, name: str) -> pd.Series:
    """The day of each distinct text, by its first line, or NaT. A month alone is its first day.

    01/02/1950 is read in the order that the whole column allows. Where both work and differ, it is an error.
    """
    one, other = readings(texts)
    fits = [(days.count(), days.dt.to_period("M").nunique()) for days in (one, other)]
    differ = one.notna() & (one != other)
    if fits[0] == fits[1] and differ.any():
        line = differ.idxmax()
        raise InputError(f"{name}, line {line}: {texts[line]!r} could be day or month first. Write YYYY-MM.")
    days = one if fits[0] >= fits[1] else other
    if (days[~texts.str.contains(r"\d{4}")].dropna().dt.year.diff().abs() > 90).any():
        raise InputError(f"{name}: with two-digit years the century is unclear. Write dates as YYYY-MM.")
    return days
