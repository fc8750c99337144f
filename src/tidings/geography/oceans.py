"""The ocean's regions, by name."""

from functools import cache

import numpy as np

from tidings.geography import land
from tidings.geography.grid import CELL_LAT, CELL_LON, area_weights

# Polar cells come and go with the ice, so measures of a whole map leave them out.
OPEN_OCEAN = land.ocean().ravel() & (abs(CELL_LAT) < 62)
OPEN_OCEAN_WEIGHTS = OPEN_OCEAN * area_weights(CELL_LAT)
OPEN_OCEAN_WEIGHTS /= OPEN_OCEAN_WEIGHTS.sum()

# South, north, west and east edges. A cell belongs to the first box that holds its centre.
_BOXES = (
    ("the Arctic seas", 66, 90, 0, 360),
    ("the Southern Ocean", -90, -46, 0, 360),
    ("the Mediterranean and inland seas", 30, 50, 356, 56),
    ("the Caribbean and Gulf of Mexico", 18, 30, 260, 300),
    ("the Caribbean and Gulf of Mexico", 10, 18, 276, 300),
    ("the El Niño region of the equatorial Pacific", -10, 10, 168, 284),
    ("the seas around Indonesia", -14, 14, 96, 140),
    ("the western tropical Pacific", -22, 22, 100, 168),
    ("the subtropical North Pacific", 10, 26, 168, 276),
    ("the north-west Pacific", 22, 66, 112, 184),
    ("the north-east Pacific", 26, 66, 184, 252),
    ("the south-west Pacific", -46, -10, 144, 216),
    ("the south-east Pacific", -46, -10, 216, 292),
    ("the tropical Indian Ocean", -18, 30, 28, 112),
    ("the southern Indian Ocean", -46, -18, 20, 144),
    ("the tropical Atlantic", -14, 22, 284, 20),
    ("the South Atlantic", -46, -14, 292, 20),
    ("the subtropical North Atlantic", 22, 42, 264, 356),
    ("the northern North Atlantic", 42, 66, 252, 48),
)


@cache
def regions() -> dict[str, np.ndarray]:
    """A flat mask for each region. No cell is in two."""
    free = np.ones(CELL_LAT.size, bool)
    masks: dict[str, np.ndarray] = {}
    for name, south, north, west, east in _BOXES:
        inside = (
            free
            & (south <= CELL_LAT)
            & (north > CELL_LAT)
            & ((CELL_LON - west) % 360 <= (east - west - 1) % 360)
        )
        masks[name] = masks.get(name, False) | inside
        free &= ~inside
    return masks


def region_of(cell: int) -> str:
    return next((name for name, mask in regions().items() if mask[cell]), "the ocean")


@cache
def _region_weights() -> tuple[list[str], np.ndarray]:
    """The regions that have open ocean, and their weights as (region, open-ocean cell)."""
    names = [name for name, mask in regions().items() if (mask & OPEN_OCEAN).any()]
    weights = np.array([(OPEN_OCEAN_WEIGHTS * regions()[name])[OPEN_OCEAN] for name in names])
    return names, weights / weights.sum(1, keepdims=True)


def regional_departures(maps: np.ndarray) -> dict[str, np.ndarray]:
    """Each open-ocean region's mean less the median of the whole map, for (…, cell) anomalies.

    Taking out the median makes it blind to uniform warming. Gaps count as no departure.
    """
    ocean = maps[..., OPEN_OCEAN]
    relative = ocean - (
        np.median(ocean[~np.isnan(ocean)]) if ocean.ndim == 1 else np.nanmedian(ocean, -1, keepdims=True)
    )
    names, weights = _region_weights()
    return dict(zip(names, weights @ np.where(np.isnan(relative), 0, relative).T, strict=True))


def leading_regions(relevance: np.ndarray, count: int = 3) -> list[tuple[str, float]]:
    """The regions with the largest net relevance, either way."""
    totals = [(name, float(np.nansum(relevance.ravel()[mask]))) for name, mask in regions().items()]
    return sorted((total for total in totals if total[1]), key=lambda total: -abs(total[1]))[:count]
