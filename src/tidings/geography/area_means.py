"""Maps of observations, averaged over each box, country or region of a domain."""

from functools import lru_cache
from itertools import product

import numpy as np
from scipy import sparse

from tidings.geography import cell_shares, grid, land
from tidings.geography.areas import Area
from tidings.geography.domains import Domain

# A point of an observed grid holds air temperature if it is at least this much land. GISTEMP has SST
# elsewhere.
MOSTLY_LAND = 0.5
# A grid gives a region's mean only if it spans this share of the region, and has values for this share.
LEAST_SPANNED = 0.9
LEAST_COVERED = 0.5
# A grid of land alone may mask a point with less land than this as sea. Such a gap counts against no region.
PLAINLY_LAND = 0.75
# An island that is masked whole takes the points next to it, if the grid's step is no more than this.
COARSEST_STEP_BORROWED = 3.0


class AreaMeans:
    """For maps on the regular grid of `lat` and `lon`.

    If the domain is `land_only`, a series is the mean over its points that are mostly land. One that has no
    such point is marked in `is_sea`, and is the mean over all its points. A country is one more region here.
    """

    def __init__(self, domain: Domain, lat: np.ndarray, lon: np.ndarray) -> None:
        self._weights = _shared_areas(domain, lat, lon)
        self.is_sea = np.zeros(len(domain), bool)
        if domain.land_only:
            share = land.share_of_cells(lat, lon).ravel()
            on_land = self._weights * np.where(share >= MOSTLY_LAND, share, 0)
            self.is_sea = (on_land.sum(1) == 0) & (self._weights.sum(1) > 0)
            self._weights = (on_land + self._weights * self.is_sea[:, None]).tocsr()
        self._whole_area = self._weights.sum(1)
        self._outlined = np.flatnonzero(domain.is_country | domain.is_region)
        if self._outlined.size:
            own = self._weights[self._outlined]
            self._inland = (own * (land.share_of_cells(lat, lon).ravel() >= PLAINLY_LAND)).tocsr()
            self._around = _around(own, lat, lon)

    def __call__(self, maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (time, lat, lon) maps, the means and the share of each area that had values, as (time,
        series).
        """
        points = maps.reshape(len(maps), -1).T
        is_present = np.isfinite(points)
        values = np.where(is_present, points, 0)
        totals = (self._weights @ values).T
        areas = (self._weights @ is_present).T
        with np.errstate(invalid="ignore"):
            means = totals / areas
            cover = areas / self._whole_area
            if (outlined := self._outlined).size:
                present = areas[:, outlined]
                lacking = (self._inland @ ~is_present).T
                is_masked_as_sea = (present == 0) & (lacking == 0)
                borrowed = (self._around @ is_present).T
                own = np.where(present >= LEAST_COVERED * (present + lacking), means[:, outlined], np.nan)
                means[:, outlined] = np.where(is_masked_as_sea, (self._around @ values).T / borrowed, own)
                cover[:, outlined] = np.where(
                    is_masked_as_sea, borrowed / self._around.sum(1), cover[:, outlined]
                )
        return means, cover


def _around(areas: sparse.csr_array, lat: np.ndarray, lon: np.ndarray) -> sparse.csr_array:
    """(series, point) weights of the points next to each area's own."""
    steps = grid.steps(lat, lon)
    if max(steps) > COARSEST_STEP_BORROWED:
        return sparse.csr_array(areas.shape)
    entries = areas.tocoo()
    row, column = np.divmod(entries.col, lon.size)
    weights = sparse.csr_array(areas.shape)
    for north, east in product((-1, 0, 1), repeat=2):
        rows = (row + north).clip(0, lat.size - 1)
        columns = (column + east) % lon.size
        is_next = abs((lon[columns] - lon[column] + 180) % 360 - 180) < 1.5 * steps[1]
        weights += sparse.csr_array(
            (entries.data * is_next, (entries.row, rows * lon.size + columns)), areas.shape
        )
    return weights


def _shared_areas(domain: Domain, lat: np.ndarray, lon: np.ndarray) -> sparse.csr_array:
    """(series, point of a map). A series that the maps cannot give has a row of zeros."""
    boxes = np.flatnonzero(~domain.is_area)
    outlined = np.flatnonzero(domain.is_area)
    parts = [_box_areas(domain.only(boxes), lat, lon)] if boxes.size else []
    if outlined.size:
        parts.append(_outlined_areas(tuple(map(domain.area, outlined)), tuple(lat), tuple(lon)))
    return sparse.vstack(parts, "csr")[np.concatenate([boxes, outlined]).argsort()]


@lru_cache(maxsize=4)
def _outlined_areas(
    areas: tuple[Area, ...], lat: tuple[float, ...], lon: tuple[float, ...]
) -> sparse.csr_array:
    """A poll reads the same grid several times, and the countries take half a second."""
    shares = cell_shares.shares([area.outline() for area in areas], np.array(lat), np.array(lon))
    return sparse.csr_array(shares * (shares.sum(1) >= LEAST_SPANNED)[:, None])


def _box_areas(boxes: Domain, lat: np.ndarray, lon: np.ndarray) -> sparse.csr_array:
    """What a box shares with a point is what it shares with the point's row, times that with its column."""
    (box_lat, row_of_box), (box_lon, column_of_box) = (
        np.unique(axis, return_inverse=True) for axis in (boxes.lat, boxes.lon)
    )
    overlap = grid.AreaMean(lat, lon, box_lat, box_lon, boxes.steps)
    rows = sparse.csr_array(overlap.rows)[row_of_box].tocoo()
    # A row of `columns` for each entry of `rows`, that is, for each pair of a box and a row of the map.
    columns = sparse.csr_array(overlap.columns)[column_of_box[rows.row]].tocoo()
    pair = columns.row
    return sparse.csr_array(
        (rows.data[pair] * columns.data, (rows.row[pair], rows.col[pair] * lon.size + columns.col)),
        shape=(len(boxes), lat.size * lon.size),
    )


def is_smaller_than_a_cell(region: Area, lat: np.ndarray, lon: np.ndarray) -> bool:
    height, width = grid.steps(lat, lon)
    middle, _ = region.point or (0, 0)
    return bool(cell_shares.size(region.rings) < width * np.deg2rad(height) * np.cos(np.deg2rad(middle)))
