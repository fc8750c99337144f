"""Where a gauge analysis has no gauges. Its values there are its climatology, and not observations."""

import logging
from pathlib import Path

import numpy as np

from tidings.errors import InputError
from tidings.geography.area_means import AreaMeans
from tidings.geography.domains import Domain
from tidings.ingest.netcdf import open_field

log = logging.getLogger(__name__)
# A cell is gauged if it or one of the eight around it has a gauge. An area needs this share of such cells.
LEAST_GAUGED_SHARE = 0.25
MONTHS_AT_ONCE = 60


def are_absent(counts: Path, domain: Domain, months: np.ndarray) -> np.ndarray:
    """As (month, series), from a file of the number of gauges in each cell. What it lacks is not judged."""
    absent = np.zeros((months.size, len(domain)), bool)
    try:
        with open_field(counts, ("precip",)) as field:
            area_means = AreaMeans(domain, field.lat, field.lon)
            for start in range(0, len(field.months), MONTHS_AT_ONCE):
                steps = slice(start, start + MONTHS_AT_ONCE)
                is_wanted = np.isin(field.months[steps], months)
                if not is_wanted.any():
                    continue
                has_gauge = field.read(steps)[is_wanted] > 0
                share, _ = area_means(_with_neighbours(has_gauge).astype(np.float32))
                rows = np.array(field.months[steps])[is_wanted] - months[0]
                absent[rows] = (share < LEAST_GAUGED_SHARE) & has_gauge.any((1, 2))[:, None]
    except InputError as error:
        log.warning("The gauge counts are not used. %s", error)
    return absent


def _with_neighbours(marked: np.ndarray) -> np.ndarray:
    """The marked cells of global (month, lat, lon) maps, and the eight around each."""
    from scipy import ndimage

    return np.asarray(ndimage.maximum_filter(marked, (1, 3, 3), mode=["nearest", "nearest", "wrap"]))
