"""Maps of observations, averaged over each box or country of a domain."""

import numpy as np
from scipy import sparse

from tidings.geography import grid, land, outlines
from tidings.geography.domains import Domain

# A point of an observed grid holds air temperature if it is at least this much land. GISTEMP has SST
# elsewhere.
MOSTLY_LAND = 0.5
# A grid gives a country's mean only if it spans this share of the country, and has values for this share.
COUNTRY_SPANNED, COUNTRY_COVERED = 0.9, 0.5


class AreaMeans:
    """For maps on the regular grid of `lat` and `lon`.

    If the domain is `land_only`, a series is the mean over its points that are mostly land. One that has no
    such point is marked in `is_sea`, and is the mean over all its points.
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
        self._least_cover = np.where(domain.is_country, COUNTRY_COVERED, 0)

    def __call__(self, maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (time, lat, lon) maps, the means and the share of each area that had values, as (time,
        series).
        """
        points = maps.reshape(len(maps), -1).T
        is_present = np.isfinite(points)
        totals, areas = ((self._weights @ part).T for part in (np.where(is_present, points, 0), is_present))
        with np.errstate(invalid="ignore"):
            cover = areas / self._whole_area
            return np.where(cover >= self._least_cover, totals / areas, np.nan), cover


def _shared_areas(domain: Domain, lat: np.ndarray, lon: np.ndarray) -> sparse.csr_array:
    """(series, point of a map). A series that the maps cannot give has a row of zeros."""
    boxes = np.flatnonzero(~domain.is_country)
    parts = [_box_areas(domain.only(boxes), lat, lon)] if boxes.size else []
    if domain.countries:
        shares = outlines.area_shares(list(domain.countries), lat, lon)
        parts.append(shares * (shares.sum(1) >= COUNTRY_SPANNED)[:, None])
    series_of_row = np.concatenate([boxes, list(domain.countries.values())])
    return sparse.vstack(parts, "csr")[series_of_row.argsort()]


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
