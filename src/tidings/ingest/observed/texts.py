"""Two providers' own text formats: Berkeley Earth's series and NOAA's nClimDiv."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

from tidings.concepts.units import UNITS
from tidings.errors import InputError
from tidings.ingest import titles
from tidings.ingest.readings import BERKELEY_TERMS, Readings, Request, first_days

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
_ELEMENTS = {"01": ("rainfall", "in"), "02": ("temperature", "F"), "27": ("tmax", "F"), "28": ("tmin", "F")}


def is_berkeley(head: str) -> bool:
    return head.lstrip().startswith("%") and "berkeley earth" in head.lower()


def is_climdiv(head: str) -> bool:
    return bool(re.match(r"\s*\d{10,11}(\s+-?\d*\.\d+){12}", head))


def _rows(text: str, name: str, columns: int, expected: str) -> pd.DataFrame:
    try:
        rows = pd.read_csv(
            io.StringIO(text), sep=r"\s+", comment="%", header=None, usecols=range(columns), dtype={0: str}
        )
        return rows.astype(dict.fromkeys(range(1, columns), float))
    except ValueError:
        raise InputError(f"{name} is damaged: each line should hold {expected}.") from None


def read_berkeley(text: str, name: str, request: Request) -> Readings:
    """Land-ocean files hold two tables, which differ over sea ice; the first is the recommended one."""
    rows = _rows(
        re.sub(r"^\s*%", "%", text, flags=re.M), name, 3, "a year, a month and an anomaly"
    ).drop_duplicates([0, 1])
    place = re.search(r"for the (?:location|region):[%\s]+(.*\S)", text)
    site = place[1] if place else Path(name).stem
    normals = re.search(r"monthly absolute temperature.*\n.*Dec\s*\n%+((?:\s+-?\d+\.\d+){12})", text)
    return Readings(
        pd.DataFrame({site: rows[2].to_numpy()}, first_days(12 * rows[0].astype(int) + rows[1] - 1)),
        "Berkeley Earth text",
        UNITS["C"],
        "anomalies",
        normals=np.array(normals[1].split(), float)[:, None] if normals else None,
        product="Berkeley Earth",
        title="Berkeley Earth",
        terms=BERKELEY_TERMS,
    )


def read_climdiv(text: str, name: str, request: Request) -> Readings:
    """State, division and county files. A line's key ends with the element (2) and the year (4)."""
    rows = _rows(text, name, 13, "nClimDiv's key and twelve values")
    areas = rows[0].str[:-6]
    element = rows[0].iloc[0][-6:-4]
    years = rows[0].str[-4:].astype(int)
    if element not in _ELEMENTS:
        raise InputError(
            f"{name} holds nClimDiv element {element}, which is not forecast. Use tmpc, tmax, tmin or pcpn."
        )
    quantity, unit = _ELEMENTS[element]
    if UNITS[unit].base != request.predictand.units:
        request.choose([titles.read(quantity)], name, one=True)
    statewide = areas.str.fullmatch(r"\d{3}0").all()

    def site(area: str) -> str:
        code = int(area[:3] if statewide else area[:2])
        part = "" if statewide else f" {'division' if len(area) == 4 else 'county'} {area[2:]}"
        return _AREAS.get(code, f"nClimDiv region {code}") + part

    values = (
        rows.drop(columns=0)
        .set_axis(pd.MultiIndex.from_arrays([areas, years]))
        .stack()
        .unstack(0)[areas.unique()]
    )
    months = 12 * values.index.get_level_values(0) + values.index.get_level_values(1) - 1
    table = (
        values.mask(values.isin([-99.9, -99.99, -9.99] if unit == "in" else [-99.9, -99.99]))
        .set_axis(first_days(months))
        .rename(columns=site)
    )
    return Readings(
        table,
        "nClimDiv",
        UNITS[unit],
        product="nClimDiv",
        title="nClimDiv",
        terms="nClimDiv: NOAA NCEI, public domain.",
    )
