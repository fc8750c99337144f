"""The countries' outlines: to draw them, to find the one at a point, and to average maps over them."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from tidings.geography import countries, grid
from tidings.geography.land import FINE_LAT, FINE_LON, FINE_STEP

POINTS_A_DEGREE = 200
# A harbour town can lie just outside a simplified coast.
COAST_KM = 30
type Detail = Literal["fine", "coarse"]


class Rings(NamedTuple):
    """Closed lines of (point, [lon, lat]), from 180°W to 180°E. A hole runs the other way round from a coast.

    Each has its country's code, and its box as west, south, east and north.
    """

    lines: list[np.ndarray]
    codes: np.ndarray
    boxes: np.ndarray


def _stored(*names: str) -> list[np.ndarray]:
    with np.load(Path(__file__).with_name("countries.npz")) as file:
        return [file[name] for name in names]


@cache
def rings(detail: Detail) -> Rings:
    steps, counts, owners = _stored(f"{detail}_steps", f"{detail}_counts", f"{detail}_countries")
    points, starts = steps.cumsum(1).T / POINTS_A_DEGREE, counts.cumsum() - counts
    boxes = np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])
    return Rings(np.split(points, starts[1:]), np.array(list(countries.by_code()))[owners], boxes)


@lru_cache(maxsize=2000)
def country_at(lat: float, lon: float) -> str | None:
    """The code of the country that holds a point, or else of the one whose coast is close by."""
    from matplotlib.path import Path as Outline

    (lines, codes, boxes), point = rings("fine"), np.array([(lon + 180) % 360 - 180, lat])
    near = np.flatnonzero(((boxes[:, :2] - 1 <= point) & (point <= boxes[:, 2:] + 1)).all(1))
    around = [str(codes[at]) for at in near if Outline(lines[at]).contains_point((point[0], point[1]))]
    if inside := [code for code in around if around.count(code) % 2]:  # a second ring is a hole in the first
        return inside[0]
    coasts = [(grid.kilometres(lat, lon, *lines[at].T[::-1]).min(), str(codes[at])) for at in near]
    return min(coasts)[1] if coasts and min(coasts)[0] <= COAST_KM else None


@cache
def _fine_cells() -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The rows and columns of the quarter-degree cells in each country, and its share of each."""
    steps, shares, counts = _stored("cell_steps", "cell_shares", "cell_counts")
    parts = (
        np.split(values, counts.cumsum()[:-1])
        for values in (*np.divmod(steps.cumsum(), FINE_LON.size), shares / 255)
    )
    return dict(zip(countries.by_code(), zip(*parts, strict=True), strict=True))


def area_shares(codes: Sequence[str], lat: np.ndarray, lon: np.ndarray) -> Any:
    """The share of each country's area in each cell of a regular grid, as a sparse (country, cell) array."""
    from scipy import sparse

    overlap = grid.AreaMean(FINE_LAT, FINE_LON, lat, lon % 360, grid.steps(lat, lon))
    rows, columns = sparse.csr_array(overlap.rows), sparse.csr_array(overlap.columns.T)
    row_area = grid.AreaMean(FINE_LAT, FINE_LON).rows.sum(0) * FINE_STEP
    cells = [
        (share / (share @ row_area[row]), at * FINE_LAT.size + row, column)
        for at, (row, column, share) in enumerate(_fine_cells()[code] for code in codes)
    ]
    # The countries' maps are stacked one below another, so that two products regrid them all.
    shares, *positions = map(np.concatenate, zip(*cells, strict=True))
    stacked = sparse.csr_array((shares, positions), (len(codes) * FINE_LAT.size, FINE_LON.size))
    regridded = sparse.kron(sparse.eye_array(len(codes)), rows, "csr") @ (stacked @ columns)
    return regridded.reshape(len(codes), -1).tocsr()
