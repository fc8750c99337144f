"""Checks of an SST map against what real oceans do.

The reference is fitted to COBE-SST2 from 1950 to 2009 by tools/make_ocean_reference.py. Beside each limit
stands the most that any real month from 1950 to 2022 reached.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tidings.concepts.months import NAMES, Month
from tidings.errors import InputError
from tidings.geography import grid, land, oceans
from tidings.geography.places import describe_point

REFERENCE = Path(__file__).with_name("ocean_reference.npz")
TREND_START = 1975
MAX_MISSING_SHARE = 0.16  # COBE-SST2 has no gaps. HadISST, which masks ice, reaches 0.152
# By the latitude within which each holds: cells of open sea that may be missing (in HadISST, 0, 0 and 6).
MOST_GAPS = {30: 5, 50: 25, 62: 120}
# Kelvins by which a 4° anomaly may differ from the median of its neighbours (1.9, 4.2 and 6.1).
SPIKE_LIMITS = {24: 3.0, 62: 7.0, 90: 15.0}
# Kelvins by which one point may differ from the climatology of its 4° cell (6.5 and 13.2, at 1°).
POINT_LIMITS = {24: 12.0, 90: 20.0}
# No water is exactly 0 °C where the cell's climatology is above this (3.0).
TOO_WARM_FOR_ZERO = 8.0
# The share of the seasonal step towards another month that a map may show (0.27; mislabelled, 0.73 or more).
# Other damage can reach the first figure too, so below the second its own cause is looked for first.
WRONG_MONTH_LIMIT = 0.45
PLAINLY_WRONG_MONTH = 0.85
# A region may depart from the rest of the ocean by this many times its record, plus a margin: these kelvins
# over the root of its number of cells, since a small sea has the fiercer heatwaves.
REGION_FACTOR = 2.0
REGION_MARGIN = 5.0


class Reference(NamedTuple):
    """`level` (12, cell) and `slope` are the climatology and trend.

    `seasonal_cycle` (12, open-ocean cell) is `level` in units of `residual_sd`, with the 60 leading patterns
    of real anomalies removed: the part of the seasons that no real anomaly resembles.
    """

    level: np.ndarray
    slope: np.ndarray
    seasonal_cycle: np.ndarray
    residual_sd: np.ndarray
    region_records: np.ndarray
    cobe_ocean: np.ndarray

    def expected(self, month: int) -> np.ndarray:
        return self.level[month % 12] + self.slope * max((month + 1) / 12 - TREND_START, 0)


@cache
def reference() -> Reference:
    with np.load(REFERENCE) as stored:
        return Reference(**stored)


def _by_latitude(limits: dict[int, float], lat: np.ndarray) -> np.ndarray:
    return np.array(list(limits.values()))[np.searchsorted(list(limits), abs(lat).clip(max=90))]


_SPIKE_LIMIT_OF_CELL = _by_latitude(SPIKE_LIMITS, grid.CELL_LAT)


def _where(cell: int) -> str:
    return f"{describe_point(grid.CELL_LAT[cell], grid.CELL_LON[cell])}, in {oceans.region_of(cell)}"


def check_gaps(values: np.ndarray) -> None:
    """A gap counts as no anomaly, which is harmless only under ice and along coasts."""
    missing = np.isnan(values) & land.ocean()
    if (share := missing.sum() / land.ocean().sum()) > MAX_MISSING_SHARE:
        raise InputError(f"{share:.1%} of the ocean is missing, and the limit is {MAX_MISSING_SHARE:.0%}.")
    open_sea = (missing & (land.land_share() < 0.5)).ravel()
    for latitude, most in MOST_GAPS.items():
        cells = np.flatnonzero(open_sea & (abs(grid.CELL_LAT) < latitude))
        if cells.size > most:
            raise InputError(
                f"{cells.size} cells of open sea within {latitude}° of the equator are missing, and the "
                f"limit is {most}. One is at {_where(int(cells[cells.size // 2]))}."
            )


def _expected_at(lat: np.ndarray, lon: np.ndarray, month: Month) -> np.ndarray:
    rows = grid.cells_at(lat.clip(-90, 90), 0) // grid.LON.size
    columns = grid.cells_at(-90, lon)
    return reference().expected(month).reshape(grid.SHAPE)[rows][:, columns]


def check_zeros(native: np.ndarray, lat: np.ndarray, lon: np.ndarray, month: Month) -> None:
    rows, columns = np.nonzero((native == 0) & (_expected_at(lat, lon, month) > TOO_WARM_FOR_ZERO))
    if rows.size:
        is_stripe = rows.size > 10 and np.unique(columns).size <= 2
        place = f"in a stripe along {lon[columns[0]]:g}°E" if is_stripe else "in warm water"
        raise InputError(
            f"there are zeros {place}: {rows.size} points, such as "
            f"{describe_point(lat[rows[0]], lon[columns[0]])}. They are gaps or a failed read, not "
            "temperatures."
        )


def check_points(native: np.ndarray, lat: np.ndarray, lon: np.ndarray, month: Month) -> None:
    """A few wild points hide in a 4° mean, so the map is also checked at its own resolution."""
    expected = _expected_at(lat, lon, month)
    wild = abs(native - expected) > _by_latitude(POINT_LIMITS, lat)[:, None]
    if wild.any():
        row, column = np.argwhere(wild)[0]
        raise InputError(
            f"the sea at {describe_point(lat[row], lon[column])} is {native[row, column]:.1f} °C, where "
            f"about {expected[row, column]:.0f} is usual. No real map has that."
        )


def check_map(values: np.ndarray, month: Month) -> None:
    anomaly = values.ravel() - reference().expected(month)
    shifts = seasonal_shifts(anomaly, month)
    _check_month(shifts, month, PLAINLY_WRONG_MONTH)
    _check_regions(anomaly)
    _check_spikes(anomaly)
    _check_month(shifts, month, WRONG_MONTH_LIMIT)


def seasonal_shifts(anomaly: np.ndarray, month: int) -> np.ndarray:
    """For each calendar month, how far the map has moved towards it: 0 if not at all, 1 if it is that month.

    With a the whitened anomaly, and s the step of the whitened seasonal cycle, this is a·s / s·s.
    """
    ocean = anomaly[oceans.OPEN_OCEAN]
    present = ~np.isnan(ocean)
    mean = ocean[present] @ oceans.OPEN_OCEAN_WEIGHTS[oceans.OPEN_OCEAN][present]
    return np.asarray(_seasonal_steps(month % 12) @ np.where(present, ocean - mean, 0))


@cache
def _seasonal_steps(calendar_month: int) -> np.ndarray:
    known = reference()
    steps = known.seasonal_cycle - known.seasonal_cycle[calendar_month]
    return np.asarray(steps / known.residual_sd / (steps**2).sum(1, keepdims=True).clip(1e-9), float)


def _check_month(shifts: np.ndarray, month: Month, limit: float) -> None:
    if shifts.max() > limit:
        cycle = reference().seasonal_cycle
        closest = np.argmax(
            (2 * shifts - 1) * ((cycle - cycle[month % 12]) ** 2).sum(1) - 1e9 * (shifts == 0)
        )
        raise InputError(
            f"the map looks like {NAMES[closest]}, not {NAMES[month % 12]}, so it is the wrong month. "
            "Check its date."
        )


def _check_regions(anomaly: np.ndarray) -> None:
    departures = oceans.regional_departures(anomaly)
    for (name, departure), record in zip(departures.items(), reference().region_records, strict=True):
        if (
            abs(departure)
            > REGION_FACTOR * record + REGION_MARGIN / np.count_nonzero(oceans.regions()[name]) ** 0.5
        ):
            raise InputError(
                f"{name} is {abs(departure):.1f} K too {'warm' if departure > 0 else 'cold'} for the rest of "
                f"the ocean. From 1950 to 2009 it was never more than {record:.1f} K out."
            )


@cache
def _neighbours() -> np.ndarray:
    """The eight around each cell, as (neighbour, cell).

    Beyond a pole, the index is one past the last cell.
    """
    cells = np.pad(
        np.arange(grid.CELL_LAT.size).reshape(grid.SHAPE),
        ((1, 1), (0, 0)),
        constant_values=grid.CELL_LAT.size,
    )
    shifts = [(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column]
    return np.array([np.roll(cells, shift, (0, 1))[1:-1].ravel() for shift in shifts])


def _check_spikes(anomaly: np.ndarray) -> None:
    """Each cell's anomaly against the median of its neighbours, where at least three of them are there."""
    around = np.append(anomaly, np.nan).take(_neighbours())
    limits = _SPIKE_LIMIT_OF_CELL
    # A cell can be that far from the median only if it is that far from half of them.
    suspects = np.flatnonzero((abs(around - anomaly) > limits).sum(0) >= 2)
    suspects = suspects[np.isfinite(around[:, suspects]).sum(0) >= 3]
    if not suspects.size:
        return
    ordered = np.sort(around[:, suspects], 0)
    count = np.isfinite(ordered).sum(0)
    steps = anomaly[suspects] - np.take_along_axis(ordered, np.stack([(count - 1) // 2, count // 2]), 0).mean(
        0
    )
    worst = (abs(steps) / limits[suspects]).argmax()
    if abs(step := steps[worst]) > limits[suspects[worst]]:
        raise InputError(
            f"the sea at {_where(suspects[worst])}, is {abs(step):.1f} K "
            f"{'warmer' if step > 0 else 'colder'} "
            "than the cells around it suggest. No real map has that."
        )
