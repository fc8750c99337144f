"""How much of an outline lies in each cell of a regular grid.

By Green's theorem, an area is ∮ x dy. With x the longitude and y the sine of the latitude, that is the area
on the sphere. So an outline is cut at the grid's lines, and each piece adds to the cells from it westwards.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tidings.geography import grid

# Less of a cell than this is an error of rounding.
_SLIVER = 1e-9


def size(outline: Sequence[np.ndarray]) -> float:
    """In degrees of longitude times the sine of latitude."""
    start, end = _edges(outline)
    return float((start[:, 0] + end[:, 0]) @ (end[:, 1] - start[:, 1]) / 2)


def shares(outlines: Sequence[Sequence[np.ndarray]], lat: np.ndarray, lon: np.ndarray) -> sparse.csr_array:
    """The share of each outline's area that is in each cell, as (outline, cell). `lat` must ascend."""
    height, width = grid.steps(lat, lon)
    west = grid.westmost(lon)
    from_west = np.argsort((lon - west + 1e-3) % 360)
    x_lines = west + width * (np.arange(lon.size + 1) - 0.5)
    y_lines = np.sin(np.deg2rad((lat[0] + height * (np.arange(lat.size + 1) - 0.5)).clip(-90, 90)))
    entries = [np.empty((3, 0))]
    for number, outline in enumerate(outlines):
        start, end = _edges(outline)
        whole = size(outline)
        for turn in (-360, 0, 360):
            turned = x_lines - turn
            if start[:, 0].max() > turned[0] and start[:, 0].min() < turned[-1]:
                rows, columns, areas = _areas(start, end, turned, y_lines)
                cells = rows * lon.size + from_west[columns]
                entries.append(np.stack([areas / whole, np.full(cells.size, number), cells]))
    values, *positions = np.hstack(entries)
    return sparse.csr_array((values, np.array(positions, int)), (len(outlines), lat.size * lon.size))


def _edges(outline: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The (edge, [x, y]) start and end of each."""
    points = np.concatenate(outline, dtype=float)
    points[:, 1] = np.sin(np.deg2rad(points[:, 1]))
    closing = np.cumsum([len(ring) for ring in outline]) - 1
    starts = np.delete(np.arange(len(points)), closing)
    return points[starts], points[starts + 1]


def _areas(
    start: np.ndarray, end: np.ndarray, x_lines: np.ndarray, y_lines: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and columns of the cells that an outline covers, and its area in each."""
    for axis, lines in enumerate((x_lines, y_lines)):
        start, end = _cut(start, end, lines, axis)
    x, y = ((start + end) / 2).T
    rise = end[:, 1] - start[:, 1]
    is_level = (y > y_lines[0]) & (y < y_lines[-1])
    x = x[is_level].clip(x_lines[0], x_lines[-1])
    y = y[is_level]
    rise = rise[is_level]
    if not x.size:
        return np.empty(0, int), np.empty(0, int), x
    row = np.searchsorted(y_lines, y) - 1
    column = (np.searchsorted(x_lines, x) - 1).clip(0)
    first_row = row.min()
    first_column = column.min()
    width = x_lines[1] - x_lines[0]
    shape = np.ptp(row) + 1, np.ptp(column) + 1
    cell = np.ravel_multi_index((row - first_row, column - first_column), shape)
    own, rises = (
        np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape)
        for weights in (rise * (x - x_lines[column]), rise)
    )
    areas = own + width * (rises.sum(1, keepdims=True) - rises.cumsum(1))
    rows, columns = np.nonzero(areas > _SLIVER * areas.max(initial=0))
    return rows + first_row, columns + first_column, areas[rows, columns]


def _cut(start: np.ndarray, end: np.ndarray, lines: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """The edges, in pieces that cross none of the lines."""
    before, after = (np.searchsorted(lines, points[:, axis]) for points in (start, end))
    pieces = abs(after - before) + 1
    edge = np.arange(len(start)).repeat(pieces)
    number = np.arange(edge.size) - (pieces.cumsum() - pieces)[edge]
    starts = start[edge]
    ends = end[edge]
    cuts = np.flatnonzero(number)
    edge = edge[cuts]
    number = number[cuts]
    line = lines[np.where(after[edge] > before[edge], before[edge] + number - 1, before[edge] - number)]
    step = end[edge] - start[edge]
    starts[cuts] = ends[cuts - 1] = start[edge] + step * ((line - start[edge, axis]) / step[:, axis])[:, None]
    return starts, ends
