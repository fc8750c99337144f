"""The positions of a table's sites, from rows under its header or from two of its columns."""

import pandas as pd

from tidings.geography.places import clean_name
from tidings.ingest import titles
from tidings.ingest.sheets import Sheet, as_numbers, position_in

Positions = dict[str, tuple[float, float]]


def in_rows(sheet: Sheet) -> Positions:
    rows = {
        axis: as_numbers(pd.Series(row, dtype=str)) for row in sheet.side_rows if (axis := position_in(row))
    }
    columns = zip(sheet.header, rows.get("lat", ()), rows.get("lon", ()), strict=False)
    return {clean_name(titles.read(text).site or text): (lat, lon) for text, lat, lon in columns if text}


def in_columns(sheet: Sheet, lat: int, lon: int, site_of_line: pd.Series) -> Positions:
    """A station that has moved is where it stood last."""
    last = sheet.numbers.loc[site_of_line.index, [lat, lon]].groupby(site_of_line, observed=True).last()
    return {clean_name(name): (north, east) for name, north, east in last.itertuples()}
