"""Two providers' own text formats: Berkeley Earth's series and NOAA's nClimDiv."""

import re
from pathlib import Path

import numpy as np

from tidings.errors import InputError
from tidings.ingest.series import BERKELEY_TERMS, Series
from tidings.months import Month

_STATES = (
    "Alabama,Arizona,Arkansas,California,Colorado,Connecticut,Delaware,Florida,Georgia,Idaho,Illinois,"
    "Indiana,Iowa,Kansas,Kentucky,Louisiana,Maine,Maryland,Massachusetts,Michigan,Minnesota,Mississippi,"
    "Missouri,Montana,Nebraska,Nevada,New Hampshire,New Jersey,New Mexico,New York,North Carolina,"
    "North Dakota,Ohio,Oklahoma,Oregon,Pennsylvania,Rhode Island,South Carolina,South Dakota,Tennessee,"
    "Texas,Utah,Vermont,Virginia,Washington,West Virginia,Wisconsin,Wyoming,Hawaii,Alaska"
)
_REGIONS = "Northeast,East North Central,Central,Southeast,West North Central,South,Southwest,Northwest,West"
_AREAS = dict(enumerate(_STATES.split(","), 1)) | {110: "Contiguous United States"}
_AREAS |= {code: f"{name} region" for code, name in enumerate(_REGIONS.split(","), 101)}
_TEMPERATURE_ELEMENTS = {"02", "27", "28"}  # mean, maximum, minimum


def is_berkeley(text: str) -> bool:
    return text.lstrip().startswith("%") and "berkeley earth" in text[:2000].lower()


def is_climdiv(text: str) -> bool:
    return bool(re.match(r"\s*\d{10,11}(\s+-?\d*\.\d+){12}", text))


def read_berkeley(text: str, name: str) -> Series:
    """Land-ocean files hold two tables, which differ over sea ice; the first is the recommended one."""
    values: dict[Month, float] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or (line.lstrip().startswith("%") and not values):
            continue
        if line.lstrip().startswith("%"):
            break
        row = re.match(r"\s*(\d{4})\s+(0?[1-9]|1[0-2])\s+(-?\d+\.?\d*|nan)(\s|$)", line, re.I)
        if not row:
            raise InputError(f"{name}, line {number}: expected a year, a month and an anomaly.")
        values[Month.of(int(row[1]), int(row[2]))] = float(row[3])
    place = re.search(r"for the (?:location|region):[%\s]+(.*\S)", text)
    normals = re.search(r"monthly absolute temperature.*\n.*Dec\s*\n%+((?:\s+-?\d+\.\d+){12})", text)
    return Series(
        name=place[1] if place else Path(name).stem,
        months=np.array(list(values), int),
        values=np.array(list(values.values())),
        offset=np.array(normals[1].split(), float) if normals else np.full(12, np.nan),
        product="Berkeley Earth",
        terms=BERKELEY_TERMS,
    )


def read_climdiv(text: str, name: str) -> list[Series]:
    """State, division and county files. A line's key ends with the element (2) and the year (4)."""
    areas: dict[str, dict[int, list[str]]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        if not is_climdiv(line):
            raise InputError(f"{name}, line {number}: expected nClimDiv's key and twelve values.")
        key, *year = line.split()
        if key[-6:-4] not in _TEMPERATURE_ELEMENTS:
            raise InputError(f"{name} holds nClimDiv element {key[-6:-4]}, not a temperature. Use tmpc.")
        areas.setdefault(key[:-6], {})[int(key[-4:])] = year[:12]
    statewide = all(len(area) == 4 and area.endswith("0") for area in areas)
    series = []
    for area, years in areas.items():
        code = int(area[:3] if statewide else area[:2])
        part = "" if statewide else f" {'division' if len(area) == 4 else 'county'} {area[2:]}"
        values = np.array(list(years.values()), float).ravel()
        series.append(
            Series(
                name=_AREAS.get(code, f"nClimDiv region {code}") + part,
                months=(12 * np.array(list(years))[:, None] + np.arange(12)).ravel(),
                values=np.where(values < -99, np.nan, values),
                units="F",
                offset=np.zeros(12),
                product="nClimDiv",
                terms="nClimDiv: NOAA NCEI, public domain.",
            )
        )
    return series
