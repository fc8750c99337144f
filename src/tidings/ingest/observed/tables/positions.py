"""The positions of a table's sites, from rows under its header or from two of its columns."""

import pandas as pd

from tidings.errors import InputError
from tidings.geography import grid
from tidings.geography.places import clean_name
from tidings.ingest import titles
from tidings.ingest.observed.tables.cells import as_numbers
from tidings.ingest.observed.tables.sheets import Sheet, position_in

type Positions = dict[str, tuple[float, float]]
FARTHEST_MOVE_KM = 100


def in_rows(sheet: Sheet) -> Positions:
    rows = {
        axis: as_numbers(pd.Series(row, dtype=str)) for row in sheet.side_rows if (axis := position_in(row))
    }
    columns = zip(sheet.header, rows.get("lat", ()), rows.get("lon", ()), strict=False)
    return {clean_name(titles.read(text).site or text): (lat, lon) for text, lat, lon in columns if text}


def in_columns(sheet: Sheet, lat: int, lon: int, site_of_line: pd.Series) -> Positions:
    """A station that has moved is where it stood last."""
    by_site = sheet.numbers.loc[site_of_line.index, [lat, lon]].groupby(site_of_line, observed=True)
    first = by_site.first()
    last = by_site.last()
    if (is_far := grid.kilometres(first[lat], first[lon], last[lat], last[lon]) > FARTHEST_MOVE_KM).any():
        raise InputError(
            f"{sheet.name} has two places called {last.index[is_far][0]!r}, over "
            f"{FARTHEST_MOVE_KM} km apart. Rename one."
        )
    return {clean_name(name): (north, east) for name, north, east in last.itertuples()}
