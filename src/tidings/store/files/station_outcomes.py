"""What weather stations measured: a file of every station's months, and rows for the named sites' periods."""

from collections.abc import Sequence
from functools import cache, cached_property
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sqlalchemy import Connection, Select, bindparam, delete, func, select

from tidings import files
from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.concepts.periods import Period, offsets
from tidings.concepts.predictands import PREDICTANDS, Predictand
from tidings.errors import InputError
from tidings.forecast import cf
from tidings.geography import stations
from tidings.geography.stations import Station
from tidings.ingest.observed import station_checks
from tidings.ingest.readings import first_days
from tidings.store.database import schema
from tidings.store.database.connection import insert_rows
from tidings.store.home import Home

_KEY = ("site", "predictand", "window", "centre", "station")


class Measured:
    """`reports` has a row for each month that has been read, and a column for each station."""

    def __init__(self, reports: pd.DataFrame, predictand: Predictand) -> None:
        self.reports = reports
        self.predictand = predictand

    def of(self, station: Station, periods: Sequence[Period]) -> np.ndarray:
        """For periods of one length. NaN unless each station behind it has reported each month."""
        return self.starting(station, np.array([period.first for period in periods]), periods[0].months)

    def starting(self, station: Station, firsts: np.ndarray, length: int) -> np.ndarray:
        """The same, for the periods that have these first months."""
        if any(member.id not in self._monthly for member, _ in station.weighted):
            return np.full(len(firsts), np.nan)
        series = sum(weight * self._monthly[member.id] for member, weight in station.weighted)
        rows = self.reports.index.get_indexer(np.add.outer(range(length), firsts).ravel())
        # A month that has not been read is at −1.
        return self.predictand.combine(list(np.append(series, np.nan)[rows].reshape(length, -1)))

    @cached_property
    def _monthly(self) -> dict[str, np.ndarray]:
        return dict(zip(self.reports.columns, self.reports.to_numpy(float).T, strict=True))


def _path(home: Home, predictand: Predictand) -> Path:
    return home.stations / f"{predictand.name}.nc"


def load(home: Home, predictand: Predictand, variable: str = "observed") -> Measured:
    """Empty if the file is absent or damaged. The next verification makes it afresh."""
    try:
        stored = cf.load(_path(home, predictand))
    except InputError:
        return Measured(pd.DataFrame(index=pd.Index([], int)), predictand)
    values = stored[variable].values.astype(float).round(2)
    ids = stored["station_id"].values.astype(str)
    return Measured(pd.DataFrame(values, cf.months_of(stored["time"].values), ids), predictand)


def add(home: Home, predictand: Predictand, reports: pd.DataFrame) -> None:
    """A stored report stays until another replaces it. All are checked again, as a fault can show later."""
    reported = reports.combine_first(load(home, predictand, "reported").reports).sort_index()
    observed = station_checks.screened(reported, predictand)
    units = predictand.units.replace("°", "deg")
    dataset = xr.Dataset(
        {
            name: (("time", "station"), table.to_numpy(np.float32), {"long_name": meaning, "units": units})
            for name, table, meaning in (
                ("reported", reported[observed.columns], f"monthly {predictand.name}, as reported"),
                ("observed", observed, "the reports that pass their checks"),
            )
        },
        {"time": first_days(observed.index), "station_id": ("station", observed.columns.to_numpy(str))},
        {"title": "Weather stations' reports", "license": stations.CREDIT},
    )
    files.write(_path(home, predictand), cf.encode(dataset))


def _spans(sites: Sequence[str] | None) -> Select[*tuple[Any, ...]]:
    """Each site, predictand, window and station, with the centres of its first and last forecast."""
    values = schema.forecast_values.c
    labels = schema.forecast_labels.c
    series = values["site", "predictand", "window"]
    ends = func.min(values.centre).label("first"), func.max(values.centre).label("last")
    by_label = select(*series, values.label, *ends).group_by(*series, values.label)
    spans = (by_label.where(values.site.in_(sites)) if sites else by_label).subquery()
    key = *spans.c["site", "predictand", "window"], labels.station
    query = select(*key, func.min(spans.c.first), func.max(spans.c.last)).join_from(
        spans, schema.forecast_labels, labels.id == spans.c.label
    )
    return query.where(labels.station.is_not(None)).group_by(*key)


def fill(home: Home, connection: Connection, sites: Sequence[str] | None = None) -> tuple[int, int]:
    """Give the sites' forecasts their outcomes. Returns how many were added, and how many revised."""
    if not home.stations.exists():
        return 0, 0
    measured = cache(lambda name: load(home, PREDICTANDS[name]))
    table = schema.station_observations
    stored = select(table.c.id, table.c.observed, *(table.c[name] for name in _KEY))
    stored = stored.where(table.c.site.in_(sites)) if sites else stored
    known = {tuple(key): (number, observed) for number, observed, *key in connection.execute(stored)}
    month_of = cache(Month.parse)
    text_of = cache(lambda month: str(Month(month)))
    changed = []
    replaced = []
    added = 0
    for site, name, window, station, first, last in connection.execute(_spans(sites)).all():
        if measured(name).reports.empty:  # its file is lost, and the rows stay until it is made again
            continue
        centres = np.arange(month_of(first), month_of(last) + 1)
        values = measured(name).starting(
            stations.with_id(station, PREDICTANDS[name]), centres + offsets(window)[0], window
        )
        for centre, value in zip(centres.tolist(), values.round(6).tolist(), strict=True):
            key = (site, name, window, text_of(centre), station)
            number, before = known.get(key, (None, None))
            if number and value != before:
                replaced.append({"id": number})
            if isfinite(value) and value != before:
                changed.append((*key, value))
                added += not number
    if replaced:
        connection.execute(delete(table).where(table.c.id == bindparam("id")), replaced)
    insert_rows(connection, table, changed, updated_at=months.now())
    return added, len(replaced)
