"""What lies at and around a position on the map."""

import math

import numpy as np

from tidings.geography import countries, grid, outlines, towns
from tidings.geography.domains import KM_A_DEGREE
from tidings.geography.places import describe_point
from tidings.geography.towns import Town

type Point = tuple[float, float]
# A position is "near" a town up to the first distance, and is named after one up to the second.
NEAR_KM = 40
NAMED_WITHIN_KM = 600


def towns_around(point: Point, km: float) -> list[tuple[Town, float]]:
    """Each with its distance."""
    lat, lon = point
    degrees = km / KM_A_DEGREE
    across = min(degrees / max(math.cos(math.radians(lat)), 0.01), 180)
    found = towns.within(lat - degrees, lat + degrees, lon - across, lon + across, 2000)
    distances = grid.kilometres(lat, lon, [town.lat for town in found], [town.lon for town in found])
    return [(town, float(far)) for town, far in zip(found, distances, strict=True) if far <= km]


def town_aimed_at(point: Point, km: float) -> Town | None:
    """Of the towns within the reach of a finger, the one that is largest for its distance."""
    around = towns_around(point, km)
    return max(around, key=lambda one: one[0].prominence / (1 + 3 * one[1] / km))[0] if around else None


def title(point: Point) -> str:
    """'Near Nairobi, Kenya', or '120 km from Alice Springs, Australia'."""
    code = outlines.country_at(*point)
    for km in (NEAR_KM, NAMED_WITHIN_KM):
        if around := [(town, far) for town, far in towns_around(point, km) if code in (None, town.country)]:
            # A city reaches further than its suburbs: about 10 km, for a million people.
            town, far = min(around, key=lambda one: one[1] - math.sqrt(one[0].prominence) / 100)
            return f"Near {town.label}" if far <= NEAR_KM else f"{10 * round(far / 10)} km from {town.label}"
    return ", ".join([describe_point(*point), *([countries.by_code()[code].name] if code else [])])


def nearest_coast(point: Point, km: float) -> Point | None:
    lat, lon = point
    lines, _, boxes = outlines.rings("fine")
    degrees = km / KM_A_DEGREE
    near = np.flatnonzero((boxes[:, 1] - degrees <= lat) & (lat <= boxes[:, 3] + degrees))
    coast = np.concatenate([np.empty((0, 2)), *(lines[at] for at in near)])
    coast = coast[abs(coast[:, 1] - lat) <= degrees]
    distances = grid.kilometres(lat, lon, coast[:, 1], coast[:, 0])
    if not (distances <= km).any():
        return None
    lon, lat = coast[distances.argmin()].round(4).tolist()
    return lat, lon
