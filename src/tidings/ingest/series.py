"""Single temperature series, and their assembly into one record."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tidings.errors import InputError
from tidings.geography.domains import Stations
from tidings.geography.places import Place
from tidings.ingest.records import Observed
from tidings.months import Month
from tidings.predictands import Predictand
from tidings.units import Units, to_celsius

MAX_SERIES = 5_000
OWN_SERIES = "own series"
BERKELEY_TERMS = "Berkeley Earth (Rohde and Hausfather 2020), CC BY-NC 4.0."


@dataclass(frozen=True)
class Series:
    """`values` are in `units`. `offset` is as in Observed; None leaves it to the values to show.

    `listed_until` is the last month that the file has a row for, even a blank one.
    """

    name: str
    months: np.ndarray
    values: np.ndarray
    units: Units = "C"
    offset: np.ndarray | None = None
    product: str = OWN_SERIES
    terms: str = ""
    listed_until: int = 0


def are_temperatures(months: np.ndarray, values: np.ndarray) -> bool:
    """Anomalies stay near zero in every calendar month; temperatures nowhere do."""
    present = np.isfinite(values)
    counts = np.bincount(months[present] % 12, minlength=12)
    return bool(abs(np.bincount(months[present] % 12, values[present], 12) / counts.clip(1)).max() > 3)


def _position(name: str) -> tuple[float, float] | None:
    """Names such as 50N_120W give their own position."""
    match = re.fullmatch(r"(\d+\.?\d*) ?([NS])[_, ]+(\d+\.?\d*) ?([EW])", name, re.I)
    if not match or float(match[1]) > 90:
        return None
    north, east = (-1 if side in "SsWw" else 1 for side in (match[2], match[4]))
    return north * float(match[1]), east * float(match[3]) % 360


def assemble(series: list[Series], name: str, first: Month, predictand: Predictand) -> Observed:
    if len(series) > MAX_SERIES:
        raise InputError(f"{name} has {len(series):,} series, and the limit is {MAX_SERIES:,}.")
    if twice := [site for site, count in Counter(one.name for one in series).items() if count > 1]:
        raise InputError(f"{name} has two series called {twice[0]!r}. Rename one.")
    if len({one.units for one in series}) > 1:
        raise InputError(f"{name} mixes temperature units. Give every series in the same one.")
    held = [one.months[np.isfinite(one.values) & (one.months >= first)] for one in series]
    if not any(months.size for months in held):
        raise InputError(f"{name} has no temperatures from {first} on.")
    every = np.concatenate(held)
    months = np.arange(every.min(), max(every.max(), *(one.listed_until for one in series)) + 1)
    values, offset = np.full((months.size, len(series)), np.nan), np.full((12, len(series)), np.nan)
    for site, one in enumerate(series):
        kept = (one.months >= months[0]) & (one.months <= months[-1])
        values[one.months[kept] - months[0], site] = to_celsius(one.values[kept], one.units)
        if one.offset is not None:
            offset[:, site] = one.offset
        elif are_temperatures(one.months, one.values):
            offset[:, site] = 0
    product = series[0].product
    return Observed(
        months=months,
        values=values,
        predictand=predictand,
        domain=Stations.at([Place(one.name, _position(one.name)) for one in series]),
        offset=offset,
        units=series[0].units,
        product=product,
        title=name if product == OWN_SERIES else product,
        terms=" ".join(dict.fromkeys(one.terms for one in series if one.terms)),
    )
