"""What the title of a column or a variable says that it holds."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tidings.concepts import units
from tidings.concepts.predictands import PREDICTANDS, TEMPERATURE
from tidings.concepts.units import Unit

ROLES = {
    "year": "yyyy year yr jahr año ano année annee",
    "month": "month mon mo mm monat mes mês mois",
    "day": "day dd dy tag dia día jour",
    "date": "date datetime time period yearmonth yyyymm yyyymmdd timestamp datum fecha",
    "site": "name sitename stationname site station series location place city state region country "
    "nomusuel siteid stationid stationsid stn id",
    "day of the year": "doy dayofyear yday jday julianday",
    "dekad": "dekad dekade",
    "pentad": "pentad",
    "variable": "parameter datatype element variable",
    "units": "unit units",
    "lat": "lat latitude cpty",
    "lon": "lon long longitude cptx",
}
OTHER = "other"


def _words(text: str) -> set[str]:
    return set(text.split())


# Words that add nothing to a quantity's name, and words that alone name something which is not forecast.
_FILLER = _words(
    "mean average avg monthly daily total sum amount value values observed anomaly anom of the "
    "near surface 2m"
)
_OTHERS = _words(
    "wind speed direction wspd wdir wpgt awnd gust pres slp sun tsun sunshine hours rh snow snwd depth "
    "cloud cover af days count n elevation elev altitude height index row low high lower upper limit error "
    "sd std ci note notes comment comments remark remarks status source q qc eor weekday median stdev rank "
    "alti souid staid"
)
_NEVER_A_SITE = re.compile(
    r"\b(flags?|quality|attributes|bounds?|confidence|uncertainty|humidity|pressure|unnamed)\b"
    r"|\b(number|code)$|%|\b(m/s|km/h|hpa|knots)\b|\((h|hours|days)\)"
)
_OF_A_GAUGE = re.compile(r"\b(gau?ge|station|site|stn|wmo)\b|^(code|id)$")
_STATISTIC = r"(?:total|sum|mean|average|accumulation)s?\b"
_RUNNING = re.compile(
    r"\b(?:[2-9]|1[0-2]|two|three|four|five|six|twelve)[- ]?(?:month(?:ly)?|mon?)\b|\b(?:60|9\d)[- ]day\b"
    rf"|\b(?:running|moving|rolling) {_STATISTIC}|interval: (?:[2-9]|1[0-2]) months"
)
_YEAR_OR_SEASON = re.compile(
    rf"\b(?:annual|yearly|seasonal|quarterly)(?= *$| \(| {_STATISTIC}| rain| prec| temp)|interval: 1 year"
)
_EXTREMES = {"max": "tmax", "maximum": "tmax", "min": "tmin", "minimum": "tmin"}
_BY_ALIAS = {alias: one.name for one in PREDICTANDS.values() for alias in one.aliases}


class Title(NamedTuple):
    """`quantity` is a predictand's name, OTHER, or None where the title names none.

    `site` is what is left.
    """

    text: str
    quantity: str | None
    site: str
    unit: Unit | None


def key(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def has_role(text: str, *roles: str) -> bool:
    return any(key(text) in ROLES[role].split() for role in roles)


def is_summary(title: Title) -> bool:
    return not title.site and key(_without_unit(title.text)[0]) in ("total", "sum", "mean", "average", "avg")


def may_name_sites(text: str, *, of_numbers: bool) -> bool:
    """Whether a column with this title, which has no role, could tell sites apart."""
    if _OF_A_GAUGE.search(text.lower().replace("_", " ")) and "flag" not in text.lower():
        return True
    return not of_numbers and read(text).quantity != OTHER


def longer_period(names: Sequence[str], captions: str = "", header: Sequence[str] = ()) -> str:
    """The words, if any, by which the `names` of some values say that each covers more than a month.

    Captions may say so too, unless they also speak of months, or of another column in the `header`.
    """
    for name in names:
        words = name.lower().replace("_", " ")
        if found := _YEAR_OR_SEASON.search(words) or _RUNNING.search(words):
            return found[0]
    found = _RUNNING.search(captions.lower())
    if not found or re.search(r"(?<![\w-])monthly", captions, re.I) or longer_period(header):
        return ""
    return found[0]


def _without_unit(text: str) -> tuple[str, Unit | None]:
    """'Oslo (°F)', 'Oslo deg F' and 'temp_F' have one, and 'Site_F' does not."""
    for match in re.finditer(r"\s*[(\[]|[\s_]+|(?=[°º])", text):
        name = text[: match.start()]
        label = text[match.end() :]
        is_bare = len(label) < 3 and not match[0].strip(" _") and label[:1] not in "°º"
        if (unit := units.meant_by(label)) and (
            not is_bare or key(re.split(r"[\s_]", name)[-1]) in {*_BY_ALIAS, *_FILLER}
        ):
            return name.strip(" -,"), unit
    return text, None


def read(text: str) -> Title:
    name, unit = _without_unit(text)
    words = re.findall(r"[^\W_]+", name.lower())
    if _NEVER_A_SITE.search(text.lower().replace("_", " ")) or (
        set(words) & _OTHERS and set(words) <= _OTHERS | _FILLER | _BY_ALIAS.keys()
    ):
        return Title(text, OTHER, "", unit)
    # A word such as 'air' or 'pr' names a quantity only by itself.
    said = [
        _BY_ALIAS[word]
        for word in words
        if word in _BY_ALIAS and (len(word) > 3 or len(words) == 1 or word == "t2m")
    ]
    extreme = next((_EXTREMES[word] for word in words if word in _EXTREMES), None)
    quantity = (
        extreme
        if extreme and (said == [TEMPERATURE.name] or set(words) <= _FILLER | _EXTREMES.keys())
        else next(iter(said), None)
    )
    known = _FILLER | _BY_ALIAS.keys() | _EXTREMES.keys()
    rest = " ".join(word for word in re.split(r"[\s_]+", name) if key(word) and key(word) not in known)
    if quantity and re.fullmatch(r"\([^()]*\)", rest):  # as in 'Rainfall (Voi)'
        rest = rest[1:-1]
    return Title(text, quantity, rest if quantity or not rest else name, unit)


def quantities_in(captions: str) -> set[str]:
    """The predictands that the words above a table name. 'Maximum temperature' is tmax alone."""
    words = re.findall(r"[^\W\d_]+", captions.lower())
    has_both_extremes = len({_EXTREMES[word] for word in words if word in _EXTREMES}) > 1
    said = set()
    for at, word in enumerate(words):
        if len(word) > 3 and (quantity := _BY_ALIAS.get(word)):
            extremes = [_EXTREMES[one] for one in words[max(at - 2, 0) : at] if one in _EXTREMES]
            is_extreme = quantity == TEMPERATURE.name and extremes and not has_both_extremes
            said.add(extremes[0] if is_extreme else quantity)
    return said
