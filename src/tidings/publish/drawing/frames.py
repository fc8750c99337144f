"""The part of the world that a map shows."""

from typing import NamedTuple

import numpy as np

from tidings.geography import grid, outlines
from tidings.geography.domains import Domain, Grid

# A map of stations takes in their whole country, unless that is more than this many times as wide.
COUNTRY_WIDER_BY = 3
SMALLEST_DEGREES = 3.0
WORLD_FROM_DEGREES = 200
LEAST_ASPECT = 1.4


class Frame(NamedTuple):
    west: float
    south: float
    north: float
    span: float = 360.0

    @property
    def is_world(self) -> bool:
        return self.span == 360

    @property
    def aspect(self) -> float:
        """Width over height. A regional map keeps the shapes at its middle latitude."""
        squeeze = 1.0 if self.is_world else np.cos(np.deg2rad((self.north + self.south) / 2))
        return float(squeeze * self.span / (self.north - self.south))

    def x(self, lon: np.ndarray | float) -> np.ndarray:
        return (np.asarray(lon) - self.west) % 360 + self.west


OCEAN = Frame(24, -66, 74)
LAND = Frame(-168, -58, 84)


def _mainland(code: str) -> np.ndarray:
    """(point, [lon, lat]) around the country's largest part, and the parts of some size beside it."""
    _, codes, boxes = outlines.rings("fine")
    own = boxes[codes == code]
    areas = (own[:, 2:] - own[:, :2]).prod(1)
    centres = (own[:, 2:] + own[:, :2]) / 2
    largest = own[areas.argmax()]
    reach = 1.5 * max(largest[2:] - largest[:2]) + SMALLEST_DEGREES
    is_near = abs((centres - centres[areas.argmax()] + 180) % 360 - 180).max(1) < reach
    kept = own[is_near & (areas > areas.max() / 100)]
    return np.linspace(kept[:, :2], kept[:, 2:], 8).reshape(-1, 2)


def _extent(points: np.ndarray) -> tuple[float, float, float, float]:
    """West, width, south and height."""
    west = grid.westmost(points[:, 0]) if len(np.unique(points[:, 0])) > 1 else points[0, 0]
    width = ((points[:, 0] - west + 1e-6) % 360).max()
    return (west + 180) % 360 - 180, width, points[:, 1].min(), np.ptp(points[:, 1])


def _around(points: np.ndarray, margin: float = 0) -> Frame:
    west, width, south, height = _extent(points)
    if width > WORLD_FROM_DEGREES:
        return LAND
    margin = max(margin, 0.07 * max(width, height), (SMALLEST_DEGREES - max(width, height)) / 2)
    south, north = max(south - margin, -85), min(south + height + margin, 85)
    least = LEAST_ASPECT * (north - south) / np.cos(np.deg2rad((south + north) / 2))
    span = min(max(width + 2 * margin, least), 359)
    return Frame(float(west + width / 2 - span / 2), float(south), float(north), float(span))


def of_country(code: str) -> Frame:
    return _around(_mainland(code))


def of_domain(domain: Domain) -> Frame:
    """Some of the domain's series must have a position. A grid that has regions is shown around those."""
    is_point = np.isfinite(domain.lat) & ~domain.is_area
    points = np.column_stack([domain.lon[is_point], domain.lat[is_point]])
    if domain.is_region.any():
        boxes = domain.region_outlines.boxes.astype(float)
        around = np.linspace(boxes[:, :2], boxes[:, 2:], 8).reshape(-1, 2)
        return _around(around if isinstance(domain, Grid) else np.vstack([points, around]))
    if isinstance(domain, Grid):
        return LAND if domain.is_world else _around(points, max(domain.steps))
    if not domain.lists_its_series:
        return LAND
    points = np.vstack([points, *map(_mainland, domain.countries)])
    lon, lat = points[len(points) // 2]
    if code := outlines.country_at(float(lat), float(lon)):
        with_country = np.vstack([points, _mainland(code)])
        size, country_size = (max(_extent(one)[1::2]) for one in (points, with_country))
        if country_size <= COUNTRY_WIDER_BY * max(size, SMALLEST_DEGREES):
            points = with_country
    return _around(points)
