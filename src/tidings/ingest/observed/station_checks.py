"""Wrong signs and slipped digits in stations' reports, found against their normals and their neighbours.

A real extreme reaches the stations around, and a slip does not.
"""

import numpy as np
import pandas as pd
import scipy  # it loads `ndimage` on first use, which few runs need

from tidings.concepts.predictands import Predictand
from tidings.geography import grid, stations

NEIGHBOURS = 7
NEIGHBOUR_KM = 500
FEWEST_NEIGHBOURS = 3
# How far a month may lie from what is expected: so many °C, and so many of the station's sds.
WITH_NEIGHBOURS = (2.0, 1.5)
ALONE = (2.5, 3.5)
# The same for rainfall, in cube roots of mm. One storm can fall on one gauge.
RAIN_WITH_NEIGHBOURS = (1.0, 3.0)
RAIN_ALONE = (1.5, 3.5)
# Some stations report tenths of a millimetre, for years on end. A spell of this many months is taken to be so
# if it has over this many times its usual rain, and so have several of its months, by more than these mm.
SPELL_MONTHS = 9
SPELL_FACTOR = 3
SPELL_MM = 15
FEWEST_WET_MONTHS = 3


def screened(reports: pd.DataFrame, predictand: Predictand) -> pd.DataFrame:
    """The stations that have a normal, with gaps for what cannot be right. The months must be in order."""
    table = stations.table(predictand)
    reports = reports[[name for name in reports if name in table.rows]]
    if reports.empty:
        return reports
    columns = {name: column[[table.rows[one] for one in reports]] for name, column in table.columns.items()}
    calendar = reports.index.to_numpy() % 12
    usual = columns["normal"].T[calendar]
    normal = predictand.transform(usual)
    sd = predictand.transform(usual + columns["sd"].T[calendar]) - normal
    departures = predictand.transform(reports.to_numpy()) - normal
    around = _median_around(departures, columns["lat"], columns["lon"])
    limits = (RAIN_WITH_NEIGHBOURS, RAIN_ALONE) if predictand.is_total else (WITH_NEIGHBOURS, ALONE)
    near, alone = (amount + sds * sd for amount, sds in limits)
    # A month that is closer to normal than those around it is a station's own weather, as on a mountain.
    is_wild = np.where(
        np.isnan(around),
        abs(departures) > alone,
        (abs(departures - around) > near) & (abs(departures) > near / 2),
    )
    if predictand.is_total:
        consecutive = reports.reindex(range(reports.index[0], reports.index[-1] + 1))
        spells = in_tenths(consecutive.to_numpy(), columns["normal"].T[consecutive.index % 12])
        is_wild |= spells[reports.index - reports.index[0]]  # a whole country can slip at once
    return reports.mask(is_wild | (reports < predictand.limits.lowest))


def in_tenths(totals: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """For (month, station) rainfall in consecutive months: whether each is in a far too wet spell."""

    def over_spells(values: np.ndarray) -> np.ndarray:
        present = np.where(np.isnan(totals), 0.0, values)
        return scipy.ndimage.convolve1d(present, np.ones(SPELL_MONTHS), axis=0, mode="constant")

    wet_months = over_spells(totals > SPELL_FACTOR * usual + SPELL_MM)
    return (wet_months >= FEWEST_WET_MONTHS) & (over_spells(totals) > SPELL_FACTOR * over_spells(usual))


def _median_around(departures: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """As (month, station). NaN where too few of the nearest stations have reported."""
    km = grid.kilometres(lat[:, None], lon[:, None], lat, lon)
    np.fill_diagonal(km, np.inf)
    nearest = km.argsort(1)[:, :NEIGHBOURS]
    around = np.where(np.take_along_axis(km, nearest, 1) <= NEIGHBOUR_KM, departures[:, nearest], np.nan)
    is_enough = np.isfinite(around).sum(2) >= FEWEST_NEIGHBOURS
    medians = np.full(departures.shape, np.nan)
    medians[is_enough] = np.nanmedian(around[is_enough], 1)
    return medians
