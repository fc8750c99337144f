"""Where a map of a grid must differ from its cells, to show the series that a place there is given.

On a mainland coast, a cell that is mostly sea gives way to the nearest cell of land.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tidings.geography import grid, land
from tidings.geography.domains import KM_A_DEGREE, Domain, Grid

# The mask of the mainland is too coarse for smaller cells, whose neighbours differ little.
SMALLEST_STEP = 1.0
# The cells in which to look for the nearest. Near a pole, several columns are within a cell's height.
_ROWS, _COLUMNS = np.mgrid[-1:2, -4:5].reshape(2, -1)


class Coasts(NamedTuple):
    """`strips` are rows of south, west, east and the position of a series, each `land.FINE_STEP` high.

    By position: whether a cell `is_used` by any place in it, and whether it `has_dot` to stand for its
    islands.
    """

    strips: np.ndarray
    is_used: np.ndarray
    has_dot: np.ndarray


@lru_cache(maxsize=4)
def of(domain: Domain) -> Coasts:
    everywhere = np.ones(len(domain), bool)
    is_sea_cell = domain.is_sea & ~domain.is_area & isinstance(domain, Grid)
    if not (isinstance(domain, Grid) and domain.takes_land_cells and min(domain.steps) >= SMALLEST_STEP):
        return Coasts(np.empty((0, 4)), everywhere, is_sea_cell)
    lat, lon = np.meshgrid(land.FINE_LAT, land.FINE_LON, indexing="ij", sparse=True)
    own = domain.positions_at(lat, lon)
    is_land_cell = np.append(~domain.is_sea, False)  # and −1, for no cell, is not
    rows, columns = np.nonzero(land.fine("mainland") & ~is_land_cell[own] & _is_beside(domain, lat, lon))
    taken = np.full_like(own, -1)
    for part in np.array_split(np.arange(rows.size), 10):  # each point is compared with 27 cells
        row, column = rows[part], columns[part]
        taken[row, column] = _nearest(domain, is_land_cell, land.FINE_LAT[row], land.FINE_LON[column])

    kept = own[(land.fine("percent") > 0) & (taken < 0)]
    is_used = (
        np.isin(range(len(domain)), kept) | ~np.isin(range(len(domain)), own[taken >= 0]) | ~domain.is_sea
    )
    has_dot = is_sea_cell & is_used
    has_dot[has_dot] = [
        not land.is_mainland(*centre) for centre in zip(domain.lat[has_dot], domain.lon[has_dot], strict=True)
    ]
    return Coasts(_strips(taken), is_used, has_dot)


def _is_beside(domain: Grid, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Whether points are within a cell of the grid's frame."""
    lats, lons = domain.axes
    height, width = 1.5 * np.array(domain.steps)
    is_level = (lats[0] - height <= lat) & (lat <= lats[-1] + height) & (lat > land.SOUTHERN_LIMIT)
    return is_level & ((lon - lons[0] + width) % 360 <= np.ptp(lons) + 2 * width)


def _nearest(domain: Grid, is_land_cell: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """The position of the nearest cell of land that is within reach, or −1."""
    around = domain.positions_at(
        lat[:, None] + _ROWS * domain.steps[0], lon[:, None] + _COLUMNS * domain.steps[1]
    )
    km = np.full(around.shape, np.inf)
    point, rank = np.nonzero(is_land_cell[around])
    cells = around[point, rank]
    km[point, rank] = grid.kilometres(lat[point], lon[point], domain.lat[cells], domain.lon[cells])
    nearest = around[np.arange(len(around)), km.argmin(1)]
    return np.where(km.min(1) <= KM_A_DEGREE * max(domain.steps), nearest, -1)


def _strips(positions: np.ndarray) -> np.ndarray:
    """The runs of one position along each row of the fine grid, which is turned to begin at 180°W."""
    turned = np.roll(positions, positions.shape[1] // 2, 1)
    padded = np.pad(turned, ((0, 0), (1, 1)), constant_values=-1)
    rows, starts = np.nonzero((turned != padded[:, :-2]) & (turned >= 0))
    ends = np.nonzero((turned != padded[:, 2:]) & (turned >= 0))[1] + 1
    step = land.FINE_STEP
    return np.column_stack([rows * step - 90, starts * step - 180, ends * step - 180, turned[rows, starts]])
