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
    "week or pentad": "week pentad",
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
    "sd std ci note notes comment comments remark remarks status source q qc eor median stdev rank "
    "alti souid staid weekday dow"
)
_NEVER_A_SITE = re.compile(
    r"\b(flags?|quality|attributes|bounds?|confidence|uncertainty|humidity|pressure|unnamed)\b"
    r"|\b(number|code)$|%|\b(m/s|km/h|hpa|knots)\b|\((h|hours|days)\)"
)
_OF_A_GAUGE = re.compile(r"\b(gau?ge|station|site|stn|wmo)\b|^(code|id)$")
_STATISTIC = r"(?:total|sum|mean|average|accumulation)s?\b"
_OF_VALUES = rf" (?:{_STATISTIC}|rain|prec|temp)"
# 'Version 2.3 monthly' and 'Table 2 Monthly rainfall' do not match.
_SEVERAL_MONTHS = (
    r"(?<!\.)\b(?:(?:[2-9]|1[0-2]|two|three|four|five|six|twelve|tri)(?:[- ]?months?|-?(?:monthly|mon?))"
    rf"|(?:60|9\d)[- ]days?|(?:running|moving|rolling)(?= {_STATISTIC}))\b"
)
_LONGER_IN_A_NAME = re.compile(
    rf"\b(?:annual|yearly|seasonal|quarterly)(?= *$| \(|{_OF_VALUES})|interval: 1 year|{_SEVERAL_MONTHS}"
)
_LONGER_IN_A_CAPTION = re.compile(rf"{_SEVERAL_MONTHS}{_OF_VALUES}|^\W*seasonal {_STATISTIC}", re.M)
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


def is_of_gauges(text: str) -> bool:
    return bool(_OF_A_GAUGE.search(text.lower().replace("_", " "))) and "flag" not in text.lower()


def longer_period(names: Sequence[str], captions: str = "", header: Sequence[str] = ()) -> str:
    """The words, if any, by which the `names` of some values say that each covers more than a month.

    Captions may say so too, unless they first speak of monthly values, or another column of the `header` is
    what they mean.
    """
    for name in names:
        if found := _LONGER_IN_A_NAME.search(name.lower().replace("_", " ")):
            return found[0]
    found = _LONGER_IN_A_CAPTION.search(captions.lower())
    if not found or "monthly" in captions.lower()[: found.start()] or longer_period(header):
        return ""
    return found[0].strip()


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
