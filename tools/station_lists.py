"""WMO's stations and the CLIMAT stations as one list, for make_stations.py."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from tidings.concepts.months import NAMES
from tidings.geography import grid

MONTHS = [name[:3] for name in NAMES]
ELEMENTS = {"temperature": "TAVG", "rainfall": "PRCP"}
GAP = -99.9
LOWEST_LAND_METRES = -450
# Norway and Peru list national numbers that look like WMO's.
NATIONAL_NUMBERS = ("0-578-", "0-604-")
# Entries of one number are one station if they are this near, or else this close in height: some of WMO's
# positions are far out. Entries with no number in common must be closer still.
SAME_NUMBER_KM = 30
SAME_METRES = 50
SAME_PLACE_KM = 2
# The first two digits of a number stand for a part of the world, of up to this reach.
BLOCK_KM = 2000


def read(folder: Path) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Each station's name, position and height, and by predictand WMO's normals. All are indexed by id."""
    reporting = pd.read_csv(folder / "stations.csv", index_col="name").rename(columns={"elevation": "height"})
    reporting = reporting.assign(name=reporting["town"].map(_readable))
    listed = [reporting]
    normals = {}
    for predictand, element in ELEMENTS.items():
        entries = _read_normals(folder / f"wmo_normals_9120_{element}.csv")
        entries.index = pd.Index([_id(entry, reporting) for entry in entries.itertuples()])
        entries = entries[~entries.index.duplicated()]
        listed.append(entries)
        normals[predictand] = entries[MONTHS]
    stations = pd.concat(listed)[["name", "lat", "lon", "height"]]
    return stations[~stations.index.duplicated()].sort_index(), normals


def _read_normals(path: Path) -> pd.DataFrame:
    """Those that have a position and all twelve months."""
    table = pd.read_csv(path, skipinitialspace=True, dtype={"ID": str}).rename(columns=str.strip)
    table = table.assign(
        name=table["Station"].map(_readable),
        lat=table["Latitude"],
        lon=table["Longitude"],
        height=table["Elevation"].where(table["Elevation"] > LOWEST_LAND_METRES),
        wigos=table["WIGOS_ID"].fillna(""),
    )
    has_position = (table["lat"].abs() <= 90) & (table["lon"].abs() <= 180)
    return table[has_position & (table[MONTHS] > GAP).all(axis=1)]


def _readable(name: str) -> str:
    """From 'LITTLE_ROCK_AP', 'SantaElena' or 'Hartford Airp./CT'."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"/[A-Z]{2,3}$|_NA$", "", name.strip()))
    words = " ".join(words.replace("_", " ").split())
    words = words.title() if words.isupper() else words
    return re.sub(r"\b(Ap|Airp\.)(?!\w)", "Airport", words)


def _id(entry: tuple, reporting: pd.DataFrame) -> str:
    """WMO and its number, or for a station that has none, STN and its position."""
    distances = pd.Series(
        grid.kilometres(entry.lat, entry.lon, reporting["lat"], reporting["lon"]), reporting.index
    )
    is_level = ~((reporting["height"] - entry.height).abs() > SAME_METRES)
    if re.fullmatch(r"000\d{5}", entry.ID) and not entry.wigos.startswith(NATIONAL_NUMBERS):
        number = f"WMO{entry.ID[-5:]}"
        if number in reporting.index:
            if distances[number] < SAME_NUMBER_KM or is_level[number]:
                return number
        elif entry.wigos.startswith(f"0-20000-0-{entry.ID[-5:]}") or np.any(
            distances[reporting.index.str.startswith(number[:5])] < BLOCK_KM
        ):
            return number
    if distances[is_level].min() < SAME_PLACE_KM:
        return distances[is_level].idxmin()
    return f"STN{grid.cell_name(round(entry.lat, 2), round(entry.lon, 2))}"
